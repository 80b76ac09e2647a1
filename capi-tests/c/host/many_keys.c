/* A failing counting call allocates nothing, though glibc allocates room for each thread's pthread keys
 * past the first 32. The library is loaded after the host has taken those. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
static volatile long allocations;
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }

static int (*read_set)(int, long long *), (*register_thread)(void), (*init)(int);
static const char *(*last_error)(void);

static void *fail(void *registers) {
    long long value;
    if (registers) OK(register_thread());
    allocations = 0;
    CHECK_EQ(read_set(12345, &value), PAPI_ENOEVST);
    CHECK_EQ(allocations, 0);
    if (registers) CHECK_CONTAINS(last_error(), "no event set has this handle");
    return NULL;
}

int main(int argc, char **argv) {
    pthread_key_t key;
    pthread_t thread;
    for (int i = 0; i < 32; i++) CHECK(!pthread_key_create(&key, NULL));
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    CHECK(library);
    *(void **)&read_set = dlsym(library, "PAPI_read");
    *(void **)&register_thread = dlsym(library, "PAPI_register_thread");
    *(void **)&init = dlsym(library, "PAPI_library_init");
    *(void **)&last_error = dlsym(library, "papirus_last_error");
    CHECK_EQ(init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    CHECK(!pthread_create(&thread, NULL, fail, NULL) && !pthread_join(thread, NULL));
    CHECK(!pthread_create(&thread, NULL, fail, &key) && !pthread_join(thread, NULL));
    return 0;
}
