"""Errors that arise in the package's Python."""

from __future__ import annotations

from ._native import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import _Kind


def error(kind: _Kind, text: str) -> Error:
    failure = Error(text)
    failure.kind = kind
    return failure
