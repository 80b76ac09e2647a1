/* Prints the nanoseconds of CPU time that a fixed loop takes, which include a profiler's interrupts. */
#include <stdio.h>
#include <time.h>

int main(void) {
    unsigned long state = 1;
    clock_t start = clock();
    for (long i = 0; i < 200000000; i++) {
        state = state * 3 + 1;
        __asm__ __volatile__("" : "+r"(state));
    }
    printf("%.0f\n", (clock() - start) * (1e9 / CLOCKS_PER_SEC));
    return 0;
}
