"""Known work, and running a test's function in a process of its own."""

import ctypes
import mmap
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
STAGE = Path(os.environ["STAGE"])


def pages(number: int) -> Callable[[], None]:
    """Gives a function whose first call causes this many page faults."""
    memory = mmap.mmap(-1, number * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    # Nothing is left to allocate while it runs, which could cause a further fault.
    each_page, ones = slice(None, None, mmap.PAGESIZE), b"\1" * number

    def touch() -> None:
        memory[each_page] = ones

    return touch


def declared_work(milliseconds: int) -> None:
    ctypes.CDLL(os.environ["DECLARED_WORK"]).work(ctypes.c_long(milliseconds))


def compiled(source: str, *flags: str) -> str:
    library = str(Path(source).with_suffix(".so").absolute())
    strict = ["-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
    subprocess.run(["cc", *strict, HERE / source, "-o", library, *flags], check=True)
    return library


def model(cpu: str) -> dict[str, str]:
    return {
        "LD_PRELOAD": str(STAGE / "model/libpapirus_model.so"),
        "PMU_MODEL": cpu,
        "DECLARED_WORK": compiled("declared_work.c", f"-I{ROOT}/capi-tests/model"),
    }


def run(
    function: Callable[..., object],
    *arguments: object,
    under: tuple[str, ...] = (),
    python: str = sys.executable,
    status: int = 0,
    stderr: str | None = "",
    **variables: str,
) -> subprocess.CompletedProcess[str]:
    """Calls a function of a test's module in a new process, in the working directory."""
    name = function.__name__
    program = f"from {function.__module__} import {name}; {name}(*{arguments!r})"
    usual = {"PATH": os.environ["PATH"], "PYTHONPATH": str(HERE), "STAGE": str(STAGE)}
    ended = subprocess.run(
        [*under, python, "-B", "-c", program],
        env=usual | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert ended.returncode == status, ended.stderr
    assert stderr in (None, ended.stderr), ended.stderr
    return ended


def pages_moved() -> str:
    counts = Path("/proc/vmstat").read_text().splitlines()
    return next((line for line in counts if line.startswith("pgmigrate_success ")), "")


def with_pages_in_place(test: Callable[[], object]) -> None:
    """Runs `test` a second time only if it failed while the kernel moved pages, which causes faults."""
    before = pages_moved()
    try:
        test()
    except AssertionError:
        if pages_moved() == before:
            raise
        test()
