//! Building sets, and counting with them.

use std::ffi::c_int;

use super::arguments::*;
use crate::capi::consts::PAPI_HUGE_STR_LEN;
use crate::capi::{counting::*, named_sets::*, sets::*, topdown::*};

routines! {
    papif_create_eventset PAPIF_CREATE_EVENTSET(set: *mut c_int) -> check { PAPI_create_eventset(set) }
    papif_destroy_eventset PAPIF_DESTROY_EVENTSET(set: *mut c_int) -> check { PAPI_destroy_eventset(set) }
    papif_cleanup_eventset PAPIF_CLEANUP_EVENTSET(set: In) -> check { PAPI_cleanup_eventset(set.get()?) }
    papif_assign_eventset_component PAPIF_ASSIGN_EVENTSET_COMPONENT(set: In, component: In) -> check {
        PAPI_assign_eventset_component(set.get()?, component.get()?)
    }

    papif_add_event PAPIF_ADD_EVENT(set: In, event: In) -> check {
        PAPI_add_event(set.get()?, event.get()?)
    }
    papif_add_events PAPIF_ADD_EVENTS(set: In, events: *mut c_int, count: In) -> check {
        PAPI_add_events(set.get()?, events, count.get()?)
    }
    papif_add_named_event PAPIF_ADD_NAMED_EVENT(set: In, name: Text; length) -> check {
        let set = set.get()?;
        name.pass(length, |name| PAPI_add_named_event(set, name))?
    }
    papif_remove_event PAPIF_REMOVE_EVENT(set: In, event: In) -> check {
        PAPI_remove_event(set.get()?, event.get()?)
    }
    papif_remove_events PAPIF_REMOVE_EVENTS(set: In, events: *mut c_int, count: In) -> check {
        PAPI_remove_events(set.get()?, events, count.get()?)
    }
    papif_remove_named_event PAPIF_REMOVE_NAMED_EVENT(set: In, name: Text; length) -> check {
        let set = set.get()?;
        name.pass(length, |name| PAPI_remove_named_event(set, name))?
    }

    papif_num_events PAPIF_NUM_EVENTS(set: In) -> count { PAPI_num_events(set.get()?) }
    papif_list_events PAPIF_LIST_EVENTS(set: In, events: *mut c_int, count: *mut c_int) -> check {
        PAPI_list_events(set.get()?, events, count)
    }
    papif_state PAPIF_STATE(set: In, state: *mut c_int) -> check { PAPI_state(set.get()?, state) }

    papif_start PAPIF_START(set: In) -> check { PAPI_start(set.get()?) }
    papif_reset PAPIF_RESET(set: In) -> check { PAPI_reset(set.get()?) }
    papif_read PAPIF_READ(set: In, values: Counts) -> check { PAPI_read(set.get()?, values) }
    papif_read_ts PAPIF_READ_TS(set: In, values: Counts, cycles: Counts) -> check {
        PAPI_read_ts(set.get()?, values, cycles)
    }
    papif_accum PAPIF_ACCUM(set: In, values: Counts) -> check { PAPI_accum(set.get()?, values) }
    papif_write PAPIF_WRITE(set: In, values: Counts) -> check { PAPI_write(set.get()?, values) }
    papirusf_get_coverage PAPIRUSF_GET_COVERAGE(set: In, coverage: *mut f64) -> check {
        papirus_get_coverage(set.get()?, coverage)
    }
    papirusf_read_values PAPIRUSF_READ_VALUES(set: In, values: *mut f64, coverage: *mut f64) -> check {
        papirus_read_values(set.get()?, values, coverage)
    }
    papif_stop PAPIF_STOP(set: In, values: Counts) -> check { PAPI_stop(set.get()?, values) }

    papirusf_create_set PAPIRUSF_CREATE_SET(names: Text, flags: In, set: *mut c_int; length) -> check {
        let flags = flags.get()?;
        names.pass(length, |names| papirus_create_set(names, flags, set))?
    }
    papirusf_describe_value PAPIRUSF_DESCRIBE_VALUE(
        set: In, position: In, name: Text, unit: Text; name_length, unit_length
    ) -> accuracy {
        let places = [name.place(name_length)?, unit.place(unit_length)?];
        let mut texts = [[0; PAPI_HUGE_STR_LEN]; 2];
        let [name, unit] = texts.each_mut().map(|text| text.as_mut_ptr());
        let accuracy = ok(papirus_describe_value(set.get()?, position.get()?, name, unit))?;
        places.iter().zip(&texts).for_each(|(place, text)| place.set(text.as_ptr()));
        accuracy
    }

    papirusf_add_topdown PAPIRUSF_ADD_TOPDOWN(set: In) -> check { papirus_add_topdown(set.get()?) }
    papirusf_read_topdown PAPIRUSF_READ_TOPDOWN(set: In, percent: *mut f64, coverage: *mut f64) -> check {
        papirus_read_topdown(set.get()?, percent, coverage)
    }
}
