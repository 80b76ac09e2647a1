/* Threads and processes, signals, the mapped page, and work that nobody declares. */
#include "bare.h"

#include <cpuid.h>
#include <setjmp.h>
#include <spawn.h>
#include <sys/time.h>
#include <time.h>
#include <x86intrin.h>

static void *work_in_thread(void *unused) {
    work(1, 100);
    return unused;
}

static void run_thread(void *(*routine)(void *)) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, routine, NULL), 0);
    pthread_join(thread, NULL);
}

static void run_child(void) {
    pid_t child = fork();
    if (!child) {
        work(1, 1000);
        _exit(0);
    }
    succeeds(child);
}

static void inherit(void) {
    struct perf_event_attr attr = raw(INSTRUCTIONS);
    attr.inherit = 1;
    int own = enable(lead(raw(INSTRUCTIONS))), all = enable(lead(attr));
    work(1, 10);
    run_thread(work_in_thread);
    run_child();
    CHECK(first(own) == 10 && first(all) == 1110);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_SHARED, all, 0) == MAP_FAILED && errno == EINVAL);
    ioctl(all, PERF_EVENT_IOC_RESET, 0);
    CHECK_EQ(first(all), 1100);

    pid_t child = fork();
    if (!child) _exit(ioctl(own, PERF_EVENT_IOC_DISABLE, 0) || close(own));
    succeeds(child);
    work(1, 10);
    CHECK_EQ(first(own), 10);
}

static void spawned(void) { work(1, 10000); }

static void command(void) {
    char *arguments[] = {"tasks", "spawned", NULL};
    pid_t child;
    work(1, 10);
    run_thread(work_in_thread);
    run_child();
    CHECK_EQ(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
    succeeds(child);
}

static void from_exec(void) {
    int gate[2];
    char byte;
    CHECK_EQ(pipe(gate), 0);
    pid_t child = fork();
    if (!child) {
        CHECK_EQ(read(gate[0], &byte, 1), 1);
        work(1, 1);
        execl("/proc/self/exe", "tasks", "command", NULL);
        _exit(1);
    }
    struct perf_event_attr attr = raw(INSTRUCTIONS);
    int attached = opened(open_on(attr, child, -1, -1));
    attr.disabled = attr.inherit = attr.enable_on_exec = 1;
    int whole = opened(open_on(attr, child, -1, -1));
    CHECK_EQ(write(gate[1], "x", 1), 1);
    succeeds(child);
    CHECK_EQ(first(attached), 11);
    CHECK_EQ(first(whole), 11110);
    REFUSED(open_on(attr, child, -1, -1), ESRCH);
}

static __thread int watched = -1;
static __thread volatile long long signals, last_code, last_count, last_address;

static void on_signal(int signal, siginfo_t *info, void *context) {
    if (watched < 0) return;
    if (signal == SIGRTMIN) CHECK_EQ(info->si_fd, watched);
    signals++;
    last_code = info->si_code;
    last_count = first(watched);
    last_address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void handle(int signal) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    CHECK_EQ(sigaction(signal, &action, NULL), 0);
}

static void sample_instructions(long long period) {
    struct perf_event_attr attr = raw(INSTRUCTIONS);
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    attr.sample_period = period;
    watched = lead(attr);
    handle(SIGRTMIN);
    CHECK(!fcntl(watched, F_SETOWN_EX, &owner) && !fcntl(watched, F_SETSIG, SIGRTMIN));
    CHECK_EQ(fcntl(watched, F_SETFL, O_ASYNC), 0);
}

static int in_program(long long address) {
    extern char __executable_start, etext;
    return address >= (long long)&__executable_start && address < (long long)&etext;
}

static void overflow(void) {
    uint64_t period = 100;
    sample_instructions(1000);
    enable(watched);
    work(1, 10500);
    CHECK(signals == 10 && last_code == POLL_IN && last_count == 10000 && in_program(last_address));
    ioctl(watched, PERF_EVENT_IOC_PERIOD, &period);
    ioctl(watched, PERF_EVENT_IOC_REFRESH, 2);
    work(1, 10000);
    CHECK(signals == 12 && last_code == POLL_HUP);
    CHECK_EQ(first(watched), 10700);
}

static void *churn(void *unused) {
    watched = enable(lead(raw(INSTRUCTIONS)));
    for (int round = 1; round <= 300; round++) {
        close(enable(lead(raw(BRANCHES))));
        work(1, 7);
        CHECK_EQ(first(watched), 7 * round);
        if (round % 100 == 0) run_child();
    }
    return unused;
}

static void threads_and_signals(void) {
    struct itimerval often = {{0, 500}, {0, 500}};
    pthread_t threads[8];
    sigset_t alarm;
    handle(SIGALRM);
    for (int i = 0; i < 8; i++) CHECK_EQ(pthread_create(&threads[i], NULL, churn, NULL), 0);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    CHECK_EQ(pmu_model_get("events"), 8);
}

typedef volatile struct perf_event_mmap_page user_page;

static user_page *page_of(int fd) {
    void *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

/* The recipe in linux/perf_event.h. */
static long long direct(user_page *page) {
    long long count;
    uint32_t lock;
    do {
        lock = page->lock;
        count = page->offset;
        if (page->index) count += (int64_t)(__rdpmc(page->index - 1) << 16) >> 16;
    } while (page->lock != lock);
    return count;
}

static void mapped_page(void) {
    int fd = lead(raw(INSTRUCTIONS)), slots = lead(raw(SLOTS));
    user_page *page = page_of(fd), *metric = page_of(opened(join(slots, RETIRING)));
    CHECK(page->cap_user_rdpmc && page->pmc_width == 48 && page->index == 0);
    enable(fd);
    work(1, 1000);
    CHECK(page->index == (1 << 30) + 1 && direct(page) == 1000);
    pmu_model_fail("rdpmc", 1, 0);
    CHECK(direct(page) == 1000 && pmu_model_get("rdpmc") == 3);
    work(1, 3LL << 46);
    CHECK_EQ(direct(page), 1000 + (3LL << 46));
    ioctl(fd, PERF_EVENT_IOC_RESET, 0);
    work(1, 5);
    CHECK_EQ(direct(page), 5 - (1LL << 48));

    pmu_model_work plain = {.retiring = 0.2, .backend_bound = 0.8, .memory_bound = 0.4};
    enable(slots);
    pmu_model_run(&plain);
    CHECK_EQ(metric->index, (1 << 29) + 1);
    CHECK_EQ(__rdpmc(1 << 29), 51 | 204LL << 24 | 102LL << 56);

    close(fd);
    CHECK_EQ(pmu_model_get("events"), 3);
    munmap((void *)page, 4096);
    CHECK_EQ(pmu_model_get("events"), 2);
}

static sigjmp_buf recovery;
static void on_fault(int signal) { siglongjmp(recovery, signal); }

static void own_fault_handler(void) {
    volatile int faults = 0;
    int *volatile nowhere = NULL;
    CHECK(signal(SIGSEGV, on_fault) == SIG_DFL);
    if (sigsetjmp(recovery, 1)) faults++;
    if (faults == 0) *nowhere = 1;
    if (faults == 1) __rdpmc(0);
    CHECK_EQ(faults, 2);
    user_page *page = page_of(enable(lead(raw(INSTRUCTIONS))));
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work(1, 42);
    CHECK_EQ(direct(page), 42);
}

static void identity(void) {
    unsigned signature, b, c, d;
    __cpuid(1, signature, b, c, d);
    CHECK_STR(getenv("PAPIRUS_CPU"), "AuthenticAMD-25-11-1");
    if (getenv("LIBPFM_FORCE_PMU"))
        CHECK_STR(getenv("LIBPFM_FORCE_PMU"), "amd64_fam19h_zen4");
    else
        CHECK_EQ(signature, 0xa10f11);
}

static long long clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void background_load(void) {
    long long before = clock_ns(CLOCK_MONOTONIC);
    int idle = opened(open_on(raw(0x1010), -1, 0, -1)), busy = opened(open_on(raw(0x1010), -1, 1, -1));
    usleep(20000);
    group_reading now = reading(busy);
    CHECK_BETWEEN(now.running, 20 * MS, clock_ns(CLOCK_MONOTONIC) - before + 1000);
    CHECK_NEAR(now.value[0], 2 * now.running, 1000);
    CHECK(first(idle) == 0 && reading(idle).running >= 20 * MS);
}

static void cpu_time(void) {
    long long before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sample_instructions(100000);
    enable(watched);
    while (signals < 200 || !in_program(last_address)) continue;
    disable(watched);
    group_reading now = reading(watched);
    CHECK_BETWEEN(now.running, 1, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before + MS);
    CHECK_NEAR(now.value[0], now.running, 200 * signals);
    CHECK_EQ(signals, now.value[0] / 100000);
}

/* Each turn is five instructions: two of them 128-bit arithmetic, one a load, one a branch. */
static void sweep(const char *data, long turns, long stride) {
    __asm__ __volatile__("1: addpd (%0), %%xmm0\n\tmulpd %%xmm1, %%xmm1\n\tadd %2, %0\n\tdec %1\n\tjnz 1b"
                         : "+r"(data), "+r"(turns)
                         : "r"(stride)
                         : "xmm0", "xmm1", "cc", "memory");
}

static _Alignas(64) char data[1 << 20];

static void *sweep_in_thread(void *unused) {
    sweep(data, 1000, 0);
    return unused;
}

static void stepping(void) {
    struct perf_event_attr attr = raw(INSTRUCTIONS);
    attr.inherit = 1;
    int leader = lead(attr);
    for (const uint64_t *code = (const uint64_t[]){BRANCHES, 0x1010, 0}; *code; code++) {
        attr.config = *code;
        opened(open_on(attr, 0, -1, leader));
    }
    enable(leader);
    sweep(data, 2000, 16);
    group_reading cached = reading(leader);
    CHECK_BETWEEN(cached.value[0], 10000, 10050);
    CHECK_BETWEEN(cached.value[1], 2000, 2020);
    CHECK_EQ(cached.value[2], 4000);

    run_thread(sweep_in_thread);
    group_reading threaded = reading(leader);
    CHECK_EQ(threaded.value[2], 6000);

    sweep(data, 8192, 128);
    CHECK_BETWEEN(reading(leader).value[2] - threaded.value[2], 5 * 16384, 10 * 16384);
}

static int ascending(const void *a, const void *b) { return memcmp(a, b, sizeof(double)); }

static void digest(char *text, size_t size) {
    double numbers[500];
    long double sum = 0;
    for (int i = 0; i < 500; i++) numbers[i] = i * 7919 % 503 / 3.0 - 50;
    qsort(numbers, 500, sizeof *numbers, ascending);
    for (int i = 0; i < 500; i++) sum += numbers[i] < 0 ? numbers[i] / (i + 1) : numbers[i] * i;
    snprintf(text, size, "%La %g", sum, numbers[250]);
}

static void stepping_changes_no_result(void) {
    char plain[99], stepped[99];
    digest(plain, sizeof plain);
    int fd = enable(lead(raw(INSTRUCTIONS)));
    digest(stepped, sizeof stepped);
    CHECK(first(fd) > 50000);
    CHECK_STR(stepped, plain);
}

CASES(CASE(inherit), CASE(spawned), CASE(command), CASE(from_exec), CASE(overflow), CASE(threads_and_signals),
      CASE(mapped_page), CASE(own_fault_handler), CASE(identity), CASE(background_load), CASE(cpu_time),
      CASE(stepping), CASE(stepping_changes_no_result))
