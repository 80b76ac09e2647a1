//! The functions of `pmu_model.h`, which documents them.

use std::ffi::{CStr, c_char, c_int};

use crate::kernel::shared::Guard;
use crate::kernel::{Event, Id, Stint};
use crate::model::{model, refuse};
use crate::quantity::Quantity;
use crate::work::Work;
use crate::{faults, real, thread};

fn visit<T>(action: impl FnOnce(&mut Guard, Id) -> T) -> T {
    thread::visit(model().unwrap_or_else(|| refuse(format_args!("PMU_MODEL is not set"))), action)
}

/// Looks up a name that the program gave, and ends the program if there is no such name.
unsafe fn by_name<T>(
    name: *const c_char,
    find: impl FnOnce(&mut Guard, Id, &str) -> Option<T>,
) -> T {
    // SAFETY: the header asks for a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    visit(|kernel, task| find(kernel, task, &name))
        .unwrap_or_else(|| refuse(format_args!("unknown name {name}")))
}

#[unsafe(no_mangle)]
extern "C" fn pmu_model_advance(
    work: &Work,
    done_ns: &mut u64,
    mask: &mut u64,
    address: u64,
) -> c_int {
    visit(|kernel, task| {
        let pipeline =
            kernel.system.machine().pipeline(kernel.system.core_of(kernel.tasks[task].cpu));
        let rate = work.amounts(pipeline, kernel.system.smt());
        let time = *done_ns..rate[Quantity::Ns];
        let mut stint = Stint { rate: &rate, kernel_mode: work.kernel_mode != 0, time, address };
        kernel.run_task(task, &mut stint, &mut thread::send);
        (*done_ns, *mask) = (stint.time.start, kernel.mask.take().unwrap_or(0));
        c_int::from(!stint.time.is_empty())
    })
}

#[unsafe(no_mangle)]
extern "C" fn pmu_model_move(cpu: c_int) {
    let moved = visit(|kernel, task| {
        ((cpu as usize) < kernel.system.cpu_count).then(|| kernel.migrate(task, cpu as usize))
    });
    moved.unwrap_or_else(|| refuse(format_args!("there is no CPU {cpu}")));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pmu_model_total(quantity: *const c_char) -> u64 {
    // SAFETY: the header asks for a C string.
    unsafe {
        by_name(quantity, |kernel, task, name| {
            let quantity = Quantity::named(name)?;
            Some(kernel.tasks[task].totals.iter().map(|totals| totals[quantity]).sum())
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn pmu_model_truth(perf_type: u32, config: u64) -> u64 {
    let truth =
        visit(|kernel, task| kernel.system.truth(perf_type, config, &kernel.tasks[task].totals));
    truth.unwrap_or_else(|| {
        refuse(format_args!("no event has type {perf_type} and config {config:#x}"))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pmu_model_set(option: *const c_char, value: i64) {
    // SAFETY: the header asks for a C string.
    unsafe { by_name(option, |kernel, _, name| kernel.set_option(name, value)) }
}

fn get(kernel: &mut Guard, name: &str) -> Option<i64> {
    let counted: fn(Id, &Event) -> bool = match name {
        "cpus" => return Some(kernel.system.cpu_count as i64),
        "events" => |_, _| true,
        "groups" => |id, event| event.leader == id,
        "enabled_groups" => |id, event| event.leader == id && event.is_enabled(),
        "pages" => |_, event| event.page != 0,
        _ => return faults::tally(name).or(kernel.system.options.named(name).copied()),
    };
    let pid = real::pid();
    Some(
        kernel.live_events().filter(|&(id, event)| event.owner == pid && counted(id, event)).count()
            as i64,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pmu_model_get(name: *const c_char) -> i64 {
    // SAFETY: the header asks for a C string.
    unsafe { by_name(name, |kernel, _, name| get(kernel, name)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pmu_model_fail(call: *const c_char, nth: i64, fault: c_int) {
    // SAFETY: the header asks for a C string.
    unsafe { by_name(call, |_, _, call| faults::arm(call, nth, fault)) }
}
