/* An MPI program with OpenMP threads, in which rank 2 is slow in "solve", and thread 2 of rank 1 in
 * "sweep". That thread prints its id. With the argument "abort" or "kill", the job ends that way. */
#include "check.h"

#include <mpi.h>
#include <omp.h>
#include <signal.h>
#include <sys/syscall.h>

static void region(const char *name, int is_slow) {
    OK(PAPI_hl_region_begin(name));
    touch_pages(1000);
    usleep(is_slow ? 600000 : 20000);
    OK(PAPI_hl_region_end(name));
}

static int is_saved(int rank) {
    char path[64], text[16384] = "";
    snprintf(path, sizeof path, "papi_hl_output/rank_%06d.json", rank);
    FILE *file = fopen(path, "r");
    CHECK(file && fread(text, 1, sizeof text - 1, file) && !fclose(file));
    return strstr(text, "{\"name\":\"last\",\"calls\":1") != NULL;
}

/* Unlike MPI's own barrier, this leaves the CPU to others. */
static void wait_for_all(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done; usleep(1000)) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, level;
    OK(PAPI_hl_region_begin("main"));
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    region("solve", rank == 2);
#pragma omp parallel num_threads(4)
    {
        int is_slow = rank == 1 && omp_get_thread_num() == 2;
        if (is_slow) printf("%ld\n", syscall(SYS_gettid));
        region("sweep", is_slow);
    }
    OK(PAPI_hl_region_begin("last"));
    OK(PAPI_hl_region_end("last"));
    while (argc > 1 && !is_saved(rank)) usleep(20000);
    wait_for_all();
    if (argc > 1 && rank == 3 && !strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    if (argc > 1 && rank == 3) raise(SIGKILL);
    if (argc > 1) sleep(60);
    MPI_Finalize();
    OK(PAPI_hl_region_end("main"));
    return 0;
}
