//! `papirus._native`: the calls whose cost lands inside a measurement. The rest is in Python.

mod error;
mod event_set;
#[allow(unsafe_code)]
mod libpapi;
mod region;
#[allow(unsafe_code)]
mod termination;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::error::Error;
    #[pymodule_export]
    use super::event_set::{EventSet, flattened};
    #[pymodule_export]
    use super::region::{Region, finish, finish_when_terminated, region, save, totals};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
