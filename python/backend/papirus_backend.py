"""maturin's build backend, with a step before it that builds the `papirus` command.

maturin puts either a module or a program in a wheel, and ours needs both.
"""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

DATA = Path(maturin.get_config()["data"])


@contextmanager
def _data_directory() -> Iterator[None]:
    DATA.mkdir(exist_ok=True)
    try:
        yield
    finally:
        shutil.rmtree(DATA)


def _build(step: Callable[..., str], *arguments: object) -> str:
    if missing := [tool for tool in ("cargo", "make", "cc") if not shutil.which(tool)]:
        raise SystemExit(
            f"Building Papirus needs {' and '.join(missing)} on the PATH. Install Rust, a C "
            "compiler, make and libclang, or install a wheel that was built elsewhere."
        )
    with _data_directory():
        subprocess.run(["make", "wheel-data", f"WHEEL_DATA={DATA}"], check=True)
        # The module needs the library with other features. In one directory, each of the two
        # builds would replace the other's files, and so be repeated every time.
        os.environ["CARGO_TARGET_DIR"] = os.environ.get("CARGO_TARGET_DIR", "target") + "/module"
        return step(*arguments)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_wheel, wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_editable, wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _data_directory():
        return str(maturin.build_sdist(sdist_directory, config_settings))
