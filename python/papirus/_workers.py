"""Completing the report of a `multiprocessing` worker.

A worker leaves by `os._exit` or is ended with SIGTERM, and neither runs the library's exit handler.
Its regions may all be a C extension's, so every worker is prepared as it starts.
"""

from __future__ import annotations

import os
import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_exit = os._exit
_is_registered = False


def prepare() -> None:
    """Prepares this process if it is a worker, and those that it goes on to fork."""
    os.register_at_fork(before=_register)
    _register()
    # A spawned worker imports the main module before it knows its parent.
    has_parent = getattr(sys.modules.get("multiprocessing"), "parent_process", lambda: None)
    if has_parent() or "--multiprocessing-fork" in sys.orig_argv:
        _prepare_worker()


def _register() -> None:
    """Importing `multiprocessing` is slow, so this waits until the program has done that."""
    global _is_registered
    util = sys.modules.get("multiprocessing.util")
    if hasattr(util, "register_after_fork") and util and not _is_registered:
        util.register_after_fork(_native, lambda _: _prepare_worker())
        _is_registered = True


def _prepare_worker() -> None:
    # multiprocessing's own finalisers would be too early: they run before its threads are joined.
    os._exit = _finish_and_exit
    _native.finish_when_terminated()


def _finish_and_exit(status: int) -> NoReturn:
    try:
        _native.finish()
    except _native.Error as failure:
        print(f"papirus: {failure}", file=sys.stderr, flush=True)
    finally:
        _exit(status)
