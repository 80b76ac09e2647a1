//! The files of `/sys` and `/proc` that tell of the modelled machine.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::cpus::{CORE_TYPES, Core, Span};
use crate::kernel::System;
use crate::model::Model;

const DEVICES: &str = "/sys/bus/event_source/devices";
const GENERIC_NAMES: [&str; 10] = [
    "cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

pub enum Node {
    File(String),
    /// Names, and whether each is a directory.
    Directory(BTreeMap<String, bool>),
    Missing,
}

/// Whether `find` is worth asking. Every `open` of the program passes here.
pub fn may_cover(path: &[u8]) -> bool {
    [&b"/sys/"[..], b"/proc/sys/kernel/", b"/proc/cpuinfo"]
        .iter()
        .any(|start| path.starts_with(start))
}

/// What the model has at a path, or None if the real file system answers for it.
pub fn find(model: &Model, path: &str) -> Option<Node> {
    let path: String = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .flat_map(|part| ["/", part])
        .collect();
    let system = model.shared.lock().system;
    let line = |value: i64| Some(Node::File(format!("{value}\n")));
    match path.as_str() {
        "/proc/cpuinfo" => return cpuinfo(&system).map(Node::File),
        "/proc/sys/kernel/perf_event_paranoid" => return line(system.options.paranoid),
        "/proc/sys/kernel/nmi_watchdog" => return line(system.options.watchdog),
        "/sys/devices/system/cpu/smt/active" => return line(system.smt().into()),
        _ => {}
    }
    let of_cpu = path.strip_prefix("/sys/devices/system/cpu/cpu");
    if let Some(cpu) = of_cpu.and_then(|rest| rest.strip_suffix("/topology/physical_package_id")) {
        let cpu = cpu.parse().ok().filter(|&cpu| cpu < system.cpu_count)?;
        return line(system.socket_of(cpu) as i64);
    }
    let is_pmu =
        |rest: &&str| ["/cpu", "/power", "/uncore_"].iter().any(|start| rest.starts_with(start));
    let within = path.strip_prefix(DEVICES).or(path.strip_prefix("/sys/devices").filter(is_pmu))?;
    let mut files = pmu_files(&system, within);
    if let Some(text) = files.remove(within) {
        // The kernel gives these the length of the strings for both kinds of core together.
        let is_padded = within.starts_with("/cpu_atom/events/topdown-");
        return Some(Node::File(text + &if is_padded { "\0".repeat(22) } else { "\n".into() }));
    }
    let below = files.keys().filter_map(|file| file.strip_prefix(within)?.strip_prefix('/'));
    let entries: BTreeMap<_, _> = below
        .map(|rest| {
            rest.split_once('/').map_or((rest.into(), false), |(name, _)| (name.into(), true))
        })
        .collect();
    Some(if entries.is_empty() { Node::Missing } else { Node::Directory(entries) })
}

/// The files below `DEVICES` that begin with `within`.
fn pmu_files(system: &System, within: &str) -> BTreeMap<String, String> {
    let machine = system.machine();
    let mut files = BTreeMap::new();
    let is_wanted = |path: &[&str]| {
        path.iter().flat_map(|part| part.bytes()).zip(within.bytes()).all(|(a, b)| a == b)
    };
    let mut add = |pmu: &str, file: &str, text: &dyn std::fmt::Display| {
        if is_wanted(&["/", pmu, "/", file]) {
            files.insert(format!("/{pmu}/{file}"), text.to_string());
        }
    };
    for (name, perf_type) in [("software", 1), ("tracepoint", 2), ("breakpoint", 5)] {
        add(name, "type", &perf_type);
    }
    for (pmu, core) in machine.cores.iter().enumerate() {
        let name = if machine.is_hybrid() { ["cpu_core", "cpu_atom"][pmu] } else { "cpu" };
        add(name, "type", &CORE_TYPES[pmu]);
        add(name, "rdpmc", &system.options.rdpmc);
        add(name, "perf_event_mux_interval_ms", &system.options.mux_ms);
        if machine.is_hybrid() {
            let cpus: Vec<_> =
                (0..system.cpu_count).filter(|&cpu| system.core_of(cpu) == pmu).collect();
            let last =
                if cpus.len() > 1 { format!("-{}", cpus[cpus.len() - 1]) } else { String::new() };
            add(name, "cpus", &format_args!("{}{last}", cpus[0]));
        }
        let has_files =
            ["/events", "/format", "/caps"].iter().any(|folder| is_wanted(&["/", name, folder]));
        for (file, text) in if has_files { core_files(core, system.smt()) } else { vec![] } {
            add(name, &file, &text);
        }
    }
    for uncore in machine.uncores {
        let instance = |cpu| {
            if uncore.span == Span::Socket { system.socket_of(cpu) } else { system.half_of(cpu) }
        };
        let firsts =
            (0..system.cpu_count).filter(|&cpu| cpu == 0 || instance(cpu) != instance(cpu - 1));
        let cpumask: Vec<_> = firsts.map(|cpu| cpu.to_string()).collect();
        add(uncore.name, "type", &uncore.perf_type);
        add(uncore.name, "cpumask", &cpumask.join(","));
        for (file, text) in uncore.files {
            add(uncore.name, file, text);
        }
    }
    files
}

/// Later entries replace earlier ones.
fn core_files(core: &Core, smt: bool) -> Vec<(String, String)> {
    let generic = GENERIC_NAMES.iter().zip(core.generic).filter(|&(_, code)| code != 0);
    let mut files: Vec<_> =
        generic.map(|(name, code)| (format!("events/{name}"), terms(code))).collect();
    let named =
        core.named.iter().copied().flatten().chain(core.named_with_smt.iter().filter(|_| smt));
    files.extend(named.map(|(name, text)| (format!("events/{name}"), text.to_string())));
    files.extend(
        core.formats
            .iter()
            .copied()
            .flatten()
            .map(|(name, bits)| (format!("format/{name}"), bits.to_string())),
    );
    if !core.name.is_empty() {
        files.push(("caps/pmu_name".into(), core.name.into()));
    }
    files
}

/// A code as `x86_event_sysfs_show` spells it.
fn terms(code: u64) -> String {
    let mut text = format!("event=0x{:02x}", code & 0xff | code >> 24 & 0xf00);
    if code & 0xff00 != 0 {
        let _ = write!(text, ",umask=0x{:02x}", code >> 8 & 0xff);
    }
    if code & 1 << 23 != 0 {
        text += ",inv";
    }
    if code & 0xff00_0000 != 0 {
        let _ = write!(text, ",cmask=0x{:02x}", code >> 24 & 0xff);
    }
    text
}

/// The host's file, with the machine's identity in it.
fn cpuinfo(system: &System) -> Option<String> {
    // By this name, `may_cover` lets the path through.
    let host = std::fs::read_to_string("/proc/./cpuinfo").ok()?;
    let machine = system.machine();
    let (family, number, stepping) = machine.family_model_stepping;
    let (mut text, mut cpu) = (String::new(), 0);
    for line in host.lines() {
        let Some((key, value)) = line.split_once(": ") else {
            let _ = writeln!(text, "{line}");
            continue;
        };
        let value = match key.trim() {
            "vendor_id" => machine.vendor.into(),
            "cpu family" => family.to_string(),
            "model" => number.to_string(),
            "stepping" => stepping.to_string(),
            "model name" => machine.brand.into(),
            "cpu MHz" => format!("{}000.000", crate::work::CYCLES_PER_NS),
            "physical id" => system.socket_of(cpu).to_string(),
            "flags" => {
                value.replace(" hypervisor", "")
                    + if machine.is_virtual { " hypervisor" } else { "" }
            }
            "processor" => {
                cpu = value.parse().ok()?;
                value.into()
            }
            _ => value.into(),
        };
        let _ = writeln!(text, "{key}: {value}");
    }
    Some(text)
}
