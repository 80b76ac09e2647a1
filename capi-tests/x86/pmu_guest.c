/* The functions of pmu_model.h in the guest, where this library is preloaded instead of the model. */
#include "calls.h"

#include <sched.h>

#include "pmu_model.h"

int pmu_model_guest_thread(const pmu_model_work *work) {
    const volatile pmu_model_work *touched = work;
    (void)(touched->ns + touched->kernel_mode);
    return gettid();
}

/* The guest's kernel balances no load, so the thread stays where it was last forced to go. */
void pmu_model_move(int cpu) {
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_getaffinity(0, sizeof allowed, &allowed) || sched_setaffinity(0, sizeof one, &one)) refuse("that move");
    if (CPU_ISSET(cpu, &allowed)) sched_setaffinity(0, sizeof allowed, &allowed);
    usleep(1);
}

uint64_t pmu_model_total(const char *quantity) { return call_with_text(CALL_TOTAL, quantity); }

/* Kernels differ in the type that they give the E-cores, whose PMU is the only further one here. */
uint64_t pmu_model_truth(uint32_t type, uint64_t config) {
    enum { FIRST_DYNAMIC_TYPE = 6, MODELS_E_CORES = 10 };
    return call(CALL_TRUTH, type >= FIRST_DYNAMIC_TYPE ? MODELS_E_CORES : type, config, "that event");
}

void pmu_model_set(const char *option, int64_t value) {
    char text[64];
    int agent = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int length = snprintf(text, sizeof text, "%s=%lld", option, (long long)value);
    if (connect(agent, (const struct sockaddr *)&AGENT, sizeof AGENT) || write(agent, text, length) != length ||
        read(agent, text, 1) != 1)
        refuse(option);
    close(agent);
}

int64_t pmu_model_get(const char *name) {
    return strcmp(name, "cpus") ? (int64_t)call_with_text(CALL_GET, name) : sysconf(_SC_NPROCESSORS_ONLN);
}

void pmu_model_fail(const char *call, int64_t nth, int fault) {
    (void)call, (void)nth, (void)fault;
    refuse("pmu_model_fail");
}
