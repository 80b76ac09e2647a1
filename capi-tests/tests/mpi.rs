//! Real jobs of Open MPI and MPICH, on this machine's loopback and shared memory alone.

use std::path::Path;

use capi_tests::{Build, Papi, Program, Run, scratch, tool};
use serde_json::Value;

const FAULTS: &str = "perf::PAGE-FAULTS";

struct Mpi {
    /// The ending of Debian's names for its commands.
    name: &'static str,
    options: &'static str,
    program: Program,
}

impl Mpi {
    fn new(name: &'static str, options: &'static str) -> Self {
        let flags = Run::new(format!("mpicc.{name}")).arg("-show").ok().stdout;
        let build = Build::new("c/high_level/mpi_job.c").flag("-fopenmp");
        let program = flags.split_whitespace().skip(1).fold(build, Build::flag).compile();
        Self { name, options, program }
    }

    /// Four ranks, each under `wrapper`.
    fn run(&self, dir: &Path, wrapper: &str) -> Run {
        let launcher = Run::new(format!("mpirun.{}", self.name))
            .args(self.options.split(' '))
            .args(["-np", "4"]);
        let run = launcher.args(wrapper.split_whitespace()).arg(self.program.path()).dir(dir);
        let run = run
            .env("LD_LIBRARY_PATH", Papi::Ours.lib())
            .env("PAPI_EVENTS", FAULTS)
            .env("HOME", dir);
        run.env("UCX_TLS", "self,sm").env("OMP_WAIT_POLICY", "passive")
    }
}

fn results(dir: &Path, path: &str) -> Vec<Value> {
    let text = tool("papirus").args(["report", "--json", path]).dir(dir).ok().stdout;
    serde_json::from_str::<Value>(&text).unwrap()["results"].as_array().unwrap().clone()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|one| one["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

/// Checks the planted rank and thread, and the work of all.
fn check_regions(summary: &Value) {
    assert_eq!(
        [&summary["processes"], &summary["threads"], &summary["origin"]["ranks"]],
        [4, 16, 4]
    );
    let [solve, sweep] = ["solve", "sweep"].map(|name| named(&summary["regions"], name));
    assert_eq!(solve["slowest_rank"]["rank"], 2, "{solve}");
    assert_eq!(sweep["slowest_thread"]["rank"], 1, "{sweep}");
    assert_eq!(sweep["slowest_thread"]["thread"], "2");
    for (region, pages) in [(solve, 4000), (sweep, 16_000)] {
        let faults = named(&region["events"], FAULTS)["value"].as_u64().unwrap();
        assert!((pages..pages + 100).contains(&faults), "{region}");
    }
}

fn a_whole_job_and_then_a_killed_one(mpi: &Mpi, death: &str) {
    let (scratch, papirus) = (scratch(), Papi::Ours.prefix().join("bin/papirus"));
    let dir = scratch.path();
    let output = mpi.run(dir, &format!("{} stat -e faults -o r.json --", papirus.display())).ok();
    assert_eq!(output.stderr, "");
    let [whole] = &results(dir, "papi_hl_output")[..] else { panic!("not one run") };
    check_regions(whole);
    assert_eq!(whole["flaws"], serde_json::json!([]));
    let text = tool("papirus").arg("report").dir(dir).ok().stdout;
    let thread = format!("rank 1, thread 2 (tid {})", output.stdout.trim());
    assert!(
        text.contains(&thread) && text.contains("rank 2 on ") && text.contains(" UTC, step "),
        "{text}"
    );

    let [job] = &results(dir, "r.json")[..] else { panic!("not one job") };
    let own = |rank| {
        results(dir, &format!("r.rank{rank}.json"))[0]["events"][0]["value"].as_f64().unwrap()
    };
    let faults = named(&job["figures"], "faults")["value"].as_f64();
    assert!(faults == Some((0..4).map(own).sum()) && faults > Some(20_000.0), "{job}");
    assert_eq!(job["origin"]["step"], whole["origin"]["step"]);

    assert!(!mpi.run(dir, "").arg(death).output().status.success());
    let [killed] = &results(dir, "papi_hl_output")[..] else { panic!("not one run") };
    check_regions(killed);
    assert_ne!(killed["origin"]["step"], whole["origin"]["step"]);
    assert!(killed["flaws"][0].as_str().unwrap().starts_with("Cut short: rank 0 on "), "{killed}");
    assert_eq!(
        [&killed["tree"][0]["name"], &killed["tree"][0]["calls"]],
        [&Value::from("main"), &0.into()]
    );
}

#[test]
fn open_mpi() {
    let options = "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
                   --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader --mca osc sm";
    a_whole_job_and_then_a_killed_one(&Mpi::new("openmpi", options), "abort");
}

#[test]
fn mpich() {
    a_whole_job_and_then_a_killed_one(&Mpi::new("mpich", "-launcher fork -iface lo"), "kill");
}
