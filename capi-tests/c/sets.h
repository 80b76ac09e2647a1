/* Making and discarding event sets in the tests. */
#ifndef SETS_H
#define SETS_H

#include "check.h"

#include <papirus.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

/* As OK, with the library's reason. */
#define MUST(call) \
    do { \
        int code_ = (call); \
        if (code_ != PAPI_OK) FAIL("%s is %d: %s", #call, code_, papirus_last_error()); \
    } while (0)

/* A call fails with `code`, for a reason that contains `part`. */
#define REFUSED(call, code, part) \
    do { \
        CHECK_EQ(call, code); \
        CHECK_CONTAINS(papirus_last_error(), part); \
    } while (0)

static inline int set_of(const char *const *names, int count, int multiplexed) {
    int set = PAPI_NULL;
    MUST(PAPI_create_eventset(&set));
    if (multiplexed) MUST(PAPI_set_multiplex(set));
    for (int i = 0; i < count; i++) MUST(PAPI_add_named_event(set, names[i]));
    return set;
}

static inline int set_with(const char *name) { return set_of(&name, 1, 0); }

static inline void discard(int set) {
    MUST(PAPI_cleanup_eventset(set));
    MUST(PAPI_destroy_eventset(&set));
}

/* Raw event `code`, by a name that lasts until the next call. */
static inline const char *raw(unsigned long long code) {
    static char name[40];
    snprintf(name, sizeof name, "perf_raw::r%llx", code);
    return name;
}

static inline double as_double(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
