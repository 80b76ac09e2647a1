"""Counting a block of code."""

from __future__ import annotations

import os
from time import perf_counter

from . import _native
from ._errors import error
from ._native import EventSet, flattened
from ._results import Result
from ._tables import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import Self

_SOFTWARE = ("task-clock", "page-faults")
_HARDWARE = ("cycles", "instructions", "ipc")


_open_counts: set[int] = set()
os.register_at_fork(after_in_child=_open_counts.clear)


class count(Result):
    """Counts the block of a `with` statement, on all threads of the process.

        with papirus.count("page-faults", "ipc") as result:
            work()
        print(result["page-faults"])

    A name is an event, a metric, a group of metrics, or a list of those. With none, it
    counts CPU time, page faults and, where there is a PMU, cycles, instructions and IPC. Inside the
    block, the result has the values so far.

    Child processes are counted too, whether they start before the block or in it. With
    `whole_process=False`, only the calling thread is. `kernel` adds the kernel's work for them.
    """

    def __init__(
        self, *events: str | Sequence[str], whole_process: bool = True, kernel: bool = False
    ) -> None:
        super().__init__([])
        self._events = flattened(events) if events else None
        self._whole_process, self._kernel = whole_process, kernel
        self._set: EventSet | None = None
        self._failure: _native.Error | None = error(
            "not_running", "nothing has been counted; write `with papirus.count(...) as result:`"
        )
        self._began = self._ended = 0.0

    def __enter__(self) -> Self:
        if self._began:
            raise error("invalid", "a count measures one block; call papirus.count again")
        try:
            events = self._open()
            # A rehearsal keeps the page faults of our own first calls out of the counts.
            events.start()
            events.stop()
        except _native.Error as failure:
            if not _open_counts or failure.kind not in ("conflict", "running", "lost"):
                raise
            raise error(
                "conflict",
                "another papirus.count is open, and the hardware counters cannot hold both; name "
                "all the events in the outer one, and read it inside its block",
            ) from failure
        self._set = events
        _open_counts.add(id(self))
        self._failure, self._began = None, perf_counter()
        self._set.start()
        return self

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        assert self._set is not None
        try:
            self._set.stop()
            self._ended = perf_counter()
            self._rows = self._set._read_rows()
        except _native.Error as failure:
            self._failure = failure
            # Ours would hide the block's own exception, or stop a child that was forked in the
            # block. There it comes only when a value is asked for.
            if kind is None and failure.kind != "not_running":
                raise
        finally:
            _open_counts.discard(id(self))
            self._set.close()
            self._set = None

    @property
    def seconds(self) -> float:
        """The real time that the block took."""
        self.rows()
        return (self._ended or perf_counter()) - self._began

    def rows(self) -> Rows:
        if self._failure:
            raise self._failure
        return Rows(self._set._read_rows()) if self._set else super().rows()

    def __repr__(self) -> str:
        return f"<papirus.count: {self._failure}>" if self._failure else super().__repr__()

    def _open(self) -> EventSet:
        def opened(*events: str) -> EventSet:
            return EventSet(*events, whole_process=self._whole_process, kernel=self._kernel)

        if self._events is not None:
            return opened(*self._events)
        try:
            return opened(*_SOFTWARE, *_HARDWARE)
        except _native.Error as failure:
            if failure.kind not in ("unavailable", "unknown_event"):
                raise
            return opened(*_SOFTWARE)
