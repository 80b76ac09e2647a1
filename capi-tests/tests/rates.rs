//! The rate and counter-array calls.

use capi_tests::c;

#[test]
fn counter_arrays_count_page_faults_exactly() {
    c("high_level/counter_array").run().ok();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn rates_match_modelled_work() {
    let rates = c("high_level/rates");
    rates.run().model("sapphire-rapids").arg("7").ok();
    rates.run().model("no-pmu").arg("no PMU").ok();
    for cpu in ["future", "zen4", "alder-lake"] {
        rates.run().model(cpu).arg("ipc").ok();
    }
    // A program for PAPI 5 shows by its version, or by the name under which it loads the library.
    rates.run().model("zen4").arg("init 5").ok();
    rates
        .run()
        .model("zen4")
        .preload(capi_tests::Papi::Ours.lib().join("libpapi.so.5"))
        .arg("5")
        .ok();
}
