//! The steady background load of each CPU, which runs in real time.

use crate::kernel::{Kernel, Place, System};
use crate::quantity::{Amounts, Quantity};
use crate::real;
use crate::work::{self, Work};

/// One second of each CPU and each socket.
pub struct Load {
    cpus: Vec<Amounts>,
    sockets: [Amounts; 2],
}

impl Load {
    /// From text such as `*:;1:fp_double_128=2e9`. CPUs that are not named are idle.
    pub fn parse(text: &str, system: &System) -> Option<Self> {
        let mut cpus = vec![work::idle_second(); system.cpu_count];
        for entry in text.split(';').filter(|entry| !entry.is_empty()) {
            let (which, mix) = entry.split_once(':')?;
            let chosen = match which.trim() {
                "*" => 0..cpus.len(),
                number => number.parse().ok().map(|cpu| cpu..cpu + 1)?,
            };
            let work = Work::per_second(mix)?;
            for cpu in chosen {
                *cpus.get_mut(cpu)? =
                    work.amounts(system.machine().pipeline(system.core_of(cpu)), system.smt());
            }
        }
        let mut sockets = [Amounts::ZERO; 2];
        for (cpu, amounts) in cpus.iter().enumerate() {
            let socket = &mut sockets[system.socket_of(cpu)];
            socket.add(amounts);
            socket[Quantity::Ns] = work::SECOND;
        }
        Some(Self { cpus, sockets })
    }

    /// Brings a CPU or a socket up to now.
    pub fn run(&self, kernel: &mut Kernel, place: Place) {
        let rate = match place {
            Place::Cpu(cpu) => &self.cpus[cpu],
            Place::Shared(socket @ ..2) => &self.sockets[socket],
            Place::Shared(_) => return,
            Place::Task(_) | Place::Nowhere => return,
        };
        kernel.run_load(place, rate, real::clock_ns(libc::CLOCK_MONOTONIC));
    }
}
