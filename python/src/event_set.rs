//! An event set, and its values as Python's numbers.

use papirus::events::{Component, ValueType};
use papirus::metrics::Missing;
use papirus::{Domain, ErrorKind, Event, Options, Reading, Selection, Target, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};

use crate::error::{self, raised};

/// A set of at most this many plain counts is read into an array on the stack.
const FEW: usize = 16;

#[derive(FromPyObject)]
pub enum Names {
    #[pyo3(annotation = "str")]
    One(String),
    #[pyo3(annotation = "Sequence[str]")]
    Several(Vec<String>),
}

/// The names among some arguments, each of which may also be a list of names.
#[pyfunction]
pub fn flattened(arguments: Vec<Names>) -> Vec<String> {
    let names = |argument| match argument {
        Names::One(name) => vec![name],
        Names::Several(names) => names,
    };
    arguments.into_iter().flat_map(names).collect()
}

/// Events that are opened once, and then read at the cost of one system call.
///
/// `EventSet("instructions", "cycles")` takes the names that `count` takes. It counts the thread that
/// starts it, or with `whole_process` all that `count` does. `kernel` adds the kernel's work for them.
/// With `direct`, reads make no system call wherever that is exact. As a context manager it starts on
/// entry and stops on exit.
#[pyclass(module = "papirus")]
pub struct EventSet {
    /// `None` once it is closed.
    selection: Option<Selection>,
    /// Whether each name has its own event, which is an integer that is counted all the time.
    is_plain: bool,
    /// Whether it holds the values of a run that has ended.
    has_stopped: bool,
}

#[pymethods]
impl EventSet {
    #[new]
    #[pyo3(signature = (*events, whole_process = false, kernel = false, direct = false))]
    fn new(events: Vec<Names>, whole_process: bool, kernel: bool, direct: bool) -> PyResult<Self> {
        let defaults = Options::default();
        let options = Options {
            target: if whole_process { Target::ThisFamily } else { Target::ThisThread },
            domain: if kernel { Domain::USER | Domain::KERNEL } else { Domain::USER },
            direct: direct || defaults.direct,
            ..defaults
        };
        let lists = flattened(events);
        let lists: Vec<_> = lists.iter().map(String::as_str).collect();
        let selection = Selection::open(&lists, options).map_err(raised)?;
        let Selection { set, names, .. } = &selection;
        let is_plain = names.len() == set.len()
            && set.len() <= FEW
            && !set.options().multiplex
            && set.events().all(is_plain_count);
        Ok(Self { selection: Some(selection), is_plain, has_stopped: false })
    }

    /// The names of the values that a read gives, in their order. A group gives its metrics' names.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.open()?.names.iter().map(|(name, _)| name))
    }

    /// Zeroes the counts and starts counting.
    fn start(&mut self) -> PyResult<()> {
        self.has_stopped = false;
        self.selection.as_mut().ok_or_else(closed)?.set.start().map_err(raised)
    }

    /// Stops counting, and gives the values as `read` does.
    fn stop<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let set = &self.open()?.set;
        // Where only some events were starved of turns, those are missing and the others stand.
        set.stop().or_else(|error| match error.kind() {
            ErrorKind::Lost if set.readings().is_ok() => Ok(()),
            _ => Err(raised(error)),
        })?;
        self.has_stopped = true;
        self.read(py)
    }

    /// Gives the values since the start or the last reset. One that was not measured is `None`.
    fn read<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let set = &self.started()?.set;
        if self.is_plain {
            let (mut counts, mut coverage) = ([0; FEW], [1.0; FEW]);
            let read = set.read(&mut counts).and_then(|()| set.coverage(&mut coverage));
            if read.is_ok() && !coverage[..set.len()].contains(&0.0) {
                return PyTuple::new(py, &counts[..set.len()]);
            }
        }
        self.values(py, set.readings())
    }

    /// Gives the values as `read` does and zeroes them, with no gap between the two.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.values(py, self.started()?.set.take_readings())
    }

    /// Zeroes the counts.
    fn reset(&self) -> PyResult<()> {
        self.open()?.set.reset().map_err(raised)
    }

    /// Gives the counters back. A set that is no longer referred to closes by itself.
    fn close(&mut self) {
        self.selection = None;
    }

    /// The values that `read` gives, by name and with their coverage.
    fn result<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("papirus")?.call_method1("Result", (self._read_rows(py)?,))
    }

    fn __enter__(mut this: PyRefMut<'_, Self>) -> PyResult<PyRefMut<'_, Self>> {
        this.start().map(|()| this)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let is_running = self.selection.as_ref().is_some_and(|open| open.set.is_running());
        if is_running { self.stop(_exception.py()).map(drop) } else { Ok(()) }
    }

    /// Whether its events were too many for the counters.
    fn _takes_turns(&self) -> PyResult<bool> {
        Ok(self.open()?.set.options().multiplex)
    }

    /// A row for each name, with all that is known of its value.
    fn _read_rows<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let Selection { set, names, omitted } = self.started()?;
        let readings = set.readings().map_err(raised)?;
        let counted = names.iter().map(|(name, position)| {
            let reading @ Reading { event, coverage, missing, .. } = &readings[*position];
            let accuracy = event.accuracy().map_err(raised)?.at(*coverage).name();
            let unit = event.scale().map_or(event.units(), |scale| &scale.unit);
            let note = missing.map_or(event.note(), Missing::text);
            row(py, name, number(py, reading)?, *coverage, [unit, accuracy, note])
        });
        let none = || py.None().into_bound(py);
        let omitted =
            omitted.iter().map(|(name, why)| row(py, name, none(), 0.0, ["", "", why.cause()]));
        counted.chain(omitted).collect()
    }
}

impl EventSet {
    fn open(&self) -> PyResult<&Selection> {
        self.selection.as_ref().ok_or_else(closed)
    }

    /// A set that has not run, or ran only in the process that forked this one, would read 0.
    fn started(&self) -> PyResult<&Selection> {
        let selection = self.open()?;
        if !selection.set.is_running() && !self.has_stopped {
            let text = "the event set has counted nothing in this process; start it first";
            return Err(error::new(ErrorKind::NotRunning, text));
        }
        Ok(selection)
    }

    fn values<'py>(
        &self,
        py: Python<'py>,
        readings: papirus::Result<Vec<Reading>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let readings = readings.map_err(raised)?;
        let values =
            self.open()?.names.iter().map(|(_, position)| number(py, &readings[*position]));
        PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)
    }
}

fn is_plain_count(event: Event) -> bool {
    event.value_type() == ValueType::Integer
        && event.adds_up()
        && event.scale().is_none()
        && event.component() == Component::PerfEvent
}

#[cold]
fn closed() -> PyErr {
    error::new(ErrorKind::Invalid, "the event set is closed; make a new one")
}

/// A count is an `int`. Energy and other scaled events are in the unit that the kernel names.
fn number<'py>(py: Python<'py>, reading: &Reading) -> PyResult<Bound<'py, PyAny>> {
    match (reading.value, reading.event.scale()) {
        (Some(Value::Count(count)), None) => count.into_bound_py_any(py),
        (value, scale) => {
            let factor = scale.map_or(1.0, |scale| scale.factor);
            value.map(|value| factor * value.as_f64()).into_bound_py_any(py)
        }
    }
}

fn row<'py>(
    py: Python<'py>,
    name: &str,
    value: Bound<'py, PyAny>,
    coverage: f64,
    [unit, accuracy, note]: [&str; 3],
) -> PyResult<Bound<'py, PyDict>> {
    let row = [("event", name)].into_py_dict(py)?;
    row.set_item("value", value)?;
    row.set_item("unit", unit)?;
    row.set_item("coverage", coverage)?;
    row.set_item("accuracy", accuracy)?;
    row.set_item("note", note)?;
    Ok(row)
}
