/* What Papirus adds to PAPI's interface. `make headers` writes this file. */

#ifndef PAPIRUS_H
#define PAPIRUS_H

#include <stddef.h>
#include <stdint.h>

#include "papi.h"

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
#endif

/**
 * The hardware counts just what the event's name says.
 */
#define PAPIRUS_EXACT 0

/**
 * The count includes work that was begun on a wrong guess and thrown away.
 */
#define PAPIRUS_SPECULATIVE 1

/**
 * The hardware counts something near; the `note` of the event's info says how it differs.
 */
#define PAPIRUS_APPROXIMATE 2

/**
 * The count can be several times off. Such events need `PAPIRUS_ALLOW_ESTIMATES=1`.
 */
#define PAPIRUS_ESTIMATE 3

/**
 * For `papirus_create_set`: the set shares the counters with their other users, even if its events fit.
 */
#define PAPIRUS_MULTIPLEX 1

/**
 * For `papirus_create_set`: the set counts every thread of the process, and their children.
 */
#define PAPIRUS_WHOLE_PROCESS 2

/**
 * Level 1 of top-down analysis: slots of useful work.
 */
#define PAPIRUS_RETIRING 0

/**
 * Level 1: work that was thrown away, and the recovery from it.
 */
#define PAPIRUS_BAD_SPECULATION 1

/**
 * Level 1: the front end had nothing to issue.
 */
#define PAPIRUS_FRONTEND_BOUND 2

/**
 * Level 1: the back end could take nothing.
 */
#define PAPIRUS_BACKEND_BOUND 3

/**
 * Part of retiring: instructions of several operations, or from microcode.
 */
#define PAPIRUS_HEAVY_OPERATIONS 4

/**
 * Part of bad speculation: mispredicted branches.
 */
#define PAPIRUS_BRANCH_MISPREDICTS 5

/**
 * Part of frontend bound: nothing at all was delivered.
 */
#define PAPIRUS_FETCH_LATENCY 6

/**
 * Part of backend bound: waiting for loads and stores.
 */
#define PAPIRUS_MEMORY_BOUND 7

/**
 * The rest of retiring.
 */
#define PAPIRUS_LIGHT_OPERATIONS 8

/**
 * The rest of bad speculation.
 */
#define PAPIRUS_MACHINE_CLEARS 9

/**
 * The rest of frontend bound.
 */
#define PAPIRUS_FETCH_BANDWIDTH 10

/**
 * The rest of backend bound.
 */
#define PAPIRUS_CORE_BOUND 11

/**
 * How many shares there are.
 */
#define PAPIRUS_SHARES 12

#ifdef __cplusplus
extern "C" {
#endif

/**
 * As `PAPI_read`, with each value as a double, so that a ratio keeps its fraction, and with its
 * coverage as from `papirus_get_coverage`. A value that was not measured is NaN.
 */
int papirus_read_values(int set, double *values, double *coverage);

/**
 * Writes, for each value that was last read from a set, the part of its interval in which the event
 * was on the counters: 1 for an exact count, less for a scaled one, and 0 for one that had no turn
 * and so is not known.
 */
int papirus_get_coverage(int set, double *coverage);

/**
 * How far an event's values can be trusted on this CPU: `PAPIRUS_EXACT`, `PAPIRUS_SPECULATIVE`,
 * `PAPIRUS_APPROXIMATE` or `PAPIRUS_ESTIMATE`. A negative result is an error code.
 */
int papirus_event_accuracy(int code);

/**
 * Gives what the calling thread's ended calls of a region add up to so far. `column` is an event that
 * regions count (`#1` is the first), `real_time_nsec`, `cycles`, or `region_count` for the number of calls.
 * A top-down share is in percent. `PAPI_EINVAL` if no such call has ended, `PAPI_ENOEVNT` if the event is not
 * counted, and `PAPI_ECLOST` if it lacks a value.
 */
int papirus_hl_total(const char *region, const char *column, double *value);

/**
 * Gives what every region's ended calls add up to so far, over all threads, as JSON that the caller
 * must `free`. It is `null` until regions are used. `PAPI_ENOTRUN` once the report is complete.
 */
int papirus_hl_totals(char **json);

/**
 * Forgets the calling thread's ended calls of a region, as after a warm-up. `PAPI_EISRUN` if it is open.
 */
int papirus_hl_reset(const char *region);

/**
 * Saves all threads' totals in the report now. Regions go on, and a later report replaces this one.
 */
int papirus_hl_save(void);

/**
 * Writes the complete report now rather than at exit, as before `exec` or `_exit`. Later regions are
 * refused.
 */
int papirus_hl_finish(void);

/**
 * The cause and the cure of the calling thread's last failed call; empty if there was none. The text
 * is good until the thread's next call fails.
 */
const char *papirus_last_error(void);

/**
 * Creates a set of the events, metrics and groups of metrics in `names`, which are separated by commas
 * or spaces and may be of any components, and writes its handle. Metrics may be estimates, and events
 * that do not fit the counters take turns. `flags` is 0, or any of `PAPIRUS_MULTIPLEX` and
 * `PAPIRUS_WHOLE_PROCESS`. The set needs no `PAPI_library_init`, and only `PAPI_destroy_eventset` destroys it.
 */
int papirus_create_set(const char *names,
                       int flags,
                       int *set);

/**
 * Writes the name and the unit of the value at `position`, from 0, in a set. Each needs room for
 * `PAPI_HUGE_STR_LEN` characters. The name is the one that `papirus_create_set` was given, or a
 * metric's within a group. The result is as from `papirus_event_accuracy`.
 */
int papirus_describe_value(int set, int position, char *name, char *unit);

/**
 * Turns multiplexing on or off for a stopped set. Off is `PAPI_ECNFLCT` if the events do not fit.
 */
int papirus_set_multiplex(int set, int on);

/**
 * Makes a stopped set read without a system call wherever that is exact, or always with one.
 * `PAPIRUS_READ=direct` turns this on for every set.
 */
int papirus_set_direct_read(int set, int on);

/**
 * Makes a stopped set count every thread of this process, or of the one that it is attached to,
 * with the threads and children that they go on to create.
 */
int papirus_set_whole_process(int set, int on);

/**
 * Adds the twelve top-down shares to a stopped set, or on failure none of them.
 */
int papirus_add_topdown(int set);

/**
 * Writes a set's `PAPIRUS_SHARES` shares since its start or last reset, in percent of all slots and
 * indexed by `PAPIRUS_RETIRING` and its kin. One that the CPU lacks, or that was not measured, is
 * NaN. `coverage` may be NULL, or gets each share's as from `papirus_get_coverage`. The set may be
 * running or stopped. Not for signal handlers.
 */
int papirus_read_topdown(int set, double *percent, double *coverage);

#ifdef __cplusplus
}
#endif

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#endif
