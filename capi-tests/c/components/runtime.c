/* Stands for a GPU's runtime: a library that the program links with, and that a component loads. */
#include <string.h>
#include <unistd.h>

#include "runtime.h"

struct runtime runtime;

void runtime_pass(const char *call) {
    const char *slow = runtime.slow_call;
    if (!slow || strcmp(slow, call)) return;
    runtime.is_stalled = 1;
    while (runtime.slow_call) usleep(1000);
    runtime.is_stalled = 0;
}
