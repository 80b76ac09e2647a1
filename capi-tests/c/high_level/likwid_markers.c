/* Knows only LIKWID. Each call of "fill" faults on 1,000 pages, on each of two threads. */
#define LIKWID_PERFMON
#include <assert.h>
#include <likwid-marker.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void fill(void) {
    long page = sysconf(_SC_PAGESIZE);
    volatile char *pages = mmap(0, 1000 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, 1000 * page, MADV_NOHUGEPAGE);
    assert(LIKWID_MARKER_START("fill") == 0);
    assert(LIKWID_MARKER_START("inner") == 0);
    for (int i = 0; i < 1000; i++) pages[i * page] = 1;
    assert(LIKWID_MARKER_STOP("inner") == 0);
    assert(LIKWID_MARKER_STOP("fill") == 0);
}

static void *work(void *unused) {
    int room = 3, calls = -1;
    double events[3] = {-1, -1, -1}, seconds = -1;
    LIKWID_MARKER_THREADINIT;
    assert(LIKWID_MARKER_REGISTER("fill") == 0);
    fill();
    assert(LIKWID_MARKER_RESET("fill") == 0);
    LIKWID_MARKER_GET("fill", &room, events, &seconds, &calls);
    assert(room == 0 && calls == 0 && seconds == 0);
    fill();
    LIKWID_MARKER_SWITCH;
    fill();
    room = 1;
    LIKWID_MARKER_GET("fill", &room, events, &seconds, &calls);
    assert(room == 1 && calls == 2 && events[0] >= 2000 && events[0] < 2050 && events[1] == -1);
    room = 3;
    LIKWID_MARKER_GET("fill", &room, events, &seconds, &calls);
    assert(room == 2 && events[1] > 0 && seconds > 0 && seconds < 100 && events[2] == -1);
    return unused;
}

int main(void) {
    pthread_t other;
    LIKWID_MARKER_INIT;
    pthread_create(&other, 0, work, 0);
    work(0);
    pthread_join(other, 0);
    assert(LIKWID_MARKER_STOP("misspelt") < 0);
    assert(LIKWID_MARKER_START(0) < 0 && LIKWID_MARKER_REGISTER(0) < 0);
    assert(LIKWID_MARKER_START("open") == 0 && LIKWID_MARKER_RESET("open") < 0);
    assert(LIKWID_MARKER_STOP("open") == 0);
    LIKWID_MARKER_CLOSE;
}
