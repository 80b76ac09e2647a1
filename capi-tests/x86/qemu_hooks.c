/* Joins QEMU to the PMU in capi-tests/model/src/emulator, which it loads from the library that
 * PMU_LIBRARY names. `hook-qemu` builds this file into QEMU.
 *
 * QEMU must run with -icount. One thread then runs the CPUs in turns, each turn has a budget of
 * instructions that ends at the next timer, and the guest's clock moves only as budgets are spent. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/cpus.h"
#include <dlfcn.h>

// Declarations that `hook-qemu` adds to a header of QEMU's.
#ifndef PMU_HOOKS
#define PMU_HOOKS
enum { PMU_CPUID, PMU_RDMSR, PMU_WRMSR, PMU_RDPMC, PMU_PAUSE, PMU_LEAVE_MODE, PMU_END_TURN, PMU_BEGIN_TURN };
bool pmu_hook(CPUState *cpu, int cause);
void pmu_hook_cpuid(CPUState *cpu, uint32_t leaf, uint32_t subleaf);
int64_t pmu_hook_turn(CPUState *cpu, int64_t budget);
void pmu_raise_interrupt(DeviceState *apic, bool then_mask);
#endif

/* `Exit` in emulator/mod.rs explains the fields. */
struct exit {
    uint64_t cause, cpu, in_user_mode, leaf, subleaf, instructions, instruction_ns;
    target_ulong *registers;
    bool (*copy)(uint64_t address, void *buffer, size_t length, bool to_guest);
    uint64_t budget, spent, handled, interrupt, then_mask;
};

static bool copy(uint64_t address, void *buffer, size_t length, bool to_guest)
{
    return cpu_memory_rw_debug(current_cpu, address, buffer, length, to_guest) == 0;
}

static struct exit call_pmu(CPUState *cpu, struct exit exit)
{
    static void (*pmu)(struct exit *);
    if (!pmu) {
        void *library = dlopen(getenv("PMU_LIBRARY"), RTLD_NOW);
        pmu = library ? dlsym(library, "pmu_model_emulate") : NULL;
        if (!pmu) {
            g_error("PMU_LIBRARY: %s", dlerror());
        }
    }

    /* QEMU lets only input and output read the clock or raise an interrupt. */
    uint32_t could_do_io = cpu->can_do_io;
    cpu->can_do_io = 1;
    X86CPU *x86 = X86_CPU(cpu);
    exit.cpu = cpu->cpu_index;
    exit.in_user_mode = (x86->env.hflags & HF_CPL_MASK) != 0;
    exit.instructions = icount_get_raw();
    exit.instruction_ns = icount_to_ns(1);
    exit.registers = x86->env.regs;
    exit.copy = copy;
    pmu(&exit);
    if (exit.interrupt) {
        bool was_locked = qemu_mutex_iothread_locked();
        if (!was_locked) {
            qemu_mutex_lock_iothread();
        }
        pmu_raise_interrupt(x86->apic_state, exit.then_mask);
        if (!was_locked) {
            qemu_mutex_unlock_iothread();
        }
    }
    cpu->can_do_io = could_do_io;
    return exit;
}

static bool call_within_turn(CPUState *cpu, struct exit exit)
{
    uint16_t *next = &cpu_neg(cpu)->icount_decr.u16.low;
    exit.budget = *next + cpu->icount_extra;
    exit = call_pmu(cpu, exit);
    /* What is missing from the budget's two parts counts as executed. */
    *next = MIN(0xffff, exit.budget);
    cpu->icount_extra = exit.budget - *next;
    cpu->icount_budget = exit.budget + exit.spent;
    return exit.handled;
}

bool pmu_hook(CPUState *cpu, int cause)
{
    return call_within_turn(cpu, (struct exit){.cause = cause});
}

void pmu_hook_cpuid(CPUState *cpu, uint32_t leaf, uint32_t subleaf)
{
    call_within_turn(cpu, (struct exit){.cause = PMU_CPUID, .leaf = leaf, .subleaf = subleaf});
}

int64_t pmu_hook_turn(CPUState *cpu, int64_t budget)
{
    static CPUState *previous;
    CPUState *other;
    if (previous) {
        call_pmu(previous, (struct exit){.cause = PMU_END_TURN});
    }
    previous = cpu;
    /* A CPU that ran up to each timer would leave the others nothing. */
    CPU_FOREACH(other) {
        if (other != cpu && !cpu_thread_is_idle(other)) {
            budget = MIN(budget, icount_round(20000));
        }
    }
    return call_pmu(cpu, (struct exit){.cause = PMU_BEGIN_TURN, .budget = budget}).budget;
}
