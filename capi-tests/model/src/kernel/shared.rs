//! The memory that holds the kernel, and its lock.
//!
//! A forked child keeps the mapping. A new program finds it again through `/proc`, by a path in the
//! environment, and starts a kernel of its own if the path is dead or the settings differ.

use std::ffi::CString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, DerefMut};

use super::{Errno, Kernel, MAX_CPUS, Options};
use crate::real;

const VARIABLE: &str = "PMU_MODEL_KERNEL";

#[repr(C)]
struct Memory {
    key: u64,
    lock: libc::pthread_mutex_t,
    kernel: Kernel,
}

/// The mapping, which lasts as long as the process.
pub struct Shared(usize);

/// The locked kernel. All signals are blocked meanwhile, so a handler can take the lock as well.
pub struct Guard {
    memory: *mut Memory,
    /// The signal mask that comes back at the end, unless it is taken.
    pub mask: Option<u64>,
}

fn key(machine: usize, mut options: Options) -> u64 {
    let mut hasher = DefaultHasher::new();
    (machine, Options::NAMES.map(|name| options.named(name).copied())).hash(&mut hasher);
    hasher.finish()
}

impl Shared {
    /// The kernel of the program that started this one, if it has the same settings.
    pub fn join(machine: usize, options: Options) -> Option<Self> {
        let path = CString::new(std::env::var(VARIABLE).ok()?).ok()?;
        let mut link = [0u8; 32];
        real::call(
            libc::SYS_readlink,
            [path.as_ptr() as usize, link.as_mut_ptr() as usize, link.len()],
        )
        .ok()?;
        if !link.starts_with(b"/memfd:pmu-model-kernel") {
            return None;
        }
        let fd =
            real::call(libc::SYS_open, [path.as_ptr() as usize, libc::O_RDWR as usize]).ok()?;
        let address = real::map(size_of::<Memory>(), Some(fd));
        real::close(fd);
        // SAFETY: `create` gave the file this layout, and the key never changes.
        address
            .ok()
            .filter(|&at| unsafe { (*(at as *const Memory)).key } == key(machine, options))
            .map(Self)
    }

    /// A new kernel, and the variable by which other programs join it.
    pub fn create(
        machine: usize,
        options: Options,
    ) -> Result<(Self, (&'static str, String)), Errno> {
        let name = c"pmu-model-kernel".as_ptr() as usize;
        let mut fd = real::call(libc::SYS_memfd_create, [name, libc::MFD_CLOEXEC as usize])?;
        // Out of the way of tests that count descriptors or lower the limit.
        if let Ok(high) = real::call(libc::SYS_fcntl, [fd, libc::F_DUPFD_CLOEXEC as usize, 1000]) {
            real::close(std::mem::replace(&mut fd, high));
        }
        real::call(libc::SYS_ftruncate, [fd, size_of::<Memory>()])?;
        let address = real::map(size_of::<Memory>(), Some(fd))?;
        // SAFETY: the mapping is new, large enough and all zeros, which is a valid kernel. The
        // attribute is initialised before it is used.
        unsafe {
            let memory = &mut *(address as *mut Memory);
            let mut attribute = std::mem::zeroed();
            libc::pthread_mutexattr_init(&mut attribute);
            libc::pthread_mutexattr_setpshared(&mut attribute, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(&mut attribute, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(&mut memory.lock, &attribute);
            memory.key = key(machine, options);
            (memory.kernel.system.machine, memory.kernel.system.options) = (machine, options);
            memory.kernel.system.cpu_count =
                (libc::sysconf(libc::_SC_NPROCESSORS_ONLN) as usize).clamp(2, MAX_CPUS);
        }
        Ok((Self(address), (VARIABLE, format!("/proc/{}/fd/{fd}", real::pid()))))
    }

    pub fn lock(&self) -> Guard {
        let mask = Some(real::set_signal_mask(u64::MAX));
        let memory = self.0 as *mut Memory;
        // SAFETY: the mutex was initialised with the memory, which is never unmapped.
        unsafe {
            if libc::pthread_mutex_lock(&raw mut (*memory).lock) == libc::EOWNERDEAD {
                libc::pthread_mutex_consistent(&raw mut (*memory).lock);
            }
        }
        Guard { memory, mask }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: this thread holds the lock.
        unsafe { libc::pthread_mutex_unlock(&raw mut (*self.memory).lock) };
        if let Some(mask) = self.mask {
            real::set_signal_mask(mask);
        }
    }
}

impl Deref for Guard {
    type Target = Kernel;
    fn deref(&self) -> &Kernel {
        // SAFETY: the lock is held.
        unsafe { &(*self.memory).kernel }
    }
}

impl DerefMut for Guard {
    fn deref_mut(&mut self) -> &mut Kernel {
        // SAFETY: the lock is held.
        unsafe { &mut (*self.memory).kernel }
    }
}
