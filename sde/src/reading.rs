//! An event's value for one reader. Numbers and groups are read without allocating, so that a
//! signal handler can sample them.

use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use crate::collections::{Comparison, Copied};
use crate::interface::{IS_INSTANT, IS_PUBLISHED, IS_REAL, IS_WRITABLE};
use crate::locks::with_table;
use crate::table::{Combination, Kind, Number, Origin, Source, Table, Zero};
use crate::{Failure, Outcome};

/// What an event reads as until it is published, by PAPI's convention.
const NOT_YET: i64 = -1;

const WITHDRAWN: Failure = Failure::Invalid("the event was unregistered");

#[derive(Clone, Copy)]
pub enum Value {
    Integer(i64),
    Real(f64),
}

impl Value {
    fn address(block: *mut c_void) -> Self {
        Self::Integer(block.expose_provenance() as i64)
    }

    /// As PAPI's calls give it.
    pub fn bits(self) -> i64 {
        match self {
            Self::Integer(integer) => integer,
            Self::Real(real) => real.to_bits().cast_signed(),
        }
    }

    fn real(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }

    fn combine(self, other: Self, how: Combination) -> Self {
        match (self, other, how) {
            (Self::Integer(a), Self::Integer(b), Combination::Sum) => {
                Self::Integer(a.wrapping_add(b))
            }
            (Self::Integer(a), Self::Integer(b), Combination::Greatest) => Self::Integer(a.max(b)),
            (Self::Integer(a), Self::Integer(b), Combination::Least) => Self::Integer(a.min(b)),
            (a, b, Combination::Sum) => Self::Real(a.real() + b.real()),
            (a, b, Combination::Greatest) => Self::Real(a.real().max(b.real())),
            (a, b, Combination::Least) => Self::Real(a.real().min(b.real())),
        }
    }
}

fn real(bits: i64) -> f64 {
    f64::from_bits(bits.cast_unsigned())
}

impl Number {
    /// Its value now. The caller holds the readers' lock, so it cannot be unregistered meanwhile.
    pub fn now(self) -> Value {
        let returned;
        let place = match self.origin {
            Origin::Created(handle) => return Value::Integer(handle.count.load(Relaxed)),
            Origin::Variable(place) => place.cast_const(),
            Origin::Callback(callback, argument) => {
                // SAFETY: the publisher gave this function with this argument.
                returned = unsafe { callback(argument) };
                (&raw const returned).cast()
            }
        };
        // SAFETY: the publisher named the type. A callback returns that type's bits in 64.
        unsafe {
            match self.kind {
                Kind::LongLong => Value::Integer(place.cast::<i64>().read_volatile()),
                Kind::Int => Value::Integer(place.cast::<i32>().read_volatile().into()),
                Kind::Double => Value::Real(place.cast::<f64>().read_volatile()),
                Kind::Float => Value::Real(place.cast::<f32>().read_volatile().into()),
            }
        }
    }

    fn since(self, zero: i64) -> Value {
        match self.now() {
            // An int that has wrapped around since then still gives the right difference.
            Value::Integer(now) if self.kind == Kind::Int => {
                Value::Integer((now.wrapping_sub(zero) as i32).into())
            }
            Value::Integer(now) => Value::Integer(now.wrapping_sub(zero)),
            Value::Real(now) => Value::Real(now - real(zero)),
        }
    }
}

/// What is left to do for an event once the table's lock is released.
enum Rest {
    Known(Value),
    /// With its edition, and the reader's zero.
    Number(Number, u64, i64),
    Group(Combination),
    Percentile(Copied, usize, Comparison, usize),
}

fn begin(table: &Table, reader: usize, id: u32) -> Outcome<Rest> {
    let event = table.events.get(id as usize).ok_or(Failure::Invalid("no event has that id"))?;
    let recorder = |id: u32| match &table.events[id as usize].source {
        Source::Recorder(recorder) => Ok(recorder),
        _ => Err(WITHDRAWN),
    };
    Ok(match &event.source {
        Source::Awaited => Rest::Known(Value::Integer(NOT_YET)),
        Source::Withdrawn { .. } => return Err(WITHDRAWN),
        Source::Number(number) => {
            let zero = table.zeros.get(&reader).and_then(|zeros| zeros.get(&id));
            let zero = zero.filter(|zero| zero.edition == event.edition);
            Rest::Number(*number, event.edition, zero.map_or(number.initial, |zero| zero.bits))
        }
        Source::Group(combination, _) => Rest::Group(*combination),
        Source::Recorder(own) => Rest::Known(Value::address(Copied::of(&own.bytes)?.hand_over())),
        Source::RecorderLength(id) => {
            let recorder = recorder(*id)?;
            Rest::Known(Value::Integer((recorder.bytes.len() / recorder.size) as i64))
        }
        Source::Percentile(id, percent) => {
            let recorder = recorder(*id)?;
            match recorder.compare.filter(|_| !recorder.bytes.is_empty()) {
                Some(compare) => {
                    Rest::Percentile(Copied::of(&recorder.bytes)?, recorder.size, compare, *percent)
                }
                None => Rest::Known(Value::Integer(0)),
            }
        }
        Source::CountingSet(set) => Rest::Known(Value::address(set.list()?)),
    })
}

/// Calls `visit` for each member that a group still needs, without holding the table's lock. A
/// withdrawn count is among them, since a sum that left it out would fall unnoticed.
fn for_each_member(group: u32, mut visit: impl FnMut(u32) -> Outcome) -> Outcome {
    let mut place = 0;
    loop {
        let next = with_table(|table| {
            let Source::Group(_, members) = &table.events[group as usize].source else {
                return Ok(None);
            };
            let is_needed = |&(_, &id): &(usize, &u32)| {
                !matches!(table.events[id as usize].source, Source::Withdrawn { was_instant: true })
            };
            Ok(members.iter().enumerate().skip(place).find(is_needed).map(|(at, &id)| (at, id)))
        })?;
        let Some((at, member)) = next else { return Ok(()) };
        visit(member)?;
        place = at + 1;
    }
}

pub fn read(reader: usize, id: u32) -> Outcome<Value> {
    Ok(match with_table(|table| begin(table, reader, id))? {
        Rest::Known(value) => value,
        Rest::Number(number, _, zero) => number.since(zero),
        Rest::Group(how) => {
            let mut total = None::<Value>;
            for_each_member(id, |member| {
                let value = read(reader, member)?;
                total = Some(total.map_or(value, |total| total.combine(value, how)));
                Ok(())
            })?;
            total.unwrap_or(Value::Integer(0))
        }
        Rest::Percentile(values, size, compare, percent) => {
            Value::address(values.percentile(size, compare, percent)?.hand_over())
        }
    })
}

/// Makes a count, or the counts in a group, begin at zero for `reader`, and empties a counting set.
pub fn reset(reader: usize, id: u32) -> Outcome {
    set_zeros(reader, id, false)
}

/// Makes a new member's counts begin now for the readers that started its group before it joined.
pub fn join(group: u32, member: u32) -> Outcome {
    let readers = with_table(|table| {
        let started = table.zeros.iter().filter(|(_, zeros)| zeros.contains_key(&group));
        Ok(Vec::from_iter(started.map(|(&reader, _)| reader)))
    })?;
    readers.into_iter().try_for_each(|reader| set_zeros(reader, member, true))
}

/// With `only_new`, what the reader has started already goes on from its own zero.
fn set_zeros(reader: usize, id: u32, only_new: bool) -> Outcome {
    let rest = with_table(|table| {
        table.event(id)?.was_started = true;
        match table.zeros.entry(reader).or_default().entry(id) {
            Entry::Occupied(_) if only_new => return Ok(None),
            entry => entry.or_insert(Zero::OF_NO_EDITION),
        };
        match &mut table.event(id)?.source {
            Source::Number(Number { is_instant: false, .. }) | Source::Group(..) => {
                begin(table, reader, id).map(Some)
            }
            Source::CountingSet(set) => {
                set.clear();
                Ok(None)
            }
            _ => Ok(None),
        }
    })?;
    match rest {
        Some(Rest::Number(number, edition, _)) => {
            let zero = Zero { edition, bits: number.now().bits() };
            with_table(|table| Ok(table.zeros.entry(reader).or_default().insert(id, zero)))
                .map(drop)
        }
        Some(Rest::Group(_)) => for_each_member(id, |member| set_zeros(reader, member, only_new)),
        _ => Ok(()),
    }
}

/// Sets the variable or the created counter itself.
pub fn write(table: &mut Table, id: u32, bits: i64) -> Outcome {
    match table.event(id)?.source {
        Source::Number(Number { is_writable: false, .. }) => {
            return Err(Failure::Invalid("only what was published as PAPI_SDE_RW can be written"));
        }
        Source::Number(Number { origin: Origin::Created(handle), .. }) => {
            handle.count.store(bits, Relaxed);
        }
        // SAFETY: the publisher named the type, and the variable lasts while it is registered.
        Source::Number(Number { origin: Origin::Variable(place), kind, .. }) => unsafe {
            match kind {
                Kind::LongLong => place.cast::<i64>().write_volatile(bits),
                Kind::Int => place.cast::<i32>().write_volatile(bits as i32),
                Kind::Double => place.cast::<f64>().write_volatile(real(bits)),
                Kind::Float => place.cast::<f32>().write_volatile(real(bits) as f32),
            }
        },
        _ => return Err(Failure::Invalid("only a variable or a created counter can be written")),
    }
    Ok(())
}

pub fn traits(table: &Table, id: u32) -> u32 {
    let bit = |is_set: bool, bit| if is_set { bit } else { 0 };
    match table.events.get(id as usize).map(|event| &event.source) {
        None | Some(Source::Awaited | Source::Withdrawn { .. }) => 0,
        Some(Source::Number(Number { origin, kind, is_instant, is_writable, .. })) => {
            let is_writable = *is_writable && !matches!(origin, Origin::Callback(..));
            let is_real = matches!(kind, Kind::Double | Kind::Float);
            IS_PUBLISHED
                | bit(*is_instant, IS_INSTANT)
                | bit(is_real, IS_REAL)
                | bit(is_writable, IS_WRITABLE)
        }
        // The greatest of several counts does not add up over intervals.
        Some(Source::Group(how, members)) => {
            let own = IS_PUBLISHED | bit(*how != Combination::Sum, IS_INSTANT);
            let of = |member: u32| match table.events[member as usize].source {
                Source::Withdrawn { was_instant } => bit(was_instant, IS_INSTANT),
                _ => traits(table, member) & !IS_WRITABLE,
            };
            members.iter().fold(own, |bits, &member| bits | of(member))
        }
        Some(_) => IS_PUBLISHED | IS_INSTANT,
    }
}
