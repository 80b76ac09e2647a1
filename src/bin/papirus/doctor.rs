//! `papirus doctor`: what can be counted here, found out by trying, and the cure for the rest.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use papirus::analysis::{Analysis, Flops, TopDown};
use papirus::events::{Component, core_types, identity, presets};
use papirus::machine::{clock, processor, topology};
use papirus::tables::{Accuracy, Share, Vendor};
use papirus::{Error, ErrorKind, Event, Options, Reading, Target};
use serde::Serialize;

use crate::output::{Cell, OutputArgs, Owner, Page, Render, Table, Tone};
use crate::subject;
use crate::values::Levels;

/// Find out what can be counted here, why the rest cannot, and the cure
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus doctor                                everything; succeeds if hardware counters work
  papirus doctor --require software             succeeds in a virtual machine too
  papirus doctor -r topdown -e PAPI_L2_TCM      succeeds only if both can be counted

The exit status is 0 if all that is required works, and 1 if not.")]
pub struct Args {
    /// What must work, separated by commas [default: hardware, unless there are --events]
    #[arg(short, long, ignore_case = true, value_delimiter = ',', value_name = "LIST")]
    require: Vec<Ability>,
    /// Events that must be countable, separated by commas
    #[arg(short, long, visible_alias = "event", value_name = "LIST")]
    events: Vec<String>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Ability {
    /// The kernel's own events, such as page faults
    Software,
    /// The CPU's counters
    Hardware,
    /// A table of this CPU's events
    Table,
    /// PAPI's portable events
    Presets,
    /// Floating-point operations, and not only as an estimate
    Flops,
    /// Top-down analysis
    Topdown,
    /// Counting in kernel mode
    Kernel,
    /// Counting whatever runs on a CPU, as papirus monitor does
    Machine,
    /// Counters that cores share
    Uncore,
    /// Energy
    Energy,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// It works, but less well than it could.
    Limited,
    No,
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    required: bool,
    /// What works, or the cause and the cure.
    detail: String,
}

#[derive(Serialize)]
struct Diagnosis {
    /// Whether all that is required works.
    passed: bool,
    perf_event_paranoid: Option<i32>,
    hypervisor: Option<String>,
    checks: Vec<Check>,
}

type Finding = papirus::Result<(Status, String)>;

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("doctor", Owner::Job)?;
    let names = crate::choice::names(&args.events)?;
    let is_default = args.require.is_empty() && names.is_empty();
    let mut checks = Vec::new();
    for &ability in <Ability as clap::ValueEnum>::value_variants() {
        let required =
            args.require.contains(&ability) || is_default && ability == Ability::Hardware;
        checks.push(Check::new(format!("{ability:?}").to_lowercase(), required, ability.try_out()));
    }
    checks.extend(names.into_iter().map(|name| Check::new(name.clone(), true, event(&name))));
    let diagnosis = Diagnosis {
        passed: !checks.iter().any(Check::fails),
        perf_event_paranoid: papirus::paranoid_level(),
        hypervisor: processor().ok().and_then(|cpu| cpu.hypervisor.clone()),
        checks,
    };
    output.print(&diagnosis)?;
    Ok(if diagnosis.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Check {
    fn new(name: String, required: bool, finding: Finding) -> Self {
        let (status, detail) = finding.unwrap_or_else(|error| (Status::No, error.cause().into()));
        Self { name, status, required, detail }
    }

    fn fails(&self) -> bool {
        self.required && self.status == Status::No
    }
}

fn unavailable(text: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, text.into())
}

/// Counts `events` over some work. Opening them proves little: a hypervisor may let them read 0.
fn count(events: &[Event], options: Options) -> papirus::Result<Vec<Reading>> {
    const WORK: Duration = Duration::from_millis(2);
    let mut set = subject::open(events, Options { multiplex: true, ..options })?;
    set.start()?;
    let start = clock::virtual_nsec();
    while u128::from(clock::virtual_nsec() - start) < WORK.as_nanos() {
        black_box((0..1000).map(|n| black_box(f64::from(n))).sum::<f64>());
    }
    set.stop()?;
    set.readings()
}

fn ticks(name: &str, options: Options) -> papirus::Result<()> {
    match count(&[Event::named(name)?], options)?[0].count() {
        Some(1..) => Ok(()),
        _ => Err(unavailable(format!(
            "{name} opens but stays at 0, as when a hypervisor or sandbox only pretends to count; \
             have it pass the PMU through, or run on bare metal"
        ))),
    }
}

impl Ability {
    fn try_out(self) -> Finding {
        let own = Options::default();
        let cpu = Some(topology().map_or(0, |layout| layout.cpus[0].id));
        let everything = Options { target: Target::Everything, cpu, ..own };
        let (trial, detail) = match self {
            Self::Hardware => return hardware(),
            Self::Table => return table(),
            Self::Presets => return countable_presets(),
            Self::Flops => return flops(),
            Self::Topdown => return topdown(),
            Self::Software => (ticks("task-clock", own), "task-clock, page-faults and the like"),
            Self::Kernel => (Levels::All.check(), "the kernel's work can be counted too"),
            Self::Machine => (ticks("cpu-clock", everything), "whatever runs on any CPU"),
            Self::Uncore => (Component::Uncore.check(), "papi_native_avail lists its events"),
            Self::Energy => (Component::Rapl.check(), "rapl:::PACKAGE_ENERGY and the like"),
        };
        trial.map(|()| (Status::Ok, detail.into()))
    }
}

fn hardware() -> Finding {
    ticks("instructions", Options::default())?;
    let counters = format!("{} general counters", Component::PerfEvent.counters()?);
    let held = ", but the NMI watchdog holds a counter on each CPU; root can free it with \
                `sysctl kernel.nmi_watchdog=0`";
    Ok(match papirus::watchdog_is_on() {
        false => (Status::Ok, counters),
        true => (Status::Limited, counters + held),
    })
}

fn table() -> Finding {
    let identity = identity()?;
    let id = identity.id.map_or("this CPU".into(), |id| id.to_string());
    let mut titles = Vec::new();
    for core in core_types()? {
        if core.table()?.vendor == Vendor::Generic {
            return Err(unavailable(format!(
                "no table knows {id}, so only the kernel's generic events and raw codes work. If it \
                 is a known CPU under another id, name that in PAPIRUS_CPU; PAPIRUS_EVENTS_DIR takes \
                 a directory of the vendor's event lists"
            )));
        }
        titles.push(core.title()?);
    }
    Ok((Status::Ok, format!("{}; {id}, from {}", titles.join(" and "), identity.source)))
}

fn countable_presets() -> Finding {
    match presets().filter(|preset| preset.check().is_ok()).count() {
        0 => Event::named("PAPI_TOT_INS")?.check().and(Err(unavailable("none can be counted"))),
        some => {
            Ok((Status::Ok, format!("{some} of {}; papi_avail -a lists them", presets().count())))
        }
    }
}

fn flops() -> Finding {
    let flops = Flops::from_readings(&count(&Flops::events()?, Options::default())?)?;
    let lacking = core_types()?.iter().find(|core| core.flop_events().is_err());
    let notes = flops.notes.join(" ");
    Ok(match (flops.accuracy(), lacking) {
        (Accuracy::Estimate, _) => {
            (Status::No, format!("papirus flops gives only an estimate. {notes}"))
        }
        (_, Some(core)) => {
            (Status::Limited, format!("not on {}; keep off those with taskset", core.title()?))
        }
        (Accuracy::Exact, _) => {
            (Status::Ok, format!("exact. {notes}").trim_end_matches(". ").into())
        }
        (accuracy, _) => (Status::Limited, format!("{}. {notes}", accuracy.name())),
    })
}

fn topdown() -> Finding {
    count(&TopDown::events()?, Options::default())?;
    let mut methods = Vec::new();
    for core in core_types()? {
        let method = core.topdown_method()?;
        let levels =
            match Share::ALL.into_iter().filter(|&share| method.share(share).is_some()).count() {
                ..=4 => "level 1",
                12 => "levels 1 and 2",
                _ => "level 1 and a part of level 2",
            };
        let place =
            if core.cpus().is_some() { format!(" on {}", core.name()) } else { String::new() };
        methods.push(format!("{levels}{place} ({})", method.name));
    }
    Ok((Status::Ok, methods.join("; ")))
}

fn event(name: &str) -> Finding {
    let event = Event::named(name)?;
    count(&[event], Options::default())?;
    let detail = format!("{}. {}", event.accuracy()?.name(), event.note());
    Ok((Status::Ok, detail.trim_end_matches(". ").into()))
}

impl Status {
    fn cell(self) -> Cell {
        match self {
            Self::Ok => Tone::Good.text("ok"),
            Self::Limited => Tone::Warning.text("limited"),
            Self::No => Tone::Bad.text("no"),
        }
    }
}

/// The name by which people know the hypervisor with this signature.
fn product(signature: &str) -> &str {
    match signature {
        "KVMKVMKVM" | "Linux KVM Hv" => "KVM",
        "Microsoft Hv" => "Hyper-V",
        "TCGTCGTCGTCG" => "QEMU",
        "VBoxVBoxVBox" => "VirtualBox",
        "VMwareVMware" => "VMware",
        "XenVMMXenVMM" => "Xen",
        _ => "a hypervisor",
    }
}

impl Render for Diagnosis {
    fn text(&self, page: &mut Page) {
        page.heading(processor().map_or("This machine", |cpu| &cpu.name));
        let guest = self.hypervisor.iter().map(|name| format!("a guest of {}", product(name)));
        let level =
            self.perf_event_paranoid.map(|level| format!("kernel.perf_event_paranoid is {level}"));
        page.note(Tone::Faint.text(guest.chain(level).join("; ")));
        page.gap();
        let mut table = Table::default();
        for (place, check) in self.checks.iter().enumerate() {
            let is_same =
                |other: &&Check| other.status == Status::No && other.detail == check.detail;
            let detail = match self.checks[..place].iter().find(is_same) {
                Some(first) => Tone::Faint.text(format!("see {}", first.name)),
                None => Cell::text(&check.detail),
            };
            table.row([check.status.cell(), Tone::Strong.text(&check.name), detail]);
        }
        page.table(&table);
        page.gap();
        let is_listed = |check: &&Check| if self.passed { check.required } else { check.fails() };
        let names = self.checks.iter().filter(is_listed).map(|check| &check.name).join(", ");
        page.line([match self.passed {
            true => Tone::Good.text(format!("All that is required works: {names}.")),
            false => Tone::Bad.text(format!("Required, and not working: {names}.")),
        }]);
    }

    fn csv(&self) -> Table {
        let rows = self.checks.iter().map(|one| (&one.name, one.status, one.required, &one.detail));
        Table::of_records("check status required detail", rows)
    }
}
