//! The library's errors as one Python exception.

use papirus::ErrorKind;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(
    papirus,
    Error,
    PyException,
    "A failure. Its text names the cause and the cure, and `kind` is a word to act on."
);

pub fn raised(error: impl Into<papirus::Error>) -> PyErr {
    let error = error.into();
    let kind = match error.kind() {
        ErrorKind::Invalid => "invalid",
        ErrorKind::UnknownEvent | ErrorKind::BadModifier => "unknown_event",
        ErrorKind::Unavailable | ErrorKind::NoPmu | ErrorKind::Unsupported => "unavailable",
        ErrorKind::Permission | ErrorKind::Filtered => "permission",
        ErrorKind::Conflict => "conflict",
        ErrorKind::Running => "running",
        ErrorKind::NotRunning => "not_running",
        ErrorKind::Lost => "lost",
        ErrorKind::BadFile => "bad_file",
        _ => "system",
    };
    let exception = Error::new_err(error.text().to_owned());
    Python::attach(|py| exception.value(py).setattr("kind", kind).err().unwrap_or(exception))
}

pub fn new(kind: ErrorKind, text: impl Into<String>) -> PyErr {
    raised(papirus::Error::new(kind, text.into()))
}
