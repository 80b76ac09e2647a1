//! Recorders and counting sets. A reader gets copies of their contents, which it must `free`.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;

use crate::{Failure, Outcome};

pub type Comparison = unsafe extern "C" fn(*const c_void, *const c_void) -> c_int;

/// A copy of some bytes in memory from `malloc`, which is aligned for any C type.
pub struct Copied {
    start: *mut u8,
    length: usize,
}

impl Copied {
    pub fn of(bytes: &[u8]) -> Outcome<Self> {
        // SAFETY: malloc takes no pointers.
        let start = unsafe { libc::malloc(bytes.len().max(1)) }.cast::<u8>();
        if start.is_null() {
            return Err(Failure::NoMemory);
        }
        // SAFETY: the block is new, and has room for the bytes.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(Self { start, length: bytes.len() })
    }

    /// Leaves the block to the reader.
    pub fn hand_over(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).start.cast()
    }

    /// Taking it for values of `size` bytes, the one that `percent` of them lie below.
    pub fn percentile(self, size: usize, compare: Comparison, percent: usize) -> Outcome<Self> {
        let count = self.length / size;
        let place = (count * percent / 100).min(count.checked_sub(1).ok_or(Failure::NoEvent)?);
        // SAFETY: the block holds `count` values of the type that the publisher's function compares.
        Self::of(unsafe {
            libc::qsort(self.start.cast(), count, size, Some(compare));
            std::slice::from_raw_parts(self.start.add(place * size), size)
        })
    }
}

impl Drop for Copied {
    fn drop(&mut self) {
        // SAFETY: the block is from malloc, and was not handed over.
        unsafe { libc::free(self.start.cast()) };
    }
}

/// A series of values of one size.
pub struct Recorder {
    pub size: usize,
    pub compare: Option<Comparison>,
    pub bytes: Vec<u8>,
    /// The ids of the events that give its length and its percentiles.
    pub companions: Vec<u32>,
}

impl Recorder {
    pub fn record(&mut self, value: &[u8]) -> Outcome {
        if value.len() != self.size {
            return Err(Failure::Invalid("the value's size is not the one that the recorder has"));
        }
        self.bytes.try_reserve(value.len()).map_err(|_| Failure::NoMemory)?;
        self.bytes.extend_from_slice(value);
        Ok(())
    }
}

/// How often each element has been inserted and not removed.
#[derive(Default)]
pub struct CountingSet {
    /// By the publisher's type number, then by the bytes that tell elements apart.
    elements: BTreeMap<u32, BTreeMap<Box<[u8]>, Element>>,
}

struct Element {
    count: u32,
    bytes: Box<[u8]>,
}

/// `cset_list_object_t`.
#[repr(C)]
struct Node {
    count: u32,
    type_id: u32,
    size: usize,
    element: *mut c_void,
    next: *mut c_void,
}

impl CountingSet {
    pub fn insert(&mut self, type_id: u32, key: &[u8], bytes: &[u8]) {
        let elements = self.elements.entry(type_id).or_default();
        match elements.get_mut(key) {
            Some(element) => element.count = element.count.saturating_add(1),
            None => drop(elements.insert(key.into(), Element { count: 1, bytes: bytes.into() })),
        }
    }

    /// An element that is absent is no error, since a reader's reset may have emptied the set.
    pub fn remove(&mut self, type_id: u32, key: &[u8]) {
        let Some(elements) = self.elements.get_mut(&type_id) else { return };
        match elements.get_mut(key) {
            Some(element) if element.count > 1 => element.count -= 1,
            _ => drop(elements.remove(key)),
        }
    }

    pub fn clear(&mut self) {
        self.elements.clear();
    }

    /// The first node of a list of its elements; null if it has none.
    pub fn list(&self) -> Outcome<*mut c_void> {
        // Every block is allocated before any is handed over, so that a failure leaks none.
        let mut blocks = Vec::new();
        for (&type_id, elements) in &self.elements {
            for Element { count, bytes } in elements.values() {
                blocks.push((
                    *count,
                    type_id,
                    Copied::of(bytes)?,
                    Copied::of(&[0; size_of::<Node>()])?,
                ));
            }
        }
        Ok(blocks.into_iter().fold(ptr::null_mut(), |next, (count, type_id, element, node)| {
            let (size, node) = (element.length, node.hand_over());
            let filled = Node { count, type_id, size, element: element.hand_over(), next };
            // SAFETY: the block has the size of a node, and malloc aligned it.
            unsafe { node.cast::<Node>().write(filled) };
            node
        }))
    }
}
