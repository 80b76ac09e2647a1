/* Other tasks, CPUs, domains, fork and exec, with software events on the real kernel. */
#include "sets.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* A child or a thread also faults on its own code, stack and copied pages. */
enum { PAGES = 5000, SLACK = 600 };
#define FAULTS "perf::PAGE-FAULTS"

static long long value_of(int set) {
    long long values[2];
    MUST(PAPI_read(set, values));
    return values[0];
}

static void reap(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *touch(void *barrier) {
    if (barrier) pthread_barrier_wait(barrier);
    touch_pages(PAGES);
    return NULL;
}

static void child_and_thread_touch(void) {
    pthread_t thread;
    pid_t child = fork();
    if (!child) touch_pages(PAGES), _exit(0);
    CHECK(!pthread_create(&thread, NULL, touch, NULL) && !pthread_join(thread, NULL));
    reap(child);
}

static void finish(int set) {
    MUST(PAPI_stop(set, NULL));
    discard(set);
}

static void inherited(void) {
    PAPI_option_t option;
    int set = option.inherit.eventset = set_of(NULL, 0, 0);
    option.inherit.inherit = PAPI_INHERIT_ALL;
    MUST(PAPI_set_opt(PAPI_INHERIT, &option));
    MUST(PAPI_add_named_event(set, FAULTS));
    MUST(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    for (int run = 0; run < 2; run++) {
        MUST(PAPI_start(set));
        child_and_thread_touch();
        CHECK_BETWEEN(value_of(set), 2 * PAGES, 2 * PAGES + SLACK);
        /* The kernel's own reset would keep what the children left. */
        MUST(PAPI_reset(set));
        CHECK_BETWEEN(value_of(set), 0, 50);
        child_and_thread_touch();
        MUST(PAPI_stop(set, NULL));
        child_and_thread_touch();
        CHECK_BETWEEN(value_of(set), 2 * PAGES, 2 * PAGES + SLACK);
    }
    discard(set);
}

static void whole_process(void) {
    pthread_barrier_t barrier;
    pthread_t early;
    int set = set_with(FAULTS);
    CHECK(!pthread_barrier_init(&barrier, NULL, 2) && !pthread_create(&early, NULL, touch, &barrier));
    MUST(papirus_set_whole_process(set, 1));
    MUST(PAPI_start(set));
    touch(&barrier);
    CHECK(!pthread_join(early, NULL));
    child_and_thread_touch();
    CHECK_BETWEEN(value_of(set), 4 * PAGES, 4 * PAGES + SLACK);
    finish(set);
}

static void *count_after_the_first_thread(void *first) {
    int set = set_with(FAULTS);
    CHECK(!pthread_join(*(pthread_t *)first, NULL));
    usleep(20000);
    MUST(papirus_set_whole_process(set, 1));
    MUST(PAPI_start(set));
    touch_pages(PAGES);
    CHECK_BETWEEN(value_of(set), PAGES, PAGES + SLACK);
    _exit(0);
}

/* A process goes on listing its first thread after that has ended. */
static void whole_process_without_its_first_thread(void) {
    static pthread_t first, second;
    pid_t child = fork();
    if (!child) {
        first = pthread_self();
        CHECK(!pthread_create(&second, NULL, count_after_the_first_thread, &first));
        pthread_exit(NULL);
    }
    reap(child);
}

static void attached(void) {
    int go[2], set = set_of(NULL, 0, 0), state;
    pid_t child;
    CHECK(!pipe(go));
    if (!(child = fork())) {
        CHECK(read(go[0], &state, 1) == 1);
        touch_pages(PAGES);
        _exit(0);
    }
    REFUSED(PAPI_attach(set, 0x3ffffff0), PAPI_ESYS, "no running process");
    MUST(PAPI_attach(set, child));
    MUST(PAPI_add_named_event(set, FAULTS));
    MUST(PAPI_start(set));
    touch_pages(2 * PAGES);
    CHECK(write(go[1], "", 1) == 1);
    reap(child);
    CHECK_BETWEEN(value_of(set), PAGES, PAGES + SLACK);
    MUST(PAPI_stop(set, NULL));
    MUST(PAPI_detach(set));
    MUST(PAPI_start(set));
    touch_pages(100);
    CHECK_BETWEEN(value_of(set), 100, 110);
    finish(set);
    close(go[0]), close(go[1]);
}

static int in_domain(int domain, int *code) {
    PAPI_option_t option;
    int set = option.domain.eventset = set_with(FAULTS);
    option.domain.domain = domain;
    *code = PAPI_set_opt(PAPI_DOMAIN, &option);
    return set;
}

/* The kernel faults on the pages that it reads into. */
static void domains(void) {
    long size = 100 * sysconf(_SC_PAGESIZE);
    int code, kernel = in_domain(PAPI_DOM_KERNEL, &code), zeros = open("/dev/zero", O_RDONLY), user;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code != PAPI_OK) {
        CHECK(geteuid() != 0);
        REFUSED(code, PAPI_EINVAL_DOM, "perf_event_paranoid=1");
    }
    user = set_with(FAULTS);
    MUST(PAPI_start(kernel));
    MUST(PAPI_start(user));
    CHECK(read(zeros, memory, size) == size);
    touch_pages(PAGES);
    CHECK_BETWEEN(value_of(user), PAGES, PAGES + 10);
    CHECK_NEAR(value_of(kernel), code == PAPI_OK ? 100 : PAGES, 10);
    finish(kernel), finish(user);
    close(zeros);
}

static long long switches(void) {
    struct rusage usage;
    CHECK(!getrusage(RUSAGE_THREAD, &usage));
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void context_switches_in_the_user_domain(void) {
    const char *const names[] = {"perf::CONTEXT-SWITCHES", FAULTS};
    int set = set_of(names, 2, 0);
    long long outside = switches(), inside, value;
    MUST(PAPI_start(set));
    inside = switches();
    for (int i = 0; i < 50; i++) usleep(200);
    inside = switches() - inside;
    value = value_of(set);
    CHECK_BETWEEN(value, inside, switches() - outside);
    CHECK(value >= 25);
    finish(set);
}

static void on_one_cpu(void) {
    PAPI_option_t option;
    cpu_set_t usual, only;
    int cpu = sched_getcpu(), set = set_with(FAULTS), code;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    CHECK(!sched_getaffinity(0, sizeof usual, &usual) && !sched_setaffinity(0, sizeof only, &only));
    option.cpu.eventset = set;
    option.cpu.cpu_num = 1 << 20;
    REFUSED(PAPI_set_opt(PAPI_CPU_ATTACH, &option), PAPI_EINVAL, "does not exist");
    option.cpu.cpu_num = cpu;
    MUST(PAPI_set_opt(PAPI_CPU_ATTACH, &option));
    option.granularity.eventset = set;
    option.granularity.granularity = PAPI_GRN_SYS;
    code = PAPI_set_opt(PAPI_GRANUL, &option);
    if (code == PAPI_OK) {
        MUST(PAPI_start(set));
        child_and_thread_touch();
        CHECK(value_of(set) >= 2 * PAGES);
        MUST(PAPI_stop(set, NULL));
    } else {
        CHECK(geteuid() != 0);
        REFUSED(code, PAPI_EPERM, "perf_event_paranoid=0");
    }
    discard(set);
    CHECK(!sched_setaffinity(0, sizeof usual, &usual));
}

static void a_child_counts_for_itself(int descriptors) {
    PAPI_option_t option;
    long long value;
    int set = set_with(FAULTS), inherited = option.inherit.eventset = set_with(FAULTS);
    pid_t child;
    option.inherit.inherit = PAPI_INHERIT_ALL;
    MUST(PAPI_set_opt(PAPI_INHERIT, &option));
    MUST(PAPI_start(set));
    MUST(PAPI_start(inherited));
    CHECK_EQ(state_of(set), PAPI_RUNNING);
    if (!(child = fork())) {
        CHECK_EQ(state_of(set), PAPI_STOPPED);
        CHECK_EQ(open_descriptors(), descriptors);
        CHECK_EQ(PAPI_read(set, &value), PAPI_ENOTRUN);
        CHECK_EQ(PAPI_stop(inherited, &value), PAPI_ENOTRUN);
        MUST(PAPI_reset(set));
        INIT();
        MUST(PAPI_start(set));
        touch_pages(100);
        CHECK_BETWEEN(value_of(set), 100, 110);
        CHECK_EQ(state_of(set), PAPI_RUNNING);
        PAPI_shutdown();
        /* A new set with the handle of one that was destroyed as it ran. */
        INIT();
        CHECK_EQ(PAPI_num_events(set), PAPI_ENOEVST);
        CHECK_EQ(set_of(NULL, 0, 0), set);
        CHECK_EQ(state_of(set), PAPI_STOPPED);
        _exit(0);
    }
    reap(child);
    MUST(PAPI_reset(inherited));
    touch_pages(PAGES);
    CHECK_BETWEEN(value_of(set), PAGES, PAGES + SLACK);
    CHECK_BETWEEN(value_of(inherited), PAGES, PAGES + SLACK);
    /* system() runs no fork handlers. */
    CHECK_EQ(system("! ls -l /proc/self/fd 2>&1 | grep -q perf_event"), 0);
    finish(set), finish(inherited);
}

int main(void) {
    int descriptors = open_descriptors();
    INIT();
    inherited();
    whole_process();
    whole_process_without_its_first_thread();
    attached();
    domains();
    context_switches_in_the_user_domain();
    on_one_cpu();
    a_child_counts_for_itself(descriptors);
    CHECK_EQ(open_descriptors(), descriptors);
    return 0;
}
