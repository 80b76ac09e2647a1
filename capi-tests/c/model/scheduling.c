/* The kernel's rules for opening, scheduling and reading groups. */
#include "bare.h"

/* The model follows Linux 6.12. */
static int is_linux_6_1(void) {
    return pmu_model_in_guest() && !strncmp(line_of("/proc/sys/kernel/osrelease"), "6.1.", 4);
}

static void limits(void) {
    int full = group_of(BRANCHES, 8, 0);
    REFUSED(join(full, BRANCHES), EINVAL);
    opened(join(full, CYCLES));
    opened(join(full, INSTRUCTIONS));
    REFUSED(join(full, CYCLES), EINVAL);
    REFUSED(join(group_of(0x81d0, 4, 0), 0x82d0), EINVAL);
    REFUSED(join(lead(raw(0x04a4)), 0x08a4), EINVAL);

    struct perf_event_attr off = raw(BRANCHES), pinned = raw(BRANCHES);
    off.disabled = pinned.pinned = 1;
    int leader = lead(raw(BRANCHES));
    for (int i = 0; i < 9; i++) opened(open_on(off, 0, -1, leader));
    REFUSED(open_on(pinned, 0, -1, leader), EINVAL);
    REFUSED(join(opened(join(leader, CYCLES)), CYCLES), EINVAL);
    REFUSED(open_on(raw(CYCLES), 0, 0, leader), EINVAL);
    REFUSED(open_on(event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND), 0, -1, -1), ENOENT);
    lead(event(PERF_TYPE_HARDWARE, 4ULL << 32));
    /* Linux 6.1 takes an extended type that names no PMU for the core's. */
    if (!is_linux_6_1()) REFUSED(open_on(event(PERF_TYPE_HARDWARE, 10ULL << 32), 0, -1, -1), ENOENT);
}

static void watchdog(void) {
    pmu_model_set("watchdog", 1);
    CHECK_STR(line_of("/proc/sys/kernel/nmi_watchdog"), "1");
    int flexible = group_of(BRANCHES, 8, 0), pinned = group_of(BRANCHES, 8, 1);
    opened(join(flexible, CYCLES));
    opened(join(pinned, CYCLES));
    enable(flexible);
    enable(pinned);
    work(5, 0);
    group_reading now = reading(flexible);
    CHECK(now.enabled >= 5 * MS && now.running == 0 && now.value[0] == 0);
    CHECK_EQ(read(pinned, &now, sizeof now), 0);
    pmu_model_set("watchdog", 0);
    CHECK_EQ(read(pinned, &now, sizeof now), 0);
    disable(enable(pinned));
    CHECK(reading(pinned).running > 0);
}

static void order(void) {
    int older = group_of(BRANCHES, 5, 1), newer = enable(group_of(BRANCHES, 5, 1));
    group_reading now;
    enable(older);
    CHECK_EQ(read(newer, &now, sizeof now), 0);
    int blocked = enable(group_of(BRANCHES, 4, 0)), behind = enable(group_of(BRANCHES, 1, 0));
    CHECK_EQ(reading(behind).running, 0);
    disable(blocked);
    work(10, 0);
    CHECK(reading(behind).running > 9 * MS - slack(100 * MS));
    pmu_model_set("held", 4);
    work(1, 0);
    CHECK_EQ(read(older, &now, sizeof now), 0);
}

static void rotation(void) {
    int groups[3];
    long long sum = 0;
    for (int i = 0; i < 3; i++) {
        groups[i] = group_of(BRANCHES, 7, 0);
        opened(join(groups[i], 0x01a4));
        enable(groups[i]);
    }
    work(300, 0);
    for (int i = 0; i < 3; i++) {
        group_reading now = reading(groups[i]);
        CHECK_NEAR(now.enabled, 300 * MS, 1000 + slack(300 * MS));
        CHECK_NEAR(now.running, 100 * MS, 1000 + slack(100 * MS));
        sum += now.value[0];
    }
    CHECK_EQ(sum, pmu_model_total("branches"));
}

static void controls(void) {
    int leader = group_of(INSTRUCTIONS, 2, 0);
    work(1, 5);
    enable(leader);
    work(1, 1000);
    ioctl(leader, PERF_EVENT_IOC_RESET, 0);
    group_reading now = reading(leader);
    CHECK(now.value[0] == 0 && now.value[1] == 1000 && now.running >= MS);
    ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    ioctl(leader, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
    enable(leader);
    work(1, 70);
    pmu_model_work hidden = {.instructions = 9, .kernel_mode = 1};
    pmu_model_run(&hidden);
    now = reading(leader);
    CHECK(now.value[0] == 70 && now.value[1] == 0);
    REFUSED(read(leader, &now, 32), ENOSPC);
    REFUSED(ioctl(leader, PERF_EVENT_IOC_REFRESH, 1), EINVAL);

    struct perf_event_attr attr = event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    attr.exclude_kernel = 0;
    attr.exclude_user = 1;
    uint64_t words[4], id;
    int single = enable(lead(attr));
    work(1, 70);
    pmu_model_run(&hidden);
    CHECK_EQ(ioctl(single, PERF_EVENT_IOC_ID, &id), 0);
    CHECK_EQ(read(single, words, sizeof words), 24);
    CHECK(words[0] == 9 && words[1] >= 2 * MS && words[2] == id);
}

static void slots_rule(void) {
    struct perf_event_attr sampling = raw(SLOTS);
    sampling.sample_period = 1000;
    REFUSED(join(-1, RETIRING), EINVAL);
    REFUSED(join(lead(sampling), RETIRING), EINVAL);
    int other = lead(raw(CYCLES)), slots = lead(raw(SLOTS));
    opened(join(other, SLOTS));
    REFUSED(join(other, RETIRING), EINVAL);
    REFUSED(join(slots, RETIRING | 1 << 24), EINVAL);
    int metric = opened(join(slots, RETIRING));
    REFUSED(join(slots, RETIRING), EINVAL);
    close(slots);
    group_reading now;
    CHECK_EQ(read(metric, &now, sizeof now), 0);
}

static int topdown_group(int leader_runs_alone) {
    int slots = lead(raw(SLOTS));
    if (leader_runs_alone) disable(enable(slots));
    for (int byte = 0; byte < 8; byte++) opened(join(slots, RETIRING + (byte << 8)));
    return slots;
}

static void fractions(void) {
    pmu_model_work stalled = {.ns = 85 * MS, .retiring = 0.208, .frontend_bound = 0.001, .backend_bound = 0.791};
    int slots = enable(topdown_group(0));
    pmu_model_run(&stalled);
    group_reading now = reading(slots);
    CHECK_EQ(now.value[0], 85 * MS * 2 * 6 + pmu_model_in_guest());
    CHECK_EQ(now.value[1], now.value[0] * 53 / 255);
    CHECK(now.value[2] == 0 && now.value[3] == 0);
    CHECK_EQ(now.value[4], now.value[0] * 202 / 255);
    close(slots);

    for (int alone = 0; alone < 2; alone++) {
        slots = topdown_group(alone);
        for (int turn = 0; turn < 2; turn++) {
            enable(slots);
            work(1, 0);
            disable(slots);
        }
        CHECK_NEAR(first(slots), 2 * MS * 2 * 6, 2);
    }
}

static void mixed_groups(void) {
    struct perf_event_attr faults = event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    int software = lead(faults), hardware = lead(raw(INSTRUCTIONS));
    opened(join(software, INSTRUCTIONS));
    opened(join(hardware, CYCLES));
    opened(open_on(faults, 0, -1, hardware));
    enable(software);
    enable(hardware);
    touch_pages(500);
    work(1, 1234);
    disable(software);
    disable(hardware);
    touch_pages(500);
    CHECK_BETWEEN(reading(software).value[0], 500, 600);
    CHECK_EQ(reading(software).value[1], 1234);
    CHECK_EQ(reading(hardware).value[0], 1234);
    CHECK_BETWEEN(reading(hardware).value[2], 500, 600);
}

static void permissions(void) {
    struct perf_event_attr clock = event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK), all = clock;
    all.exclude_kernel = 0;
    CHECK_STR(line_of("/proc/sys/kernel/perf_event_paranoid"), "2");
    opened(open_on(clock, 0, -1, -1));
    REFUSED(open_on(all, 0, -1, -1), EACCES);
    pmu_model_set("paranoid", 1);
    REFUSED(open_on(raw(CYCLES), -1, 0, -1), EACCES);
    REFUSED(join(-1, 0x20003c), EACCES);
    pmu_model_set("paranoid", 0);
    opened(open_on(raw(0x20003c), -1, 0, -1));
    pmu_model_set("paranoid", 3);
    REFUSED(open_on(clock, 0, -1, -1), EACCES);
    pmu_model_set("seccomp", 1);
    REFUSED(open_on(clock, 0, -1, -1), EPERM);
}

static void smt_halves_the_counters(void) {
    CHECK_STR(line_of("/sys/devices/system/cpu/smt/active"), "1");
    REFUSED(join(group_of(BRANCHES, 4, 0), BRANCHES), EINVAL);
    pmu_model_set("smt", 0);
    REFUSED(join(group_of(BRANCHES, 8, 0), BRANCHES), EINVAL);
}

static void pairs(void) {
    int three = group_of(0x0f03, 3, 0), two = group_of(0x0f03, 2, 0);
    REFUSED(join(three, 0x76), EINVAL);
    opened(join(two, 0x76));
    pmu_model_set("watchdog", 1);
    disable(enable(three));
    disable(enable(two));
    CHECK(reading(three).running == 0 && reading(two).running > 0);
}

static void hybrid(void) {
    uint64_t atom = atoi(line_of("/sys/bus/event_source/devices/cpu_atom/type"));
    int last = (int)pmu_model_get("cpus") - 1;
    CHECK_STR(line_of("/sys/bus/event_source/devices/cpu/type"), "missing");
    struct perf_event_attr on_p = event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS), on_e = on_p;
    on_e.config |= atom << 32;
    on_e.pinned = 1;
    int p = enable(lead(on_p)), e = enable(lead(on_e));
    /* Linux 6.1 lets a group span both kinds of core. */
    if (!is_linux_6_1()) REFUSED(open_on(event(atom, CYCLES), 0, -1, p), EINVAL);
    close(opened(open_on(on_p, -1, last, -1)));
    REFUSED(open_on(event(PERF_TYPE_HARDWARE, 4ULL << 32), -1, last, -1), ENOENT);
    work(3, 300);
    pmu_model_move(last);
    CHECK_EQ(sched_getcpu(), last);
    work(1, 100);
    CHECK(first(p) == 300 && first(e) == 100);
    CHECK_NEAR(reading(e).enabled, 4 * MS, 2000 + slack(4 * MS));
    CHECK_NEAR(reading(e).running, MS, 2000 + slack(MS));
    CHECK_EQ(pmu_model_truth(atom, INSTRUCTIONS), 100);
}

static void no_pmu(void) {
    REFUSED(join(-1, CYCLES), ENOENT);
    REFUSED(open_on(event(PERF_TYPE_HARDWARE, 0), 0, -1, -1), ENOENT);
    REFUSED(access("/sys/devices/cpu", F_OK), ENOENT);
    lead(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK));
}

static void sockets(void) {
    struct perf_event_attr reads = event(atoi(line_of("/sys/devices/uncore_imc_0/type")), 0xcf05);
    struct perf_event_attr energy = event(atoi(line_of("/sys/devices/power/type")), 2);
    int second = atoi(line_of("/sys/devices/power/cpumask") + strlen("0,"));
    double joules = atof(line_of("/sys/devices/power/events/energy-pkg.scale"));
    REFUSED(open_on(energy, -1, 0, -1), EINVAL);
    reads.exclude_kernel = energy.exclude_kernel = 0;
    REFUSED(open_on(energy, 0, -1, -1), EINVAL);
    int near = opened(open_on(reads, -1, 0, -1)), far = opened(open_on(reads, -1, second, -1));
    int package = opened(open_on(energy, -1, second, -1));
    pmu_model_work stream = {.ns = 1000 * MS, .instructions = 1000 * MS, .l3_misses = 777};
    pmu_model_move(second);
    pmu_model_run(&stream);
    CHECK(first(near) == 0 && first(far) == 777);
    CHECK_NEAR(first(package) * joules, 11, 1e-6);
}

static void faults(void) {
    group_reading now;
    int fd = enable(group_of(INSTRUCTIONS, 2, 1));
    CHECK(pmu_model_get("open") == 2 && pmu_model_get("ioctl") == 1 && pmu_model_get("groups") == 1);
    CHECK_EQ(read(fd, &now, sizeof now), 40);
    REFUSED(read(fd, &now, sizeof now), EINTR);
    pmu_model_fail("any", -2, EMFILE);
    close(lead(raw(CYCLES)));
    REFUSED(join(-1, CYCLES), EMFILE);
    REFUSED(ioctl(fd, PERF_EVENT_IOC_RESET, 0), EMFILE);
    pmu_model_fail("read", 1, PMU_MODEL_SHORT_READ);
    CHECK_EQ(read(fd, &now, sizeof now), 32);
    pmu_model_fail("read", 1, PMU_MODEL_EVICT);
    CHECK_EQ(read(fd, &now, sizeof now), 0);
    CHECK_EQ(pmu_model_get("faults"), 5);

    pmu_model_set("miscount", 110);
    enable(fd);
    work(1, 1000);
    CHECK(first(fd) == 1100 && pmu_model_total("instructions") == 1000);

    opened(open_on(raw(CYCLES), getppid(), -1, -1));
    pmu_model_fail("open", 1, PMU_MODEL_TASK_GONE);
    REFUSED(open_on(raw(CYCLES), getppid(), -1, -1), ESRCH);
}

CASES(CASE(limits), CASE(watchdog), CASE(order), CASE(rotation), CASE(controls), CASE(slots_rule),
      CASE(fractions), CASE(mixed_groups), CASE(permissions), CASE(smt_halves_the_counters), CASE(pairs),
      CASE(hybrid), CASE(no_pmu), CASE(sockets), CASE(faults))
