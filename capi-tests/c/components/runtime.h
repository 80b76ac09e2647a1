#ifndef RUNTIME_H
#define RUNTIME_H

struct runtime {
    _Atomic long long launches, temperature;
    /* What a component finds current when an event is added. */
    _Atomic int context;
    /* The call of the mock PAPI that waits until this is NULL again. */
    const char *_Atomic slow_call;
    _Atomic int is_stalled;
    /* What has happened to the mock PAPI. */
    _Atomic int is_loaded, is_initialised, infos, adds, sets;
};

extern struct runtime runtime;
void runtime_pass(const char *call);

#endif
