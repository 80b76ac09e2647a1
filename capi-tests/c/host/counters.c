/* What a host can do to our descriptors, events and threads. The argument names the case. */
#include "sets.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const char *const EVENTS[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS"};
static const char *const CLOCKS_AT_BOTH_ENDS[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS", "perf::TASK-CLOCK:u:k"};
enum { PAGES = 1000, NUMBERS = 4096 };

static int is_counter(int number) {
    char path[40], target[40] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", number);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "perf_event");
}

static int file_of_data(void) {
    char data[512];
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    memset(data, 7, sizeof data);
    CHECK(file >= 0 && write(file, data, sizeof data) == sizeof data && lseek(file, 0, SEEK_SET) == 0);
    return file;
}

static void counts_faults(int set) {
    long long values[LENGTH(EVENTS)];
    MUST(PAPI_start(set));
    touch_pages(PAGES);
    MUST(PAPI_stop(set, values));
    CHECK_BETWEEN(values[1], PAGES, PAGES + 5);
    CHECK_BETWEEN(values[2], PAGES, PAGES + 5);
}

/* The host closes the descriptors up to `last`, and opens files that take the lowest numbers. */
static void closing(int last) {
    long long values[LENGTH(EVENTS)];
    int set = set_of(EVENTS, LENGTH(EVENTS), 0), files[200], later, is_closed = 0;
    MUST(PAPI_start(set));
    for (int number = 3; number <= last; number++) is_closed |= is_counter(number), close(number);
    for (int i = 0; i < LENGTH(files); i++) files[i] = file_of_data();
    later = set_of(EVENTS, LENGTH(EVENTS), 0);
    MUST(PAPI_start(later));
    touch_pages(PAGES);
    if (is_closed) {
        REFUSED(PAPI_read(set, values), PAPI_ESYS, "closed descriptors");
        CHECK_EQ(PAPI_stop(set, values), PAPI_ESYS);
    } else {
        MUST(PAPI_stop(set, values));
        CHECK(values[1] >= PAGES);
    }
    counts_faults(set);
    discard(set);
    for (int i = 0; i < LENGTH(files); i++) CHECK_EQ(lseek(files[i], 0, SEEK_CUR), 0);
    /* Nor did the old set stop or close the counters of the later one. */
    touch_pages(PAGES);
    MUST(PAPI_stop(later, values));
    CHECK(values[1] >= 3 * PAGES);
}

/* Even a file that is put under our very numbers is never taken for counts, or closed. */
static void replacing(void) {
    long long values[LENGTH(EVENTS)];
    int set = set_of(EVENTS, LENGTH(EVENTS), 0), file = file_of_data(), ours[LENGTH(EVENTS)], found = 0;
    struct stat status;
    MUST(PAPI_start(set));
    for (int number = 3; number < NUMBERS; number++)
        if (is_counter(number)) ours[found++] = dup2(file, number);
    CHECK_EQ(found, LENGTH(EVENTS));
    CHECK_EQ(PAPI_read(set, values), PAPI_ESYS);
    CHECK_EQ(PAPI_stop(set, values), PAPI_ESYS);
    discard(set);
    for (int i = 0; i < found; i++) CHECK(!fstat(ours[i], &status) && S_ISREG(status.st_mode));
}

static void switching_by_prctl(const char *const *events) {
    int set = set_of(events, LENGTH(EVENTS), 0);
    counts_faults(set);
    CHECK(!prctl(PR_TASK_PERF_EVENTS_DISABLE));
    counts_faults(set);
    CHECK(!prctl(PR_TASK_PERF_EVENTS_ENABLE));
    touch_pages(PAGES);
    counts_faults(set);
}

/* The kernel's own count must stand still, or each context switch would still pay for it. */
static void stopping(void) {
    long long before[8], after[8];
    int set = set_of(EVENTS, LENGTH(EVENTS), 0), number = 3;
    counts_faults(set);
    while (!is_counter(number)) CHECK(++number < NUMBERS);
    CHECK_EQ(read(number, before, sizeof before), 7 * sizeof *before);
    touch_pages(PAGES);
    CHECK_EQ(read(number, after, sizeof after), 7 * sizeof *after);
    CHECK(!memcmp(before, after, 7 * sizeof *before));
}

enum { THREADS = 256, LIMIT = 1024 };
static pthread_barrier_t all_added, files_opened;
static int refusals;

static void *count_beside_the_host(void *unused) {
    int set = set_of(NULL, 0, 0), code = PAPI_OK;
    for (int i = 0; i < LENGTH(EVENTS) && code == PAPI_OK; i++) code = PAPI_add_named_event(set, EVENTS[i]);
    CHECK(code == PAPI_OK || code == PAPI_ECOUNT);
    __atomic_fetch_add(&refusals, code != PAPI_OK, __ATOMIC_RELAXED);
    pthread_barrier_wait(&all_added);
    pthread_barrier_wait(&files_opened);
    if (code == PAPI_OK) counts_faults(set);
    return unused;
}

static void crowding(rlim_t hard_limit) {
    struct rlimit limit = {LIMIT, hard_limit};
    pthread_t threads[THREADS];
    CHECK(!setrlimit(RLIMIT_NOFILE, &limit));
    pthread_barrier_init(&all_added, NULL, THREADS + 1);
    pthread_barrier_init(&files_opened, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, count_beside_the_host, NULL));
    pthread_barrier_wait(&all_added);
    for (int i = 0; i < (hard_limit > LIMIT ? 700 : 16); i++) CHECK_BETWEEN(open("/dev/null", O_RDONLY), 3, LIMIT - 1);
    pthread_barrier_wait(&files_opened);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    CHECK_EQ(refusals == 0, hard_limit > LIMIT);
    CHECK(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur == LIMIT);
}

/* As OpenMP numbers the threads of a team that shrinks and grows again. */
static __thread unsigned long team_number;
static unsigned long number_in_team(void) { return team_number; }

static void *start_as_third(void *set) {
    team_number = 3;
    *(int *)set = set_of(EVENTS, LENGTH(EVENTS), 0);
    MUST(PAPI_start(*(int *)set));
    touch_pages(PAGES);
    return NULL;
}

static void *stop_as_third(void *set) {
    long long values[LENGTH(EVENTS)];
    team_number = 3;
    touch_pages(PAGES);
    REFUSED(PAPI_read(*(int *)set, values), PAPI_ECLOST, "another thread");
    REFUSED(PAPI_stop(*(int *)set, values), PAPI_ECLOST, "another thread");
    counts_faults(*(int *)set);
    return NULL;
}

static void renumbering(void) {
    long long values[LENGTH(EVENTS)];
    pthread_t thread;
    int set;
    MUST(PAPI_thread_init(number_in_team));
    CHECK(!pthread_create(&thread, NULL, start_as_third, &set) && !pthread_join(thread, NULL));
    /* A thread that knows itself to be another may gather the counts. */
    MUST(PAPI_read(set, values));
    CHECK(values[1] >= PAGES);
    CHECK(!pthread_create(&thread, NULL, stop_as_third, &set) && !pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    INIT();
    touch_pages(1);
    if (!strcmp(argv[1], "close-some")) closing(255);
    else if (!strcmp(argv[1], "close-all")) closing(NUMBERS);
    else if (!strcmp(argv[1], "replace")) replacing();
    else if (!strcmp(argv[1], "prctl")) switching_by_prctl(EVENTS), switching_by_prctl(CLOCKS_AT_BOTH_ENDS);
    else if (!strcmp(argv[1], "stop")) stopping();
    else if (!strcmp(argv[1], "soft-limit")) crowding(4 * LIMIT);
    else if (!strcmp(argv[1], "hard-limit")) crowding(LIMIT);
    else if (!strcmp(argv[1], "team")) renumbering();
    else FAIL("no such case");
    return 0;
}
