/* LIKWID's marker calls, as Papirus's regions. `papirus exec` preloads this in front of liblikwid.
 *
 * It is a library of its own because these names in libpapi would take the markers away from LIKWID
 * in every program that links with both. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <papi.h>
#include <papirus.h>

/* Markers return nothing or are seldom checked, so each cause of failure is named once. */
#define SAY_ONCE(format, ...)                                                                     \
    do {                                                                                          \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                               \
        if (!atomic_flag_test_and_set(&said)) fprintf(stderr, "papirus: " format "\n", __VA_ARGS__); \
    } while (0)

/* One more than the longest name that a region may have, so that a longer one is still refused. */
enum { OVERLONG = 4097 };

/* A negative errno value, as LIKWID returns. The library has named all failures but a bad name. */
static int outcome(const char *tag, int code) {
    if (code == PAPI_OK) return 0;
    if (!tag || strnlen(tag, OVERLONG) == OVERLONG)
        SAY_ONCE("a marker is ignored, as its name is null or longer than %d bytes", OVERLONG - 1);
    return code == PAPI_EISRUN ? -EBUSY : code == PAPI_ENOMEM ? -ENOMEM : -EINVAL;
}

/* A thread prepares itself at its first region, outside that region's counts. */
void likwid_markerInit(void) {}
void likwid_markerThreadInit(void) {}

int likwid_markerRegisterRegion(const char *tag) {
    return outcome(tag, tag && strnlen(tag, OVERLONG) < OVERLONG ? PAPI_OK : PAPI_EINVAL);
}

/* All events are one group, which is its own successor. */
void likwid_markerNextGroup(void) {}

int likwid_markerStartRegion(const char *tag) { return outcome(tag, PAPI_hl_region_begin(tag)); }
int likwid_markerStopRegion(const char *tag) { return outcome(tag, PAPI_hl_region_end(tag)); }
int likwid_markerResetRegion(const char *tag) { return outcome(tag, papirus_hl_reset(tag)); }

/* The report stays open, since the program may have PAPI's regions too. */
void likwid_markerClose(void) {
    if (papirus_hl_save() != PAPI_OK) SAY_ONCE("%s", papirus_last_error());
}

/* `room` says how many events fit, and is told how many were written. */
void likwid_markerGetRegion(const char *tag, int *room, double *events, double *seconds, int *calls) {
    double count = 0, nanoseconds = 0;
    int written = 0;
    if (!outcome(tag, papirus_hl_total(tag, "region_count", &count))) {
        papirus_hl_total(tag, "real_time_nsec", &nanoseconds);
        for (; room && events && written < *room; written++) {
            char column[16];
            double value = NAN;
            snprintf(column, sizeof column, "#%d", written + 1);
            if (papirus_hl_total(tag, column, &value) == PAPI_ENOEVNT) break;
            events[written] = value;
        }
    }
    if (room) *room = written;
    if (seconds) *seconds = nanoseconds / 1e9;
    if (calls) *calls = count < INT_MAX ? (int)count : INT_MAX;
}

int likwid_markerWriteFile(const char *path) {
    (void)path;
    SAY_ONCE("%s writes nothing; the regions are in papi_hl_output", __func__);
    return -ENOTSUP;
}

/* The other calls of each family then find it uninitialised, and fail. */
#define NO_GPU_MARKERS(init) \
    void init(void) { SAY_ONCE("%s: GPU markers are not recorded; use likwid-perfctr for them", __func__); }
NO_GPU_MARKERS(likwid_gpuMarkerInit)
NO_GPU_MARKERS(nvmon_markerInit)
NO_GPU_MARKERS(rocmon_markerInit)

/* Fortran pads a name with blanks, and passes its length last. */
static const char *trimmed(char name[static OVERLONG + 1], const char *padded, int length) {
    if (!padded || length < 0) return NULL;
    while (length > 0 && padded[length - 1] == ' ') length--;
    if (length > OVERLONG) length = OVERLONG;
    memcpy(name, padded, length);
    name[length] = 0;
    return name;
}

#define WITH_NAME(fortran, c)                   \
    void fortran(const char *tag, int length) { \
        char name[OVERLONG + 1];                \
        c(trimmed(name, tag, length));          \
    }
WITH_NAME(likwid_markerregisterregion_, likwid_markerRegisterRegion)
WITH_NAME(likwid_markerstartregion_, likwid_markerStartRegion)
WITH_NAME(likwid_markerstopregion_, likwid_markerStopRegion)
WITH_NAME(likwid_markerresetregion_, likwid_markerResetRegion)

void likwid_markerinit_(void) { likwid_markerInit(); }
void likwid_markerthreadinit_(void) { likwid_markerThreadInit(); }
void likwid_markernextgroup_(void) { likwid_markerNextGroup(); }
void likwid_markerclose_(void) { likwid_markerClose(); }

void likwid_markergetregion_(const char *tag, int *room, double *events, double *seconds, int *calls,
                             int length) {
    char name[OVERLONG + 1];
    likwid_markerGetRegion(trimmed(name, tag, length), room, events, seconds, calls);
}
