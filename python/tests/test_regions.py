"""Regions: totals, the report, C extensions, workers and MPI."""

import contextlib
import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.synchronize import Event
from pathlib import Path

import papirus
import pytest
from support import STAGE, compiled, declared_work, model, pages, run
from test_count import needs_model

FAULTS = "perf::PAGE-FAULTS"


def faults_by_region() -> dict[str, dict[str, object]]:
    return {row["region"]: row for row in papirus.load() if row["event"] == FAULTS}


def touch_in(name: str, number: int) -> None:
    touch = pages(number)
    with papirus.region(name):
        touch()


def marks_regions() -> None:
    @papirus.region("outer")
    def outer(number: int, *, inner: str) -> str:
        """Its own text."""
        touch_in(inner, number)
        return "done"

    @papirus.region
    def fails() -> None:
        raise KeyError

    assert papirus.totals() == {} and (outer.__name__, outer.__doc__) == ("outer", "Its own text.")
    assert outer(9000, inner="=é<b>") == "done"
    papirus.region("=é<b>").reset()
    outer(1000, inner="=é<b>")
    with pytest.raises(KeyError):
        fails()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(touch_in, "=é<b>", 2000).result()
        running = papirus.totals()
    totals = papirus.totals()
    assert running == totals and totals["test_regions.marks_regions.<locals>.fails"].calls == 1
    inner = totals["=é<b>"]
    assert (inner.calls, inner.threads, totals["outer"].calls) == (2, 2, 2)
    assert 3000 <= inner["page-faults"] < 3020 and 10_000 <= totals["outer"][FAULTS] < 10_100
    assert inner.seconds * 1e9 >= 0.9 * inner["task-clock"] > 0
    assert "=é&lt;b&gt;" in totals._repr_html_() and "outer" in repr(totals)
    assert faults_by_region()["outer"]["calls"] == 2
    print(inner[FAULTS])


def test_totals_agree_with_the_work_and_with_the_report() -> None:
    total = int(run(marks_regions, PAPI_EVENTS=f"{FAULTS},task-clock").stdout)
    row = faults_by_region()["=é<b>"]
    assert (row["value"], row["calls"], row["run_is_whole"]) == (total, 2, True)


def test_what_a_region_cannot_measure_is_refused() -> None:
    async def coroutine() -> None: ...

    def generator() -> object:
        yield

    for function in (coroutine, generator, contextlib.contextmanager(generator), dict):
        with pytest.raises(TypeError, match="would miss the work"):
            papirus.region("x")(function)
    with pytest.raises(TypeError, match="give a region a name"):
        papirus.region(3)
    with pytest.raises(papirus.Error, match="NUL"):
        papirus.region("a\0b")


def configures() -> None:
    with pytest.raises(papirus.Error, match="no-such"):
        papirus.configure_regions("no-such")
    for _ in range(2):
        papirus.configure_regions("page-faults", whole_process=True)
        with papirus.region("all"), ThreadPoolExecutor(1) as pool:
            pool.submit(pages(2000)).result()
    assert 4000 <= papirus.totals()["all"]["page-faults"] < 4200
    with pytest.raises(papirus.Error, match="before the first region"):
        papirus.configure_regions("task-clock")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(touch_in, "all", 1).result()
    assert papirus.totals()["all"]["page-faults"] is None
    assert "cannot be added up" in papirus.totals()["all"].rows()[0]["note"]


def test_regions_can_count_the_whole_process_but_not_twice() -> None:
    run(configures)


def metrics_on_two_threads() -> None:
    papirus.configure_regions("instructions", "ipc", "gflops")
    work = papirus.region("work")(declared_work)
    work(10)
    assert papirus.totals()["work"]["gflops"] > 0
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work, 30).result()
    assert papirus.totals()["work"] == {"instructions": 120_000_000, "ipc": 1.5, "gflops": None}


@needs_model
def test_metrics_combine_by_their_rules() -> None:
    run(metrics_on_two_threads, **model("sapphire-rapids"))


def energy() -> None:
    papirus.configure_regions("power/energy-pkg/")
    with papirus.count("power/energy-pkg/") as result, papirus.region("work"):
        declared_work(100)
    (own,), (counted,) = papirus.totals()["work"].rows(), result.rows()
    assert own["unit"] == counted["unit"] == "Joules"
    assert 0.1 < own["value"] == pytest.approx(counted["value"], rel=0.05)


@needs_model
def test_energy_is_in_joules_everywhere() -> None:
    run(energy, **model("sapphire-rapids"))


EXTENSION = """
import ctypes, sys
load = lambda: ctypes.CDLL(sys.argv[1])
early = sys.argv[2] == "first" and load()
import papirus
from test_regions import touch_in
with papirus.region("python"):
    assert load().touch_in_region(b"c", ctypes.c_long(3000)) == 0
    touch_in("both", 100)
assert load().touch_in_region(b"both", ctypes.c_long(200)) == 0
assert papirus.totals()["c"]["page-faults"] == 3000
"""


@pytest.mark.parametrize("order", ["first", "later", "exec"])
def test_a_c_extension_shares_the_report(order: str) -> None:
    # Under `papirus exec`, the extension is one that was built with Debian's PAPI.
    ours = [f"-I{STAGE}/include", f"-L{STAGE}/lib", f"-Wl,-rpath,{STAGE}/lib"]
    library = compiled("extension.c", *([] if order == "exec" else ours), "-lpapi")
    under = [Path(sys.executable).with_name("papirus"), "exec", "--"] if order == "exec" else []
    variables = os.environ | {"PAPI_EVENTS": FAULTS, "PYTHONPATH": str(Path(__file__).parent)}
    subprocess.run(
        [*under, sys.executable, "-B", "-c", EXTENSION, library, order], env=variables, check=True
    )
    assert os.listdir("papi_hl_output") == ["rank_000000.json"]
    regions = faults_by_region()
    assert regions["both"]["calls"] == 2 and 300 <= regions["both"]["value"] < 320
    assert regions["python"]["value"] >= regions["c"]["value"] + 100


def task(number: int) -> None:
    touch_in("task", number)


def uses_workers(method: str, kind: str) -> None:
    papirus.configure_regions(FAULTS)
    context = multiprocessing.get_context(method)
    with papirus.region("main"):
        if kind == "pool":
            with context.Pool(3) as pool:
                pool.map(task, [500] * 12, chunksize=1)
        else:
            with ProcessPoolExecutor(3, context) as executor:
                list(executor.map(task, [500] * 12))


@pytest.mark.parametrize("kind", ["pool", "executor"])
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_no_call_of_a_worker_is_lost(method: str, kind: str) -> None:
    run(uses_workers, method, kind)
    regions = faults_by_region()
    assert (regions["main"]["calls"], regions["task"]["calls"]) == (1, 12)
    assert 6000 <= regions["task"]["value"] < 6600 and regions["task"]["run_is_whole"]


def extensions_task(library: str) -> None:
    assert ctypes.CDLL(library).touch_in_region(b"task", ctypes.c_long(500)) == 0


def late_thread() -> None:
    def tasks() -> None:
        threading.main_thread().join()
        for _ in range(11):
            task(500)

    task(500)
    threading.Thread(target=tasks).start()


def uses_other_workers(kind: str, library: str) -> None:
    if kind == "extension":
        with multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(extensions_task, [library] * 12, chunksize=1)
    elif kind == "thread":
        multiprocessing.get_context("fork").Process(target=late_thread).start()
    else:
        import joblib

        decorated = papirus.region("task")(lambda: pages(500)())
        joblib.Parallel(2)(joblib.delayed(decorated)() for _ in range(12))


@pytest.mark.parametrize("kind", ["extension", "thread", "joblib"])
def test_nor_is_one_of_an_extension_a_late_thread_or_joblib(kind: str) -> None:
    library = compiled("extension.c", f"-I{STAGE}/include", f"-L{STAGE}/lib", "-lpapi")
    run(uses_other_workers, kind, library, PAPI_EVENTS=FAULTS)
    row = faults_by_region()["task"]
    assert (row["calls"], row["run_is_whole"]) == (12, True) and 6000 <= row["value"] < 6600


def saves_until_the_exit() -> None:
    def keep_saving() -> None:
        while True:
            papirus.save()

    task(100)
    threading.Thread(target=keep_saving, daemon=True).start()
    time.sleep(0.1)


def test_a_daemon_thread_may_be_saving_at_the_exit() -> None:
    run(saves_until_the_exit, PAPI_EVENTS=FAULTS)
    assert faults_by_region()["task"]["run_is_whole"]


def never_returns(has_begun: Event) -> None:
    task(700)
    has_begun.set()
    # This holds the interpreter's lock, and a signal does not end it.
    sum(range(10**12))


def terminates_a_busy_worker() -> None:
    context = multiprocessing.get_context("fork")
    has_begun = context.Event()
    worker = context.Process(target=never_returns, args=[has_begun])
    worker.start()
    has_begun.wait()
    worker.terminate()
    worker.join(30)
    assert worker.exitcode == -signal.SIGTERM


def test_a_busy_worker_still_dies_of_sigterm_and_keeps_its_calls() -> None:
    run(terminates_a_busy_worker, PAPI_EVENTS=FAULTS)
    assert 700 <= faults_by_region()["task"]["value"] < 750


def is_killed() -> None:
    task(300)
    papirus.save()
    os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(60)


def test_a_killed_program_leaves_a_report_that_says_so() -> None:
    run(is_killed, status=-signal.SIGKILL, PAPI_EVENTS=FAULTS)
    row = faults_by_region()["task"]
    assert 300 <= row["value"] < 320 and row["run_is_whole"] is False


def rank_of_a_job() -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    touch = pages(1000 * (world.rank + 1))
    with papirus.count("page-faults") as result, papirus.region("solve"):
        touch()
        time.sleep(0.5 * (world.rank == 1))
    counts = [one["page-faults"] for one in world.allgather(result)]
    assert all(0 <= count - 1000 * number < 500 for number, count in enumerate(counts, 1)), counts


def test_mpi4py() -> None:
    options = "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated"
    local = "--mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader --mca osc sm"
    launcher = tuple(f"mpirun.openmpi {options} {local} -np 3".split())
    variables = {"MPI4PY_MPIABI": "openmpi", "HOME": os.getcwd(), "PAPI_EVENTS": FAULTS}
    run(rank_of_a_job, under=launcher, stderr=None, **variables)
    row = faults_by_region()["solve"]
    assert (row["processes"], row["slowest_rank"], row["run_is_whole"]) == (3, 1, True)
    assert 6000 <= row["value"] < 6100
