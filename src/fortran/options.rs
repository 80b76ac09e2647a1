//! Domains, granularity, multiplexing and inheritance.

use std::ffi::c_int;

use super::arguments::*;
use crate::capi::consts::*;
use crate::capi::options::by_number::*;
use crate::capi::options::changes::*;
use crate::capi::types::*;

same_as_in_c! {
    papif_multiplex_init PAPIF_MULTIPLEX_INIT = PAPI_multiplex_init();
    papif_get_multiplex PAPIF_GET_MULTIPLEX = PAPI_get_multiplex(set);
    papif_set_multiplex PAPIF_SET_MULTIPLEX = PAPI_set_multiplex(set);
    papirusf_set_multiplex PAPIRUSF_SET_MULTIPLEX = papirus_set_multiplex(set, on);
    papirusf_set_direct_read PAPIRUSF_SET_DIRECT_READ = papirus_set_direct_read(set, on);
    papirusf_set_whole_process PAPIRUSF_SET_WHOLE_PROCESS = papirus_set_whole_process(set, on);

    papif_set_domain PAPIF_SET_DOMAIN = PAPI_set_domain(domain);
    papif_set_cmp_domain PAPIF_SET_CMP_DOMAIN = PAPI_set_cmp_domain(domain, component);

    papif_set_granularity PAPIF_SET_GRANULARITY = PAPI_set_granularity(granularity);
    papif_set_cmp_granularity PAPIF_SET_CMP_GRANULARITY = PAPI_set_cmp_granularity(granularity, component);
}

routines! {
    papif_set_event_domain PAPIF_SET_EVENT_DOMAIN(set: In, domain: In) -> check {
        let domain = PAPI_domain_option_t { def_cidx: 0, eventset: set.get()?, domain: domain.get()? };
        PAPI_set_opt(PAPI_DOMAIN, &mut PAPI_option_t { domain })
    }
    papif_get_domain PAPIF_GET_DOMAIN(set: In, domain: Out, option: In) -> check {
        given(domain)?.set(setting(set.get()?, option.get()?, [PAPI_DEFDOM, PAPI_DOMAIN])?);
        PAPI_OK
    }

    papif_get_granularity PAPIF_GET_GRANULARITY(set: In, granularity: Out, option: In) -> check {
        given(granularity)?.set(setting(set.get()?, option.get()?, [PAPI_DEFGRN, PAPI_GRANUL])?);
        PAPI_OK
    }

    // PAPI applies this to whichever set an uninitialised variable happens to name.
    papif_set_inherit PAPIF_SET_INHERIT(_inherit: In) -> check {
        invalid("PAPIF_set_inherit names no set: call papirusf_set_inherit(set, inherit, check)")
    }
    papirusf_set_inherit PAPIRUSF_SET_INHERIT(set: In, inherit: In) -> check {
        let inherit = PAPI_inherit_option_t { eventset: set.get()?, inherit: inherit.get()? };
        PAPI_set_opt(PAPI_INHERIT, &mut PAPI_option_t { inherit })
    }

    papif_get_preload PAPIF_GET_PRELOAD(variable: Text; length) -> check {
        let (variable, mut option) = (variable.place(length)?, PAPI_option_t::default());
        ok(PAPI_get_opt(PAPI_PRELOAD, &mut option))?;
        variable.set(option.preload.lib_preload_env.as_ptr());
        PAPI_OK
    }
}

/// A domain or granularity: the default, or one set's, as `option` chooses.
fn setting(set: c_int, option: c_int, [default, of_set]: [c_int; 2]) -> Result<c_int, Code> {
    if option != default && option != of_set {
        return Err(invalid(
            "the mode must be PAPI_DEFDOM or PAPI_DOMAIN for a domain, \
            and PAPI_DEFGRN or PAPI_GRANUL for a granularity",
        ));
    }
    let mut value = PAPI_option_t::default();
    value.domain.eventset = set;
    // SAFETY: the pointer is to a live local, and a granularity is laid out as a domain is.
    unsafe {
        let answer = ok(PAPI_get_opt(option, &mut value))?;
        Ok(if option == default { answer } else { value.domain.domain })
    }
}
