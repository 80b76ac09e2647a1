//! Values that are worked out once, when first needed.

use std::sync::OnceLock;

use super::fork_guard;
pub use super::once::remembered;
use crate::{Error, ErrorKind, Result};

/// A result that is kept, unless it is a failure that may pass, such as a lack of descriptors.
#[derive(Debug)]
pub struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn ready(result: Result<T>) -> Self {
        Self(result.into())
    }

    /// Racing threads may each call `make`; all get the same value.
    #[inline]
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let result = match self.0.get() {
            Some(result) => result,
            None => self.fill(make)?,
        };
        result.as_ref().map_err(Error::clone)
    }

    #[cold]
    fn fill(&self, make: impl FnOnce() -> Result<T>) -> Result<&Result<T>> {
        let _no_fork = fork_guard::enter();
        let result = unless_transient(make())?;
        Ok(self.0.get_or_init(|| result))
    }
}

/// Splits off the failures that may pass, which must never be taken for an answer.
pub fn unless_transient<T>(result: Result<T>) -> Result<Result<T>> {
    use ErrorKind::{DescriptorLimit, OutOfMemory, System};
    match result {
        Err(error) if matches!(error.kind(), DescriptorLimit | OutOfMemory | System) => Err(error),
        result => Ok(result),
    }
}
