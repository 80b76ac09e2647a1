//! Building sets, and counting with them.

use std::ffi::c_int;

use super::arguments::*;
use crate::capi::consts::PAPI_HUGE_STR_LEN;
use crate::capi::{counting::*, named_sets::*, sets::*, topdown::*};

same_as_in_c! {
    papif_create_eventset PAPIF_CREATE_EVENTSET = PAPI_create_eventset(set);
    papif_destroy_eventset PAPIF_DESTROY_EVENTSET = PAPI_destroy_eventset(set);
    papif_cleanup_eventset PAPIF_CLEANUP_EVENTSET = PAPI_cleanup_eventset(set);
    papif_assign_eventset_component PAPIF_ASSIGN_EVENTSET_COMPONENT = PAPI_assign_eventset_component(set, component);

    papif_add_event PAPIF_ADD_EVENT = PAPI_add_event(set, event);
    papif_add_events PAPIF_ADD_EVENTS = PAPI_add_events(set, events, count);
    papif_remove_event PAPIF_REMOVE_EVENT = PAPI_remove_event(set, event);
    papif_remove_events PAPIF_REMOVE_EVENTS = PAPI_remove_events(set, events, count);

    papif_num_events PAPIF_NUM_EVENTS = PAPI_num_events(set);
    papif_list_events PAPIF_LIST_EVENTS = PAPI_list_events(set, events, count);
    papif_state PAPIF_STATE = PAPI_state(set, state);

    papif_start PAPIF_START = PAPI_start(set);
    papif_reset PAPIF_RESET = PAPI_reset(set);
    papif_read PAPIF_READ = PAPI_read(set, values);
    papif_read_ts PAPIF_READ_TS = PAPI_read_ts(set, values, cycles);
    papif_accum PAPIF_ACCUM = PAPI_accum(set, values);
    papif_write PAPIF_WRITE = PAPI_write(set, values);
    papirusf_get_coverage PAPIRUSF_GET_COVERAGE = papirus_get_coverage(set, coverage);
    papirusf_read_values PAPIRUSF_READ_VALUES = papirus_read_values(set, values, coverage);
    papif_stop PAPIF_STOP = PAPI_stop(set, values);

    papirusf_add_topdown PAPIRUSF_ADD_TOPDOWN = papirus_add_topdown(set);
    papirusf_read_topdown PAPIRUSF_READ_TOPDOWN = papirus_read_topdown(set, percent, coverage);
}

routines! {
    papif_add_named_event PAPIF_ADD_NAMED_EVENT(set: In, name: Text; length) -> check {
        let set = set.get()?;
        name.pass(length, |name| PAPI_add_named_event(set, name))?
    }
    papif_remove_named_event PAPIF_REMOVE_NAMED_EVENT(set: In, name: Text; length) -> check {
        let set = set.get()?;
        name.pass(length, |name| PAPI_remove_named_event(set, name))?
    }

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
}
