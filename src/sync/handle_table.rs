//! A table of values by small number, which signal handlers can use while other threads change it.
//!
//! Its rows are never freed or moved. Each counts its users, so that a value is changed or dropped only
//! when nobody looks at it. Sharing never waits unless another thread is changing that very value.

#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::{
    OnceLock,
    atomic::{AtomicU32, AtomicUsize},
};

#[cfg(loom)]
use crate::stand_ins::{AtomicU32, AtomicUsize, OnceLock};

use crate::sys::thread;

/// The rows are made a chunk at a time, and each chunk is twice as long as the last.
const FIRST_CHUNK: usize = if cfg!(loom) { 2 } else { 32 };
const CHUNKS: usize = 16;
/// How many values a table can have.
pub const HANDLE_LIMIT: usize = 1 << 20;

const EXCLUSIVE: u32 = 1 << 31;
/// About ten seconds. Longer means that the other user is a call that we have interrupted, or one
/// that a handler jumped out of.
const PATIENCE: u32 = 10_000;

/// On a cache line of its own, since each thread writes to the rows that it uses.
#[repr(align(64))]
struct Row<T> {
    /// How many share the value, with `EXCLUSIVE` on top while one wants it alone.
    users: AtomicU32,
    /// Which thread that is, from before `EXCLUSIVE` is set until after it is cleared.
    holder: AtomicUsize,
    value: UnsafeCell<Option<Box<T>>>,
}

// SAFETY: a value is shared between threads only as `&T`, and is otherwise reached by one at a time.
unsafe impl<T: Send + Sync> Sync for Row<T> {}

/// Why a value could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    Vacant,
    Busy,
}

pub struct HandleTable<T> {
    chunks: [OnceLock<Box<[Row<T>]>>; CHUNKS],
}

/// The chunk that has the row with this number, and the row's place in it.
fn locate(number: usize) -> (usize, usize) {
    let chunk = (number / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, number - FIRST_CHUNK * ((1 << chunk) - 1))
}

impl<T> HandleTable<T> {
    pub const fn new() -> Self {
        Self { chunks: [const { OnceLock::new() }; CHUNKS] }
    }

    fn row(&self, number: usize) -> Result<&Row<T>, Refused> {
        let row = |(chunk, place): (usize, usize)| self.chunks.get(chunk)?.get()?.get(place);
        row((0, number)).or_else(|| row(locate(number))).ok_or(Refused::Vacant)
    }

    /// Puts `value` at `number`, in place of any other. The caller must hold off `fork`.
    pub fn fill(&self, number: usize, value: T) -> Result<(), Refused> {
        let (chunk, _) = locate(number);
        let rows = || (0..FIRST_CHUNK << chunk).map(|_| Row::new()).collect();
        self.chunks.get(chunk).ok_or(Refused::Vacant)?.get_or_init(rows);
        let value = Box::new(value);
        self.row(number)?.hold()?.replace(Some(value));
        Ok(())
    }

    /// The value at `number`, which others may be looking at too.
    pub fn share(&self, number: usize) -> Result<Shared<'_, T>, Refused> {
        let row = self.row(number)?;
        if !row.try_join() {
            row.wait(|| row.users.load(Relaxed) & EXCLUSIVE == 0 && row.try_join())?;
        }
        // SAFETY: we have just joined.
        unsafe { row.joined() }.ok_or(Refused::Vacant)
    }

    /// As [`Self::share`], but gives up rather than wait.
    pub fn share_unless_held(&self, number: usize) -> Option<Shared<'_, T>> {
        let row = self.row(number).ok().filter(|row| row.try_join())?;
        // SAFETY: we have just joined.
        unsafe { row.joined() }
    }

    /// The value at `number`, once nobody else is looking at it.
    pub fn hold(&self, number: usize) -> Result<Held<'_, T>, Refused> {
        self.row(number)?.hold()?.filled().ok_or(Refused::Vacant)
    }

    /// In a forked child, forgets the users that were left behind in the parent, and holds each value.
    ///
    /// # Safety
    /// No other thread may exist, and this one must not be using the table.
    pub unsafe fn take_over(&self) -> impl Iterator<Item = Held<'_, T>> {
        self.chunks.iter().filter_map(OnceLock::get).flatten().filter_map(|row| {
            row.users.store(0, Relaxed);
            row.holder.store(0, Relaxed);
            row.hold().ok()?.filled()
        })
    }
}

impl<T> Row<T> {
    fn new() -> Self {
        Self { users: AtomicU32::new(0), holder: AtomicUsize::new(0), value: UnsafeCell::new(None) }
    }

    /// Counts a user in, unless somebody wants the value alone.
    fn try_join(&self) -> bool {
        let has_joined = self.users.fetch_add(1, Acquire) & EXCLUSIVE == 0;
        if !has_joined {
            self.users.fetch_sub(1, Relaxed);
        }
        has_joined
    }

    /// # Safety
    /// The caller must have joined the users, and leaves them when the result is dropped.
    unsafe fn joined(&self) -> Option<Shared<'_, T>> {
        // SAFETY: nobody changes the value while it has users.
        let value = unsafe { &*self.value.get() }.as_deref();
        if value.is_none() {
            self.users.fetch_sub(1, Release);
        }
        Some(Shared { value: value?.into(), users: &self.users })
    }

    /// Waits until `ready`, unless the holder is this thread: then we are in a signal handler.
    #[cold]
    fn wait(&self, mut ready: impl FnMut() -> bool) -> Result<(), Refused> {
        for attempt in 0..PATIENCE {
            if ready() {
                return Ok(());
            }
            if self.holder.load(Relaxed) == thread::handle() {
                break;
            }
            thread::pause(attempt);
        }
        Err(Refused::Busy)
    }

    fn hold(&self) -> Result<Held<'_, T>, Refused> {
        let me = thread::handle();
        self.wait(|| self.holder.compare_exchange(0, me, Acquire, Relaxed).is_ok())?;
        let held = Held(self);
        for attempt in 1..PATIENCE {
            if self.users.fetch_or(EXCLUSIVE, Acquire) & !EXCLUSIVE == 0 {
                return Ok(held);
            }
            // One of the users may have been interrupted by a signal handler that now waits to share
            // the value too. Neither could go on, so the handler is let in from time to time.
            if attempt.is_multiple_of(64) {
                self.users.fetch_and(!EXCLUSIVE, Relaxed);
            }
            thread::pause(attempt);
        }
        Err(Refused::Busy)
    }
}

/// A value, among whose users we are counted.
pub struct Shared<'a, T> {
    /// Not a reference, which would have to stay valid until after the drop.
    value: std::ptr::NonNull<T>,
    users: &'a AtomicU32,
}

impl<T> Deref for Shared<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value does not change until we have left its users.
        unsafe { self.value.as_ref() }
    }
}

impl<T> Drop for Shared<'_, T> {
    fn drop(&mut self) {
        self.users.fetch_sub(1, Release);
    }
}

/// A value that has no other users.
pub struct Held<'a, T>(&'a Row<T>);

impl<T> Held<'_, T> {
    fn contents(&mut self) -> &mut Option<Box<T>> {
        // SAFETY: a `Held` is handed out only when there are no other users.
        unsafe { &mut *self.0.value.get() }
    }

    fn filled(mut self) -> Option<Self> {
        self.contents().is_some().then_some(self)
    }

    /// Drops the value.
    pub fn vacate(self) {
        self.replace(None);
    }

    /// The old value is freed once the row is open again. A signal handler that waits for the row may
    /// have interrupted the allocator.
    fn replace(mut self, value: Option<Box<T>>) {
        let old = std::mem::replace(self.contents(), value);
        drop(self);
        drop(old);
    }
}

impl<T> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: as in `contents`.
        unsafe { &*self.0.value.get() }.as_deref().expect("only a filled row is handed out")
    }
}

impl<T> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.contents().as_deref_mut().expect("only a filled row is handed out")
    }
}

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        self.0.users.fetch_and(!EXCLUSIVE, Release);
        self.0.holder.store(0, Release);
    }
}

#[cfg(all(test, not(loom)))]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    #[test]
    fn each_number_has_a_row_of_its_own() {
        let places =
            (0..CHUNKS).flat_map(|chunk| (0..FIRST_CHUNK << chunk).map(move |at| (chunk, at)));
        assert!((0..HANDLE_LIMIT).map(locate).eq(places.take(HANDLE_LIMIT)));
    }

    #[test]
    fn a_value_is_dropped_only_once_its_row_is_open() {
        static TABLE: HandleTable<Witness> = HandleTable::new();
        static OPEN_AT_DROP: AtomicU32 = AtomicU32::new(0);
        struct Witness;
        impl Drop for Witness {
            fn drop(&mut self) {
                let is_open = TABLE.share(0).err() != Some(Refused::Busy);
                OPEN_AT_DROP.fetch_add(is_open.into(), Relaxed);
            }
        }
        TABLE.fill(0, Witness).unwrap();
        TABLE.fill(0, Witness).unwrap();
        let held = TABLE.hold(0).unwrap();
        assert!(TABLE.share_unless_held(0).is_none());
        held.vacate();
        assert_eq!(OPEN_AT_DROP.load(Relaxed), 2);
    }
}
