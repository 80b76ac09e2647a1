//! The threads of a process that have used regions, whether they still run or have ended.

use super::calls::Records;
use super::ledger::Ledger;
use super::recorder::Recorder;
use super::shared::Shared;

/// How many ended threads are reported one by one. Any further ones are added up.
const ENDED_LIMIT: usize = 1000;

#[derive(Default)]
pub struct Threads {
    pub running: Vec<&'static Recorder>,
    /// Recorders are never freed, so that a thread can reach its own without counting references.
    spare: Vec<&'static Recorder>,
    ended: Vec<Records>,
    further: Ledger,
    has_news: bool,
}

impl Threads {
    /// A recorder for the calling thread. `parent` is the one that it had before a fork.
    pub fn enrol(
        &mut self,
        shared: &'static Shared,
        parent: Option<&Recorder>,
    ) -> &'static Recorder {
        let new = || &*Box::leak(Box::new(Recorder::new(shared)));
        let recorder = self.spare.pop().unwrap_or_else(new);
        recorder.assign(parent);
        self.running.push(recorder);
        recorder
    }

    /// Keeps the records of the calling thread, which is ending.
    pub fn retire(&mut self, recorder: &'static Recorder) {
        let Some(records) = recorder.retire() else { return };
        self.running.retain(|other| !std::ptr::eq(*other, recorder));
        self.spare.push(recorder);
        self.has_news = true;
        match self.ended.len() < ENDED_LIMIT {
            true => self.ended.push(records),
            false => self.further.absorb(&records.ledger),
        }
    }

    /// Whether there has been something new to report since this was last asked.
    pub fn take_news(&mut self) -> bool {
        let has_news = std::mem::take(&mut self.has_news);
        self.running.iter().fold(has_news, |has_news, recorder| recorder.take_news() || has_news)
    }

    /// Every thread's totals so far.
    pub fn copy(&self) -> Vec<Records> {
        let ended = self.ended.iter().map(|records| Records::without_calls(&records.ledger));
        self.in_order(ended.chain(self.running.iter().filter_map(|one| one.copy())).collect())
    }

    /// Every thread's records, for the last report. `own` is the calling thread's recorder.
    pub fn surrender(&mut self, own: Option<&Recorder>) -> Vec<Records> {
        let is_own = |recorder| own.is_some_and(|own| std::ptr::eq(own, recorder));
        let mut all = std::mem::take(&mut self.ended);
        all.extend(self.running.iter().filter_map(|&one| one.surrender(is_own(one))));
        self.in_order(all)
    }

    /// As they were created, and without those that began no region.
    fn in_order(&self, mut all: Vec<Records>) -> Vec<Records> {
        // Thread ids wrap around, so the first thread need not have the lowest.
        let pid = std::process::id();
        all.sort_by_key(|one| one.ledger.thread_id.map(|id| (id as u32).wrapping_sub(pid)));
        all.push(Records::without_calls(&self.further));
        all.retain(|one| !one.ledger.nodes.is_empty());
        all
    }
}
