/* Declared work for a program that is not in C. */
#include "mixes.h"

void run_switched_mix(enum mix mix, long long ns) { run_switched(mix, ns, 4 * MS); }
