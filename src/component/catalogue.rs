//! Components that know their own events and their own state, so that nothing has to be tried.

use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::events::Meaning;
use crate::events::trie::Trie;
use crate::sync::fork_guard;
use crate::{Error, ErrorKind, Event, Result};

pub(crate) trait Catalogue {
    /// How it is now. This may change while the process runs.
    fn status(&self) -> Result<Status>;

    /// The event that `step` leads to; `None` at the end.
    fn step(&self, step: Step) -> Result<Option<Event>>;

    /// What an event stands for that it has [listed](Event::listed) by its name alone.
    fn meaning(&'static self, event: Event) -> Result<Meaning> {
        Err(Error::new(ErrorKind::UnknownEvent, format!("{event} was never listed")))
    }

    /// What it knows of an event beyond what [`Event`] tells.
    fn details(&self, _event: Event) -> Result<Option<&'static Details>> {
        Ok(None)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    First,
    EventAfter(Event),
    /// The same event with its first qualifier, or with the one after that which it has.
    QualifierAfter(Event),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Status {
    /// Why it cannot count.
    pub refusal: Option<Error>,
    /// It starts when its events are first asked for, and knows little until then.
    pub is_asleep: bool,
    /// Why it counts less than it might; often empty.
    pub lack: String,
    pub version: String,
    pub counters: usize,
    pub events: usize,
}

/// What another PAPI's event info says.
pub(crate) struct Details {
    pub name: String,
    pub units: String,
    pub label: String,
    pub description: String,
    pub note: String,
    pub location: c_int,
    pub data_type: c_int,
    pub value_type: c_int,
    pub timescope: c_int,
    pub update_type: c_int,
    pub update_frequency: c_int,
    /// Each with its description.
    pub qualifiers: Vec<(String, String)>,
}

impl dyn Catalogue {
    /// Its status, after waking it if need be.
    pub fn status_awake(&self) -> Result<Status> {
        if self.status()?.is_asleep {
            // Why it failed to wake, if it did, is in its status.
            let _ = self.step(Step::First);
        }
        self.status()
    }

    pub fn check(&self) -> Result<()> {
        self.status_awake()?.refusal.map_or(Ok(()), Err)
    }
}

static NAMES: Trie<CString> = Trie::new();

/// Gives `name` a code that [`name_of`] turns back into it. A probe holds only a number, but some
/// devices must be asked by name, because their own numbers change.
pub(super) fn code_of(name: CString) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let (code, _no_fork) = (NEXT.fetch_add(1, Relaxed), fork_guard::enter());
    NAMES.insert(code, name);
    code
}

pub(super) fn name_of(code: u64) -> Result<&'static CStr> {
    let unknown = || Error::new(ErrorKind::UnknownEvent, format!("no event has the code {code}"));
    NAMES.find(code, |_| true).map(CString::as_c_str).ok_or_else(unknown)
}

/// `name` as a C string, if it can be an event's.
pub(super) fn c_name(name: &str) -> Result<CString> {
    let limit = crate::events::MAX_NAME_LENGTH;
    let text = format!("an event name has at most {limit} bytes, and no NUL");
    let name = CString::new(name).ok().filter(|name| name.count_bytes() <= limit);
    name.ok_or_else(|| Error::new(ErrorKind::Invalid, text))
}
