// Each OpenMP thread counts its own page faults: thread n touches 1000 * (n + 1) pages.
//
//     c++ -fopenmp threads.cpp $(pkg-config --cflags --libs papi) -o threads && ./threads
#include <omp.h>
#include <papi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void need(int status, const char *call) {
    if (status < 0) {
        PAPI_perror(call);
        std::exit(EXIT_FAILURE);
    }
}

static void touch(long pages) {
    const long page = sysconf(_SC_PAGESIZE);
    void *memory = mmap(nullptr, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) std::abort();
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++) static_cast<volatile char *>(memory)[i * page] = 1;
    munmap(memory, pages * page);
}

int main() {
    need(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");
    need(PAPI_thread_init(pthread_self), "PAPI_thread_init");
    std::vector<long long> faults(omp_get_max_threads());

#pragma omp parallel
    {
        const int thread = omp_get_thread_num();
        int set = PAPI_NULL;
        need(PAPI_create_eventset(&set), "PAPI_create_eventset");
        need(PAPI_add_named_event(set, "perf::PAGE-FAULTS"), "PAPI_add_named_event");
        need(PAPI_start(set), "PAPI_start");
        touch(1000 * (thread + 1));
        need(PAPI_stop(set, &faults[thread]), "PAPI_stop");
        need(PAPI_cleanup_eventset(set), "PAPI_cleanup_eventset");
        need(PAPI_destroy_eventset(&set), "PAPI_destroy_eventset");
    }

    for (std::size_t thread = 0; thread < faults.size(); thread++)
        std::printf("page faults of thread %zu: %lld\n", thread, faults[thread]);
}
