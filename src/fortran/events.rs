//! Finding and describing events.

use std::ffi::c_int;

use super::arguments::*;
use crate::capi::consts::*;
use crate::capi::events::enumeration::*;
use crate::capi::events::info::*;
use crate::capi::events::*;
use crate::capi::types::PAPI_event_info_t;

same_as_in_c! {
    papif_query_event PAPIF_QUERY_EVENT = PAPI_query_event(event);
    papirusf_event_accuracy PAPIRUSF_EVENT_ACCURACY = papirus_event_accuracy(event);
    papif_enum_event PAPIF_ENUM_EVENT = PAPI_enum_event(event, modifier);
}

routines! {
    papif_query_named_event PAPIF_QUERY_NAMED_EVENT(name: Text; length) -> check {
        name.pass(length, |name| PAPI_query_named_event(name))?
    }
    papif_event_name_to_code PAPIF_EVENT_NAME_TO_CODE(name: Text, event: *mut c_int; length) -> check {
        name.pass(length, |name| PAPI_event_name_to_code(name, event))?
    }
    papif_event_code_to_name PAPIF_EVENT_CODE_TO_NAME(event: In, name: Text; length) -> check {
        let (name, mut text) = (name.place(length)?, [0; PAPI_MAX_STR_LEN]);
        ok(PAPI_event_code_to_name(event.get()?, text.as_mut_ptr()))?;
        name.set(text.as_ptr());
        PAPI_OK
    }
    papif_get_event_info PAPIF_GET_EVENT_INFO(
        event: In, symbol: Text, long: Text, short: Text, count: Out, note: Text, _flags: In;
        symbol_length, long_length, short_length, note_length
    ) -> check {
        let (symbol, note) = (symbol.place(symbol_length)?, note.place(note_length)?);
        let (long, short) = (long.place(long_length)?, short.place(short_length)?);
        let (count, mut info) = (given(count)?, PAPI_event_info_t::default());
        ok(PAPI_get_event_info(event.get()?, &mut info))?;
        symbol.set(info.symbol.as_ptr());
        long.set(info.long_descr.as_ptr());
        short.set(info.short_descr.as_ptr());
        note.set(info.note.as_ptr());
        count.set(info.count as c_int);
        PAPI_OK
    }
}
