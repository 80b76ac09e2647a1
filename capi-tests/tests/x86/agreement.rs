//! The model cannot drift: the same bare system calls must do the same on it and on a real kernel.
//! Nothing here uses Papirus.

use capi_tests::{Build, Papi, Program, Run};

use crate::SPR;

fn bare(name: &str) -> Program {
    Build::new(format!("c/model/{name}.c")).against(Papi::Conda72).unlinked().compile()
}

fn case(program: &Program, name: &str) -> Run {
    program.run().arg(name).env("PMU_MODEL_MUX_MS", "1")
}

#[test]
#[ignore = "run make test-x86"]
fn the_kernel_passes_the_models_own_tests() {
    let (scheduling, tasks, formulas) = (bare("scheduling"), bare("tasks"), bare("formulas"));
    for (program, machine, names) in [
        (
            &scheduling,
            SPR,
            "limits watchdog order rotation controls slots_rule fractions mixed_groups",
        ),
        (&scheduling, "zen4", "pairs"),
        (&scheduling, "alder-lake", "hybrid"),
        (&tasks, SPR, "inherit from_exec overflow own_fault_handler"),
        (&formulas, SPR, "golden_cove"),
        (&formulas, "alder-lake", "gracemont"),
        (&formulas, "zen4", "zen4"),
    ] {
        for name in names.split(' ') {
            case(program, name).guest(machine).ok();
        }
    }
}

/// The label, value and tolerance of each line.
fn observations(run: Run) -> Vec<(String, f64, f64)> {
    let stdout = run.ok().stdout;
    let fields = stdout.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    fields.map(|one| (one[0].into(), one[1].parse().unwrap(), one[2].parse().unwrap())).collect()
}

#[test]
#[ignore = "run make test-x86"]
fn the_model_does_what_the_kernel_is_seen_to_do() {
    let (program, mut differences) = (bare("observations"), String::new());
    let on_sapphire_rapids = "saved_registers context_switches sampling_clock slots_that_ran_alone \
        other_users software_members a_task_exits copied_descriptors records";
    for (machine, names) in
        [(SPR, on_sapphire_rapids), ("vm", "hypervisor"), ("alder-lake", "padded_files")]
    {
        for name in names.split(' ') {
            let model = observations(case(&program, name).model(machine));
            let kernel = observations(case(&program, name).guest(machine));
            assert!(
                !model.is_empty() && model.len() == kernel.len(),
                "{name}: {model:?}\n{kernel:?}"
            );
            for ((label, model, _), (_, kernel, tolerance)) in model.into_iter().zip(kernel) {
                if (model - kernel).abs() > tolerance {
                    differences +=
                        &format!("\n{name}, {label}: the model has {model}, the kernel {kernel}");
                }
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
}
