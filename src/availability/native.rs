//! A native event as listings show it.

use crate::Event;

/// A native event with its masks.
#[derive(Clone, Debug)]
pub struct Native {
    /// Its name, with any prefix and no mask.
    pub name: String,
    /// What it counts; may be empty if only its masks say.
    pub description: String,
    /// The event with no mask; `None` if it needs one.
    pub event: Option<Event>,
    /// The masks that can be counted here.
    pub masks: Vec<NativeMask>,
}

/// One mask of a native event.
#[derive(Clone, Debug)]
pub struct NativeMask {
    /// What to put after a colon.
    pub name: String,
    /// The event with this mask.
    pub event: Event,
}
