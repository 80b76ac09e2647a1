/* Assertions and known work for the C tests. Include it first. */
#ifndef CHECK_H
#define CHECK_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Valgrind causes page faults of its own, so under it a wrong count must not end the program. */
#ifndef GIVE_UP
#define GIVE_UP _exit(1)
#endif

#define FAIL(...) \
    do { \
        fflush(stdout); \
        fprintf(stderr, "%s:%d: ", __FILE__, __LINE__); \
        fprintf(stderr, __VA_ARGS__); \
        fputc('\n', stderr); \
        GIVE_UP; \
    } while (0)

#define CHECK(condition) \
    do { \
        if (!(condition)) FAIL("%s is false", #condition); \
    } while (0)

/* Both bounds are included. */
#define CHECK_BETWEEN(actual, low, high) \
    do { \
        long long actual_ = (actual), low_ = (low), high_ = (high); \
        if (actual_ < low_ || actual_ > high_) \
            FAIL("%s is %lld, not %lld to %lld", #actual, actual_, low_, high_); \
    } while (0)

#define CHECK_EQ(actual, expected) \
    do { \
        long long actual_ = (actual), expected_ = (expected); \
        if (actual_ != expected_) FAIL("%s is %lld, not %s (%lld)", #actual, actual_, #expected, expected_); \
    } while (0)

#define CHECK_NEAR(actual, expected, tolerance) \
    do { \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance); \
        if (!(actual_ >= expected_ - tolerance_ && actual_ <= expected_ + tolerance_)) \
            FAIL("%s is %.9g, not within %g of %.9g", #actual, actual_, tolerance_, expected_); \
    } while (0)

#define CHECK_STR(actual, expected) \
    do { \
        const char *actual_ = (actual), *expected_ = (expected); \
        if (!actual_ || strcmp(actual_, expected_)) \
            FAIL("%s is \"%s\", not \"%s\"", #actual, actual_ ? actual_ : "(null)", expected_); \
    } while (0)

#define CHECK_CONTAINS(actual, part) \
    do { \
        const char *actual_ = (actual), *part_ = (part); \
        if (!actual_ || !strstr(actual_, part_)) \
            FAIL("%s is \"%s\", without \"%s\"", #actual, actual_ ? actual_ : "(null)", part_); \
    } while (0)

#define OK(call) CHECK_EQ(call, PAPI_OK)
#define INIT() CHECK_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT)

static inline int state_of(int set) {
    int state;
    OK(PAPI_state(set, &state));
    return state;
}

/* Causes one user-mode page fault for each of `count` pages. Code and stack that run for the first
 * time fault too, so do a dry run of whatever an exact count spans. */
static inline void touch_pages(long count) {
    long page = sysconf(_SC_PAGESIZE), i;
    size_t size = (size_t)((count + 1) * page);
    char *memory = (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (i = 0; i < count; i++) ((volatile char *)memory)[i * page] = 1;
    munmap(memory, size);
}

/* How many descriptors the process has open, for comparing before and after. */
static inline int open_descriptors(void) {
    int count = 0;
    DIR *dir = opendir("/proc/self/fd");
    CHECK(dir);
    while (readdir(dir)) count++;
    closedir(dir);
    return count - 3; /* ".", ".." and the directory itself */
}

#endif
