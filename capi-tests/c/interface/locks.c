/* The user locks exclude, survive fork and refuse misuse; thread storage is each thread's own. */
#include "check.h"
#include <pthread.h>
#include <sys/wait.h>

enum { THREADS = 4, ROUNDS = 2000 };
static pthread_barrier_t barrier;
static volatile int total;

static void *add_and_store(void *mine) {
    void *stored = mine;
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS, &stored));
    CHECK(!stored);
    OK(PAPI_set_thr_specific(PAPI_USR2_TLS, mine));
    for (int i = 0; i < ROUNDS; i++) {
        OK(PAPI_lock(PAPI_USR1_LOCK));
        int seen = total;
        if (i % 500 == 0) usleep(100);
        total = seen + 1;
        OK(PAPI_unlock(PAPI_USR1_LOCK));
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS, &stored));
    CHECK(stored == mine);
    return NULL;
}

static void threads(void) {
    pthread_t thread[THREADS];
    int place[THREADS];
    PAPI_thread_id_t ids[THREADS + 2] = {0};
    void *values[THREADS + 2];
    PAPI_all_thr_spec_t all = {0, NULL, NULL};
    int found = 0;

    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) pthread_create(&thread[i], NULL, add_and_store, &place[i]);
    pthread_barrier_wait(&barrier);
    CHECK_EQ(total, THREADS * ROUNDS);

    OK(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    CHECK_EQ(all.num, THREADS + 1);
    all = (PAPI_all_thr_spec_t){2, ids, NULL};
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    CHECK(all.num == 2 && ids[1] && !ids[2]);
    all = (PAPI_all_thr_spec_t){THREADS + 2, ids, values};
    OK(PAPI_get_thr_specific(PAPI_USR2_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    for (int i = 0; i < all.num; i++) found += values[i] && thread[(int *)values[i] - place] == ids[i];
    CHECK_EQ(found, THREADS);

    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++) pthread_join(thread[i], NULL);
}

static void *hold(void *unused) {
    OK(PAPI_lock(PAPI_USR1_LOCK));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    OK(PAPI_unlock(PAPI_USR1_LOCK));
    return unused;
}

static void forking(void) {
    pthread_t holder;
    int status;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold, NULL);
    pthread_barrier_wait(&barrier);
    CHECK_EQ(PAPI_unlock(PAPI_USR1_LOCK), PAPI_EINVAL);
    OK(PAPI_lock(PAPI_USR2_LOCK));
    if (fork() == 0) {
        OK(PAPI_lock(PAPI_USR1_LOCK));
        CHECK_EQ(PAPI_lock(PAPI_USR2_LOCK), PAPI_EINVAL);
        OK(PAPI_unlock(PAPI_USR2_LOCK));
        OK(PAPI_lock(PAPI_USR2_LOCK));
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    pthread_barrier_wait(&barrier);
    pthread_join(holder, NULL);
}

int main(void) {
    void *stored;
    CHECK_EQ(PAPI_set_thr_specific(PAPI_USR1_TLS, &stored), PAPI_ENOINIT);
    INIT();
    OK(PAPI_thread_init(pthread_self));
    CHECK_EQ(PAPI_lock(-1), PAPI_EINVAL);
    CHECK_EQ(PAPI_unlock(PAPI_NUM_LOCK), PAPI_EINVAL);
    CHECK_EQ(PAPI_set_thr_specific(PAPI_NUM_TLS + 1, &stored), PAPI_EINVAL);
    CHECK_EQ(PAPI_get_thr_specific(PAPI_USR1_TLS, NULL), PAPI_EINVAL);
    OK(PAPI_set_thr_specific(PAPI_USR1_TLS, &stored));
    threads();
    forking();

    PAPI_shutdown();
    INIT();
    OK(PAPI_get_thr_specific(PAPI_USR1_TLS, &stored));
    CHECK(!stored);
    return 0;
}
