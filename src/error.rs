//! The library's one error type: a kind to act on, and a text with the cause and the cure.

use std::borrow::Cow;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

use crate::sync::once::remembered;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of a counting call. Its errors are static, so it is safe in a signal handler.
pub type StaticResult<T = ()> = Result<T, &'static Error>;

/// What went wrong, coarsely enough for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument makes no sense, or is past a stated limit.
    Invalid,
    /// No event has this name or code.
    UnknownEvent,
    /// The event's name is known, but a mask or modifier is missing or wrong.
    BadModifier,
    /// The event exists, but this CPU or kernel cannot count it.
    Unavailable,
    /// The kernel offers no hardware counters at all, as in most virtual machines.
    NoPmu,
    /// `perf_event_paranoid`, or the lack of a right over the target, forbids it.
    Permission,
    /// A system call filter, such as a container's, blocks `perf_event_open`.
    Filtered,
    /// The events do not fit the counters together, or one is in the set already.
    Conflict,
    /// The process has run out of file descriptors.
    DescriptorLimit,
    /// The kernel has run out of memory.
    OutOfMemory,
    /// The set is counting, or another set holds the counters it needs.
    Running,
    /// The set is not counting.
    NotRunning,
    /// The counters were taken away, so the counts would be too low.
    Lost,
    /// The request is understood, but cannot be met for this event or target.
    Unsupported,
    /// A file of events or results is malformed.
    BadFile,
    /// A system call failed for a reason not listed here.
    System,
    /// The PAPI that has the other components failed, with this return code.
    Forwarded(i32),
}

/// A failure, with a text that names its cause and, where there is one, its cure.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    text: Text,
    /// The length of the subject that the text begins with; 0 if it has none.
    subject_bytes: u32,
    /// The length of what [`Self::with_cure`] put at its end.
    cure_bytes: u32,
}

#[derive(Clone)]
enum Text {
    Written(Cow<'static, str>),
    Deferred(Arc<Deferred<dyn Fn() -> String + Send + Sync + UnwindSafe + RefUnwindSafe>>),
}

struct Deferred<Writer: ?Sized> {
    text: OnceLock<String>,
    write: Writer,
}

impl Error {
    /// An error of `kind`. A `&'static str` text allocates nothing.
    pub fn new(kind: ErrorKind, text: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, text: Text::Written(text.into()), subject_bytes: 0, cure_bytes: 0 }
    }

    /// An error whose text is slow to write. Programs that probe for events never look at it.
    pub(crate) fn deferred(
        kind: ErrorKind,
        write: impl Fn() -> String + Send + Sync + UnwindSafe + RefUnwindSafe + 'static,
    ) -> Self {
        let text = Text::Deferred(Arc::new(Deferred { text: OnceLock::new(), write }));
        Self { kind, text, subject_bytes: 0, cure_bytes: 0 }
    }

    /// An error for a `static`, which the counting calls can return without allocating.
    pub(crate) const fn fixed(kind: ErrorKind, text: &'static str) -> Self {
        Self { kind, text: Text::Written(Cow::Borrowed(text)), subject_bytes: 0, cure_bytes: 0 }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause and the cure.
    pub fn text(&self) -> &str {
        match &self.text {
            Text::Written(text) => text,
            Text::Deferred(later) => remembered(&later.text, &later.write).as_str(),
        }
    }

    /// What the error was last said to be [`about`](Self::about), such as an event's name.
    pub fn subject(&self) -> Option<&str> {
        self.text().get(..self.subject_bytes as usize).filter(|subject| !subject.is_empty())
    }

    /// Its text without the [`subject`](Self::subject).
    pub fn cause(&self) -> &str {
        &self.text()[self.subject().map_or(0, |subject| subject.len() + SEPARATOR.len())..]
    }

    /// Its [`cause`](Self::cause) without the cure, where that was given apart.
    pub fn bare_cause(&self) -> &str {
        let cause = self.cause();
        &cause[..cause.len() - self.cure_bytes as usize]
    }

    /// The same error, with what to do about it at the end of its text.
    #[must_use]
    pub(crate) fn with_cure(self, cure: impl fmt::Display) -> Self {
        let cure = format!("; {cure}");
        let text = Text::Written((self.text().to_owned() + &cure).into());
        Self { text, cure_bytes: cure.len().try_into().unwrap_or(0), ..self }
    }

    /// The same error, with what it concerns put in front of its text.
    #[must_use]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        let (kind, cure_bytes, subject) = (self.kind, self.cure_bytes, subject.to_string());
        let subject_bytes = subject.len().try_into().unwrap_or(0);
        let write = move || [&subject, SEPARATOR, self.text()].concat();
        Self { subject_bytes, cure_bytes, ..Self::deferred(kind, write) }
    }
}

const SEPARATOR: &str = ": ";

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.text()) == (other.kind, other.text())
    }
}

impl Eq for Error {}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error").field("kind", &self.kind).field("text", &self.text()).finish()
    }
}

impl From<&Error> for Error {
    fn from(error: &Error) -> Self {
        error.clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl std::error::Error for Error {}
