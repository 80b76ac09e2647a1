/* Multiplies two n x n matrices, which is 2n^3 operations. It knows nothing of counters.
 *
 *     cc -O2 matmul.c -o matmul && papirus flops -- ./matmul 100
 */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    long n = argc == 2 ? atol(argv[1]) : 0;
    if (n < 1 || n > 10000) {
        fprintf(stderr, "usage: matmul N, with N from 1 to 10000\n");
        return 2;
    }
    double *a = calloc(3 * n * n, sizeof *a);
    if (!a) {
        perror("matmul");
        return 1;
    }
    double *b = a + n * n, *c = b + n * n;
    for (long i = 0; i < n * n; i++) a[i] = b[i] = 1;
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    printf("c[0] = %ld\n", (long)c[0]);
    free(a);
    return 0;
}
