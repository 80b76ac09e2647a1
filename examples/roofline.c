/* Two regions at the two ends of the roofline. The triad does 2 operations for each 24 bytes that it
 * names, and so waits for memory. The product does 2n^3 operations on 24n^2 bytes, in blocks that stay
 * in the caches, and so waits for arithmetic.
 *
 *     cc -O3 -march=native roofline.c -o roofline -lpapi
 *     papirus roofline --regions -o r.json -- ./roofline 50000000 1024
 *     papirus report r.json -o r.html
 */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 64 };

static double *filled(long length) {
    double *array = malloc(length * sizeof *array);
    if (!array) {
        perror("roofline");
        exit(1);
    }
    for (long i = 0; i < length; i++) array[i] = 1;
    return array;
}

static void triad(long length, double *restrict a, const double *b, const double *c) {
    for (long i = 0; i < length; i++) a[i] = b[i] + 3 * c[i];
}

/* c += a * b, for one block of each of three n x n matrices. */
static void block_product(long n, double *restrict c, const double *a, const double *b) {
    for (long i = 0; i < BLOCK; i++)
        for (long k = 0; k < BLOCK; k++)
            for (long j = 0; j < BLOCK; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void dgemm(long n, double *c, const double *a, const double *b) {
    for (long i = 0; i < n; i += BLOCK)
        for (long j = 0; j < n; j += BLOCK)
            for (long k = 0; k < n; k += BLOCK) block_product(n, c + i * n + j, a + i * n + k, b + k * n + j);
}

int main(int argc, char **argv) {
    long length = argc == 3 ? atol(argv[1]) : 0, n = argc == 3 ? atol(argv[2]) : 0;
    if (length < 1 || length > 1L << 32 || n < 1 || n > 1L << 16 || n % BLOCK) {
        fprintf(stderr, "usage: roofline LENGTH N, with N a multiple of %d\n", BLOCK);
        return 2;
    }
    long most = length > n * n ? length : n * n;
    double *a = filled(most), *b = filled(most), *c = filled(most);

    PAPI_hl_region_begin("triad");
    triad(length, a, b, c);
    PAPI_hl_region_end("triad");

    PAPI_hl_region_begin("dgemm");
    dgemm(n, c, a, b);
    PAPI_hl_region_end("dgemm");

    printf("c[0] = %g\n", c[0]);
    free(a);
    free(b);
    free(c);
    return 0;
}
