/* Programs made of named cases, which need the model or the x86 guest. Include check.h first. */
#ifndef CASES_H
#define CASES_H

#include <sys/wait.h>

#include "mixes.h"

typedef struct {
    const char *name;
    void (*run)(void);
} test_case;

/* The arguments after the name of the case. */
static char **case_arguments;

static inline int is_asked_for(const char *word) {
    for (char **argument = case_arguments; *argument; argument++)
        if (!strcmp(*argument, word)) return 1;
    return 0;
}

static inline void succeeds(pid_t child) {
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

#define CASE(name) {#name, name}

/* Makes the program run the case that its first argument names. */
#define CASES(...) \
    int main(int argc, char **argv) { \
        const test_case cases[] = {__VA_ARGS__}; \
        CHECK(argc >= 2 && pmu_model_present()); \
        case_arguments = argv + 2; \
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) \
            if (!strcmp(cases[i].name, argv[1])) return cases[i].run(), 0; \
        FAIL("no case %s", argv[1]); \
    }

#endif
