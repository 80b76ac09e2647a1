/* Counts one fixed piece of work with each event named on the command line, in a set of its own.
 * Prints a line for each: the value, or "refused", the code and the cause. For "@TYPE:CONFIG" and
 * "@quantity" it prints the model's truth instead. */
#include "check.h"
#include <papirus.h>
#include <pmu_model.h>

/* On the model: half on the first CPU, and half on the last, which is an E-core or socket 1. */
static void work(void) {
    pmu_model_work half;
    touch_pages(100);
    if (!pmu_model_present()) return;
    memset(&half, 0, sizeof half);
    half.ns = 20000000;
    half.instructions = 5000000;
    half.branches = 300000;
    half.fp[PMU_MODEL_DOUBLE][PMU_MODEL_SCALAR] = 1000;
    half.fp[PMU_MODEL_DOUBLE][PMU_MODEL_128] = 10;
    pmu_model_run(&half);
    pmu_model_move((int)pmu_model_get("cpus") - 1);
    pmu_model_run(&half);
    pmu_model_move(0);
}

static uint64_t truth(const char *what) {
    unsigned type;
    unsigned long long config;
    if (sscanf(what, "%u:%llx", &type, &config) == 2) return pmu_model_truth(type, config);
    return pmu_model_total(what);
}

static void count(const char *name) {
    static PAPI_event_info_t info;
    int set = PAPI_NULL, code, round, queried = PAPI_query_named_event(name), status;
    union {
        long long whole;
        double real;
    } value;
    OK(PAPI_create_eventset(&set));
    status = PAPI_add_named_event(set, name);
    CHECK_EQ(queried, status);
    if (status != PAPI_OK) {
        printf("refused %d %s\n", status, papirus_last_error());
        return;
    }
    for (round = 0; round < 2; round++) {
        OK(PAPI_start(set));
        work();
        OK(PAPI_stop(set, &value.whole));
    }
    OK(PAPI_cleanup_eventset(set));
    OK(PAPI_event_name_to_code(name, &code));
    OK(PAPI_get_event_info(code, &info));
    if (info.data_type == PAPI_DATATYPE_FP64) {
        printf("%f\n", value.real);
    } else {
        printf("%lld\n", value.whole);
    }
}

int main(int argc, char **argv) {
    int i;
    INIT();
    for (i = 1; i < argc; i++) {
        if (argv[i][0] == '@') {
            uint64_t before = truth(argv[i] + 1);
            work();
            printf("%llu\n", (unsigned long long)(truth(argv[i] + 1) - before));
        } else {
            count(argv[i]);
        }
    }
    return 0;
}
