// Makes a thousand reads of four events in each of three functions, whose instructions are then counted.
#include "check.h"

#include <papirus.hpp>

#define COUNTED extern "C" __attribute__((noinline, noclone)) void

COUNTED by_papi_read(int set) {
    long long counts[4];
    for (int i = 0; i < 1000; i++) OK(PAPI_read(set, counts));
}

COUNTED by_read_values(int set) {
    double values[4], coverage[4];
    for (int i = 0; i < 1000; i++) OK(papirus_read_values(set, values, coverage));
}

COUNTED by_event_set(papirus::event_set &set) {
    for (int i = 0; i < 1000; i++) set.read();
}

int main() {
    const char *names = "page-faults, minor-faults, major-faults, alignment-faults";
    int handle;
    OK(papirus_create_set(names, 0, &handle));
    OK(PAPI_start(handle));
    papirus::event_set set(names);
    set.start();
    by_papi_read(handle);
    by_read_values(handle);
    by_event_set(set);
}
