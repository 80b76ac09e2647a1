//! What a result must say of itself to be saved.

use serde::Serialize;

/// A result that can be saved.
pub trait Kind: Serialize {
    /// The subcommand that makes it.
    const KIND: &'static str;
}
