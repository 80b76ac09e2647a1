"""Performance counters you can trust: a right number or a clear error.

    with papirus.count("page-faults", "ipc") as result:
        work()
    print(result["page-faults"])

`count` measures one block, `region` adds up the calls of named parts and saves a report, `EventSet`
is for inner loops, and `load` reads what was saved. In a notebook, `%%papirus` measures a cell.
"""

# Importing `typing` would take longer than all of this package, so its modules do that only for
# type checkers.

from . import _magic, _workers
from ._counting import count
from ._load import load
from ._magic import load_ipython_extension
from ._native import Error, EventSet, Region, __version__, finish, region, save
from ._regions import RegionTotal, Totals, configure_regions, totals
from ._results import Result
from ._tables import Rows

__all__ = [
    "Error",
    "EventSet",
    "Region",
    "RegionTotal",
    "Result",
    "Rows",
    "Totals",
    "__version__",
    "configure_regions",
    "count",
    "finish",
    "load",
    "load_ipython_extension",
    "region",
    "save",
    "totals",
]

_workers.prepare()
_magic.register_if_in_ipython()
