/* perf_event through bare system calls. */
#ifndef BARE_H
#define BARE_H

#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "cases.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define CYCLES 0x3c
#define INSTRUCTIONS 0xc0
#define BRANCHES 0xc4
#define SLOTS 0x400
#define RETIRING 0x8000

#define REFUSED(call, error) \
    do { \
        CHECK_EQ(call, -1); \
        CHECK_EQ(errno, error); \
    } while (0)

/* The guest's clock also runs while its kernel works, which the model's does not. */
static inline double slack(double ns) { return pmu_model_in_guest() ? ns * .04 + 200 * US : 0; }

typedef struct {
    long long count, enabled, running, value[16];
} group_reading;

/* A user-mode event that reads as a group_reading. */
static inline struct perf_event_attr event(uint32_t type, uint64_t config) {
    struct perf_event_attr attr = {.type = type, .size = sizeof attr, .config = config};
    attr.read_format = PERF_FORMAT_GROUP | TIMES;
    attr.exclude_kernel = 1;
    return attr;
}

static inline struct perf_event_attr raw(uint64_t config) { return event(PERF_TYPE_RAW, config); }

static inline int open_on(struct perf_event_attr attr, int pid, int cpu, int leader) {
    return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static inline int opened(int fd) {
    if (fd < 0) FAIL("perf_event_open: %s", strerror(errno));
    return fd;
}

/* A disabled leader on the calling thread. */
static inline int lead(struct perf_event_attr attr) {
    attr.disabled = 1;
    return opened(open_on(attr, 0, -1, -1));
}

static inline int join(int leader, uint64_t config) { return open_on(raw(config), 0, -1, leader); }

/* A disabled group of one event, `size` times. */
static inline int group_of(uint64_t config, int size, int pinned) {
    struct perf_event_attr attr = raw(config);
    attr.pinned = pinned;
    int leader = lead(attr);
    while (--size) opened(join(leader, config));
    return leader;
}

static inline int enable(int fd) {
    CHECK_EQ(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
    return fd;
}

static inline void disable(int fd) { CHECK_EQ(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0), 0); }

static inline group_reading reading(int fd) {
    group_reading now;
    CHECK(syscall(SYS_read, fd, &now, sizeof now) >= 32);
    return now;
}

static inline long long first(int fd) { return reading(fd).value[0]; }

static inline void work(long long ms, long long instructions) {
    pmu_model_work stretch = {.ns = ms * MS, .instructions = instructions};
    pmu_model_run(&stretch);
}

/* The first line of a file, or "missing". */
static inline const char *line_of(const char *path) {
    static char line[256];
    FILE *file = fopen(path, "r");
    if (!file) return "missing";
    CHECK(fgets(line, sizeof line, file));
    fclose(file);
    return strtok(line, "\n");
}

#endif
