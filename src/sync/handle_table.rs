//! A table of values by small number, which signal handlers can use while other threads change it.
//!
//! Slots are never freed or moved. Each counts its users, so that a value is changed or dropped only
//! when nobody looks at it. Sharing never waits unless another thread is changing that very value.
//! Being counted takes two atomic instructions, so a user may leave notes that others read without.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicUsize};

use crate::sys::thread;

const CHUNK: usize = 512;
const CHUNKS: usize = 2048;
/// How many slots a table has.
pub const SLOT_LIMIT: usize = CHUNK * CHUNKS;

const NOTES: usize = 4;

const EXCLUSIVE: u32 = 1 << 31;
/// About ten seconds. Longer means that the other user is a call that we have interrupted, or one
/// that a handler jumped out of.
const PATIENCE: u32 = 10_000;

/// On a cache line of its own, since each thread writes to the slots that it uses.
#[repr(C, align(64))]
struct Slot<T> {
    /// How many share the value, with `EXCLUSIVE` on top while one wants it alone.
    users: AtomicU32,
    /// Which thread that is, from before `EXCLUSIVE` is set until after it is cleared.
    holder: AtomicUsize,
    value: UnsafeCell<Option<Box<T>>>,
    /// Each is inverted, so that 0 is none. They are wiped whenever the value is held.
    notes: [AtomicI32; NOTES],
    sign: AtomicU32,
}

/// Why a slot could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    Vacant,
    Busy,
}

#[repr(C)]
pub struct Slots<T> {
    /// In place of the first chunk, so that the usual numbers are the quickest to reach.
    first: [Slot<T>; CHUNK],
    chunks: [AtomicPtr<[Slot<T>; CHUNK]>; CHUNKS],
    /// One more than the highest number ever filled.
    extent: AtomicUsize,
}

// SAFETY: a value is shared between threads only as `&T`, and is otherwise reached by one at a time.
unsafe impl<T: Send + Sync> Sync for Slots<T> {}

impl<T> Slots<T> {
    pub const fn new() -> Self {
        Self {
            first: [const { Slot::new() }; CHUNK],
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS],
            extent: AtomicUsize::new(0),
        }
    }

    /// The numbers that may have a value.
    pub fn numbers(&self) -> std::ops::Range<usize> {
        0..self.extent.load(Acquire)
    }

    #[inline(always)]
    fn slot(&self, number: usize) -> Result<&Slot<T>, Refused> {
        if let Some(slot) = self.first.get(number) {
            return Ok(slot);
        }
        let chunk = self.chunks.get(number / CHUNK).ok_or(Refused::Vacant)?.load(Acquire);
        // SAFETY: a chunk is whole when it is published, and is never freed.
        unsafe { chunk.as_ref() }.map(|chunk| &chunk[number % CHUNK]).ok_or(Refused::Vacant)
    }

    /// Puts `value` at `number`, in place of any other.
    pub fn fill(&self, number: usize, value: T) -> Result<(), Refused> {
        let chunk = self.chunks.get(number / CHUNK).ok_or(Refused::Vacant)?;
        if number >= CHUNK && chunk.load(Acquire).is_null() {
            let new = Box::into_raw(Box::new(std::array::from_fn(|_| Slot::new())));
            if chunk.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err() {
                // SAFETY: it came from `into_raw` above, and nobody else has seen it.
                drop(unsafe { Box::from_raw(new) });
            }
        }
        self.extent.fetch_max(number + 1, Release);
        let value = Box::new(value);
        self.slot(number)?.hold()?.replace(Some(value));
        Ok(())
    }

    /// The value at `number`, which others may be looking at too.
    #[inline(always)]
    pub fn share(&self, number: usize) -> Result<Shared<'_, T>, Refused> {
        let slot = self.slot(number)?;
        if join(&slot.users) & EXCLUSIVE != 0 {
            slot.share_later()?;
        }
        // SAFETY: we have just joined.
        unsafe { slot.joined() }.ok_or(Refused::Vacant)
    }

    /// As [`Self::share`] in the fewest instructions, for the usual case only.
    #[inline(always)]
    pub fn share_at_once(&self, number: usize) -> Option<Shared<'_, T>> {
        self.first.get(number)?.share_unless_held()
    }

    /// As [`Self::share`], but gives up rather than wait.
    pub fn share_unless_held(&self, number: usize) -> Option<Shared<'_, T>> {
        self.slot(number).ok()?.share_unless_held()
    }

    /// The note at `place`, if one was left since the value at `number` was last held.
    #[inline(always)]
    pub fn note(&self, number: usize, place: usize) -> Option<i32> {
        let inverted = self.slot(number).ok()?.notes[place].load(Relaxed);
        (inverted != 0).then_some(!inverted)
    }

    /// A word that outlives the values at `number`, on which each can show what changes while it is shared.
    #[inline(always)]
    pub fn sign(&self, number: usize) -> Option<&AtomicU32> {
        self.slot(number).ok().map(|slot| &slot.sign)
    }

    /// The value at `number`, once nobody else is looking at it.
    pub fn hold(&self, number: usize) -> Result<Held<'_, T>, Refused> {
        let mut held = self.slot(number)?.hold()?;
        if held.contents().is_some() { Ok(held) } else { Err(Refused::Vacant) }
    }

    /// Forgets the users that a fork left behind in the parent.
    ///
    /// # Safety
    /// No other thread may exist, and this one must not be using a slot.
    pub unsafe fn forget_users(&self) {
        let used = self.numbers().filter_map(|number| self.slot(number).ok());
        used.filter(|slot| slot.users.load(Relaxed) != 0)
            .for_each(|slot| slot.users.store(0, Relaxed));
    }
}

impl<T> Slot<T> {
    const fn new() -> Self {
        Self {
            users: AtomicU32::new(0),
            holder: AtomicUsize::new(0),
            value: UnsafeCell::new(None),
            notes: [const { AtomicI32::new(0) }; NOTES],
            sign: AtomicU32::new(0),
        }
    }

    /// # Safety
    /// The caller must have joined the users, while nobody had the value alone.
    #[inline(always)]
    unsafe fn joined(&self) -> Option<Shared<'_, T>> {
        let shared = Shared(self);
        // SAFETY: the caller's promise.
        unsafe { &*self.value.get() }.is_some().then_some(shared)
    }

    #[inline(always)]
    fn share_unless_held(&self) -> Option<Shared<'_, T>> {
        if join(&self.users) & EXCLUSIVE != 0 {
            leave(&self.users);
            return None;
        }
        // SAFETY: we have just joined.
        unsafe { self.joined() }
    }

    /// Waits until `ready`, unless the holder is this thread: then we are in a signal handler.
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

    #[cold]
    fn share_later(&self) -> Result<(), Refused> {
        self.users.fetch_sub(1, Relaxed);
        let if_shared = |users| (users & EXCLUSIVE == 0).then_some(users + 1);
        self.wait(|| self.users.fetch_update(Acquire, Relaxed, if_shared).is_ok())
    }

    fn hold(&self) -> Result<Held<'_, T>, Refused> {
        let me = thread::handle();
        self.wait(|| self.holder.compare_exchange(0, me, Acquire, Relaxed).is_ok())?;
        let held = Held(self);
        for attempt in 1..PATIENCE {
            if self.users.fetch_or(EXCLUSIVE, Acquire) & !EXCLUSIVE == 0 {
                self.notes.iter().for_each(|note| note.store(0, Relaxed));
                return Ok(held);
            }
            // The user that we wait for may be in a signal handler that waits to share the value.
            if attempt.is_multiple_of(64) {
                self.users.fetch_and(!EXCLUSIVE, Relaxed);
            }
            thread::pause(attempt);
        }
        Err(Refused::Busy)
    }
}

/// Counts a user in, and returns the word as it was.
#[inline(always)]
fn join(users: &AtomicU32) -> u32 {
    // Arm's atomics are calls that first look for newer instructions, which would be a sixth of all
    // that a read adds to the caller's counts.
    #[cfg(target_arch = "aarch64")]
    {
        let before;
        // SAFETY: this is an acquiring fetch-and-add on an atomic.
        unsafe {
            std::arch::asm!("2: ldaxr {0:w}, [{1}]", "add {2:w}, {0:w}, #1", "stxr {3:w}, {2:w}, [{1}]", "cbnz {3:w}, 2b",
                out(reg) before, in(reg) users.as_ptr(), out(reg) _, out(reg) _, options(nostack, preserves_flags));
        }
        before
    }
    #[cfg(not(target_arch = "aarch64"))]
    users.fetch_add(1, Acquire)
}

#[inline(always)]
fn leave(users: &AtomicU32) {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is a releasing fetch-and-subtract on an atomic.
    unsafe {
        std::arch::asm!("2: ldxr {1:w}, [{0}]", "sub {1:w}, {1:w}, #1", "stlxr {2:w}, {1:w}, [{0}]", "cbnz {2:w}, 2b",
            in(reg) users.as_ptr(), out(reg) _, out(reg) _, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "aarch64"))]
    users.fetch_sub(1, Release);
}

/// A filled slot, among whose users we are counted.
pub struct Shared<'a, T>(&'a Slot<T>);

impl<T> Shared<'_, T> {
    /// Notes something about the value that only a holder can change.
    pub fn leave_note(&self, place: usize, note: i32) {
        self.0.notes[place].store(!note, Relaxed);
    }
}

impl<T> Deref for Shared<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the slot was filled when we joined, and does not change until we have left.
        unsafe { (*self.0.value.get()).as_deref().unwrap_unchecked() }
    }
}

impl<T> Drop for Shared<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        leave(&self.0.users);
    }
}

pub struct Held<'a, T>(&'a Slot<T>);

impl<T> Held<'_, T> {
    fn contents(&mut self) -> &mut Option<Box<T>> {
        // SAFETY: a `Held` is handed out only when there are no other users.
        unsafe { &mut *self.0.value.get() }
    }

    /// Empties the slot.
    pub fn vacate(self) {
        self.replace(None);
    }

    /// The old value is freed once the slot is open again. A signal handler that waits for the slot may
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
        unsafe { &*self.0.value.get() }.as_deref().expect("only a filled slot is handed out")
    }
}

impl<T> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.contents().as_deref_mut().expect("only a filled slot is handed out")
    }
}

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        self.0.users.fetch_and(!EXCLUSIVE, Release);
        self.0.holder.store(0, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_dropped_only_once_its_slot_is_open() {
        static SLOTS: Slots<Witness> = Slots::new();
        static OPEN_AT_DROP: AtomicU32 = AtomicU32::new(0);
        struct Witness;
        impl Drop for Witness {
            fn drop(&mut self) {
                OPEN_AT_DROP
                    .fetch_add((SLOTS.share(0).err() != Some(Refused::Busy)).into(), Relaxed);
            }
        }
        SLOTS.fill(0, Witness).unwrap();
        SLOTS.fill(0, Witness).unwrap();
        let held = SLOTS.hold(0).unwrap();
        assert!(SLOTS.share_unless_held(0).is_none());
        held.vacate();
        assert_eq!(OPEN_AT_DROP.load(Relaxed), 2);
    }
}
