//! Says what is wrong with the masks of an event that exists.

use crate::events::names::syntax::Name;
use crate::events::sources::families::Family;
use crate::events::sources::lists::Words;
use crate::{Error, ErrorKind};

/// The error for `name`, whose event is `family`; `None` if its masks are not the fault.
pub fn fault(name: &Name<'_>, family: Family) -> Option<Error> {
    let Words { event, masks: given, .. } = Words::of(name, |_, _| Ok(false)).ok()?;
    let is_unknown = |word: &&&str| {
        let word = word.replace('.', "_");
        !family.any_masks().any(|mask| mask.is_ok_and(|mask| mask.eq_ignore_ascii_case(&word)))
    };
    let (event, has_masks) = (event.to_ascii_uppercase(), family.any_masks().next().is_some());
    let refuse = |text: String| Some(Error::new(ErrorKind::BadModifier, text));
    let start = match (given.iter().find(is_unknown), given.len()) {
        (Some(word), _) if !has_masks => {
            return refuse(format!("{event} has no masks, and {word:?} is no modifier"));
        }
        (Some(word), _) => format!("{event} has no mask {word:?}, only"),
        (None, 0) if has_masks => format!("{event} needs a mask after a colon, one of"),
        (None, 0 | 1) => return None,
        (None, _) => {
            return refuse(
                "these masks cannot share a counter: add them as separate events".into(),
            );
        }
    };
    Some(Error::deferred(ErrorKind::BadModifier, move || {
        format!("{start} {}", family.masks().unwrap_or_default().join(", "))
    }))
}
