//! Builds and runs programs against the install that `make stage` leaves in target/stage, or against
//! a real PAPI for comparison.
//!
//! ```no_run
//! use capi_tests::{Build, Papi, c, tool};
//!
//! c("sets/page_faults").run().ok();
//! let ours = c("events/event_values").run().model("sapphire-rapids").ok();
//! let peer = Build::new("c/events/event_values.c").against(Papi::Conda72).compile();
//! let theirs = peer.run().model("sapphire-rapids").ok();
//! assert_eq!(ours.stdout, theirs.stdout);
//! assert!(tool("papi_command_line").arg("NO_SUCH").fails().stderr.contains("NO_SUCH"));
//! ```

mod build;
pub mod conformance;
pub mod examples;
mod guest;
mod page_moves;
mod run;

pub use build::{Build, Program};
pub use guest::guest_kernel;
pub use page_moves::with_pages_in_place;
pub use run::{Output, Run};

use std::env;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// An installed libpapi.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Papi {
    /// Papirus, as staged.
    Ours,
    /// conda-forge's PAPI 7.2, in `PAPI72_PREFIX` or else target/papi72.
    Conda72,
    /// Debian's PAPI 7.0.
    Debian70,
}

impl Papi {
    /// The directory that holds its bin and include.
    pub fn prefix(self) -> PathBuf {
        let (prefix, cure) = match self {
            Self::Ours => (target_dir().join("stage"), "make stage"),
            Self::Conda72 => {
                let named = env::var_os("PAPI72_PREFIX").map(PathBuf::from);
                (named.unwrap_or_else(|| target_dir().join("papi72")), ".ci/install-packages")
            }
            Self::Debian70 => ("/usr".into(), ".ci/install-packages"),
        };
        // Without this check, the compiler would fall back on the system's PAPI.
        assert!(prefix.join("include/papi.h").exists(), "no PAPI in {prefix:?}: run {cure}");
        prefix
    }

    /// The directory that holds its libraries.
    pub fn lib(self) -> PathBuf {
        match self {
            Self::Debian70 => format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into(),
            _ => self.prefix().join("lib"),
        }
    }

    /// One of its own tools, to be run on its own library unless told otherwise.
    pub fn tool(self, name: &str) -> Run {
        let run = Run::new(self.prefix().join("bin").join(name));
        if self == Self::Ours { run } else { run.on(self) }
    }
}

/// Compiles capi-tests/c/NAME.c against Papirus.
pub fn c(name: &str) -> Program {
    Build::new(format!("c/{name}.c")).compile()
}

/// The command of capi-tests/c/work.c, which does declared work and knows nothing of Papirus.
pub fn work() -> Program {
    Build::new("c/work.c").unlinked().compile()
}

/// The staged `papirus` command, or one of the `papi_*` tools.
pub fn tool(name: &str) -> Run {
    Papi::Ours.tool(name)
}

/// The top of the source tree.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The staged PMU model.
pub fn model_library() -> PathBuf {
    Papi::Ours.prefix().join("model/libpapirus_model.so")
}

/// A directory that any user may write to, removed on drop.
pub fn scratch() -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&dir, Permissions::from_mode(0o777)).unwrap();
    dir
}

/// Where cargo and make put what they build.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}
