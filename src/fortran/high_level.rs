//! Regions, rates, and the counter-array routines that PAPI 6.0 removed.

use super::arguments::*;
use crate::capi::consts::PAPI_OK;
use crate::capi::high_level::counter_array::*;
use crate::capi::high_level::rates::*;
use crate::capi::high_level::regions::*;

same_as_in_c! {
    papif_hl_stop PAPIF_HL_STOP = PAPI_hl_stop();
    papirusf_hl_save PAPIRUSF_HL_SAVE = papirus_hl_save();
    papirusf_hl_finish PAPIRUSF_HL_FINISH = papirus_hl_finish();

    papif_ipc PAPIF_IPC = PAPI_ipc(real, cpu, count, rate);
    papif_epc PAPIF_EPC = PAPI_epc(event, real, cpu, reference, core, count, rate);
    papif_flips_rate PAPIF_FLIPS_RATE = PAPI_flips_rate(event, real, cpu, count, rate);
    papif_flops_rate PAPIF_FLOPS_RATE = PAPI_flops_rate(event, real, cpu, count, rate);
    papif_rate_stop PAPIF_RATE_STOP = PAPI_rate_stop();

    papif_flips PAPIF_FLIPS = PAPI_flips(real, cpu, count, rate);
    papif_flops PAPIF_FLOPS = PAPI_flops(real, cpu, count, rate);
    papif_num_counters PAPIF_NUM_COUNTERS = PAPI_num_counters();
    papif_start_counters PAPIF_START_COUNTERS = PAPI_start_counters(events, count);
    papif_read_counters PAPIF_READ_COUNTERS = PAPI_read_counters(values, count);
    papif_accum_counters PAPIF_ACCUM_COUNTERS = PAPI_accum_counters(values, count);
    papif_stop_counters PAPIF_STOP_COUNTERS = PAPI_stop_counters(values, count);
}

routines! {
    papif_hl_region_begin PAPIF_HL_REGION_BEGIN(name: Text; length) -> check {
        name.pass(length, |name| PAPI_hl_region_begin(name))?
    }
    papif_hl_read PAPIF_HL_READ(name: Text; length) -> check { name.pass(length, |name| PAPI_hl_read(name))? }
    papif_hl_region_end PAPIF_HL_REGION_END(name: Text; length) -> check {
        name.pass(length, |name| PAPI_hl_region_end(name))?
    }
    papirusf_hl_total PAPIRUSF_HL_TOTAL(name: Text, column: Text, value: *mut f64; length, column_length) -> check {
        name.pass(length, |name| column.pass(column_length, |column| papirus_hl_total(name, column, value)))??
    }
    papirusf_hl_totals PAPIRUSF_HL_TOTALS(json: Text; length) -> check {
        let (variable, mut totals) = (json.place(length)?, std::ptr::null_mut());
        let code = papirus_hl_totals(&mut totals);
        let fits = code == PAPI_OK && libc::strlen(totals) <= length as usize;
        variable.set(if fits { totals } else { c"".as_ptr() });
        libc::free(totals.cast());
        if fits || code != PAPI_OK { code } else { invalid("the totals need a longer variable") }
    }
    papirusf_hl_reset PAPIRUSF_HL_RESET(name: Text; length) -> check {
        name.pass(length, |name| papirus_hl_reset(name))?
    }
}
