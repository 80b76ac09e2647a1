//! `make fuzz`. What must hold for any input is in src/events/fuzzing.rs.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| papirus::events::fuzzing::check(bytes));

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this program needs the instrumentation that `make fuzz` builds it with")
}
