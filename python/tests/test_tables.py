"""Loading saved results, and showing values in a notebook."""

import json
from pathlib import Path

import pandas
import papirus
import pytest
from support import ROOT, pages, run

SAMPLES = ROOT / "capi-tests/samples"
STORED = [
    path
    for folder in (SAMPLES, SAMPLES / "format-2")
    for path in sorted(folder.iterdir())
    if path.is_file() or path.name == "papi_hl_output"
]


@pytest.mark.parametrize("path", STORED, ids=lambda path: str(path.relative_to(SAMPLES)))
def test_every_stored_format_becomes_a_data_frame(path: Path) -> None:
    rows = papirus.load(path)
    frame = pandas.DataFrame(rows)
    assert len(frame) == len(rows) > 0 and set(frame["source"]) == {str(path)}
    assert len(frame.select_dtypes("number").columns) > 0


def test_rows_hold_the_files_own_values() -> None:
    path = SAMPLES / "format-2/stat.json"
    stored = {event["name"]: event["value"] for event in json.loads(path.read_text())["events"]}
    rows = papirus.load(path)
    assert stored and stored.items() <= {(row["event"], row["value"]) for row in rows}
    assert type(rows[0]["value"]) is int and rows[0]["deviation"] is None


def test_a_bad_file_is_named_with_the_cure() -> None:
    Path("-cut.json").write_text((SAMPLES / "stat.json").read_text()[:200])
    with pytest.raises(papirus.Error, match="-cut.json.*cut short") as raised:
        papirus.load("-cut.json")
    assert raised.value.kind == "bad_file"
    with pytest.raises(papirus.Error, match="cannot open papi_hl_output"):
        papirus.load()
    with pytest.raises(papirus.Error, match="different kinds"):
        papirus.load([SAMPLES / "stat.json", SAMPLES / "flops.json"])


def test_a_table_shows_text_as_text_and_a_gap_as_a_gap() -> None:
    first = {"name": "<i>", "value": 1234567, "coverage": 0.99999, "note": ""}
    rows = papirus.Rows([first, {"name": "\x1b[2J", "value": None, "coverage": 0.0, "note": ""}])
    assert repr(rows).splitlines() == [
        "name           value  coverage",
        "<i>        1,234,567     0.999",
        "'\\x1b[2J'        n/a         0",
    ]
    assert "&lt;i&gt;" in rows._repr_html_() and "<i>" not in rows._repr_html_()
    assert repr(papirus.Rows(rows * 5000)).endswith("and 9,940 more rows")


def in_a_notebook() -> None:
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.user_ns["touch"] = pages(3000)
    shell.run_cell("%load_ext papirus").raise_error()
    result = shell.run_cell(
        "%%papirus page-faults, task-clock # why\ntouch()\nkept = 7\n6 * kept"
    ).result
    assert 3000 <= result["page-faults"] < 3020 and shell.user_ns["kept"] == 7
    assert "<table>" in shell.display_formatter.format(result)[0]["text/html"]
    for cell in ("%%papirus no-such\nkept = 0", "%%papirus --quick\nkept = 0"):
        assert isinstance(shell.run_cell(cell).error_in_exec, papirus.Error)
    assert shell.user_ns["kept"] == 7
    assert isinstance(shell.run_cell("%%papirus\n1 / 0").error_in_exec, ZeroDivisionError)


def test_the_cell_magic() -> None:
    shown = run(in_a_notebook, HOME=str(Path.cwd())).stdout
    assert "42\n" in shown and "page-faults" in shown
