"""The cost of one call from Python, in nanoseconds: `calls.py LIBRARY MEASURE EVENT...`."""

import ctypes
import os
import sys
import time
import timeit

# A library's set-up, and the statement for each measure.
PROGRAMS = {
    "papirus": {
        "import": "import papirus",
        "set": "events = papirus.EventSet(*NAMES); events.start()",
        "read": "events.read()",
        "region": "with papirus.region('work'): pass",
    },
    # Its own PAPI 6.0 knows no recent CPU, so it runs on a preloaded 7.2.
    "python-papi": {
        "import": "from pypapi import papi_high as high, papi_low as low",
        "init": "ctypes.CDLL(None).PAPI_library_init(0x07020000)",
        "set": "events = low.create_eventset()\n"
        "for name in NAMES: low.add_named_event(events, name)\n"
        "low.start(events)",
        "read": "low.read(events)",
        "region": "high.hl_region_begin('work'); high.hl_region_end('work')",
    },
    "cyPAPI": {
        "import": "import cypapi",
        "init": "cypapi.cyPAPI_library_init(cypapi.PAPI_VER_CURRENT)",
        "set": "events = cypapi.CypapiCreateEventset()\n"
        "for name in NAMES: events.add_named_event(name)\n"
        "events.start()",
        "read": "events.read()",
    },
}

BATCH, CALLS_IN_A_ROW, SECONDS = 30, 10, 0.03


def measure(library: str, name: str, events: list[str]) -> float:
    program, names = PROGRAMS[library], {"NAMES": events, "ctypes": ctypes}
    os.environ["PAPI_EVENTS"] = ",".join(events)
    began = time.perf_counter_ns()
    exec(program["import"], names)
    if name == "import":
        return time.perf_counter_ns() - began
    exec(program.get("init", ""), names)
    if name == "read":
        exec(program["set"], names)
    timer = timeit.Timer("\n".join([program[name]] * CALLS_IN_A_ROW), globals=names)
    least, end = timer.timeit(BATCH), time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        least = min(least, timer.timeit(BATCH))
    return 1e9 * least / (BATCH * CALLS_IN_A_ROW)


if __name__ == "__main__":
    print(measure(sys.argv[1], sys.argv[2], sys.argv[3:]), flush=True)
    # No report is written.
    os._exit(0)
