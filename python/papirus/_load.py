"""Saved results and reports as rows. The `papirus` command reads them, in every format it knows."""

from __future__ import annotations

import os

from . import _native
from ._errors import error
from ._tables import Rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Path = str | os.PathLike[str]


def load(*paths: Path | Iterable[Path], merge: bool = False) -> Rows:
    """Reads reports of regions, or results of one kind that `papirus` saved as JSON.

    The paths and `merge` are those of `papirus report`, and the rows those of its CSV. With no
    path, it reads `papi_hl_output`. A value that is missing is `None`.
    """
    import json
    import subprocess
    import warnings

    # The report may be this process's own, which is otherwise some seconds behind.
    _native.save()
    files = [
        path for one in paths for path in ([one] if isinstance(one, str | os.PathLike) else one)
    ]
    if paths and not files:
        raise error("invalid", "the list of paths is empty; name at least one")
    words = [_command(), "report", "--rows", *["--merge"] * merge, "--", *files]
    report = subprocess.run(
        words, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    cause = report.stderr.strip().removeprefix("papirus: ")
    if report.returncode != 0:
        raise error("bad_file", cause or f"`papirus report` ended with status {report.returncode}")
    if cause:
        warnings.warn(cause, stacklevel=2)
    return Rows(json.loads(report.stdout))


def _command() -> str:
    """The one that came with this package. Its environment need not be on the PATH."""
    import shutil
    from importlib import metadata

    files = [file for found in metadata.distributions(name="papirus") for file in found.files or ()]
    ours = [str(file.locate()) for file in files if file.match("bin/papirus")]
    # `pip install --target` puts it beside the package, and records another place.
    beside = os.path.join(os.path.dirname(__file__), "../bin/papirus")
    command = next(filter(None, map(shutil.which, [beside, *ours, "papirus"])), None)
    if command is None:
        raise error("system", "the papirus command is missing; put its directory on the PATH")
    return command
