//! Which of its table's methods of top-down analysis a core can use here.

use super::roles::METRICS;
use super::{CoreType, generic_table};
use crate::machine::cpu_list;
use crate::perf::{self, Role};
use crate::sync::lazy::unless_transient;
use crate::tables::{Counter, Method};
use crate::{Result, text_files};

impl CoreType {
    /// How top-down analysis is done on it here and now, or why it cannot be.
    pub fn topdown_method(&self) -> Result<&Method> {
        self.method.get(|| self.choose_method().cloned())
    }

    fn choose_method(&self) -> Result<&Method> {
        for method in self.table()?.topdown.iter().chain(&generic_table().topdown) {
            if self.suits(method)? {
                return Ok(method);
            }
        }
        let title = self.title()?;
        Err(self.lacks(format!(
            "{title} has no known events that tell where its issue slots go; PAPI_TOT_INS over \
             PAPI_TOT_CYC is the nearest measure"
        )))
    }

    /// Whether what the method needs is there.
    fn suits(&self, method: &Method) -> Result<bool> {
        let needs = method.needs;
        let metrics = if needs.metrics == 0 { 0 } else { 1 + 4 * usize::from(needs.metrics) };
        for &metric in METRICS.iter().take(metrics) {
            if !self.has_metric(metric)? {
                return Ok(false);
            }
        }
        if needs.smt.is_some() && needs.smt != Some(smt_is_on()?) {
            return Ok(false);
        }
        let open = |counter: &Counter| {
            let encoding = self.counter(counter)?;
            // Some hypervisors let the kernel list slots, and then refuse them.
            if needs.any_thread || encoding.role == Role::Slots {
                perf::probe(self.unit, &encoding)?;
            }
            Ok(())
        };
        Ok(unless_transient(method.counters.iter().try_for_each(open))?.is_ok())
    }
}

pub fn smt_is_on() -> Result<bool> {
    let read = |file| text_files::text(format!("/sys/devices/system/cpu/{file}").as_ref());
    if let Some(active) = read("smt/active")? {
        return Ok(active.trim() != "0");
    }
    let siblings = read("cpu0/topology/thread_siblings_list")?;
    Ok(siblings.and_then(|list| cpu_list(&list)).is_some_and(|cpus| cpus.len() > 1))
}
