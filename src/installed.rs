//! The data files that `make install` puts under its prefix.

use std::path::{Path, PathBuf};

/// Where the file of options for Caliper lies under the prefix.
pub const CALIPER_OPTIONS: &str = "share/papirus/caliper.json";

/// Finds `file` under the prefix that holds `neighbour`, which is the library or the command.
pub fn beside(neighbour: &Path, file: &str) -> Option<PathBuf> {
    // The library may be two directories down, as in lib/x86_64-linux-gnu.
    let neighbour = neighbour.canonicalize().ok()?;
    neighbour.ancestors().take(4).map(|prefix| prefix.join(file)).find(|path| path.is_file())
}
