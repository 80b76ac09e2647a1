/* Prints what a libpfm4 makes of the names of the PMUs given as arguments, one name to a line: the
 * PMU, the name, and up to three words of its code in hex. The names are each event alone, with each
 * mask, and with each pair of masks; those that libpfm4 refuses are left out. With no arguments, it
 * prints the names of all its PMUs. LIBPFM_ENCODE_INACTIVE=1 must be set. */
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>

#define MAX_MASKS 4096

static void print(const char *pmu, const char *event, const char *first, const char *second) {
    char name[1024];
    uint64_t codes[8] = {0};
    pfm_pmu_encode_arg_t request = {.codes = codes, .count = 8, .size = sizeof request};
    snprintf(name, sizeof name, "%s::%s%s%s%s%s", pmu, event, *first ? ":" : "", first,
             *second ? ":" : "", second);
    if (pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &request) != PFM_SUCCESS)
        return;
    printf("%s %s %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", pmu, name + strlen(pmu) + 2, codes[0],
           codes[1], codes[2]);
}

static void print_event(const char *pmu, int index) {
    static const char *masks[MAX_MASKS];
    pfm_event_info_t event = {.size = sizeof event};
    int count = 0;
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) return;
    for (int at = 0; at < event.nattrs && count < MAX_MASKS; at++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (pfm_get_event_attr_info(index, at, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
            attribute.type == PFM_ATTR_UMASK)
            masks[count++] = attribute.name;
    }
    print(pmu, event.name, "", "");
    for (int first = 0; first < count; first++) {
        print(pmu, event.name, masks[first], "");
        for (int second = 0; second < first; second++)
            print(pmu, event.name, masks[second], masks[first]);
    }
}

int main(int argc, char **argv) {
    if (pfm_initialize() != PFM_SUCCESS) return 1;
    for (int id = 0; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS) continue;
        if (argc == 1) puts(pmu.name);
        for (int at = 1; at < argc; at++)
            if (strcmp(argv[at], pmu.name) == 0)
                for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
                    print_event(pmu.name, index);
    }
    return 0;
}
