//! Decoded instructions by address, each with a copy that can run out of line. The table only
//! grows, and takes no lock.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::decode::{self, Decoded, Kind};
use super::execute::JUMP_BACK;
use crate::real;

/// How an instruction is carried out.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// In place, with a trap after it.
    Step,
    /// By running its copy, with the program's vector registers if it needs them.
    Copy {
        vectors: bool,
    },
    /// A branch on the condition in the low bits of its opcode.
    Conditional(u8),
    Jump,
    Call,
    Return,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub instruction: Instruction,
    pub kind: Kind,
    pub way: Way,
    original: [u8; 15],
    pub copy: [u8; 15 + JUMP_BACK.len()],
}

impl Entry {
    pub fn repeats(&self) -> bool {
        self.instruction.has_rep_prefix() || self.instruction.has_repne_prefix()
    }
}

const PROBES: usize = 8;
static TABLE: [AtomicPtr<Entry>; 1 << 18] = [const { AtomicPtr::new(null_mut()) }; 1 << 18];

/// Executable memory near the code of one region, so that relative addresses still reach.
struct Arena {
    region: AtomicUsize,
    start: AtomicPtr<Entry>,
    used: AtomicUsize,
}

const ARENA_ENTRIES: usize = 1 << 17;
const REGION: usize = 1 << 29;
static ARENAS: [Arena; 16] = [const {
    Arena {
        region: AtomicUsize::new(0),
        start: AtomicPtr::new(null_mut()),
        used: AtomicUsize::new(0),
    }
}; 16];

fn allocate_near(address: usize) -> Option<*mut Entry> {
    let region = address / REGION + 1;
    let arena = ARENAS.iter().find(|arena| {
        let claim = arena.region.compare_exchange(0, region, Ordering::AcqRel, Ordering::Acquire);
        if claim.is_ok() {
            let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            let (hint, bytes) =
                (region.abs_diff(2).max(1) * REGION, ARENA_ENTRIES * size_of::<Entry>());
            let start = real::call(
                libc::SYS_mmap,
                [hint, bytes, protection as usize, flags as usize, usize::MAX],
            );
            arena.start.store(start.unwrap_or(0) as *mut Entry, Ordering::Release);
        }
        claim.is_ok() || claim == Err(region)
    })?;
    let (start, index) =
        (arena.start.load(Ordering::Acquire), arena.used.fetch_add(1, Ordering::Relaxed));
    (!start.is_null() && index < ARENA_ENTRIES).then(|| start.wrapping_add(index))
}

fn way(decoded: &Decoded, bytes: &[u8]) -> Way {
    use Mnemonic::*;
    let instruction = &decoded.instruction;
    let plain_target = instruction.segment_prefix() != Register::FS;
    match instruction.mnemonic() {
        Jmp if plain_target => Way::Jump,
        Call if plain_target => Way::Call,
        Ret if instruction.op_count() == 0 => Way::Return,
        INVALID | Syscall | Cpuid | Rdpmc | Pushfq | Popfq | Int | Int1 | Int3 | Ud0 | Ud1
        | Ud2 | Hlt => Way::Step,
        Jmp | Call | Ret | Retf | Iretq | Loop | Loope | Loopne | Jrcxz | Jecxz | Xbegin => {
            Way::Step
        }
        _ if instruction.op0_kind() == OpKind::NearBranch64 => {
            Way::Conditional(bytes[decoded.offsets.immediate_offset() - 1] & 0xf)
        }
        _ => Way::Copy { vectors: decode::may_use_vectors(instruction) },
    }
}

/// An entry that is to lie at `home`.
fn prepare(decoded: &Decoded, bytes: &[u8], home: *mut Entry) -> Entry {
    let instruction = decoded.instruction;
    let (kind, way) = (decode::kind(&instruction), way(decoded, bytes));
    let mut entry = Entry { instruction, kind, way, original: [0; 15], copy: [0; _] };
    entry.original[..bytes.len()].copy_from_slice(bytes);
    entry.copy[..bytes.len()].copy_from_slice(bytes);
    entry.copy[bytes.len()..][..JUMP_BACK.len()].copy_from_slice(&JUMP_BACK);
    if instruction.is_ip_rel_memory_operand() && matches!(way, Way::Copy { .. }) {
        let end = home as usize + std::mem::offset_of!(Entry, copy) + bytes.len();
        match i32::try_from(instruction.ip_rel_memory_address() as i64 - end as i64) {
            Ok(distance) => entry.copy[decoded.offsets.displacement_offset()..][..4]
                .copy_from_slice(&distance.to_le_bytes()),
            Err(_) => entry.way = Way::Step,
        }
    }
    entry
}

/// The entry for an address. If there is no room, it is put in `spare` and has to be stepped.
///
/// # Safety
/// An instruction begins at the address, in readable memory.
pub unsafe fn look_up(address: u64, spare: &mut Option<Entry>) -> &Entry {
    let first = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 46) as usize;
    // SAFETY: as the caller promises.
    let byte_at = |offset: usize| unsafe { *(address as *const u8).add(offset) };
    let mut free = None;
    for slot in (first..first + PROBES).map(|index| &TABLE[index % TABLE.len()]) {
        // SAFETY: a slot is null, or points to an entry that is never changed or freed.
        match unsafe { slot.load(Ordering::Acquire).as_ref() } {
            Some(entry) if entry.instruction.ip() != address => continue,
            Some(entry)
                if (0..entry.instruction.len()).all(|at| entry.original[at] == byte_at(at)) =>
            {
                return entry;
            }
            _ => free = Some(slot),
        }
        break;
    }
    // SAFETY: as the caller promises; a new entry is this thread's own until it is stored.
    unsafe {
        let decoded = decode::decode(address);
        let bytes = std::slice::from_raw_parts(address as *const u8, decoded.instruction.len());
        let Some((slot, home)) =
            free.and_then(|slot| Some((slot, allocate_near(address as usize)?)))
        else {
            return spare.insert(Entry { way: Way::Step, ..prepare(&decoded, bytes, null_mut()) });
        };
        home.write(prepare(&decoded, bytes, home));
        slot.store(home, Ordering::Release);
        &*home
    }
}
