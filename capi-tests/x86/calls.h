/* The guest's side of model/src/emulator/calls.rs, and how a program reaches the agent. */
#ifndef CALLS_H
#define CALLS_H

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum call { CALL_WORK = 0x504d5500, CALL_TOTAL, CALL_TRUTH, CALL_SET, CALL_GET, CALL_RESET, CALL_RECEIVE, CALL_SEND };

/* Takes "name=value", and answers with one byte once the option holds. */
static const struct sockaddr_un AGENT = {AF_UNIX, "\0agent"};

static inline void refuse(const char *what) {
    fprintf(stderr, "PMU guest: cannot do %s; see docs/x86-guest.md\n", what);
    abort();
}

/* The emulator reaches only memory that is present, so the caller must have touched its arguments. */
static inline uint64_t call(enum call which, uint64_t first, uint64_t second, const char *what) {
    uint64_t understood = which, thread = (uint64_t)gettid();
    __asm__ __volatile__("cpuid" : "+a"(understood), "+c"(thread), "+S"(second) : "D"(first) : "rbx", "rdx", "memory");
    if (!understood) refuse(what);
    return second;
}

static inline uint64_t call_with_text(enum call which, const char *text) {
    return call(which, (uintptr_t)text, strlen(text), text);
}

#endif
