/* Counts how many of 16 million points lie near each of 100 probes. */
#include <stdio.h>

enum { BLOCKS = 16000, BLOCK = 1000, PROBES = 100 };
static double x[BLOCKS][BLOCK], y[BLOCKS][BLOCK];

void place_points(int b) {
    for (int i = 0; i < BLOCK; i++) {
        x[b][i] = b / 160.0;
        y[b][i] = i / 10.0;
    }
}

long count_near(int b, double probe) {
    long count = 0;
    for (int i = 0; i < BLOCK; i++) {
        double dx = x[b][i] - probe, dy = y[b][i] - probe;
        count += dx * dx + dy * dy < 2;
    }
    return count;
}

int main(void) {
    long near[PROBES] = {0};

#pragma omp parallel for
    for (int b = 0; b < BLOCKS; b++) place_points(b);

    for (int p = 0; p < PROBES; p++)
#pragma omp parallel for reduction(+ : near)
        for (int b = 0; b < BLOCKS; b++) near[p] += count_near(b, p);

    printf("Probe 50 has %ld points near it.\n", near[50]);
}
