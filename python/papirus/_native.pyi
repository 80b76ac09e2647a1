from collections.abc import Callable
from typing import Any, Literal, ParamSpec, TypeAlias, TypeVar, final, overload

from typing_extensions import Self, disjoint_base

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Values: TypeAlias = tuple[int | float | None, ...]
_Kind: TypeAlias = Literal[
    "invalid",
    "unknown_event",
    "unavailable",
    "permission",
    "conflict",
    "running",
    "not_running",
    "lost",
    "bad_file",
    "system",
]

__all__ = [
    "Error",
    "EventSet",
    "Region",
    "__version__",
    "finish",
    "finish_when_terminated",
    "region",
    "save",
    "totals",
]
__version__: str

class Error(Exception):
    kind: _Kind

@disjoint_base
class EventSet:
    def __new__(
        cls, *events: str, whole_process: bool = False, kernel: bool = False, direct: bool = False
    ) -> Self: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    def start(self) -> None: ...
    def stop(self) -> _Values: ...
    def read(self) -> _Values: ...
    def take(self) -> _Values: ...
    def reset(self) -> None: ...
    def close(self) -> None: ...
    def _takes_turns(self) -> bool: ...
    def _read_rows(self) -> list[dict[str, Any]]: ...

@final
class Region:
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, value: object, traceback: object, /) -> None: ...
    def __call__(self, function: Callable[_P, _R]) -> Callable[_P, _R]: ...
    def reset(self) -> None: ...

@overload
def region(name: str, /) -> Region: ...
@overload
def region(name: Callable[_P, _R], /) -> Callable[_P, _R]: ...
def save() -> None: ...
def finish() -> None: ...
def totals() -> str: ...
def finish_when_terminated() -> None: ...
