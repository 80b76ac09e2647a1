/* The library among threads, forks, signals, cancellation and exit. The argument names the scenario. */
#include "sets.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { THREADS = 6 };
static const char *const NAMES[] = {"perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::PERF_COUNT_SW_PAGE_FAULTS"};
static pthread_t threads[THREADS];
static pthread_barrier_t barrier;
static atomic_int is_over, is_exiting, turns;

static void start_threads(void *(*body)(void *)) {
    CHECK(!pthread_barrier_init(&barrier, NULL, THREADS + 1));
    for (long i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, body, (void *)i));
    pthread_barrier_wait(&barrier);
}

static void join_threads(void) {
    is_over = 1;
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
}

static void in_child(void (*body)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) body(), _exit(0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

/* Another thread's fork makes our pages fault once more, so the bound above is loose. */
static void count_pages(void) {
    long long faults;
    int set;
    INIT();
    set = set_with(NAMES[0]);
    MUST(PAPI_start(set));
    touch_pages(200);
    MUST(PAPI_stop(set, &faults));
    CHECK_BETWEEN(faults, 200, 300);
    discard(set);
}

static void look_up(unsigned number) {
    char name[40], back[PAPI_MAX_STR_LEN];
    int code, again;
    snprintf(name, sizeof name, "perf::PAGE-FAULTS:cpu=%u", number % 4000);
    if (PAPI_event_name_to_code(name, &code) || PAPI_event_code_to_name(code, back)) return;
    if (!PAPI_event_name_to_code(back, &again)) CHECK_EQ(again, code);
}

static int codes_seen[THREADS][LENGTH(NAMES)];

static void *first_calls(void *number) {
    pthread_barrier_wait(&barrier);
    INIT();
    MUST(PAPI_thread_init(pthread_self));
    for (int i = 0; i < LENGTH(NAMES); i++) MUST(PAPI_event_name_to_code(NAMES[i], &codes_seen[(long)number][i]));
    CHECK(PAPI_get_hardware_info() && PAPI_get_executable_info() && PAPI_get_shared_lib_info());
    count_pages();
    return NULL;
}

static void race_once(void) {
    start_threads(first_calls);
    join_threads();
    for (int i = 1; i < THREADS; i++) CHECK(!memcmp(codes_seen[0], codes_seen[i], sizeof codes_seen[0]));
}

static void init(void) {
    for (int i = 0; i < 30; i++) in_child(race_once);
}

static void on_overflow(int set, void *address, long long vector, void *context) {
    long long values[LENGTH(NAMES)];
    (void)address, (void)vector, (void)context;
    CHECK(PAPI_read(set, values) != PAPI_EBUG);
}

/* Any call on any handle, even one that another thread is using or has destroyed. */
static void *any_calls(void *number) {
    unsigned seed = (long)number;
    pthread_barrier_wait(&barrier);
    for (; !is_over; turns++) {
        long long values[LENGTH(NAMES)] = {0};
        int set = rand_r(&seed) % 4, fresh = PAPI_NULL, code = PAPI_OK, event = 0;
        const char *name = NAMES[rand_r(&seed) % LENGTH(NAMES)];
        switch (rand_r(&seed) % 16) {
        case 0: code = PAPI_num_events(3) < 0 ? PAPI_create_eventset(&fresh) : PAPI_cleanup_eventset(set); break;
        case 1: code = PAPI_destroy_eventset(&set); break;
        case 2: case 3: code = PAPI_add_named_event(set, name); break;
        case 4: code = PAPI_remove_named_event(set, name); break;
        case 5: case 6: code = PAPI_start(set); break;
        case 7: code = PAPI_stop(set, values); break;
        case 8: code = PAPI_read(set, values); break;
        case 9: code = PAPI_accum(set, values); break;
        case 10: code = PAPI_reset(set); break;
        case 11: PAPI_event_name_to_code(NAMES[0], &event), code = PAPI_overflow(set, event, 5, 0, on_overflow); break;
        case 12: code = PAPI_library_init(PAPI_VER_CURRENT); break;
        case 13: code = rand_r(&seed) % 8 ? PAPI_register_thread() : PAPI_unregister_thread(); break;
        case 14: look_up(rand_r(&seed)); break;
        default: touch_pages(3);
        }
        CHECK(code != PAPI_EBUG && values[0] >= 0 && values[1] >= 0 && values[2] >= 0);
    }
    return NULL;
}

static void shutdown_among_calls(void) {
    int descriptors = open_descriptors();
#ifdef UNDER_VALGRIND
    /* It may still deliver a signal that the library had the kernel discard. */
    signal(SIGRTMIN + 2, SIG_IGN);
#endif
    start_threads(any_calls);
    while (turns < 30000) usleep(2000), PAPI_shutdown();
    join_threads();
    PAPI_shutdown();
    CHECK_EQ(open_descriptors(), descriptors);
    count_pages();
}

static void own_calls_once(unsigned number) {
    long long values[LENGTH(NAMES)];
    int set = set_of(NAMES, 1 + number % LENGTH(NAMES), 0);
    MUST(PAPI_start(set));
    look_up(number);
    CHECK(!PAPI_hl_region_begin("busy") || is_exiting);
    CHECK(PAPI_get_shared_lib_info());
    CHECK(!PAPI_hl_region_end("busy") || is_exiting);
    MUST(PAPI_stop(set, values));
    discard(set);
}

static void *own_calls(void *unused) {
    pthread_barrier_wait(&barrier);
    while (!is_over) own_calls_once(turns++);
    return unused;
}

static int parents_set;

static void disturb_and_count(void) {
    CHECK_EQ(PAPI_stop(parents_set, NULL), PAPI_ENOTRUN);
    PAPI_reset(parents_set);
    count_pages();
    own_calls_once(1);
    PAPI_shutdown();
}

static void forks(void) {
    long long before, after;
    INIT();
    start_threads(own_calls);
    parents_set = set_with(NAMES[0]);
    MUST(PAPI_start(parents_set));
    for (int i = 0; i < 30; i++) {
        in_child(disturb_and_count);
        MUST(PAPI_read(parents_set, &before));
        touch_pages(200);
        MUST(PAPI_read(parents_set, &after));
        CHECK_BETWEEN(after - before, 200, 300);
    }
    join_threads();
}

static atomic_int may_fork, has_created;

static void *create_first_set(void *unused) {
    while (!may_fork) usleep(100);
    parents_set = set_with(NAMES[0]);
    has_created = 1;
    return unused;
}

static void let_the_other_thread_create(void) {
    may_fork = 1;
    /* Before 2.36, glibc lets no fork handler be registered here, and the library must not try. */
    while (!has_created) usleep(100);
}

static int descriptors_before;
static void has_no_counters(void) { CHECK_EQ(open_descriptors(), descriptors_before); }

static void first_set_during_fork(void) {
    INIT();
    descriptors_before = open_descriptors();
    CHECK(!pthread_atfork(let_the_other_thread_create, NULL, NULL));
    CHECK(!pthread_create(threads, NULL, create_first_set, NULL));
    in_child(has_no_counters);
    CHECK(!pthread_join(threads[0], NULL));
}

static void *end_at_once(void *unused) { return unused; }

static void *come_and_go(void *unused) {
    pthread_t thread;
    pthread_barrier_wait(&barrier);
    while (!is_over) CHECK(!pthread_create(&thread, NULL, end_at_once, NULL) && !pthread_join(thread, NULL));
    return unused;
}

static void whole_process(void) {
    INIT();
    start_threads(come_and_go);
    for (int i = 0; i < 30; i++) {
        int set = set_of(NULL, 0, 0), code;
        papirus_set_whole_process(set, 1);
        code = PAPI_add_named_event(set, NAMES[0]);
        CHECK_EQ(PAPI_num_events(set), code == PAPI_OK);
        discard(set);
    }
    join_threads();
}

static void read_some_set(int number) {
    long long values[LENGTH(NAMES)];
    CHECK(PAPI_read(turns++ % 2, values) != PAPI_EBUG && number == SIGALRM);
}

/* Without SA_RESTART, so that system calls are cut short. */
static void signals(void) {
    const struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
    const struct sigaction action = {.sa_handler = read_some_set};
    CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &often, NULL));
    for (int i = 0; turns < 2000 || i < 50; i++) count_pages(), own_calls_once(i), PAPI_shutdown();
    CHECK(!setitimer(ITIMER_REAL, &never, NULL));
}

/* No call is a cancellation point, not even those that read files or print. */
static void *cancelled_beforehand(void *number) {
    pthread_barrier_wait(&barrier);
    pthread_cancel(pthread_self());
    count_pages();
    own_calls_once((long)number);
    CHECK(PAPI_get_hardware_info() && PAPI_get_virt_cyc() > 0 && PAPI_get_real_cyc() > 0);
    CHECK_EQ(PAPI_query_named_event("NO_SUCH_EVENT"), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_hl_region_end("never begun"), PAPI_EINVAL);
    PAPI_perror("expected");
    MUST(PAPI_unregister_thread());
    turns++;
    pthread_testcancel();
    FAIL("the cancellation was lost");
}

static void end_thread(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    turns++;
    pthread_testcancel();
}

static void *cancelled_in_handler(void *unused) {
    int set = set_with(NAMES[0]), code;
    pthread_barrier_wait(&barrier);
    MUST(PAPI_event_name_to_code(NAMES[0], &code));
    MUST(PAPI_overflow(set, code, 500, 0, end_thread));
    pthread_cancel(pthread_self());
    MUST(PAPI_start(set));
    touch_pages(600);
    FAIL("the handler returned %p", unused);
}

static void cancel(void) {
    int descriptors = open_descriptors();
    start_threads(cancelled_beforehand), join_threads();
    start_threads(cancelled_in_handler), join_threads();
    CHECK_EQ(turns, 2 * THREADS);
    in_child(count_pages);
    PAPI_shutdown();
    CHECK_EQ(open_descriptors(), descriptors);
}

static void *sample_for_ever(void *number) {
    int set, code;
    if ((long)number % 2) return own_calls(NULL);
    set = set_with(NAMES[0]);
    MUST(PAPI_event_name_to_code(NAMES[0], &code));
    MUST(PAPI_overflow(set, code, 3, number ? 0 : PAPI_OVERFLOW_FORCE_SW, on_overflow));
    MUST(PAPI_start(set));
    pthread_barrier_wait(&barrier);
    for (;;) touch_pages(10);
}

static void exit_once(void) {
    INIT();
    start_threads(sample_for_ever);
    while (turns < 20) usleep(100);
    is_exiting = 1; /* Regions are refused once their report is written. */
    exit(0);
}

static void exits(void) {
    for (int i = 0; i < 10; i++) in_child(exit_once);
}

int main(int argc, char **argv) {
    const struct { const char *name; void (*run)(void); } scenarios[] = {
        {"init", init}, {"shutdown", shutdown_among_calls}, {"fork", forks}, {"first-set", first_set_during_fork},
        {"signals", signals}, {"cancel", cancel}, {"exit", exits}, {"whole-process", whole_process},
    };
    for (int i = 0; i < LENGTH(scenarios); i++)
        if (argc == 2 && !strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), 0;
    FAIL("name a scenario");
}
