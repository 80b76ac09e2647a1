/* The host guards its PAPI calls with a mutex, which its own fork handlers take after ours have run. */
#include "sets.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_done, rounds;

static void lock(void) { CHECK(!pthread_mutex_lock(&mutex)); }
static void unlock(void) { CHECK(!pthread_mutex_unlock(&mutex)); }

static void *make_sets(void *is_guarded) {
    while (!is_done) {
        if (is_guarded) lock();
        discard(set_with("perf::PAGE-FAULTS"));
        if (is_guarded) unlock();
        rounds++;
        usleep(20);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    CHECK(!pthread_atfork(lock, unlock, unlock));
    INIT();
    CHECK(!pthread_create(&threads[0], NULL, make_sets, &mutex));
    CHECK(!pthread_create(&threads[1], NULL, make_sets, NULL));
    for (int i = 0; i < 2000; i++) {
        int status;
        pid_t child = fork();
        if (!child) {
            discard(set_with("perf::PAGE-FAULTS"));
            _exit(0);
        }
        CHECK_EQ(waitpid(child, &status, 0), child);
        CHECK_EQ(status, 0);
    }
    is_done = 1;
    for (int i = 0; i < 2; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK(rounds > 0);
    return 0;
}
