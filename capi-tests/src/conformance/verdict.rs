//! What a test's output says. The exit status alone tells little: a skip exits 0, and so does a
//! Fortran test that fails.

use serde::Deserialize;

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It said so, perhaps with a warning.
    Pass,
    /// It found that it cannot be run here.
    Skip,
    /// It said so, or exited without saying anything.
    Fail,
    /// A signal ended it.
    Crash,
    /// It was stopped for taking too long.
    Timeout,
    /// It does not compile or link.
    NoBuild,
}

impl Verdict {
    /// Of a test that ended by itself, with `exit_code` unless by a signal. A test that forks says
    /// several things, and the worst counts.
    pub fn of(exit_code: Option<i32>, stdout: &str) -> Self {
        match exit_code {
            None => Self::Crash,
            Some(0) if stdout.contains("FAILED") => Self::Fail,
            Some(0) if stdout.contains("SKIPPED") => Self::Skip,
            Some(0) if stdout.contains("PASSED") => Self::Pass,
            Some(_) => Self::Fail,
        }
    }
}
