// papirus.hpp, on known work. The first argument names the case.
#include "check.h"

#include <pthread.h>
#include <sys/wait.h>

#include <map>
#include <memory>
#include <papirus.hpp>
#include <sstream>
#include <thread>
#include <type_traits>

#include "pmu_model.h"

using papirus::event_set;
using papirus::region;

static_assert(std::is_nothrow_move_constructible<event_set>::value, "a vector can hold sets");
static_assert(std::is_nothrow_move_assignable<event_set>::value, "a vector can hold sets");
static_assert(!std::is_copy_constructible<event_set>::value, "one owner");
static_assert(!std::is_copy_assignable<event_set>::value, "one owner");
static_assert(!std::is_move_constructible<region>::value, "a region stays on its thread");
static_assert(std::is_nothrow_destructible<event_set>::value, "it may end while the stack unwinds");
static_assert(std::is_nothrow_destructible<region>::value, "it may end while the stack unwinds");

#define THROWS(statement, expected_code, words) \
    do { \
        try { \
            statement; \
            FAIL("%s does not throw", #statement); \
        } catch (const papirus::error &error) { \
            CHECK_CONTAINS(error.what(), words); \
            CHECK_EQ(error.code(), expected_code); \
        } \
    } while (0)

#define PRINTS(reading, expected) \
    do { \
        std::ostringstream out; \
        out << (reading); \
        const std::string printed = out.str(); \
        CHECK_STR(printed.c_str(), expected); \
    } while (0)

static double faults_of(event_set &set, long pages) {
    // The first round runs the code for the first time.
    for (int round = 0; round < 2; round++) {
        set.start();
        touch_pages(pages);
        set.stop();
    }
    return set.at(0).value();
}

static void work(uint64_t ns, uint64_t instructions) {
    pmu_model_work work = pmu_model_work();
    work.ns = ns;
    work.instructions = instructions;
    pmu_model_run(&work);
}

static void page_faults() {
    event_set set({"page-faults", "perf::TASK-CLOCK"});
    CHECK_EQ(faults_of(set, 300), 300);
    CHECK(set["Page-Faults"].coverage() >= 1 && set["perf::TASK-CLOCK"].value() > 0);
    CHECK_STR(set.at(1).unit().c_str(), "ns");
    PRINTS(set["page-faults"], "300");

    const papirus::reading kept = set.at(0);
    for (int round = 0; round < 2; round++) {
        set.start();
        CHECK(!set.at(0).has_value());
        touch_pages(10);
        set.read();
        const double first = set.at(0).value();
        set.reset();
        touch_pages(7);
        set.stop();
        CHECK(round == 0 || (static_cast<int>(first) == 10 && static_cast<int>(set.at(0).value()) == 7));
    }
    CHECK_EQ(kept.value(), 300);
    CHECK_EQ(PAPI_is_initialized(), PAPI_NOT_INITED);
}

static void mistakes() {
    const int before = open_descriptors();
    THROWS(event_set("task-clock, page-fault"), PAPI_ENOEVNT, "page-fault");
    THROWS(event_set(" , "), PAPI_EINVAL, "name at least one");
    CHECK_EQ(event_set("perf::PAGE-FAULTS, page-faults").size(), 1);
    THROWS(event_set("faults", 64), PAPI_EINVAL, "PAPIRUS_MULTIPLEX");
    THROWS(region long_named(std::string(5000, 'x')), PAPI_EINVAL, "4096");
    CHECK_EQ(open_descriptors(), before);

    event_set set(" page-faults;task-clock\n");
    THROWS(set.read(), PAPI_ENOTRUN, "start it");
    THROWS(set.stop(), PAPI_ENOTRUN, "start it");
    THROWS(set["page-faults"].value(), PAPI_ENOTRUN, "read or stop");
    THROWS(set["ipc"], PAPI_ENOEVNT, "it has page-faults, task-clock");
    THROWS(set.at(2), PAPI_ENOEVNT, "#2");
    PRINTS(set.at(0), "n/a");
    set.start();
    THROWS(set.start(), PAPI_EISRUN, "stop it");
}

static void moves() {
    const int before = open_descriptors();
    {
        event_set first("page-faults");
        faults_of(first, 1);
        first.start();
        touch_pages(500);
        std::vector<event_set> sets;
        sets.push_back(std::move(first));
        sets.emplace_back("task-clock");
        sets[0].stop();
        // Growing the vector was counted too.
        CHECK_BETWEEN(sets[0].at(0).value(), 500, 520);
        THROWS(first.start(), PAPI_ENOEVST, "moved");
        THROWS(first.read(), PAPI_ENOEVST, "moved");
        THROWS(first["page-faults"], PAPI_ENOEVST, "moved");

        sets[1].start();
        const int with_both = open_descriptors();
        sets[1] = std::move(sets[0]);
        CHECK(open_descriptors() < with_both);
        event_set &same = sets[1];
        sets[1] = std::move(same);
        first = std::move(sets[1]);
        CHECK_EQ(faults_of(first, 40), 40);
    }
    CHECK_EQ(open_descriptors(), before);
}

static double total(const char *name, const char *column) {
    double value;
    OK(papirus_hl_total(name, column, &value));
    return value;
}

static void touch_in_a_region(long pages) {
    // The name is gone before the region ends.
    region guard(std::string("a name that is too long for a string to keep in itself").c_str() + 15);
    touch_pages(pages);
}

static void unwinding() {
    const char *name = "too long for a string to keep in itself";
    touch_in_a_region(1);
    OK(papirus_hl_reset(name));
    touch_in_a_region(200);
    CHECK_EQ(total(name, "#1"), 200);

    const int before = open_descriptors();
    try {
        event_set set("page-faults");
        set.start();
        region outer("outer"), inner("inner");
        touch_pages(1000);
        inner.end();
        inner.end();
        touch_pages(1000);
        throw 1;
    } catch (int) {
    }
    CHECK_EQ(open_descriptors(), before);
    CHECK_EQ(total("inner", "region_count"), 1);
    CHECK_EQ(total("outer", "region_count"), 1);
    // The first throw faults in the unwinder and its tables.
    CHECK_BETWEEN(total("inner", "#1"), 1000, 1005);
    CHECK_BETWEEN(total("outer", "#1"), 2000, 2100);
    CHECK_STR(papirus_last_error(), "");
}

static int set_of_c() {
    int set = PAPI_NULL;
    INIT();
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    return set;
}

static void beside_papis_calls() {
    static event_set until_exit("page-faults");
    until_exit.start();
    set_of_c();
    OK(PAPI_thread_init(pthread_self));
    OK(PAPI_set_granularity(PAPI_GRN_SYS));
    std::unique_ptr<event_set> set(new event_set("page-faults"));
    CHECK_EQ(faults_of(*set, 30), 30);
    set->start();
    {
        region guard("across");
        touch_pages(1000);
        OK(PAPI_unregister_thread());
        PAPI_shutdown();
        touch_pages(1000);
    }
    set->stop();
    CHECK_BETWEEN(set->at(0).value(), 2000, 2300);
    CHECK_BETWEEN(total("across", "#1"), 2000, 2020);

    // If the shutdown had freed the set's handle, one of these would have it now.
    const int later[] = {set_of_c(), set_of_c(), set_of_c()};
    set.reset();
    for (int one : later) CHECK_EQ(PAPI_num_events(one), 1);
    PAPI_shutdown();
    until_exit.read();
    CHECK(until_exit.at(0).value() >= 2060);
}

static void threads() {
    event_set all("page-faults", PAPIRUS_WHOLE_PROCESS), handed("page-faults");
    std::vector<std::thread> team;
    all.start();
    for (long pages = 1000; pages <= 4000; pages += 1000)
        team.emplace_back([pages] {
            thread_local event_set own("page-faults");
            CHECK_EQ(faults_of(own, pages), pages);
            own.start();
        });
    for (std::thread &one : team) one.join();
    all.stop();
    CHECK_BETWEEN(all.at(0).value(), 20000, 20500);
    std::thread([&handed] { CHECK_EQ(faults_of(handed, 70), 70); }).join();
    CHECK_EQ(faults_of(handed, 80), 80);
}

static void forks() {
    std::unique_ptr<event_set> set(new event_set("page-faults"));
    set->start();
    set->read();
    if (fork() == 0) {
        THROWS(set->read(), PAPI_ENOTRUN, "in this process");
        CHECK(!set->at(0).has_value());
        CHECK_EQ(faults_of(*set, 5000), 5000);
        set.reset();
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    touch_pages(1000);
    set->stop();
    // After a fork, the first write to each page of the parent's is a fault too.
    CHECK_BETWEEN(set->at(0).value(), 1000, 1100);
}

// A modelled core runs at 2 GHz.
static void ratios() {
    event_set set("PAPI_TOT_INS, page-faults, IPC, cpi, MY_RATIO, MY_UNDEFINED, sde:::Nobody::STEPS, topdown1");
    set.start();
    work(10000000, 15000000);
    set.stop();
    PRINTS(set["PAPI_TOT_INS"], "15000000");
    CHECK_NEAR(set["ipc"].value(), 0.75, 1e-9);
    CHECK_NEAR(set["cpi"].value(), 4.0 / 3, 1e-9);
    CHECK_STR(set["clock"].unit().c_str(), "GHz");
    CHECK_NEAR(set["MY_RATIO"].value(), 0.75, 1e-9);
    CHECK_NEAR(set["retiring"].value(), 40, 0.5);
    for (const char *name : {"MY_UNDEFINED", "sde:::Nobody::STEPS"}) {
        CHECK(!set[name].has_value() && set[name].coverage() <= 0 && set[name].value_or(-7) < -6);
        THROWS(set[name].value(), PAPI_ECLOST, name);
        PRINTS(set[name], "n/a");
    }
}

static void turns() {
    const std::string names = "PAPI_BR_INS, PAPI_BR_MSP, PAPI_LD_INS, PAPI_SR_INS";
    pmu_model_set("held", 6);
    event_set set(names);
    const uint64_t before = pmu_model_total("loads");
    set.start();
    work(400000000, 0);
    set.stop();
    const double loads = static_cast<double>(pmu_model_total("loads") - before);
    CHECK_NEAR(set["PAPI_LD_INS"].value(), loads, loads / 100);
    CHECK_NEAR(set["PAPI_LD_INS"].coverage(), 0.5, 0.02);
    CHECK_EQ(set["PAPI_LD_INS"].accuracy(), PAPIRUS_APPROXIMATE);

    set.start();
    work(100000, 0);
    set.stop();
    int measured = 0;
    for (const papirus::reading &one : set) {
        CHECK(one.value_or(1) > 0);
        measured += one.has_value();
    }
    CHECK_EQ(measured, 2);

    // A set that fits outranks a monitor, unless it is asked to share.
    pmu_model_set("monitor", 8);
    for (int flags : {0, PAPIRUS_MULTIPLEX}) {
        event_set fitting("PAPI_LD_INS", flags);
        fitting.start();
        work(400000000, 0);
        fitting.read();
        CHECK_EQ(fitting.at(0).coverage() < 1, flags != 0);
    }
}

static void lost_counters() {
    event_set set("PAPI_TOT_INS");
    set.start();
    work(1000, 500);
    set.read();
    CHECK_EQ(set.at(0).value(), 500);
    pmu_model_fail("read", 1, PMU_MODEL_EVICT);
    THROWS(set.read(), PAPI_ECLOST, "another user");
    CHECK(!set.at(0).has_value());
}

static void estimates() {
    event_set set("memory_read");
    set.start();
    work(1000000, 0);
    set.stop();
    std::ostringstream out;
    out << set.at(0);
    CHECK(set.at(0).accuracy() == PAPIRUS_ESTIMATE && out.str().find("GB/s (estimate)") != std::string::npos);
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
    const std::map<std::string, void (*)()> cases = {
        CASE(page_faults), CASE(mistakes), CASE(moves), CASE(unwinding), CASE(beside_papis_calls), CASE(threads),
        CASE(forks), CASE(ratios), CASE(turns), CASE(lost_counters), CASE(estimates)};
    CHECK(argc == 2);
    cases.at(argv[1])();
}
