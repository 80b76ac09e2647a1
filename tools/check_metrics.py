#!/usr/bin/env python3
"""Evaluates each top-down formula beside the vendor's own, on random counts.

Usage: check_metrics.py PAPIRUS DIRECTORY...

The directories hold copies of Intel's perfmon repository and of Linux's tools/perf/pmu-events. Counts
are drawn for event codes, and each side finds its codes in its own lists, so a wrong code fails too.
"""

import ast
import json
import math
import operator
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Code = tuple[int, int]
Json = dict[str, Any]
Values = Callable[[str], float]

ROUNDS = 300
CYCLES = 1e9
NANOSECONDS = 4e8
INTEL = {
    "skylake-sp": "SKX",
    "cascade-lake": "CLX",
    "ice-lake-sp": "ICX",
    "sapphire-rapids": "SPR",
    "emerald-rapids": "EMR",
    "granite-rapids": "GNR",
}
LINUX = {
    "zen4": ("x86/amdzen4", 6),
    "zen5": ("x86/amdzen5", 8),
    "neoverse-v1": ("arm64/arm/neoverse-v1", 8),
    "neoverse-v2": ("arm64/arm/neoverse-n2-v2", 8),
    "neoverse-n2": ("arm64/arm/neoverse-n2-v2", 5),
    "neoverse-n3": ("arm64/arm/neoverse-n3", 5),
    "neoverse-v3": ("arm64/arm/neoverse-v3", 10),
}
# The vendors' names for nodes, where ours differ.
OURS = {
    "l3_miss_bound": "dram_bound",
    "4k_aliasing": "aliasing_4k",
    "frontend_bound_latency": "fetch_latency",
    "frontend_bound_bandwidth": "fetch_bandwidth",
    "bad_speculation_mispredicts": "branch_mispredicts",
    "bad_speculation_pipeline_restarts": "machine_clears",
    "backend_bound_memory": "memory_bound",
    "backend_bound_cpu": "core_bound",
    "retiring_fastpath": "light_operations",
    "retiring_microcode": "heavy_operations",
}
# What fixed counters count, by the code that counts the same on a general one.
SAME = {0x100: 0xC0, 0x200: 0x3C, 0x20_0200: 0x3C, 0x20_003C: 0x3C, 0x400: 0x1A4}
REGISTER = [
    "RETIRING",
    "BAD_SPECULATION",
    "FRONTEND_BOUND",
    "BACKEND_BOUND",
    "HEAVY_OPERATIONS",
    "BRANCH_MISPREDICTS",
    "FETCH_LATENCY",
    "MEMORY_BOUND",
]
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.BitOr: lambda a, b: int(a) | int(b),
    ast.BitXor: lambda a, b: int(a) ^ int(b),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
FUNCTIONS: dict[str, Callable[..., float]] = {
    "min": min,
    "max": max,
    "d_ratio": operator.truediv,
    # Only early revisions of Neoverse N2 are asked for, and those have their own table.
    "strcmp_cpuid_str": lambda cpu: float(cpu == 0x410FD493),
}


def evaluate(node: ast.expr, value: Values) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.Name(id=name):
            return value(name)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return float(OPERATORS[type(op)](evaluate(left, value), evaluate(right, value)))
        case ast.IfExp(test, yes, no):
            return evaluate(yes if evaluate(test, value) else no, value)
        case ast.Call(ast.Name(id=name), arguments):
            return FUNCTIONS[name](*(evaluate(one, value) for one in arguments))
    raise SystemExit(f"cannot evaluate {ast.unparse(node)}")


class Formula:
    """An expression whose words may be any text."""

    def __init__(self, text: str, word: str) -> None:
        self.words: list[str] = []
        self.tree = ast.parse(re.sub(word, self.alias, text).strip(), mode="eval").body

    def alias(self, found: re.Match[str]) -> str:
        if found[0] in ("if", "else", *FUNCTIONS):
            return found[0]
        self.words.append(found[0])
        return f"w{len(self.words) - 1}"

    def __call__(self, value: Values) -> float:
        return evaluate(self.tree, lambda alias: value(self.words[int(alias[1:])]))


class Counts(dict[Code, float]):
    """Random counts, in which the few that shares are made from fit together."""

    def __init__(self, cpu: str, width: int, draw: random.Random) -> None:
        self.draw = draw
        parts = [draw.uniform(0.5, 2) for _ in range(4)]
        slots = width * CYCLES
        retired, wasted, starved, stalled = (slots * part / sum(parts) for part in parts)
        if cpu.startswith("zen"):
            known = {0x76: CYCLES, 0xC1: retired, 0x7AA: retired + wasted}
            known |= {0x1_0000_01A0: starved, 0x1_0000_1EA0: stalled}
        elif cpu.startswith("neoverse"):
            known = {0x11: CYCLES, 0x3A: retired, 0x3B: retired + wasted}
            known |= {0x3E: starved, 0x3D: stalled, 0x3F: starved + stalled}
        else:
            register = [retired, wasted, starved, stalled]
            register += [whole * draw.uniform(0.2, 0.8) for whole in register]
            known = {0x8000 + 0x100 * at: count for at, count in enumerate(register)}
            known |= {
                0x3C: CYCLES,
                0x1A4: slots,
                0x2C2: retired,
                0x10E: retired + wasted,
            }
            known |= {0x19C: starved, 0xC0: retired * draw.uniform(0.7, 0.9)}
            # Both threads are busy, which is when Intel's formulas for a whole core hold for one.
            known |= {0x23C: 0, 0x20_010D: 1e6, 0x10D: 1e6}
            for clears in (0x104_010D, 0x104_01AD, 0x1AD):
                known[clears] = self[0xC5, 0] * draw.uniform(1, 2) + self[0x104_01C3, 0]
        self.update({(code, 0): count for code, count in known.items()})

    def __missing__(self, code: Code) -> float:
        return self.setdefault(code, CYCLES * 10 ** self.draw.uniform(-4, -0.5))

    def of(self, config: int, config1: int = 0) -> float:
        return self[SAME.get(config, config), config1]


Theirs = dict[str, Callable[[Counts], float]]


def number(event: Json, key: str) -> int:
    return int(str(event.get(key) or 0).split(",")[0].strip(), 0)


def intel_code(name: str, events: dict[str, Json]) -> Code:
    name, *modifiers = name.split(":")
    if name.startswith("PERF_METRICS."):
        return 0x8000 + 0x100 * REGISTER.index(name.split(".")[1]), 0
    keys = (
        "EventCode",
        "UMask",
        "EdgeDetect",
        "AnyThread",
        "Invert",
        "CounterMask",
        "MSRValue",
    )
    fields = {key: number(events[name], key) for key in keys}
    for modifier in modifiers:
        if found := re.fullmatch(r"(c|e|u|ocr_msr_val=)(\d\w*)", modifier):
            key = {"c": "CounterMask", "e": "EdgeDetect", "u": "UMask"}.get(found[1], "MSRValue")
            fields[key] = int(found[2], 0)
    places = zip(fields.values(), (0, 8, 18, 21, 23, 24), strict=False)
    return sum(field << place for field, place in places), fields["MSRValue"]


def intel(folder: Path, smt: bool) -> tuple[Theirs, dict[str, float]]:
    """Each node's formula and threshold."""

    def load(pattern: str) -> Json:
        files = sorted(folder.glob(pattern), key=lambda path: len(path.name))
        return dict(json.loads(files[0].read_text())) if files else {}

    events = {event["EventName"]: event for event in load("events/*_core.json")["Events"]}
    latencies = load("metrics/*_retire_latency.json").get("Data", {})

    def formula(metric: Json) -> Callable[[Counts], float]:
        names = {one["Alias"]: one["Name"] for one in metric["Events"] + metric["Constants"]}
        tree = ast.parse(metric["Formula"].replace("> =", ">=").strip(), mode="eval").body

        def value(alias: str, counts: Counts) -> float:
            constants = {
                "HYPERTHREADING_ON": float(smt),
                "THREADS_PER_CORE": 1.0 + smt,
                "DURATIONTIMEINMILLISECONDS": NANOSECONDS / 1e6,
                # In Intel's formulas this is the ticks of the whole run.
                "SYSTEM_TSC_FREQ": counts.of(0x300),
                "20": 20.0,
            }
            name = names[alias]
            if name.endswith(":retire_latency"):
                return float(latencies[name.split(":")[0]]["MEAN"])
            return constants[name] if name in constants else counts.of(*intel_code(name, events))

        return lambda counts: evaluate(tree, lambda alias: value(alias, counts))

    formulas: Theirs = {}
    thresholds = {}
    for metric in load("metrics/*_metrics.json")["Metrics"]:
        name = metric["MetricName"].lower()
        is_node = metric["Category"] == "TMA" and not name.startswith(("info_", "bottleneck_"))
        if is_node and metric["Level"] <= 4:
            formulas[OURS.get(name, name)] = formula(metric)
            own = re.search(r"a > (\d+)", metric["Threshold"]["Formula"])
            thresholds[OURS.get(name, name)] = float(own[1]) if own else math.nan
    return formulas, thresholds


def linux(folder: Path, width: int) -> Theirs:
    common = [folder.parents[1] / name for name in ("common-and-microarch.json", "sbsa.json")]
    files = [*filter(Path.exists, common), *folder.glob("*.json")]
    entries = [one for path in files for one in json.loads(path.read_text())]
    events = {one["EventName"].lower(): one for one in entries if "EventName" in one}
    word = r"cpu@[^@]+@|#slots|\b[A-Za-z][\w.]*"
    metrics = {
        one.get("MetricName", one.get("ArchStdEvent")): one["MetricExpr"]
        for one in entries
        if "MetricExpr" in one
    }

    def value(name: str, counts: Counts) -> float:
        if name in metrics:
            return Formula(metrics[name], word)(lambda inner: value(inner, counts))
        if name == "#slots":
            return width
        name, _, threshold = name.removeprefix("cpu@").rstrip("@").partition("\\,cmask\\=")
        code, mask = (number(events[name.lower()], key) for key in ("EventCode", "UMask"))
        if "amd" in folder.name:
            code = code & 0xFF | mask << 8 | int(threshold or "0", 0) << 24 | code >> 8 << 32
        return counts.of(code)

    def percent(name: str) -> Callable[[Counts], float]:
        return lambda counts: (100 if "amd" in folder.name else 1) * value(name, counts)

    tops = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
    plain = {
        name: re.sub("_(by|from)_", "_", name)
        for name in metrics
        if name.startswith(tops) or name.endswith("_bound")
    }
    return {OURS.get(short, short): percent(name) for name, short in plain.items()}


def compare(cpu: str, width: int, ours: dict[str, Json], theirs: Theirs) -> Iterator[str]:
    """What is wrong with our nodes."""
    yield from (f"only one side has {name}" for name in ours.keys() ^ theirs.keys())
    word = r"\{[^}]*\}|\b[A-Za-z][\w.:=]*"
    formulas = {
        name: Formula(ours[name]["formula"], word) for name in sorted(ours.keys() & theirs.keys())
    }
    draw = random.Random(1)
    untried = set(formulas)
    for done in range(100 * ROUNDS):
        if done >= ROUNDS and not untried:
            break
        counts = Counts(cpu, width, draw)
        truth = {name: theirs[name](counts) for name in formulas}
        # We hold a share of level 1 or 2 within its parent, so only counts that do so compare.
        upper = [name for name in formulas if ours[name]["level"] in (1, 2)]
        if not all(0 < truth[name] < truth.get(ours[name]["parent"], 100) for name in upper):
            continue
        for name, formula in list(formulas.items()):
            codes = dict(ours[name]["events"])

            def count(event: str, codes: Json = codes, counts: Counts = counts) -> float:
                return NANOSECONDS if event == "{task-clock}" else counts.of(*codes[event])

            found = formula(count)
            most = 100 if ours[name]["level"] else math.inf
            if not math.isclose(found, min(max(truth[name], 0), most), rel_tol=1e-9, abs_tol=1e-9):
                yield f"{name} is {found}, and the vendor's is {truth[name]}"
                return
            if 0 < truth[name] < 100:
                untried.discard(name)
    yield from (f"{name} was never between 0 and 100" for name in untried)


def main(papirus: str, *directories: str) -> int:
    def find(place: str) -> Path:
        for directory in directories:
            for found in Path(directory).rglob(place):
                return found
        raise SystemExit(f"no {place} under {' '.join(directories)}")

    def nodes(cpu: str, smt: bool) -> dict[str, Json]:
        groups = "topdown4,stall_causes"
        words = [papirus, "metrics", "--json", "--cpu", cpu, groups] + ["--smt"] * smt
        listed = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
        return {one["name"]: one for one in listed["metrics"] if not one["missing"]}

    results: dict[str, tuple[int, list[str]]] = {}
    for cpu, short in INTEL.items():
        for smt in (False, True):
            theirs, thresholds = intel(find(f"{short}/metrics").parent, smt)
            ours = nodes(cpu, smt)
            width = {"SKX": 4 // (1 + smt), "CLX": 4 // (1 + smt), "ICX": 5}.get(short, 6)
            faults = list(compare(cpu, width, ours, theirs))
            for name in ours.keys() & theirs.keys():
                if ours[name]["threshold"] != thresholds[name]:
                    faults.append(f"{name} should have the threshold {thresholds[name]}")
            results[cpu + " with SMT" * smt] = len(ours), faults
    for cpu, (place, width) in LINUX.items():
        ours = nodes(cpu, False)
        results[cpu] = (
            len(ours),
            list(compare(cpu, width, ours, linux(find(place), width))),
        )
    for cpu, (count, faults) in results.items():
        print(f"{cpu}: {count} nodes", *(faults or ["all agree"]), sep="\n  ")
    return int(any(faults for _, faults in results.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
