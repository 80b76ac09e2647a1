"""What regions count, and what they have come to so far."""

from __future__ import annotations

import os

from . import _native
from ._errors import error
from ._results import Result
from ._tables import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, ParamSpec, TypeVar

    P = ParamSpec("P")
    R = TypeVar("R")


def configure_regions(*events: str | Sequence[str], whole_process: bool | None = None) -> None:
    """Chooses what regions count, before the process's first region.

    It takes the names that `count` takes, and raises if one cannot be counted. With
    `whole_process`, a region counts all threads, which suits one thread that marks regions around
    NumPy's calls. It sets the library's environment variables, so workers inherit the choice.
    """
    settings, names = {}, _native.flattened(events)
    if events:
        settings["PAPI_EVENTS"] = ",".join(names)
    if whole_process is not None:
        settings["PAPIRUS_HL_WHOLE_PROCESS"] = "1" if whole_process else "0"
    if _native.totals() != "null":
        # A notebook's cell is often run again.
        if settings.items() <= os.environ.items():
            return
        raise error(
            "running",
            "regions are in use, and their events are chosen once; call configure_regions before "
            "the first region, and in a notebook restart the kernel",
        )
    if events and _native.EventSet(*names)._takes_turns():
        settings["PAPI_MULTIPLEX"] = "1"
    os.environ.update(settings)


class RegionTotal(Result):
    """What the ended calls of one region add up to, on all `threads` that marked it.

    `seconds` is the real time of the `calls`, added up over those threads.
    """

    def __init__(self, figures: dict[str, Any]) -> None:
        columns = ("value", "unit", "coverage", "accuracy", "note")
        events = figures["events"]
        super().__init__([{"event": e["name"], **{c: e[c] for c in columns}} for e in events])
        self.calls: int = figures["calls"]
        self.threads: int = figures["threads"]
        self.seconds: float = figures["real_time_nsec"] / 1e9


class Totals(dict[str, RegionTotal]):
    """Each region's total, by its name. It shows as a table."""

    def rows(self) -> Rows:
        """A row for each region, with a column for each event."""
        return Rows(
            {"region": name, "calls": one.calls, "threads": one.threads, "seconds": one.seconds}
            | dict(one)
            for name, one in self.items()
        )

    def __repr__(self) -> str:
        return repr(self.rows())

    def _repr_html_(self) -> str:
        return self.rows()._repr_html_()


def totals() -> Totals:
    """What this process's regions have come to so far, with those that C extensions mark."""
    import json

    regions = json.loads(_native.totals()) or {}
    return Totals({name: RegionTotal(figures) for name, figures in regions.items()})


def decorate_by_name(function: Callable[P, R]) -> Callable[P, R]:
    if not callable(function) or not hasattr(function, "__qualname__"):
        raise TypeError('give a region a name, as in papirus.region("solve")')
    # A spawned worker has another name for the main module.
    is_in_main = function.__module__ in ("__main__", "__mp_main__")
    module = "" if is_in_main else f"{function.__module__}."
    return decorate(_native.region(module + function.__qualname__), function)


def decorate(region: _native.Region, function: Callable[P, R]) -> Callable[P, R]:
    import functools
    import inspect

    if not callable(function):
        raise TypeError(f"a region decorates a function, and {function!r} is none")
    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    # Unwrapping finds the generator behind `contextlib.contextmanager`.
    bodies = (function, inspect.unwrap(function))
    if inspect.isclass(function) or any(is_kind(body) for is_kind in kinds for body in bodies):
        raise TypeError(
            f"calling {function!r} does not run its body, so a region around the call would miss "
            "the work; put `with papirus.region(...)` around the code that does it"
        )

    @functools.wraps(function)
    def in_region(*arguments: P.args, **keywords: P.kwargs) -> R:
        with region:
            return function(*arguments, **keywords)

    return in_region
