"""Rows of values, and how they show in a terminal and in a notebook."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_SHOWN = 60


class Rows(list["dict[str, Any]"]):
    """A list with a dict for each row, as `pandas.DataFrame` takes. It shows as a table."""

    def __repr__(self) -> str:
        columns = self._columns()
        padded = [
            [(str.rjust if is_number else str.ljust)(cell, max(map(len, cells))) for cell in cells]
            for cells, is_number in columns
        ]
        lines = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
        return "\n".join(lines + self._remainder()) or "Rows([])"

    def _repr_html_(self) -> str:
        from html import escape

        def tagged(tag: str, cell: str, is_number: bool) -> str:
            side = "right" if is_number else "left"
            return f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'

        columns = [
            [tagged("td" if at else "th", cell, is_number) for at, cell in enumerate(cells)]
            for cells, is_number in self._columns()
        ]
        lines = [f"<tr>{''.join(line)}</tr>" for line in zip(*columns, strict=True)]
        head, body = "".join(lines[:1]), "".join(lines[1:])
        remainder = "".join(f"<p>{line}</p>" for line in self._remainder())
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{remainder}"

    def _columns(self) -> list[tuple[list[str], bool]]:
        """The title and the cells of each column that is not blank, and whether they are numbers."""
        shown, columns = self[:_MOST_SHOWN], []
        for name in dict.fromkeys(name for row in shown for name in row):
            values = [row.get(name, "") for row in shown]
            if any(value != "" for value in values):
                is_number = not any(isinstance(value, str) for value in values)
                columns.append(([name, *map(_cell, values)], is_number))
        return columns

    def _remainder(self) -> list[str]:
        return [f"and {len(self) - _MOST_SHOWN:,} more rows"] if len(self) > _MOST_SHOWN else []


def _cell(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value) if str(value).isprintable() else repr(value)
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{round(value):,}"
    # Rounding must not make a count that was scaled up look whole.
    return f"{0.999 if 0.999 < value < 1 else value:.4g}"
