/* Uses the high-level calls as the scenario in argv[1] says. The caller checks the report. */
#include "check.h"
#include <papirus.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define BEGIN(name) OK(PAPI_hl_region_begin(name))
#define END(name) OK(PAPI_hl_region_end(name))

static void region(const char *name, long pages) {
    BEGIN(name);
    touch_pages(pages);
    END(name);
}

/* Runs the caller's own code and stack once, so that only the library could add page faults. */
static __attribute__((noinline)) void warm_up(void) {
    volatile char stack[32768];
    for (size_t i = 0; i < sizeof stack; i += 512) stack[i] = 0;
    touch_pages(1);
}

static void one(void) { region("work", 100); }

static void sized(void) { region("work", atol(getenv("PAGES"))); }

static void nested(void) {
    BEGIN("outer");
    touch_pages(10);
    OK(PAPI_hl_read("outer"));
    for (int i = 0; i < 3; i++) region("inner", 100);
    OK(PAPI_hl_read("outer"));
    touch_pages(5);
    END("outer");
}

/* Enough for the library to allocate again and again inside a region. */
static void many(void) {
    char name[] = "name aa";
    BEGIN("outer");
    for (int i = 0; i < 20000; i++) {
        name[5] = (char)('a' + i % 26), name[6] = (char)('a' + i / 26 % 26);
        BEGIN(name);
        END(name);
    }
    for (int i = 0; i < 5000; i++) BEGIN("deep");
    touch_pages(7);
    for (int i = 0; i < 5000; i++) END("deep");
    END("outer");
}

static void million(void) {
    for (int i = 0; i < 1000000; i++) {
        BEGIN("step");
        END("step");
    }
}

static void folded(void) {
    BEGIN("outer");
    for (int i = 0; i < 2500; i++) region("step", 2);
    END("outer");
}

static void many_reads(void) {
    BEGIN("outer");
    for (int i = 0; i < 2500; i++) OK(PAPI_hl_read("outer"));
    END("outer");
}

static void many_names(void) {
    char name[32];
    for (int i = 0; i < 100001; i++) {
        snprintf(name, sizeof name, "step %d", i);
        region(name, 0);
    }
}

static void descend(int depth) {
    BEGIN("descend");
    touch_pages(90);
    BEGIN("between");
    touch_pages(10);
    if (depth > 1) descend(depth - 1);
    END("between");
    END("descend");
}

static void recursive(void) { descend(10); }

/* One name is begun at the same depth in different regions, and different names in the same one. */
static void places(void) {
    for (int i = 0; i < 6; i++) {
        const char *outer = i % 3 ? "often" : "seldom";
        BEGIN(outer);
        region("shared", 0);
        if (i == 0) region("once", 0);
        END(outer);
    }
    region("shared", 0);
}

static double total(const char *name, const char *column) {
    double value;
    OK(papirus_hl_total(name, column, &value));
    return value;
}

/* Ends without exit handlers, after the report that AFTER names. */
static void early(void) {
    double value;
    CHECK_EQ(papirus_hl_total("work", "region_count", &value), PAPI_EINVAL);
    BEGIN("outer");
    one(), one();
    OK(papirus_hl_save());
    END("outer");
    CHECK(total("work", "region_count") == 2 && total("work", "real_time_nsec") > 0);
    CHECK(total("work", "page-faults") == 200);
    CHECK_BETWEEN((long)total("outer", "perf::PAGE-FAULTS"), 200, 203);
    CHECK_EQ(papirus_hl_total("work", "perf::MAJOR-FAULTS", &value), PAPI_ENOEVNT);
    char *totals;
    OK(papirus_hl_totals(&totals));
    CHECK(strstr(totals, "\"work\":{\"calls\":2,") && strstr(totals, "\"value\":200}"));
    free(totals);
    if (getenv("FINISH")) OK(papirus_hl_finish());
    _exit(0);
}

/* Waits with a region open until the caller closes stdin, and then dies as it has asked. */
static void dies(void) {
    char how[16] = "";
    BEGIN("main");
    for (int i = 0; i < 1000; i++) region("step", 1);
    CHECK(read(0, how, sizeof how - 1) > 0);
    if (!strcmp(how, "abort")) abort();
    if (!strcmp(how, "_exit")) _exit(0);
    raise(atoi(how));
}

/* Is saved many times while a region is open, with no descriptor to show for it. */
static void saved_meanwhile(void) {
    BEGIN("outer");
    for (int i = 0; i < 300; i++) {
        int lowest = dup(0), next = dup(0);
        CHECK_EQ(next, lowest + 1);
        CHECK(!close(lowest) && !close(next));
        region("step", 1);
        usleep(1000);
    }
    END("outer");
}

static void saved_often(void) {
    close(dup(0)), usleep(1);
    saved_meanwhile();
}

static void main_ends_first(void) {
    one();
    printf("flushed at exit");
    pthread_exit(NULL);
}

static void mistakes(void) {
    CHECK_EQ(PAPI_hl_region_begin(NULL), PAPI_EINVAL);
    CHECK_EQ(PAPI_hl_stop(), PAPI_ENOEVNT);
    CHECK_EQ(PAPI_hl_region_end("early"), PAPI_EMISC);
    BEGIN("outer");
    for (int i = 0; i < 3; i++) {
        BEGIN("solve");
        CHECK_EQ(PAPI_hl_region_end("slove"), PAPI_EINVAL);
    }
    OK(PAPI_hl_read("unknown"));
    touch_pages(20);
    END("outer");
    BEGIN("first");
    touch_pages(1);
    BEGIN("second");
    touch_pages(2);
    END("first");
    touch_pages(4);
    END("second");
}

static void names(void) {
    static char longest[4098];
    const char *all[] = {"", "a\"b\\c", "line\nend\t\x01", "</script>", "\xc3\xa9", "\xe9", "\xe8", "name"};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) region(all[i], 1);
    memset(longest, 'x', 4097);
    CHECK_EQ(PAPI_hl_region_begin(longest), PAPI_EINVAL);
    region(longest + 1, 1);
}

static pthread_barrier_t barrier;

static void *work(void *pages) {
    warm_up();
    pthread_barrier_wait(&barrier);
    region("work", (long)pages);
    return NULL;
}

static void *touch(void *pages) {
    pthread_barrier_wait(&barrier);
    touch_pages((long)pages);
    return NULL;
}

static void in_threads(void *(*body)(void *)) {
    pthread_t threads[8];
    pthread_barrier_init(&barrier, NULL, 8);
    for (long i = 0; i < 8; i++) OK(pthread_create(&threads[i], NULL, body, (void *)(100 * (i + 1))));
    for (int i = 0; i < 8; i++) OK(pthread_join(threads[i], NULL));
}

static void threads(void) {
    int before = open_descriptors();
    in_threads(work);
    CHECK_EQ(open_descriptors(), before);
}

static void *work_alone(void *unused) {
    warm_up();
    region("work", 3);
    return unused;
}

static long resident_kilobytes(void) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

static void passing_threads(void) {
    long before = 0;
    for (int i = 0; i < 4000; i++) {
        pthread_t thread;
        if (i == 1500) before = resident_kilobytes();
        OK(pthread_create(&thread, NULL, work_alone, NULL));
        OK(pthread_join(thread, NULL));
    }
    CHECK_BETWEEN(resident_kilobytes() - before, 0, 1000);
}

static void workers(void) {
    one();
    for (int i = 0, status; i < 200; i++) {
        if (fork() == 0) warm_up(), one(), exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
}

static void parallel(void) {
    BEGIN("loop");
    in_threads(touch);
    END("loop");
}

static void forks(void) {
    int before = open_descriptors(), status;
    region("before", 10);
    BEGIN("across");
    int held = open_descriptors() - before;
    for (int child = 0; child < 3; child++) {
        if (fork() == 0) {
            /* The first child makes no call at all. */
            if (child > 0) {
                END("across");
                warm_up();
                region("child", 5000);
                OK(PAPI_hl_stop());
                CHECK_EQ(open_descriptors(), before + held);
            }
            exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    touch_pages(1000);
    END("across");
}

static void in_handler(void) {
    END("until exit");
    region("handler", 30);
}

static int has_destructor;

static __attribute__((destructor)) void destructor(void) {
    if (has_destructor) region("destructor", 40);
}

static void late(void) {
    int before = open_descriptors();
    atexit(in_handler);
    has_destructor = 1;
    region("first", 10);
    PAPI_shutdown();
    CHECK_EQ(open_descriptors(), before);
    region("after shutdown", 20);
    BEGIN("until exit");
    PAPI_shutdown();
    OK(chdir("/"));
}

static void *spin(void *unused) {
    while (PAPI_hl_region_begin("spin") == PAPI_OK) PAPI_hl_region_end("spin");
    return unused;
}

static void busy_exit(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, spin, NULL));
    one();
    usleep(10000);
}

static void with_low_level(void) {
    int set = PAPI_NULL;
    long long faults;
    region("first", 10);
    CHECK_EQ(PAPI_thread_id(), getpid());
    OK(PAPI_create_eventset(&set));
    OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    OK(PAPI_start(set));
    region("beside", 200);
    OK(PAPI_stop(set, &faults));
    CHECK_BETWEEN(faults, 200, 210);
    BEGIN("cut");
    OK(PAPI_hl_stop());
    CHECK_EQ(PAPI_hl_stop(), PAPI_ENOEVNT);
    touch_pages(50);
    region("restarted", 30);
    END("cut");
}

/* A limit on the size of files fails writes as a full disk does. */
static void full_disk(void) {
    struct rlimit limit = {4096, 4096};
    for (int i = 0; i < 100; i++) one();
    signal(SIGXFSZ, SIG_IGN);
    OK(setrlimit(RLIMIT_FSIZE, &limit));
}

/* Waits, as in MPI_Finalize, until the caller closes stdin. */
static void rank(void) {
    char byte;
    one();
    CHECK_EQ(write(1, "r", 1), 1);
    CHECK_EQ(read(0, &byte, 1), 0);
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
    const struct {
        const char *name;
        void (*run)(void);
    } all[] = {SCENARIO(one),       SCENARIO(nested),    SCENARIO(many),    SCENARIO(million),
               SCENARIO(mistakes),  SCENARIO(names),     SCENARIO(threads), SCENARIO(parallel),
               SCENARIO(forks),     SCENARIO(late),      SCENARIO(rank),    SCENARIO(with_low_level),
               SCENARIO(busy_exit), SCENARIO(full_disk), SCENARIO(folded),  SCENARIO(many_reads),
               SCENARIO(recursive), SCENARIO(early),     SCENARIO(dies),    SCENARIO(saved_often),
               SCENARIO(workers),   SCENARIO(many_names), SCENARIO(passing_threads), SCENARIO(main_ends_first),
               SCENARIO(sized),     SCENARIO(places)};
    CHECK_EQ(argc, 2);
    warm_up();
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (!strcmp(argv[1], all[i].name)) return all[i].run(), 0;
    FAIL("no scenario is called %s", argv[1]);
}
