/* Does what argv[1] says in the middle of a region call, at a system call of the library's own. */
#include "check.h"
#include <dlfcn.h>
#include <papirus.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>

static __thread void (*interruption)(void);
static __thread long awaited, calls_left;

long syscall(long number, ...) {
    long (*next)(long, ...), word[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) word[i] = va_arg(list, long);
    va_end(list);
    if (interruption && number == awaited && --calls_left == 0) interruption();
    *(void **)&next = dlsym(RTLD_NEXT, "syscall");
    return next(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

static void interrupt(long number, long nth, void (*act)(void)) {
    awaited = number, calls_left = nth, interruption = act;
}

/* As a handler of SIGTERM does. */
static void leave(void) { exit(0); }

static void exits(long nth_read) {
    OK(PAPI_hl_region_begin("outer"));
    interrupt(SYS_read, nth_read, leave);
    OK(PAPI_hl_region_begin("new"));
    OK(PAPI_hl_region_end("new"));
    FAIL("the counters were read only %ld times", nth_read - calls_left);
}

/* A reset reads the counters while it changes the totals. */
static void exits_in_reset(void) {
    OK(papirus_hl_save());
    interrupt(SYS_read, 1, leave);
    OK(papirus_hl_reset("work"));
    CHECK(!"the reset read the counters");
}

static pthread_barrier_t barrier;

/* Lets the main thread begin the report, which then waits for this thread's call to end. */
static void let_it_finish(void) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void go_on(void) { pthread_barrier_wait(&barrier); }

static void *begin_late(void *unused) {
    interrupt(SYS_perf_event_open, 1, let_it_finish);
    CHECK_EQ(PAPI_hl_region_begin("late"), PAPI_ENOTRUN);
    CHECK_EQ(PAPI_hl_region_end("late"), PAPI_EMISC);
    return unused;
}

static void finishes(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    OK(pthread_create(&thread, NULL, begin_late, NULL));
    pthread_barrier_wait(&barrier);
    interrupt(SYS_nanosleep, 1, go_on);
    OK(papirus_hl_finish());
    OK(pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    OK(PAPI_hl_region_begin("work"));
    OK(PAPI_hl_region_end("work"));
    if (!strcmp(argv[1], "finish")) finishes();
    else if (!strcmp(argv[1], "reset")) exits_in_reset();
    else exits(atol(argv[1]));
}
