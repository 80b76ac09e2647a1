//! Reading what the programs in examples/ print.

/// The number that ends the line starting with `label`.
#[track_caller]
pub fn printed(output: &str, label: &str) -> u64 {
    let line = output.lines().find(|line| line.starts_with(label));
    let number = line.and_then(|line| line.split_whitespace().next_back()?.parse().ok());
    number.unwrap_or_else(|| panic!("no count of {label}: {output}"))
}

/// Checks a run of count.c or count.f90, whose 64 MiB take 32 huge pages or 16,384 small ones.
#[track_caller]
pub fn assert_filled_64_mib(output: &str) {
    assert!((32..16_500).contains(&printed(output, "perf::PAGE-FAULTS")), "{output}");
    assert!(printed(output, "perf::TASK-CLOCK") > 100_000, "{output}");
}
