"""The built wheel, in a new environment that is outside the checkout and has no Rust."""

import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from support import with_pages_in_place

PRODUCT = """
import mmap, os, time, numpy, papirus
assert papirus.__file__.startswith(os.getcwd())

def touch(number):
    memory = mmap.mmap(-1, number * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    each_page, ones = slice(None, None, mmap.PAGESIZE), b"x" * number
    memory[0:2:2] = b"x"
    with papirus.count("page-faults") as result:
        memory[each_page] = ones
    assert result["page-faults"] == number - 1, result

matrix = numpy.ones((1500, 1500))
with papirus.count("task-clock") as everyone, papirus.count("task-clock", whole_process=False) as own:
    process, thread = time.process_time_ns(), time.thread_time_ns()
    for _ in range(4):
        product = matrix @ matrix
    process, thread = time.process_time_ns() - process, time.thread_time_ns() - thread
assert product[0, 0] == 1500 and process > 1.2 * thread
# The kernel's CPU clocks leave out the time that a hypervisor takes, and task-clock does not.
assert 0.95 < everyone["task-clock"] / process < 1.5, (everyone, process)
assert abs(everyone["task-clock"] / own["task-clock"] / (process / thread) - 1) < 0.15
time.sleep(0.3)
touch(1000)
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory: pytest.TempPathFactory) -> Path:
    prefix = tmp_path_factory.mktemp("fresh")
    (wheel,) = Path(os.environ["WHEELS"]).glob("papirus-*-abi3-manylinux*.whl")
    subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    inside(prefix, "pip", "install", "--no-index", str(wheel))
    # NumPy is lent, so that the test needs no network.
    (packages,) = prefix.glob("lib/python*/site-packages")
    for folder in Path(numpy.__file__).parent.parent.glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    return prefix


def inside(prefix: Path, *words: str) -> str:
    variables = {"PATH": f"{prefix}/bin", "OPENBLAS_NUM_THREADS": "2"}
    ended = subprocess.run(
        words, env=variables, cwd=prefix, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def test_it_counts_a_numpy_product_on_all_threads_and_exact_faults(environment: Path) -> None:
    with_pages_in_place(lambda: inside(environment, "python", "-c", PRODUCT))


def test_it_brings_the_command_and_its_libraries(environment: Path) -> None:
    inside(environment, "papirus", "stat", "-e", "page-faults", "-o", "s.json", "--", "/bin/true")
    program = "import papirus; print(papirus.load('s.json')[0]['event'])"
    assert inside(environment, "python", "-c", program) == "page-faults\n"
    assert f"{environment}/libexec/papirus/libpapi.so.7.2" in inside(environment, "papirus", "exec")
    assert not list(environment.glob("lib/libpapi*"))


def test_it_works_from_a_target_directory(environment: Path) -> None:
    (wheel,) = Path(os.environ["WHEELS"]).glob("papirus-*.whl")
    target = Path("target").absolute()
    inside(environment, "pip", "install", "--no-index", "--target", str(target), str(wheel))
    assert f"{target}/libexec/papirus" in inside(environment, f"{target}/bin/papirus", "exec")
    program = (
        f"import sys; sys.path[0] = '{target}'; import papirus; print(papirus._load._command())"
    )
    assert inside(environment, "python", "-c", program).startswith(str(target))


def test_importing_it_loads_next_to_nothing(environment: Path) -> None:
    program = "import sys; old = set(sys.modules); import papirus; print(*set(sys.modules) - old)"
    loaded = inside(environment, "python", "-c", program).split()
    assert "papirus._native" in loaded
    assert not {"typing", "re", "json", "inspect", "subprocess"} & set(loaded)


def test_its_types_are_those_of_the_module() -> None:
    Path("user.py").write_text(
        "import papirus\n"
        "@papirus.region('f')\n"
        "def f(x: int) -> str: return ''\n"
        "with papirus.count('ipc') as result: reveal_type(result['ipc']); reveal_type(f(1))\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    said = subprocess.run(mypy, capture_output=True, text=True, check=True).stdout
    assert '"int | float | None"' in said.replace("builtins.", "") and 'str"' in said
    stubtest = [sys.executable, "-m", "mypy.stubtest", "papirus._native"]
    subprocess.run(stubtest, check=True)
