//! What a beginning, a read and an end do to a thread's records. Whatever allocates is done
//! [aside](Meter::aside).

use std::ops::DerefMut;

use super::journal::{Entry, Journal, Moment};
use super::lap::NSEC;
use super::ledger::{Ledger, Sum, UNCOUNTED};
use super::meter::Meter;
use super::nesting::{DEPTH_LIMIT, Nesting};

/// What a thread has to report.
#[derive(Debug, Default)]
pub struct Records {
    pub ledger: Ledger,
    pub journal: Journal,
    /// Until then, its calls are not the program's.
    pub is_rehearsed: bool,
}

impl Records {
    pub fn without_calls(ledger: &Ledger) -> Self {
        Self { ledger: ledger.clone(), ..Self::default() }
    }

    fn forget(&mut self, name: u32) {
        self.ledger.forget(name);
        self.journal.forget(name);
    }
}

/// What the user is to be told of a call.
#[derive(Clone, Copy)]
pub enum Flaw {
    TooDeep,
    Unmatched(Moment),
    ReadDropped,
    Uncounted,
    ResetWhileOpen,
}

/// What only the thread itself needs.
#[derive(Debug, Default)]
pub struct Calls {
    pub meter: Meter,
    pub nesting: Nesting,
    /// The ledger's table for the meter's laps.
    table: u32,
    /// The mark of the latest read or end, until it is made a lap.
    pub latest: Vec<u64>,
}

impl Calls {
    /// Makes room for the laps of the meter as it is now.
    pub fn follow_meter(&mut self, ledger: &mut Ledger) {
        (self.table, self.latest) = (ledger.table_for(&self.meter.shape), self.meter.shape.zeros());
    }

    /// The number and the node of a region that begins, if there is room for it. A loop begins the one
    /// that it began last time, and a call inside another of the same name shares its node.
    #[inline]
    pub fn find_place(&self, ledger: &mut Ledger, name: &str) -> Option<(u32, u32)> {
        let (last, around) = (self.nesting.spare(self.latest.len())?, self.nesting.around());
        let number = ledger.names.find_likely(name, last.name)?;
        let is_again = number == last.name && ledger.nodes[last.node as usize].parent == around;
        let node = match self.nesting.innermost(number) {
            Some(namesake) => namesake.node,
            None if is_again => last.node,
            None => ledger.find_node(number, around)?,
        };
        ledger.begin_call(node);
        Some((number, node))
    }

    /// As [`Self::find_place`], and makes the room; `None` if too many regions are open. The records
    /// are not locked while the counters are read, as that is when most signals arrive.
    #[cold]
    pub fn make_place<Locked: DerefMut<Target = Records>>(
        &mut self,
        lock: impl Fn() -> crate::Result<Locked>,
        name: &str,
    ) -> crate::Result<Option<(u32, u32)>> {
        let Self { meter, nesting, table, latest } = self;
        let is_nested = nesting.depth > 0;
        let mut make = || {
            let ledger = &mut lock()?.ledger;
            let number = ledger.names.add(name);
            if nesting.depth == DEPTH_LIMIT {
                nesting.uses(number).unmeasured += 1;
                return Ok(None);
            }
            nesting.make_room(number, latest.len());
            ledger.make_room(Sum { name: number, table: *table });
            let namesake = nesting.innermost(number).map(|open| open.node);
            let node = namesake.unwrap_or_else(|| ledger.add_node(number, nesting.around()));
            ledger.begin_call(node);
            Ok(Some((number, node)))
        };
        if is_nested { meter.aside(make) } else { make() }
    }

    /// Records the latest mark as a read or the end of the innermost open region of this name.
    #[inline(always)]
    pub fn record(
        &mut self,
        records: &mut Records,
        name: &str,
        moment: Moment,
        listed: u64,
    ) -> Result<(), Flaw> {
        let Self { meter, nesting, table, latest } = self;
        let Records { ledger, journal, .. } = records;
        let number = ledger.names.find_likely(name, nesting.latest().map_or(0, |open| open.name));
        let number = number.ok_or(Flaw::Unmatched(moment))?;
        if nesting.is_unmeasured(number) {
            nesting.uses(number).unmeasured -= u64::from(moment == Moment::End);
            return Ok(());
        }
        let open = nesting.innermost(number).ok_or(Flaw::Unmatched(moment))?;
        let (now_nsec, id, parent, node) = (latest[NSEC], open.id, open.parent_id, open.node);
        let shape = meter.measure(latest, &open.mark);
        let is_counted = shape.has_counts();
        let sum = Sum { name: number, table: if is_counted { *table } else { UNCOUNTED } };
        let lap = &mut latest[..shape.words()];
        if moment == Moment::Read {
            open.leave_out_recursion(shape, lap);
            let reads = &mut nesting.uses(number).reads;
            if id.is_none() || *reads >= listed {
                // No later read of the name is listed either, so this is said once.
                let is_first = std::mem::replace(reads, u64::MAX) != u64::MAX;
                return if is_first { Err(Flaw::ReadDropped) } else { Ok(()) };
            }
            *reads += 1;
        } else {
            let own_nsec = lap[NSEC].saturating_sub(open.inner_nsec);
            nesting.pop(number, shape, lap);
            while !ledger.add_to_sum(sum, 1, lap) {
                meter.aside(|| ledger.make_room(sum));
            }
            ledger.end_call(node, lap[NSEC], own_nsec, now_nsec);
        }
        if let Some(id) = id {
            let entry = Entry { id, parent, sum, moment, lap: &*lap };
            // Without the memory to list it, the call is still in the totals.
            while !journal.append(&entry) && meter.aside(|| journal.grow()) {}
        }
        if nesting.depth == 0 {
            meter.forget_own();
        }
        if is_counted { Ok(()) } else { Err(Flaw::Uncounted) }
    }

    /// Forgets the ended calls of a name.
    pub fn reset(&mut self, records: &mut Records, name: &str) -> Result<(), Flaw> {
        let Some(number) = records.ledger.names.find(name) else { return Ok(()) };
        if self.nesting.innermost(number).is_some() {
            return Err(Flaw::ResetWhileOpen);
        }
        self.meter.aside(|| records.forget(number));
        Ok(())
    }

    /// Forgets a round of the rehearsal of `name`, but for the overhead that it shows.
    pub fn end_round(&mut self, records: &mut Records, name: &str) {
        let Some(number) = records.ledger.names.find(name) else { return };
        records.ledger.take_as_overhead();
        records.forget(number);
        self.nesting.forget_calls(number);
    }

    /// The names of the program's open regions.
    pub fn open<'a>(&'a self, records: &'a Records) -> impl Iterator<Item = &'a str> {
        let open = self.nesting.open().filter(|_| records.is_rehearsed);
        open.map(|number| records.ledger.names.text(number))
    }
}
