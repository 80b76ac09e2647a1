/* Overflow handlers and profiles on the real kernel, with page faults as known work. */
#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

static int faults, minor;
static __thread long calls[2], wrong;
static __thread long long last_read;
static volatile sig_atomic_t hosts_calls;

/* All faults happen in here. The linker marks the bounds of the section. */
static __attribute__((noinline, section("toucher"))) void touch(volatile char *memory, long pages, long size) {
    for (long i = 0; i < pages; i++) memory[i * size] = 1;
}
extern const char __start_toucher[], __stop_toucher[];

static void work(long pages) {
    long size = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    touch(memory, pages, size);
    munmap(memory, pages * size);
}

static void *interrupted_at(void *context) {
#ifdef __x86_64__
    return (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    return (void *)((ucontext_t *)context)->uc_mcontext.pc;
#endif
}

static void count_call(int set, void *address, long long vector, void *context) {
    int positions[2], number = 2;
    long long values[2];
    wrong += PAPI_get_overflow_event_index(set, vector, positions, &number) != PAPI_OK;
    for (int i = 0; i < number; i++) calls[positions[i]]++;
    wrong += address != interrupted_at(context);
    wrong += PAPI_read(set, values) != PAPI_OK;
    last_read = values[0];
}

static void check_address(int set, void *address, long long vector, void *context) {
    count_call(set, address, vector, context);
    wrong += (char *)address < __start_toucher || (char *)address >= __stop_toucher;
}

static void restart(int set, void *address, long long vector, void *context) {
    count_call(set, address, vector, context);
    wrong += PAPI_stop(set, NULL) != PAPI_OK || PAPI_start(set) != PAPI_OK;
}

static void hosts_handler(int number) { hosts_calls += number == SIGRTMIN + 2; }

static int new_set(void) {
    int set = PAPI_NULL;
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_event(set, faults));
    OK(PAPI_add_event(set, minor));
    return set;
}

static long long run(int set, long pages) {
    long long values[2];
    calls[0] = calls[1] = wrong = 0;
    OK(PAPI_start(set));
    work(pages);
    OK(PAPI_stop(set, values));
    return values[0];
}

static void *by_kernel(void *unused) {
    int set = new_set();
    OK(PAPI_overflow(set, faults, 100, 0, check_address));
    CHECK_EQ(state_of(set), PAPI_STOPPED | PAPI_OVERFLOWING);
    run(set, 1000); /* The handler's code and stack fault the first time. */
    CHECK_EQ(run(set, 5060), 5060);
    CHECK_EQ(calls[0], 50);
    CHECK_EQ(last_read, 5000);
    CHECK_EQ(wrong, 0);

    /* The 60 left over do not carry into the next run, and nothing fires between runs. */
    CHECK_EQ(run(set, 60), 60);
    work(500);
    CHECK_EQ(calls[0], 0);

    OK(PAPI_overflow(set, minor, 250, 0, count_call));
    CHECK_EQ(run(set, 1010), 1010);
    CHECK(calls[0] == 10 && calls[1] == 4 && !wrong);
    CHECK_EQ(PAPI_overflow(set, minor, 250, PAPI_OVERFLOW_FORCE_SW, count_call), PAPI_ECNFLCT);

    OK(PAPI_overflow(set, minor, 0, 0, NULL));
    OK(PAPI_overflow(set, faults, 100, 0, restart));
    run(set, 1050);
    CHECK(calls[0] == 10 && calls[1] == 0 && !wrong);

    OK(PAPI_overflow(set, minor, 10, 0, count_call));
    OK(PAPI_remove_event(set, faults));
    OK(PAPI_add_event(set, faults));
    run(set, 105);
    CHECK(calls[0] == 10 && calls[1] == 0 && !wrong);
    OK(PAPI_cleanup_eventset(set));
    return unused;
}

static void spin_until_tick(void) {
    long long until = PAPI_get_virt_usec() + 30000;
    while (PAPI_get_virt_usec() < until) continue;
}

static void by_timer(void) {
    struct itimerval hosts = {{0, 0}, {1000, 0}};
    int set = new_set();
    CHECK(!setitimer(ITIMER_PROF, &hosts, NULL));
    OK(PAPI_overflow(set, minor, 1000, PAPI_OVERFLOW_FORCE_SW, count_call));
    calls[0] = calls[1] = wrong = 0;
    OK(PAPI_start(set));
    /* A period runs on across resets. */
    for (int step = 1; step <= 7; step++) {
        work(300);
        /* The kernel looks at CPU timers only in ticks that find the thread running. */
        int patience = 100;
        do spin_until_tick();
        while (calls[1] < step * 300 / 1000 && --patience);
        CHECK_EQ(calls[1], step * 300 / 1000);
        OK(PAPI_reset(set));
    }
    OK(PAPI_stop(set, NULL));
    CHECK(calls[0] == 0 && !wrong);
    CHECK(!getitimer(ITIMER_PROF, &hosts));
    CHECK_BETWEEN(hosts.it_value.tv_sec, 990, 1000);
    OK(PAPI_cleanup_eventset(set));
}

static long sum16(const unsigned short *buckets, int count) {
    long sum = 0;
    while (count--) sum += buckets[count];
    return sum;
}

static void profiles(void) {
    unsigned short narrow[1024] = {0}, full = 65530;
    unsigned long long inside[1024] = {0}, nowhere = 0, elsewhere = 0, sum = 0;
    PAPI_sprofil_t ranges[3] = {{&elsewhere, 8, NULL, 2},
                                {inside, sizeof inside, (void *)__start_toucher, 65536},
                                {&nowhere, 8, (void *)4096, 65536}};
    int set = new_set();
    OK(PAPI_profil(narrow, sizeof narrow, (void *)__start_toucher, 131072, set, faults, 10, 0));
    CHECK_EQ(state_of(set), PAPI_STOPPED | PAPI_OVERFLOWING | PAPI_PROFILING);
    run(set, 100);
    memset(narrow, 0, sizeof narrow);
    run(set, 2005);
    CHECK_EQ(sum16(narrow, __stop_toucher - __start_toucher), 200);

    memset(narrow, 0, sizeof narrow);
    OK(PAPI_profil(narrow, sizeof narrow, (void *)__start_toucher, 65536, set, faults, 1, PAPI_PROFIL_RANDOM));
    run(set, 4000);
    CHECK_BETWEEN(sum16(narrow, 1024), 2800, 3200);

    OK(PAPI_profil(&full, sizeof full, NULL, 2, set, faults, 1, 0));
    run(set, 100);
    CHECK_EQ(full, 65535);

    OK(PAPI_sprofil(ranges, 3, set, faults, 10, PAPI_PROFIL_BUCKET_64));
    run(set, 305);
    for (int i = 0; i < 1024; i++) sum += inside[i];
    CHECK(sum == 30 && nowhere == 0 && elsewhere == 0);
    OK(PAPI_start(set));
    touch_pages(105);
    OK(PAPI_stop(set, NULL));
    CHECK_EQ(elsewhere, 10);

    CHECK_EQ(PAPI_profil(narrow, 2, NULL, 1, set, faults, 10, 0), PAPI_EINVAL);
    OK(PAPI_profil(NULL, 0, NULL, 0, set, faults, 0, 0));
    CHECK_EQ(PAPI_profil(NULL, 0, NULL, 0, set, faults, 0, 0), PAPI_EINVAL);
    CHECK_EQ(state_of(set), PAPI_STOPPED);
}

static void (*handler_of(int number))(int) {
    struct sigaction action;
    CHECK(!sigaction(number, NULL, &action));
    return action.sa_handler;
}

/* The host's own signals reach it meanwhile, and overflows that are still pending never do. */
static void beside_the_host(void) {
    sigset_t blocked;
    int set = new_set();
    signal(SIGRTMIN + 2, hosts_handler);
    OK(PAPI_overflow(set, faults, 10, 0, count_call));
    raise(SIGRTMIN + 2);
    CHECK_EQ(hosts_calls, 1);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN + 2);
    CHECK(!sigprocmask(SIG_BLOCK, &blocked, NULL));
    calls[0] = 0;
    OK(PAPI_start(set));
    work(100);
    CHECK_EQ(PAPI_stop(set, NULL), PAPI_ECLOST);
    PAPI_shutdown();
    CHECK(!sigprocmask(SIG_UNBLOCK, &blocked, NULL));
    CHECK(hosts_calls == 1 && calls[0] == 0);
    CHECK(handler_of(SIGRTMIN + 2) == hosts_handler && handler_of(SIGIO) == SIG_DFL);
}

int main(void) {
    pthread_t threads[3];
    INIT();
    OK(PAPI_event_name_to_code("perf::PAGE-FAULTS", &faults));
    OK(PAPI_event_name_to_code("perf::MINOR-FAULTS", &minor));
    by_kernel(NULL);
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, by_kernel, NULL));
    for (int i = 0; i < 3; i++) CHECK(!pthread_join(threads[i], NULL));
    by_timer();
    profiles();
    CHECK(handler_of(SIGRTMIN + 2) == SIG_DFL);
    beside_the_host();
    return 0;
}
