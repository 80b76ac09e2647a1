/* What the kernel does where only the kernel can say what is right. Each case prints lines of a label,
 * a value and a tolerance, and those of the model must agree with those of the x86 guest. */
#include "bare.h"

static void observe(const char *label, double value, double tolerance) {
    printf("%s\t%.0f\t%.0f\n", label, value, tolerance);
}

static int metrics_group(int leader) {
    for (int byte = 0; byte < 8; byte++) opened(join(leader, RETIRING + (byte << 8)));
    return leader;
}

/* The guest adds a slot to empty registers, which can tip a rounding. */
static void observe_metrics(const char *label, int leader, double steps) {
    group_reading now = reading(leader);
    observe(label, now.value[0], 1000);
    for (int i = 1; i <= 8; i++) observe(label, now.value[i], 1000 + now.value[0] * steps / 255);
}

static void run_once(int leader, enum mix mix, long long ns) {
    enable(leader);
    run_mix(mix, ns);
    disable(leader);
}

static void saved_registers(void) {
    int slots = metrics_group(lead(raw(SLOTS)));
    run_once(slots, STALLED, 200 * MS);
    observe_metrics("a first run", slots, 0);
    ioctl(slots, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    run_once(slots, RETIRING_WELL, 100 * US);
    observe_metrics("a reset while disabled forgets nothing", slots, 0);

    ioctl(enable(slots), PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    run_mix(RETIRING_WELL, 100 * US);
    observe_metrics("a reset while running forgets all", slots, 0);
    disable(slots);
    ioctl(slots, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    run_once(slots, BRANCHY, 100 * US);
    observe_metrics("so does a read while running", slots, 0);
    run_once(slots, STALLED, 10 * MS);
    run_once(slots, RETIRING_WELL, 10 * MS);
    observe_metrics("a share that falls is dropped", slots, 1);
}

static void two_phases(const char *label, int slots, long long phase, long long stay, double steps) {
    enable(slots);
    run_switched(STALLED, phase, stay);
    run_switched(RETIRING_WELL, phase, stay);
    disable(slots);
    observe_metrics(label, slots, steps);
}

static void context_switches(void) {
    two_phases("short stays freeze the shares", metrics_group(lead(raw(SLOTS))), 2000 * MS, 4 * MS, 1);
    /* Each switch rounds the shares, so this run is too brief for the guest's kernel threads to add many. */
    two_phases("long stays move them", metrics_group(lead(raw(SLOTS))), 2 * MS, 250 * US, 2);
}

static struct perf_event_mmap_page *ring_of(int fd, int protection) {
    void *ring = mmap(NULL, 2 * 4096, protection, MAP_SHARED, fd, 0);
    CHECK(ring != MAP_FAILED);
    return ring;
}

static void sampling_clock(void) {
    struct perf_event_attr attr = event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    attr.sample_period = 21 * MS;
    attr.sample_type = PERF_SAMPLE_READ;
    int slots = metrics_group(lead(raw(SLOTS))), clock = opened(open_on(attr, 0, -1, slots));
    two_phases("without a ring, the clock reads nothing", slots, 2000 * MS, 4 * MS, 1);

    slots = metrics_group(lead(raw(SLOTS))), clock = opened(open_on(attr, 0, -1, slots));
    volatile struct perf_event_mmap_page *page = ring_of(clock, PROT_READ);
    two_phases("with one, it keeps the shares moving", slots, 2000 * MS, 4 * MS, 1);
    observe("the clock", reading(slots).value[9], 40 * MS);
    observe("bytes of its samples", page->data_head, 112 * 4);
    enable(slots);
    unsigned before = page->lock;
    run_mix(TYPICAL, MS);
    reading(slots);
    observe("its page changes with a read", page->lock != before, 0);
    pmu_model_move(0);
    observe("its page changes with a context switch", page->lock != before, 0);
}

/* The first stay with metrics is lost, and in the guest any other task may cut that stay short. */
static void slots_that_ran_alone(void) {
    int slots = lead(raw(SLOTS));
    run_once(slots, TYPICAL, MS);
    observe("slots alone", first(slots), 1000);
    run_once(metrics_group(slots), STALLED, MS);
    observe("some slots with metrics are lost", first(slots) < 2 * MS * 2 * 6 - 1000, 0);
    ioctl(enable(slots), PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
    run_mix(BRANCHY, MS);
    observe_metrics("after a reset while running", slots, 0);
}

/* In percent of its time; -1 for a pinned group that has lost its counters. */
static double share_of_time(int leader) {
    group_reading now;
    return read(leader, &now, sizeof now) ? 100.0 * now.running / now.enabled : -1;
}

static void other_users(void) {
    static const struct {
        const char *label, *user;
        int takes, pinned, size, groups;
    } trials[] = {
        {"a pinned group outranks a monitor", "monitor", 6, 1, 8, 1},
        {"a flexible one starves", "monitor", 6, 0, 3, 1},
        {"narrow ones take turns with what is left", "monitor", 6, 0, 1, 4},
        {"a pinned user evicts a pinned group", "held", 3, 1, 6, 1},
        {"pairs take turns beside it", "held", 3, 0, 2, 5},
    };
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++) {
        for (int is_late = 0; is_late < 2; is_late++) {
            pid_t child = fork();
            if (child) {
                succeeds(child);
                pmu_model_set(trials[i].user, 0);
                continue;
            }
            int leader = -1;
            pmu_model_set(trials[i].user, is_late ? 0 : trials[i].takes);
            for (int made = 0; made < trials[i].groups; made++)
                leader = enable(group_of(BRANCHES, trials[i].size, trials[i].pinned));
            run_mix(TYPICAL, 200 * MS);
            pmu_model_set(trials[i].user, trials[i].takes);
            run_mix(TYPICAL, 200 * MS);
            observe(trials[i].label, share_of_time(leader), 2);
            exit(0);
        }
    }
}

static void software_members(void) {
    int leader = group_of(BRANCHES, 4, 0);
    opened(open_on(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS), 0, -1, leader));
    opened(open_on(event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK), 0, -1, leader));
    enable(leader);
    for (int phase = 0; phase < 3; phase++) {
        pmu_model_set("held", phase == 1 ? 6 : 0);
        run_mix(TYPICAL, 100 * MS);
        touch_pages(1000);
        observe("faults", reading(leader).value[4], 50);
        observe("the clock", reading(leader).value[5], 20 * MS);
    }
}

static void a_task_exits(void) {
    int gate[2];
    group_reading now;
    CHECK(!pipe(gate));
    pid_t child = fork();
    if (!child) {
        CHECK_EQ(read(gate[0], &now, 1), 1);
        work(1, 1000);
        _exit(0);
    }
    struct perf_event_attr attr = raw(0x04a4);
    attr.pinned = 1;
    int winner = opened(open_on(attr, child, -1, -1)), loser = opened(open_on(attr, child, -1, -1));
    CHECK_EQ(write(gate[1], "", 1), 1);
    succeeds(child);
    observe("the count that had the counter", first(winner), 0);
    observe("bytes of the one that did not", read(loser, &now, sizeof now), 0);
    observe("its count", now.value[0], 0);
    observe("its running time", now.running, 0);
}

static void copied_descriptors(void) {
    uint64_t id, same;
    int original = enable(lead(raw(INSTRUCTIONS))), copy = fcntl(original, F_DUPFD_CLOEXEC, 500);
    CHECK(!ioctl(original, PERF_EVENT_IOC_ID, &id) && !close(original) && !ioctl(copy, PERF_EVENT_IOC_ID, &same));
    opened(join(copy, BRANCHES));
    work(1, 8000);
    observe("the same id", id == same, 0);
    observe("the copy", first(copy), 0);
    observe("its sibling", reading(copy).value[1], 0);
}

static void records(void) {
    struct perf_event_attr attr = raw(INSTRUCTIONS);
    attr.sample_period = 1000000;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    attr.sample_id_all = 1;
    int fd = lead(attr);
    struct perf_event_mmap_page *page = ring_of(fd, PROT_READ | PROT_WRITE);
    const uint64_t *words = (const uint64_t *)((char *)page + page->data_offset);
    enable(fd);
    work(150, 150500000);
    observe("bytes in a full ring", page->data_head, 0);
    observe("a sample's header", words[0] >> 32 << 8 | (words[0] & 0xff), 0);
    observe("its address is in the program", words[1] - (uintptr_t)work < 4096 || words[1] - (uintptr_t)records < 4096, 0);
    observe("its thread is this one", words[2] == ((uint64_t)gettid() << 32 | getpid()), 0);
    observe("the time to the next", words[8] - words[3], 200 * US);
    observe("its period", words[4], 0);

    uint64_t at = (page->data_tail = page->data_head) / 8;
    work(1, 1000000);
    observe("the next record's kind", (uint32_t)words[at % 512], 0);
    observe("its size", words[at % 512] >> 48, 0);
    observe("the samples that it says were lost", words[(at + 2) % 512], 0);
    observe("bytes after it", page->data_head, 0);
}

static void hypervisor(void) {
    const uint64_t codes[] = {CYCLES, BRANCHES, 0x012a, 0x01c6, SLOTS};
    for (int level = 0; level <= 2; level++) {
        pmu_model_set("filtered", level);
        for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
            int fd = join(-1, codes[i]);
            observe("the error", fd < 0 ? errno : 0, 0);
            if (fd < 0) continue;
            observe("ordinary code counts", first(fd) > 0, 0);
            work(1, 8000);
            observe("the count", first(fd), 2);
            observe("its share of the time", share_of_time(fd), 0);
            close(fd);
        }
    }
}

static void padded_files(void) {
    char text[256];
    int length = read(open("/sys/bus/event_source/devices/cpu_atom/events/topdown-retiring", O_RDONLY), text, 256);
    observe("bytes", length, 0);
    observe("letters", strnlen(text, length), 0);
}

CASES(CASE(saved_registers), CASE(context_switches), CASE(sampling_clock), CASE(slots_that_ran_alone),
      CASE(other_users), CASE(software_members), CASE(a_task_exits), CASE(copied_descriptors), CASE(records),
      CASE(hypervisor), CASE(padded_files))
