/* Loads the library named in the argument, leaves it with a set sampling, and unloads it. Signals,
 * forks and the end of a thread then must not call into memory that is gone. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

static void *library;
#define LOADED(function) ((__typeof__(&function))dlsym(library, #function))

static volatile long overflows;

static void on_overflow(int set, void *address, long long vector, void *context) {
    (void)set, (void)address, (void)vector, (void)context;
    overflows++;
}

static void *use_and_unload(void *path) {
    int set = PAPI_NULL, code, status;
    CHECK((library = dlopen(path, RTLD_NOW | RTLD_LOCAL)));
    CHECK_EQ(LOADED(PAPI_library_init)(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    OK(LOADED(PAPI_create_eventset)(&set));
    OK(LOADED(PAPI_event_name_to_code)("perf::PAGE-FAULTS", &code));
    OK(LOADED(PAPI_add_event)(set, code));
    OK(LOADED(PAPI_overflow)(set, code, 100, 0, on_overflow));
    OK(LOADED(PAPI_start)(set));
    OK(dlclose(library));
    touch_pages(500);
    if (fork() == 0) _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    CHECK_EQ(argc, 2);
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&thread, NULL, use_and_unload, argv[1]) && !pthread_join(thread, NULL));
    CHECK(overflows >= 15);
    return 0;
}
