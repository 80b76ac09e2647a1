//! The model of this process, set up from the environment before the program starts.

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use crate::cpus::{MACHINES, Machine};
use crate::kernel::shared::Shared;
use crate::kernel::{Kernel, Options};
use crate::real::{self, next};
use crate::sources::Source;
use crate::sources::load::Load;
use crate::{cpuid, faults, interpose, thread, traps};

pub struct Model {
    pub machine: &'static Machine,
    pub shared: Shared,
    pub source: Source,
    pub load: Option<Load>,
}

static MODEL: OnceLock<Option<Model>> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        model();
    }
    at_load
};

/// None without `PMU_MODEL`. Another library's constructor can be the first to ask.
pub fn model() -> Option<&'static Model> {
    thread_local!(static SETTING_UP: Cell<bool> = const { Cell::new(false) });
    if let Some(model) = MODEL.get() {
        return model.as_ref();
    }
    if SETTING_UP.replace(true) {
        return None;
    }
    let mut is_first = false;
    let model = MODEL.get_or_init(|| {
        is_first = true;
        set_up()
    });
    if let Some(model) = model.as_ref().filter(|_| is_first) {
        thread::start(model);
    }
    model.as_ref()
}

/// Ends a test that asks for something that the model does not have.
pub fn refuse(what: std::fmt::Arguments) -> ! {
    eprintln!("PMU model: {what}");
    std::process::abort()
}

/// The value of `PMU_MODEL_NAME`.
pub fn setting<T>(name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let name = format!("PMU_MODEL_{}", name.to_uppercase());
    let text = std::env::var(&name).ok()?;
    parse(text.trim())
        .or_else(|| refuse(format_args!("cannot understand {name}={text}; see docs/model.md")))
}

fn export(name: &str, value: &str, overwrite: bool) {
    if let (Ok(name), Ok(value)) = (CString::new(name), CString::new(value)) {
        // SAFETY: both are C strings, and the program has no threads yet. A shell's own `setenv`
        // would not be ready, so this is the C library's.
        unsafe {
            next!(setenv: fn(*const c_char, *const c_char, i32) -> i32)(
                name.as_ptr(),
                value.as_ptr(),
                overwrite.into(),
            )
        };
    }
}

fn set_up() -> Option<Model> {
    interpose::look_up_for_signal_handlers();
    let name = std::env::var("PMU_MODEL").ok()?;
    let index = Machine::index_of(&name).unwrap_or_else(|| {
        let known: Vec<_> = MACHINES.iter().map(|machine| machine.name).collect();
        refuse(format_args!("PMU_MODEL={name} is none of {}", known.join(", ")))
    });
    let machine = &MACHINES[index];
    let mut options = Options::of(index);
    for name in Options::NAMES {
        if let (Some(option), Some(value)) =
            (options.named(name), setting(name, |text| text.parse().ok()))
        {
            *option = value;
        }
    }
    setting("fail", faults::arm_from_text);
    let source = Source::from_environment();

    let ran_on_another = std::env::var_os("PMU_MODEL_KERNEL").is_some();
    let shared = Shared::join(index, options).unwrap_or_else(|| {
        let (shared, (name, path)) = Shared::create(index, options)
            .unwrap_or_else(|errno| refuse(format_args!("no shared memory (errno {errno})")));
        export(name, &path, true);
        let (family, model, stepping) = machine.family_model_stepping;
        export(
            "PAPIRUS_CPU",
            &format!("{}-{family}-{model:X}-{stepping:X}", machine.vendor),
            ran_on_another,
        );
        shared
    });
    traps::install(&source);
    let wants_faulting = setting("cpuid", |text| text.parse::<u8>().ok()) != Some(0);
    if !(wants_faulting && cpuid::set_faulting(true)) {
        export("LIBPFM_FORCE_PMU", machine.libpfm.unwrap_or("ix86arch"), ran_on_another);
    }
    begin_program(&mut shared.lock());
    let system = shared.lock().system;
    let load = setting("load", |text| Load::parse(text, &system));
    Some(Model { machine, shared, source, load })
}

/// Every program comes from an `exec`, after a `fork` or after a spawn that the model did not see.
fn begin_program(kernel: &mut Kernel) {
    let parent = real::call(libc::SYS_getppid, []).unwrap_or(0) as i32;
    if let Ok(task) = kernel.born(real::pid(), parent, u64::MAX, false) {
        thread::follow_affinity(kernel, task, 0);
        kernel.exec(task);
    }
}
