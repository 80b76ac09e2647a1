//! Facts about the running machine and process, from sysfs, /proc and the loader. Each is looked up
//! on first use.

mod caches;
pub mod clock;
mod files;
mod process;
mod processor;
mod sharing;
mod system;
pub mod tasks;
mod tlbs;
mod topology;

pub use crate::sys::vector::sve_bits;
pub use caches::{Cache, Holds, caches};
pub use files::cpu_list;
pub(crate) use files::online_cpus;
pub use process::{LoadedFile, Memory, executable, memory, shared_libraries};
pub(crate) use processor::is_virtual;
pub use processor::{Processor, processor};
pub(crate) use sharing::share_an_instance;
pub use system::{boot_id, host_name, kernel_release};
pub use tlbs::{Tlb, tlbs};
pub use topology::{Cpu, Node, Topology, package_of, topology};
