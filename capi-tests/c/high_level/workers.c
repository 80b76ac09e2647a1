/* Three forked workers mark a region, one after another or, with an argument, side by side. */
#include <papi.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    (void)argv;
    int gate[2];
    char byte;
    if (pipe(gate) || PAPI_hl_region_begin("parent") != PAPI_OK) return 1;
    for (int worker = 0; worker < 3; worker++) {
        if (fork() == 0) {
            if (PAPI_hl_region_begin("work") != PAPI_OK) exit(1);
            /* The pipe ends once every worker has come this far. */
            close(gate[1]);
            if (argc > 1 && read(gate[0], &byte, 1) != 0) exit(1);
            exit(PAPI_hl_region_end("work") != PAPI_OK);
        }
        if (argc == 1) wait(NULL);
    }
    close(gate[1]);
    while (wait(NULL) > 0) continue;
    return PAPI_hl_region_end("parent") != PAPI_OK;
}
