/* A program for the command to measure. It makes no PAPI call.
 *
 *   faults N    two threads and a child each touch N pages
 *   declared    two threads and a child each do the same modelled work
 *   phases      does the same arithmetic in every other millisecond, and stalls between
 *   bursts      does the same in five milliseconds of each 97
 *   known       does the work of known_work.h
 *   burn        spends 0.3 s in user mode
 *   spin N      touches N pages when its input has a byte, then spins until it is ended
 *   await N     prints a line, and then touches N pages and prints a line for each byte of its input
 */
#include "check.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "known_work.h"

static int pages;

static void *work(void *is_thread) {
    pmu_model_work declared = {.ns = 200000000, .instructions = 400000000};
    if (pages) {
        touch_pages(pages);
        for (int nap = 0; nap < 10; nap++) usleep(1000);
        return is_thread;
    }
    declared.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 20000000;
    declared.fp[PMU_MODEL_DOUBLE][PMU_MODEL_128] = 30000000;
    declared.data = getenv("FROM_MEMORY") ? PMU_MODEL_MEMORY : PMU_MODEL_L1;
    declared.retiring = 0.25, declared.heavy_operations = 0.05;
    declared.bad_speculation = 0.1, declared.branch_mispredicts = 0.08;
    declared.frontend_bound = 0.15, declared.fetch_latency = 0.1;
    declared.backend_bound = 0.5, declared.memory_bound = 0.4;
    pmu_model_move(getenv("LAST_CPU") && is_thread ? (int)pmu_model_get("cpus") - 1 : 0);
    pmu_model_run(&declared);
    return is_thread;
}

int main(int argc, char **argv) {
    pthread_t thread;
    int status;
    pages = argc > 2 ? atoi(argv[2]) : 0;
    if (strcmp(argv[1], "burn") == 0) {
        struct rusage usage = {0};
        while (usage.ru_utime.tv_sec == 0 && usage.ru_utime.tv_usec < 300000) {
            for (volatile int turn = 0; turn < 1000000; turn++) continue;
            getrusage(RUSAGE_SELF, &usage);
        }
        return 0;
    }
    if (strcmp(argv[1], "known") == 0) {
        known_work();
        return 0;
    }
    if (strcmp(argv[1], "phases") == 0 || strcmp(argv[1], "bursts") == 0) {
        pmu_model_work busy = {.instructions = 4000000, .retiring = 0.8, .backend_bound = 0.2};
        pmu_model_work stalled = {.instructions = 400000, .retiring = 0.1, .backend_bound = 0.9};
        busy.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 200000;
        busy.fp[PMU_MODEL_DOUBLE][PMU_MODEL_128] = 300000;
        for (int phase = 0; phase < 600; phase++) {
            int is_busy = argv[1][0] == 'p' ? phase % 2 == 0 : phase % 97 < 5;
            pmu_model_run(is_busy ? &busy : &stalled);
        }
        return 0;
    }
    if (strcmp(argv[1], "spin") == 0) {
        CHECK(getchar() != EOF);
        touch_pages(pages);
        CHECK(write(1, "touched\n", 8) == 8);
        for (;;) {}
    }
    if (strcmp(argv[1], "await") == 0) {
        touch_pages(1);
        for (char byte; write(1, "\n", 1) == 1 && read(0, &byte, 1) == 1;) touch_pages(pages);
        return 0;
    }
    if (fork() == 0) {
        work(NULL);
        return 0;
    }
    CHECK_EQ(pthread_create(&thread, NULL, work, &status), 0);
    work(NULL);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK(wait(&status) > 0 && status == 0);
    return 0;
}
