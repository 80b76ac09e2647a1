//! Which sets a thread has sampled, by their handles, so that a signal on that thread finds them.

use std::ffi::c_int;
use std::iter::successors;
use std::sync::{Arc, OnceLock};

use crate::sync::per_thread::{EndsWithThread, PerThread};
use crate::{Error, ErrorKind, Result};

/// A list that only grows, so that a signal handler can walk it at any time. Handles are reused,
/// which keeps it short.
#[derive(Default)]
struct Handles(OnceLock<(c_int, Box<Handles>)>);

impl EndsWithThread for Handles {}

impl Handles {
    fn links(&self) -> impl Iterator<Item = &(c_int, Box<Self>)> {
        successors(self.0.get(), |(_, rest)| rest.0.get())
    }
}

static HANDLES: PerThread<Handles> = PerThread::new();

pub fn add(handle: c_int) -> Result<()> {
    let list = HANDLES.get().unwrap_or_default();
    if list.links().all(|link| link.0 != handle) {
        let end = list.links().last().map_or(&*list, |link| &link.1);
        end.0.get_or_init(|| (handle, Box::default()));
    }
    let text = "the process has no pthread key left; delete one with pthread_key_delete";
    HANDLES.set(Arc::clone(&list)).then_some(()).ok_or(Error::new(ErrorKind::OutOfMemory, text))
}

/// The first answer that `look` gives for a handle. Some may have passed to other sets since.
pub fn find_on_this_thread<T>(mut look: impl FnMut(c_int) -> Option<T>) -> Option<T> {
    HANDLES.get()?.links().find_map(|link| look(link.0))
}
