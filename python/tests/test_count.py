"""`count` and `EventSet`: software events on the real kernel, and hardware events on the model."""

import multiprocessing
import os
import pickle
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import papirus
import pytest
from support import declared_work, model, pages, run, with_pages_in_place

needs_model = pytest.mark.skipif(platform.machine() != "x86_64", reason="the model is x86-64's")


def exact_faults() -> None:
    pages(100)()
    for number in (5000, 100, 1):
        touch = pages(number)
        with papirus.count("page-faults") as result:
            touch()
        assert result["page-faults"] == number, (number, result)
        assert type(result["page-faults"]) is int


def test_page_faults_are_exact_from_the_first_count_on() -> None:
    with_pages_in_place(lambda: run(exact_faults))


@pytest.mark.parametrize(("whole_process", "expected"), [(True, 7000), (False, 0)])
def test_threads_and_children(whole_process: bool, expected: int) -> None:
    old, new = pages(3000), pages(4000)
    with ThreadPoolExecutor(1) as earlier:
        earlier.submit(int).result()
        with papirus.count("page-faults", whole_process=whole_process) as result:
            earlier.submit(old).result()
            later = threading.Thread(target=new)
            later.start()
            later.join()
    assert expected <= result["page-faults"] < expected + 100
    with papirus.count("page-faults", whole_process=whole_process) as result:
        subprocess.run([sys.executable, "-c", ""], check=True)
    assert (result["page-faults"] > 300) == whole_process


def touch_pages(number: int) -> None:
    pages(number)()


def counts_workers(method: str) -> None:
    context = multiprocessing.get_context(method)
    with context.Pool(2) as earlier:
        earlier.map(touch_pages, [1, 1])
        with papirus.count("page-faults") as result:
            earlier.map(touch_pages, [20_000] * 2)
    assert 40_000 <= result["page-faults"] < 60_000
    # The fork server is older than this block, and its new workers are not our children.
    with papirus.count("page-faults") as result, context.Pool(2) as later:
        later.map(touch_pages, [20_000] * 2)
    assert result["page-faults"] >= 40_000


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_workers_are_counted_whenever_they_started(method: str) -> None:
    run(counts_workers, method)


def test_a_child_that_has_ended_is_no_obstacle() -> None:
    with subprocess.Popen(["true"]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        with papirus.count("page-faults") as result:
            touch_pages(100)
    assert 100 <= result["page-faults"] < 200


def test_names_as_people_type_them() -> None:
    touch = pages(500)
    with papirus.count(" Page-Faults,\ttask-clock; faults\r\n", ["perf::MAJOR-FAULTS"]) as result:
        touch()
    assert list(result) == ["Page-Faults", "task-clock", "faults", "perf::MAJOR-FAULTS"]
    assert result["page-faults"] == result["faults"] >= 500
    assert result["major-faults"] == 0 and "cycles" not in result
    with pytest.raises(KeyError, match="there is Page-Faults, task-clock"):
        result["cycles"]


def test_a_result_has_the_values_so_far_and_then_stays() -> None:
    first, second, third = (pages(1000) for _ in range(3))
    with papirus.count("page-faults") as result:
        first()
        assert 1000 <= result["page-faults"] < 1100
        second()
    third()
    assert 2000 <= result["page-faults"] < 2100 and 0 < result.seconds == result.seconds
    assert pickle.loads(pickle.dumps(result)) == result == {"page-faults": result["page-faults"]}


def test_an_exception_passes_and_leaves_the_counts_but_no_descriptor() -> None:
    touch, before = pages(1000), os.listdir("/proc/self/fd")
    with pytest.raises(ZeroDivisionError), papirus.count("page-faults") as result:
        touch()
        divmod(1, 0)
    assert result["page-faults"] >= 1000
    assert os.listdir("/proc/self/fd") == before


def test_errors_name_the_cause_and_the_cure() -> None:
    with pytest.raises(papirus.Error, match="(?i)page-fualts.*page-faults") as raised:
        papirus.count("page-fualts").__enter__()
    assert raised.value.kind == pickle.loads(pickle.dumps(raised.value)).kind == "unknown_event"
    with pytest.raises(papirus.Error, match="write `with"):
        papirus.count("page-faults")["page-faults"]
    with pytest.raises(papirus.Error, match="name at least one"):
        papirus.EventSet(" , ")
    with papirus.count("page-faults") as result:
        pass
    with pytest.raises(papirus.Error, match="call papirus.count again"):
        result.__enter__()


def without_a_pmu() -> None:
    with pytest.raises(papirus.Error, match="^ipc: .*virtual machine") as raised:
        papirus.count("page-faults", "ipc").__enter__()
    assert raised.value.kind == "unavailable"
    with papirus.count() as result:
        pass
    assert list(result) == ["task-clock", "page-faults"]


@needs_model
def test_without_a_pmu() -> None:
    run(without_a_pmu, **model("no-pmu"))


def hardware() -> None:
    usual, operations = papirus.count(), papirus.count("PAPI_DP_OPS")
    with usual, operations, ThreadPoolExecutor(2) as pool:
        list(pool.map(declared_work, [10, 30]))
    assert (usual["instructions"], usual["cycles"], usual["ipc"]) == (120_000_000, 80_000_000, 1.5)
    assert operations["PAPI_DP_OPS"] == 320_000 and operations.coverage("PAPI_DP_OPS") == 1
    with papirus.count("topdown") as shares:
        declared_work(200)
    assert shares["retiring"] == pytest.approx(40, abs=1)
    assert shares["backend_bound"] == pytest.approx(30, abs=1)
    with papirus.count("ipc") as nothing:
        pass
    assert nothing["ipc"] is None and "divides" in nothing.rows()[0]["note"]


@needs_model
def test_hardware_events_metrics_and_groups() -> None:
    run(hardware, **model("sapphire-rapids"))


def in_turns() -> None:
    names = ["PAPI_DP_OPS", *(f"r{mask:02x}d1" for mask in range(1, 13))]
    with papirus.count(*names) as result:
        declared_work(400)
    assert result["PAPI_DP_OPS"] == pytest.approx(3_200_000, rel=0.02)
    assert 0 < result.coverage("r01d1") < 1 and result.rows()[1]["accuracy"] != "exact"
    with papirus.EventSet(*names) as events:
        assert None in events.read()


@needs_model
def test_events_that_do_not_fit_take_turns_and_one_without_a_turn_is_none() -> None:
    run(in_turns, **model("sapphire-rapids"))


def nests() -> None:
    with papirus.count("ipc", "gflops") as outer:
        with pytest.raises(papirus.Error, match="another papirus.count is open"):
            papirus.count("ipc", "gflops").__enter__()
        declared_work(100)
    assert outer["ipc"] == pytest.approx(1.5, rel=0.02)


@needs_model
def test_a_count_that_does_not_fit_inside_another_says_so_and_leaves_that_whole() -> None:
    run(nests, **model("skylake-sp"))


def direct() -> None:
    with papirus.EventSet("instructions", "cycles", direct=True) as events:
        declared_work(5)
        assert events.read() == (15_000_000, 10_000_000)
    declared_work(5)
    assert events.result()["cycles"] == 10_000_000


@needs_model
def test_direct_reads() -> None:
    run(direct, **model("sapphire-rapids"))


def set_in_a_loop() -> None:
    events = papirus.EventSet("page-faults", "major-faults")
    assert events.names == ("page-faults", "major-faults")

    with pytest.raises(papirus.Error, match="start it first"):
        events.read()

    def steps(number: int) -> list[tuple[object, ...]]:
        first, second, third, fourth = (pages(number) for _ in range(4))
        events.start()
        first()
        seen = [events.read(), second(), events.take(), third(), events.reset(), fourth()]
        return [*filter(None, seen), events.stop()]

    steps(10)
    assert steps(10) == [(10, 0), (20, 0), (10, 0)]
    assert events.result() == {"page-faults": 10, "major-faults": 0}
    with pytest.raises(papirus.Error) as raised:
        events.stop()
    assert raised.value.kind == "not_running"
    events.close()
    with pytest.raises(papirus.Error, match="closed"):
        events.read()


def test_an_event_set() -> None:
    with_pages_in_place(lambda: run(set_in_a_loop))


def test_each_thread_counts_its_own_at_once() -> None:
    def count(number: int) -> int:
        touch = pages(number)
        with papirus.count("page-faults", whole_process=False) as result:
            touch()
        return result["page-faults"] - number

    with ThreadPoolExecutor(8) as pool:
        assert all(0 <= extra < 50 for extra in pool.map(count, range(200, 5000, 100)))


def forks_inside_a_count() -> None:
    with papirus.count("page-faults") as result:
        if child := os.fork():
            assert os.wait()[1] == 0
    if child:
        assert result["page-faults"] > 2000
        return
    with pytest.raises(papirus.Error):
        result["page-faults"]
    with papirus.count("page-faults") as own:
        pages(2000)()
    assert 2000 <= own["page-faults"] < 2300


def test_a_forked_child_counts_for_itself_and_leaves_its_parents_count_running() -> None:
    run(forks_inside_a_count)
