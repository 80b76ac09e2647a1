"""The values of a measurement, by name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ._tables import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Result(Mapping[str, int | float | None]):
    """Each event's value, under the name that was given. One that was not measured is `None`.

    A count is an `int`, and a metric a `float`. `rows` has the units and the notes.
    """

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self._rows = rows

    def rows(self) -> Rows:
        """A row for each event: its `value`, `unit`, `coverage`, `accuracy` and `note`."""
        return Rows(dict(row) for row in self._rows)

    def coverage(self, name: str) -> float:
        """The part of the time, from 0 to 1, in which it was counted. The rest is extrapolated."""
        coverage: float = self._row(name)["coverage"]
        return coverage

    def __getitem__(self, name: str) -> int | float | None:
        value: int | float | None = self._row(name)["value"]
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(row["event"] for row in self.rows()))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(self.rows())

    def _repr_html_(self) -> str:
        return self.rows()._repr_html_()

    def _row(self, name: str) -> dict[str, Any]:
        rows = self.rows()
        exact = [row for row in rows if row["event"] == name]
        alike = [row for row in rows if _plain(row["event"]) == _plain(str(name))]
        if not exact and not alike:
            raise KeyError(f"{name!r} was not counted; there is {', '.join(self)}")
        return (exact or alike)[0]


def _plain(name: str) -> str:
    return name.strip().casefold().removeprefix("perf::")
