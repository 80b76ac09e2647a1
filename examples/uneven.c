/* An MPI program in which rank 2 has been given twice the work of the others. */
#include <math.h>
#include <mpi.h>
#include <papi.h>

double compute(long cells) {
    double sum = 0;
    for (long i = 0; i < cells; i++) sum += sqrt(i);
    return sum;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long cells = rank == 2 ? 8000000 : 4000000;

    for (int step = 0; step < 5; step++) {
        PAPI_hl_region_begin("compute");
        double sum = compute(cells);
        PAPI_hl_region_end("compute");

        PAPI_hl_region_begin("exchange");
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        PAPI_hl_region_end("exchange");
    }
    MPI_Finalize();
}
