//! The ceilings of `papirus roofline` beside the best kernels of `likwid-bench`.

use capi_tests::{Run, tool};
use serde_json::Value;

use crate::Programs;

const ROUNDS: usize = 3;
/// About how long each of `likwid-bench`'s runs lasts.
const SECONDS: f64 = 0.05;

/// Where it is allowed, a high priority keeps other work from slowing either side.
fn urgent(run: Run) -> Run {
    run.under(["nice", "-n", "-15"])
}

/// A kernel's billions of operations or bytes a second; `None` if this CPU cannot run it.
fn likwid(kernel: &str, threads: u64, bytes: u64, passes: f64, label: &str) -> Option<f64> {
    let (set, passes) =
        (format!("N:{}B:{threads}", bytes * threads), (passes as u64).max(1).to_string());
    let (output, _) =
        urgent(Run::new("likwid-bench").args(["-t", kernel, "-W", &set, "-i", &passes])).attempt();
    let line = output.stdout.lines().find_map(|line| line.strip_prefix(label))?;
    Some(line.trim().parse::<f64>().ok()? / 1e3)
}

/// Each of our ceilings with its name, and the best of `likwid-bench`'s kernels for it.
fn side_by_side(threads: u64) -> Vec<(String, f64, f64)> {
    let ours =
        tool("papirus").args(["roofline", "--ceilings", "--json", "-t", &threads.to_string()]);
    let result: Value = serde_json::from_str(&urgent(ours).ok().stdout).unwrap();
    let list = |key: &str| result["roofs"][0]["ceilings"][key].as_array().unwrap().clone();
    let suffix = |width: &Value| match width.as_str().unwrap() {
        "128" if cfg!(target_arch = "x86_64") => "_sse",
        "256" => "_avx",
        "512" => "_avx512",
        "scalable" => "_sve",
        _ => "",
    };
    let mut rows = Vec::new();
    for one in list("compute") {
        let (precision, ours) =
            (one["precision"].as_str().unwrap(), one["gflops"].as_f64().unwrap());
        let (single, width) =
            (if precision == "single" { "_sp" } else { "" }, suffix(&one["width"]));
        let passes = SECONDS * ours * 1e9 / threads as f64 / 60_000.0;
        let fused = if ["", "_sse"].contains(&width) { "" } else { "_fma" };
        let theirs = likwid(
            &format!("peakflops{single}{width}{fused}"),
            threads,
            16_384,
            passes,
            "MFlops/s:",
        );
        rows.push((
            format!("{precision} {}, GFLOP/s", one["width"].as_str().unwrap()),
            ours,
            theirs.unwrap(),
        ));
    }
    let widest = suffix(&list("compute").last().unwrap()["width"]);
    for one in list("bandwidth") {
        let (bytes, ours) =
            (one["working_set_bytes"].as_u64().unwrap(), one["gb_per_second"].as_f64().unwrap());
        let passes = SECONDS * ours * 1e9 / (threads * bytes) as f64;
        let last = if one["level"] == "memory" { "copy_mem" } else { "copy" };
        let kernels = [
            format!("load{widest}"),
            format!("update{widest}"),
            format!("daxpy{widest}_fma"),
            format!("{last}{widest}"),
        ];
        let theirs =
            kernels.iter().filter_map(|kernel| likwid(kernel, threads, bytes, passes, "MByte/s:"));
        rows.push((
            format!("{}, GB/s", one["level"].as_str().unwrap()),
            ours,
            theirs.reduce(f64::max).unwrap(),
        ));
    }
    rows
}

pub fn all(_: &Programs) {
    println!("\n### The roofline's ceilings (real CPU)\n");
    println!(
        "| Ceiling | Threads | Papirus | likwid-bench | Ratio | Goal | |\n|---|--:|--:|--:|--:|---|---|"
    );
    let cpus = std::thread::available_parallelism().unwrap().get() as u64;
    for threads in [1].into_iter().chain(Some(cpus).filter(|&cpus| cpus > 1)) {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| side_by_side(threads)).collect();
        for (at, (name, ..)) in rounds[0].iter().enumerate() {
            let best = |(ours, theirs): (f64, f64), round: &Vec<(_, f64, f64)>| {
                (ours.max(round[at].1), theirs.max(round[at].2))
            };
            let (ours, theirs) = rounds.iter().fold((0.0, 0.0), best);
            let verdict = if ours >= 0.95 * theirs { "met" } else { "**missed**" };
            println!(
                "| {name} | {threads} | {ours:.1} | {theirs:.1} | {:.2}x | 0.95x | {verdict} |",
                ours / theirs
            );
        }
    }
}
