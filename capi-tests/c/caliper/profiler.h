/* A profiler that calls PAPI in the order in which Caliper's papi service does. */
#ifndef PROFILER_H
#define PROFILER_H

enum { MOST_COUNTERS = 32 };

typedef struct profiler {
    int set, count, doubles;
} profiler;

/* Starts counting a list with commas, or the build's own if it is NULL. Gives PAPI_add_events' result. */
int profiler_open(profiler *p, const char *list, int multiplexed);

/* The values since the last snapshot. */
void profiler_snapshot(const profiler *p, double *values);

void profiler_close(profiler *p);

#endif
