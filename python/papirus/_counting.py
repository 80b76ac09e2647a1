"""Counting a block of code, and event sets for inner loops."""

from __future__ import annotations

from time import perf_counter

from . import _native
from ._errors import error
from ._results import Result
from ._tables import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing_extensions import Self

_SOFTWARE = ("task-clock", "page-faults")
_HARDWARE = ("cycles", "instructions", "ipc")


class EventSet(_native.EventSet):
    """Events that are opened once, and then read at the cost of one system call.

    `EventSet("instructions", "cycles")` takes the names that `count` takes. It counts the thread
    that starts it, or with `whole_process` all threads. `kernel` adds the kernel's work for them.
    With `direct`, reads make no system call wherever that is exact. As a context manager it starts
    on entry and closes on exit.
    """

    __slots__ = ()

    def result(self) -> Result:
        """The values that `read` gives, by name and with their coverage."""
        return Result(self._rows())

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class count(Result):
    """Counts the block of a `with` statement, on all threads of the process.

        with papirus.count("page-faults", "ipc") as result:
            work()
        print(result["page-faults"])

    A name is an event, a metric, a group of metrics, or a list of those with commas. With none, it
    counts CPU time, page faults and, where there is a PMU, cycles, instructions and IPC. Inside the
    block, the result has the values so far.

    Threads and child processes that start in the block are counted too. With `whole_process=False`,
    only the calling thread is. `kernel` adds the kernel's work for them.
    """

    def __init__(self, *events: str, whole_process: bool = True, kernel: bool = False) -> None:
        super().__init__([])
        self._events, self._whole_process, self._kernel = events, whole_process, kernel
        self._set: EventSet | None = None
        self._failure: _native.Error | None = error(
            "not_running", "nothing has been counted; write `with papirus.count(...) as result:`"
        )
        self._began = self._ended = 0.0

    def __enter__(self) -> Self:
        if self._began:
            raise error("invalid", "a count measures one block; call papirus.count again")
        self._set = self._open()
        # A rehearsal keeps the page faults of our own first calls out of the counts.
        self._set.start()
        self._set.stop()
        self._failure, self._began = None, perf_counter()
        self._set.start()
        return self

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        assert self._set is not None
        try:
            self._set.stop()
            self._ended = perf_counter()
            self._rows = self._set._rows()
        except _native.Error as failure:
            self._failure = failure
            # The block's own exception matters more. Ours comes when a value is asked for.
            if kind is None:
                raise
        finally:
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
        return Rows(self._set._rows()) if self._set else super().rows()

    def __repr__(self) -> str:
        return f"<papirus.count: {self._failure}>" if self._failure else super().__repr__()

    def _open(self) -> EventSet:
        def opened(*events: str) -> EventSet:
            return EventSet(*events, whole_process=self._whole_process, kernel=self._kernel)

        if self._events:
            return opened(*self._events)
        try:
            return opened(*_SOFTWARE, *_HARDWARE)
        except _native.Error as failure:
            if failure.kind not in ("unavailable", "unknown_event"):
                raise
            return opened(*_SOFTWARE)
