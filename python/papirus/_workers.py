"""Completing the report of a `multiprocessing` worker.

A worker leaves by `os._exit` or is ended with SIGTERM, and neither runs the library's exit handler.
"""

import os
import sys

from . import _native

_LAST = -1_000_000

os.register_at_fork(after_in_child=_native.forget_first_region)


def before_first_region() -> None:
    if "multiprocessing.util" not in sys.modules:
        return
    from multiprocessing import parent_process, util

    # A worker may import the main module, and run regions there, before it knows that it is one.
    # It then drops its finalisers.
    util.register_after_fork(_native, lambda native: native.forget_first_region())
    if parent_process() or "--multiprocessing-fork" in sys.orig_argv:
        util.Finalize(None, _native.finish, exitpriority=_LAST)
        _native.finish_when_terminated()
