/* A command that knows nothing of Papirus and does declared work, on the model or in the x86 guest.
 *
 *     work stay=4 stalled=2000 retiring=2000
 *
 * Each word is a mix of mixes.h and its milliseconds. `stay` puts a context switch after each so many
 * milliseconds of the work that follows, and `cpu` moves to a CPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mixes.h"

int main(int argc, char **argv) {
    long long stay = 0;
    for (int i = 1; i < argc; i++) {
        char name[16] = "";
        double number;
        enum mix mix = 0;
        int understood = sscanf(argv[i], "%15[a-z]=%lf", name, &number) == 2 && pmu_model_present();
        while (mix < MIXES && strcmp(name, name_of_mix(mix))) mix++;
        if (understood && !strcmp(name, "stay"))
            stay = number * MS;
        else if (understood && !strcmp(name, "cpu"))
            pmu_model_move(number);
        else if (understood && mix < MIXES)
            stay ? run_switched(mix, number * MS, stay) : run_mix(mix, number * MS);
        else
            return fprintf(stderr, "work: cannot do %s\n", argv[i]), 2;
    }
    return 0;
}
