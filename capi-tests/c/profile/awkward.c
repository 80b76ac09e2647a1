/* Programs that are easy to profile wrongly.
 *   awkward threads MILLISECONDS   that long in serial(), then 200 threads with 300 us each in first() and second()
 *   awkward turns                  15,000 faults each in first() and second(), 50 at a time
 *   awkward rare PAGES             100 ms in serial(), and that many faults in first()
 *   awkward swap OLD NEW           swaps libraries while its parent cannot read, and calls run() in the new one
 *   awkward leave OLD NEW          the same in a child, which ends before the parent of both can read */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void work(long microseconds, long pages) {
    if (pages) {
        long size = sysconf(_SC_PAGESIZE);
        char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, pages * size, MADV_NOHUGEPAGE);
        for (long page = 0; page < pages; page++) ((volatile char *)memory)[page * size] = 1;
        munmap(memory, pages * size);
    }
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        for (volatile int spin = 0; spin < (microseconds < 1000 ? 30000 : 1000000); spin++) continue;
}

static __attribute__((noipa)) void serial(long microseconds) { work(microseconds, 0); }
static __attribute__((noipa)) void first(long microseconds, long pages) { work(microseconds, pages); }
static __attribute__((noipa)) void second(long microseconds, long pages) { work(microseconds, pages); }
static void *brief(void *unused) { return first(300, 0), second(300, 0), unused; }

static void swap(char **libraries, pid_t reader, int leaves) {
    void *library = dlopen(libraries[0], RTLD_NOW);
    kill(reader, SIGSTOP);
    for (int turn = 0; turn < 40; turn++) first(0, 1000);
    dlclose(library);
    void (*run)(void);
    *(void **)&run = dlsym(dlopen(libraries[1], RTLD_NOW), "run");
    if (leaves) _exit(0);
    kill(reader, SIGCONT);
    usleep(300000);
    run();
    usleep(300000);
}

int main(int argc, char **argv) {
    pid_t reader = getppid();
    pthread_t thread;
    if (argc < 2) return 1;
    if (!strcmp(argv[1], "threads")) {
        serial(1000 * atol(argv[2]));
        for (int turn = 0; turn < 200; turn++) pthread_create(&thread, NULL, brief, NULL), pthread_join(thread, NULL);
    } else if (!strcmp(argv[1], "turns")) {
        for (int turn = 0; turn < 300; turn++) first(0, 50), second(0, 50);
    } else if (!strcmp(argv[1], "rare")) {
        serial(100000), first(0, atol(argv[2]));
    } else if (!strcmp(argv[1], "swap")) {
        swap(argv + 2, reader, 0);
    } else {
        if (!fork()) swap(argv + 2, reader, 1);
        wait(NULL);
        kill(reader, SIGCONT);
    }
    return 0;
}
