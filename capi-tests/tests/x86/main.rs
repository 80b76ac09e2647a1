//! A real kernel's PMU driver, in the emulated x86 guest. `make test-x86` prepares and runs these.
#![cfg(target_arch = "x86_64")]

mod proof;
mod virtual_machines;

const SPR: &str = "sapphire-rapids";
const MACHINES: [&str; 5] = [SPR, "alder-lake", "zen4", "skylake-sp", "vm"];
