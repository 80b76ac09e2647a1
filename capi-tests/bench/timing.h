/* The clock of the benchmark's programs. Each run makes one measure and prints one number.
 *
 * The clock is in nanoseconds, or on the PMU model in what BENCH_CLOCK names: "instructions" that the
 * thread executes in user mode, or system "calls" on perf events.
 */
#ifndef TIMING_H
#define TIMING_H

#include "check.h"

#include <linux/perf_event.h>

/* The first few kinds can be counted at any privilege levels. */
enum { MOST_EVENTS = 512, SOFTWARE_KINDS = 8, LEVELLED_KINDS = 5 };

typedef struct {
    const char *name;
    /* Returns the figure, for a job of `size` events, threads, sets or regions. */
    double (*run)(int size);
} measure;

#define MEASURE(name) {#name, name}

/* Runs the measure argv[1] at the size argv[2]. */
int run_measure(const measure *measures, int argc, char **argv);

double now(void);

/* The cost of one `operation`: the least of many batches. */
double repeated(void (*operation)(void));

/* The time for each of `count` threads that all exist at once, and each run `before` and `after`. */
double in_threads(int count, int (*before)(void), void (*after)(int));

/* Causes one page fault. */
void fault(void);

/* The cost of leaving the CPU to another thread and coming back. */
double round_trip(void);

/* Bytes of private memory that the process has in use. */
double resident(void);

/* The kernel's software events in the order in which the measures take them. */
extern const struct software_event {
    const char *name;
    int config;
} SOFTWARE[SOFTWARE_KINDS];

/* A user-mode counter of the calling thread, to be read as a group. A leader (-1) is off. */
int open_counter(int type, int config, int leader, int period);

#endif
