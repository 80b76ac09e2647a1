//! The errors of the counting calls. They are static, since those calls must not allocate.

use crate::{Error, ErrorKind};

pub static RUNNING: Error =
    Error::fixed(ErrorKind::Running, "the event set is counting; stop it first");

pub static NOT_RUNNING: Error = Error::fixed(
    ErrorKind::NotRunning,
    "the event set is not counting in this process; start it first",
);

pub static EMPTY: Error =
    Error::fixed(ErrorKind::Invalid, "the event set has no events; add one first");

pub static TOO_FEW_VALUES: Error =
    Error::fixed(ErrorKind::Invalid, "the array is too short; give it room for the whole set");

pub static NO_AMOUNT: Error = Error::fixed(
    ErrorKind::Invalid,
    "the event set has a metric that is a ratio or a rate, whose values cannot be added up; read \
     the set, which gives the value over all the time since its start",
);

pub static LOST: Error = Error::fixed(
    ErrorKind::Lost,
    "another user of the PMU took the hardware counters while the set was counting, so its counts \
     would be too low. Stop the set and start it again, with multiplexing if they must be shared",
);

pub static NO_COUNTS: Error = Error::fixed(
    ErrorKind::Lost,
    "the event set's last start or stop failed, so it has no counts; start it again",
);

pub static STARVED: Error = Error::fixed(
    ErrorKind::Lost,
    "some multiplexed events never had a turn on the hardware counters, or far too few, and read \
     0: another user of the PMU holds the counters that they need. Their coverage shows which; \
     stop the other user, or stop the set and start it again",
);

pub static SHUT_OUT: Error = Error::fixed(
    ErrorKind::Lost,
    "another user of the PMU took the counters that some multiplexed events need, and still holds \
     them, so their last part was never measured. Stop the other user, and start the set again",
);

pub static FOREIGN_SLOTS: Error = Error::fixed(
    ErrorKind::Lost,
    "the kernel credited this thread with top-down slots of another that shares its CPU, so the \
     shares would be wrong. Measure again, or give each thread a CPU of its own",
);

pub static UNWRITABLE: Error = Error::fixed(
    ErrorKind::Unsupported,
    "counters cannot be written; reset the set and add an offset",
);

pub static UNREADABLE: Error = Error::fixed(
    ErrorKind::System,
    "the kernel failed a read of the counters; has the program closed descriptors that it did not \
     open? Try again, or stop the set and start it again",
);

pub static UNSWITCHABLE: Error = Error::fixed(
    ErrorKind::System,
    "the kernel would not start or stop the counters; has the program closed descriptors that it \
     did not open? Try again",
);

pub static BUSY: Error = Error::fixed(
    ErrorKind::Running,
    "other threads or signal handlers are in the middle of calls on this event set; try again",
);

pub static OTHER_THREAD: Error = Error::fixed(
    ErrorKind::Permission,
    "with kernel.perf_event_paranoid above 1, only the counted thread can read its context \
     switches. Read the set there, or have root run `sysctl kernel.perf_event_paranoid=1`",
);
