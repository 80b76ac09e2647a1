#!/usr/bin/python3
"""Stands in for a program with Caliper, which no distribution packages.

As Caliper would, it loads the file of options that CALI_CONFIG starts with, counts the events of the
chosen option through libpapi, and prints that option's columns for each of three regions.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

# The model takes one mix of work for a process, so each region is run in a process of its own.
MIX = "retiring={},bad_speculation={},frontend_bound={},backend_bound={},memory_bound={}"
REGIONS = {
    "search": (0.30, 0.35, 0.20, 0.15, 0.05),
    "assemble": (0.70, 0.09, 0.13, 0.08, 0.02),
    "solve": (0.10, 0.03, 0.05, 0.82, 0.70),
}


def matched(pattern: str, text: str) -> tuple[str, ...]:
    found = re.fullmatch(pattern, text)
    assert found, f"{text} is not like {pattern}"
    return found.groups()


file, chosen = matched(
    r'load\("?(.+?)"?\),runtime-report(?:\(.*\))?,(.+)', os.environ["CALI_CONFIG"]
)
options = {one["name"]: one for one in json.loads(Path(file).read_text())["options"]}
events = options[chosen]["config"]["CALI_PAPI_COUNTERS"].split(",")
columns = [
    matched(r'ratio\(td\.(.+)\.part,.* as "(.+)" unit "%"', term)
    for name in options[chosen]["inherit"]
    for query in options[name]["query"]
    if query["level"] == "local"
    for term in query["select"]
]

if len(sys.argv) == 1:
    print("Path", *(title for _, title in columns), flush=True)
    for region, parts in REGIONS.items():
        environment = os.environ | {"PMU_MODEL_MIX": "instructions=2e9," + MIX.format(*parts)}
        subprocess.run([sys.argv[0], region], env=environment, check=True)
    sys.exit()

papi = ctypes.CDLL("libpapi.so")
papi.papirus_last_error.restype = ctypes.c_char_p


def check(status: int) -> None:
    assert status >= 0, papi.papirus_last_error()


event_set = ctypes.c_int(-1)
values = (ctypes.c_longlong * len(events))()
check(papi.PAPI_library_init(0x07020000))
check(papi.PAPI_create_eventset(ctypes.byref(event_set)))
for event in events:
    check(papi.PAPI_add_named_event(event_set, event.encode()))

check(papi.PAPI_start(event_set))
sum(range(1_000_000))
check(papi.PAPI_stop(event_set, values))
counts = dict(zip(events, values, strict=True))
shares = [f"topdown:::TOPDOWN_{share.upper()}" for share, _ in columns]
percents = (100 * counts[f"{one}_PART"] / counts[f"{one}_WHOLE"] for one in shares)
print(sys.argv[1], *(f"{percent:f}" for percent in percents))
