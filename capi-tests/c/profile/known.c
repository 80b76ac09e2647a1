/* Three functions that take a known 60, 30 and 10% of the time, and 1,000, 3,000 and 6,000 page faults.
 *   known MILLISECONDS           calls them in turn
 *   known MILLISECONDS LIBRARY   calls one in a thread, one in a child, and one in this file built as a library
 *   known MILLISECONDS LIBRARY COMMAND   runs the shell's COMMAND between loading the library and calling it */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long cpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void work(long microseconds, long pages) {
    long size = sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
    if (!getenv("NO_FAULTS"))
        for (long page = 0; page < pages; page++) memory[page * size] = 1; /* the faulting line */
    for (long end = cpu_nanoseconds() + 1000 * microseconds; cpu_nanoseconds() < end;)
        for (volatile int spin = 0; spin < 1000000; spin++) continue;
}

static long milliseconds;

static __attribute__((noipa)) void *sixty(void *unused) { return work(600 * milliseconds, 1000), unused; }
static __attribute__((noipa)) void thirty(void) { work(300 * milliseconds, 3000); }
__attribute__((noipa)) void ten(long all) { work(100 * all, 6000); }

int main(int argc, char **argv) {
    pthread_t thread;
    milliseconds = atol(argv[1]);
    if (argc == 2) return sixty(NULL), thirty(), ten(milliseconds), 0;
    void (*loaded)(long);
    *(void **)&loaded = dlsym(dlopen(argv[2], RTLD_NOW), "ten");
    if (argc > 3 && system(argv[3])) return 1;
    if (!fork()) thirty(), _exit(0);
    pthread_create(&thread, NULL, sixty, NULL);
    loaded(milliseconds);
    pthread_join(thread, NULL);
    return wait(NULL) < 0;
}
