/* Sampling beside the host's own use of signals, on the real kernel. Page faults are the known work. */
#include "sets.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define USUAL (SIGRTMIN + 2)

static volatile long samples, hosts_calls;

static void count_sample(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    samples++;
}

static void hosts_handler(int number) { (void)number, hosts_calls++; }

static void mask(int how) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, USUAL);
    CHECK(!sigprocmask(how, &set, NULL));
}

/* Its code and stack have run once, so that they cause no more faults. */
static int sampled_set(const char *name, int threshold) {
    int set = set_with(name), code;
    MUST(PAPI_event_name_to_code(name, &code));
    MUST(PAPI_overflow(set, code, threshold, 0, count_sample));
    MUST(PAPI_start(set));
    touch_pages(30);
    mask(SIG_UNBLOCK);
    MUST(PAPI_stop(set, NULL));
    samples = 0;
    return set;
}

static int status_of(void (*body)(void)) {
    int status;
    pid_t child = fork();
    if (!child) body(), _exit(0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

static void unhandled(void) {
    sampled_set("perf::PAGE-FAULTS", 1000000);
    kill(getpid(), USUAL);
}

static void own_signals(void) {
    int ends[2];
    CHECK_EQ(status_of(unhandled), USUAL);
    signal(USUAL, hosts_handler);
    int set = sampled_set("perf::PAGE-FAULTS", 1000000);
    MUST(PAPI_start(set));
    /* Some of these values are the numbers of the set's descriptors. */
    for (int value = 0; value < 2000; value++) CHECK(!sigqueue(getpid(), USUAL, (union sigval){value}));
    CHECK_EQ(hosts_calls, 2000);

    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    CHECK(!fcntl(ends[0], F_SETOWN, getpid()) && !fcntl(ends[0], F_SETSIG, USUAL));
    CHECK(!fcntl(ends[0], F_SETFL, O_ASYNC | O_NONBLOCK) && write(ends[1], "", 1) == 1);
    CHECK_EQ(hosts_calls, 2001);
    MUST(PAPI_stop(set, NULL));
    CHECK_EQ(samples, 0);

    /* Those that are waiting when sampling ends still arrive. */
    mask(SIG_BLOCK);
    CHECK(!sigqueue(getpid(), USUAL, (union sigval){0}) && !raise(USUAL) && !kill(getpid(), USUAL));
    discard(set);
    mask(SIG_UNBLOCK);
    CHECK_EQ(hosts_calls, 2004);
}

static void blocked_run(int set, long pages) {
    MUST(PAPI_start(set));
    mask(SIG_BLOCK);
    touch_pages(pages);
    CHECK_EQ(samples, 0);
}

static void blocked(const char *name) {
    long long faults;
    int set = sampled_set(name, 10);
    blocked_run(set, 10000);
    REFUSED(PAPI_stop(set, &faults), PAPI_ECLOST, "blocked");
    CHECK_BETWEEN(faults, 10000, 10009);
    MUST(PAPI_start(set));
    mask(SIG_UNBLOCK);
    MUST(PAPI_stop(set, NULL));
    CHECK_EQ(samples, 0);

    /* More than the ring buffer holds. */
    blocked_run(set, 30000);
    mask(SIG_UNBLOCK);
    REFUSED(PAPI_stop(set, NULL), PAPI_ECLOST, "overflows were lost");

    /* More than the queue of signals holds. */
    CHECK(!setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){500, 500}));
    samples = 0;
    blocked_run(set, 10000);
    mask(SIG_UNBLOCK);
    MUST(PAPI_stop(set, NULL));
    CHECK_EQ(samples, 1000);
}

/* These count in the kernel, where one signal may stand for several overflows and sets. */
static void two_sets(void) {
    signal(SIGURG, hosts_handler);
    int first = sampled_set("perf::PAGE-FAULTS:u:k", 10), second = sampled_set("perf::PAGE-FAULTS:u:k", 10);
    int zeros = open("/dev/zero", O_RDONLY);
    long size = 1000 * sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    MUST(PAPI_start(first));
    MUST(PAPI_start(second));
    for (long done = 0, got; done < size; done += got) CHECK((got = read(zeros, memory + done, size - done)) > 0);
    raise(SIGURG);
    MUST(PAPI_stop(second, NULL));
    MUST(PAPI_stop(first, NULL));
    CHECK(samples == 200 && hosts_calls == 1);
}

static void exec_while_sampling(void) {
    MUST(PAPI_set_domain(PAPI_DOM_ALL));
    MUST(PAPI_start(sampled_set("perf::TASK-CLOCK", 100000)));
    execl("/bin/true", "true", NULL);
    FAIL("no exec");
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    INIT();
    if (!strcmp(argv[1], "own")) own_signals();
    else if (!strcmp(argv[1], "blocked")) blocked(argv[2]);
    else if (!strcmp(argv[1], "two-sets")) two_sets();
    else for (int i = 0; i < 20; i++) CHECK_EQ(status_of(exec_while_sampling), 0);
    return 0;
}
