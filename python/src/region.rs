//! Named regions, and the calls on their report.

use std::ffi::CString;

use papirus::ErrorKind;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{self, raised};
use crate::libpapi::Libpapi;
use crate::termination;

/// A named part of the program: a context manager, and a decorator. `papirus.region` makes one.
#[pyclass(frozen, module = "papirus")]
pub struct Region {
    name: CString,
}

#[pymethods]
impl Region {
    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        termination::wait_if_terminated();
        Libpapi::get(py)?.begin(&self.name).map_err(raised)
    }

    #[pyo3(signature = (_kind, _value, _traceback, /))]
    fn __exit__(
        &self,
        py: Python<'_>,
        _kind: &Bound<'_, PyAny>,
        _value: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        termination::wait_if_terminated();
        // An end fails in a child that was forked inside the region, or once the report is complete.
        // The library says so on stderr, and an exception would only cut the program short.
        let _ = Libpapi::get(py)?.end(&self.name);
        Ok(())
    }

    fn __call__<'py>(
        this: Bound<'py, Self>,
        function: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py().import("papirus._regions")?.call_method1("decorate", (this, function))
    }

    /// Forgets the calling thread's ended calls of this region, such as those of a warm-up.
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        Libpapi::get(py)?.reset(&self.name).map_err(raised)
    }

    /// cloudpickle sends a decorated function to a worker together with its region.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((py.import("papirus")?.getattr("region")?, (self.name.to_string_lossy().into(),)))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("papirus.region({})", PyString::new(py, &self.name.to_string_lossy()).repr()?))
    }
}

/// Marks a part of the program, whose calls are added up by name and saved in `papi_hl_output`.
///
/// Write `with papirus.region("solve"):` or `@papirus.region("solve")`. A bare `@papirus.region` takes
/// the function's name. A region counts the calling thread, unless `configure_regions` says otherwise.
#[pyfunction]
#[pyo3(signature = (name, /))]
pub fn region<'py>(name: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let Ok(text) = name.cast::<PyString>() else {
        return name.py().import("papirus._regions")?.call_method1("decorate_by_name", (name,));
    };
    let text = CString::new(text.to_str()?).map_err(|_| {
        error::new(ErrorKind::Invalid, "a region's name cannot hold a NUL character; leave it out")
    })?;
    Ok(Bound::new(name.py(), Region { name: text })?.into_any())
}

/// Saves all threads' regions in the report now. Regions go on, and a later report replaces this one.
#[pyfunction]
pub fn save(py: Python<'_>) -> PyResult<()> {
    // The interpreter's lock stays held. A daemon thread that took it back during the exit would be
    // ended in the middle of this function, which aborts the process.
    Libpapi::get(py)?.save().map_err(raised)
}

/// Writes the complete report now, as before `os._exit` or `os.exec*`. Later regions are refused.
#[pyfunction]
pub fn finish(py: Python<'_>) -> PyResult<()> {
    termination::finish(Libpapi::get(py)?).map_err(raised)
}

#[pyfunction]
pub fn totals(py: Python<'_>) -> PyResult<String> {
    Libpapi::get(py)?.totals().map_err(raised)
}

#[pyfunction]
pub fn finish_when_terminated(py: Python<'_>) -> PyResult<()> {
    Ok(termination::watch(Libpapi::get(py)?)?)
}
