"""Saved results and reports as rows. The `papirus` command reads them, in every format it knows."""

from __future__ import annotations

import os

from ._errors import error
from ._tables import Rows


def load(*paths: str | os.PathLike[str], merge: bool = False) -> Rows:
    """Reads reports of regions, or results of one kind that `papirus` saved as JSON.

    The paths and `merge` are those of `papirus report`, and the rows those of its CSV. With no
    path, it reads `papi_hl_output`. A value that is missing is `None`.
    """
    import json
    import subprocess

    words = [_command(), "report", "--rows", *["--merge"] * merge, "--", *paths]
    report = subprocess.run(
        words, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if report.returncode != 0:
        cause = report.stderr.strip().removeprefix("papirus: ")
        raise error("bad_file", cause or f"`papirus report` ended with status {report.returncode}")
    return Rows(json.loads(report.stdout))


def _command() -> str:
    """The one that came with this package. Its environment need not be on the PATH."""
    import shutil
    from importlib import metadata

    files = [file for found in metadata.distributions(name="papirus") for file in found.files or ()]
    ours = [str(file.locate()) for file in files if file.match("bin/papirus")]
    command = next(filter(None, map(shutil.which, [*ours, "papirus"])), None)
    if command is None:
        raise error("system", "the papirus command is missing; put its directory on the PATH")
    return command
