//! Users with fewer rights than the kernel asks for.

use capi_tests::c;

#[test]
fn each_paranoid_level_gives_right_counts_or_the_cure() {
    let program = c("hardening/paranoid");
    for level in -1..=4 {
        program.run().model("sapphire-rapids").env("PMU_MODEL_PARANOID", level.to_string()).ok();
    }
}
