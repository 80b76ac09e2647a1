//! Bad arguments for every exported function. An export with no prototype, or a parameter of a kind
//! that has no bad values, fails the test.

mod prototypes;

use std::collections::BTreeMap;

use capi_tests::{Build, Papi, Run, scratch};
use prototypes::Prototype;

/// By function and parameter: the kind, where the type and name do not tell it, and a good value.
/// Functions are named without their prefix, so that an entry holds for C and Fortran.
const SPECIAL: &[(&[&str], &[&str], &str, &str)] = &[
    (&["create_eventset"], &["set"], "SET", "PAPI_NULL"),
    (&["create_set"], &["set"], "BUFFER", "0"),
    (&["create_set"], &["flags"], "CHOICE", "0"),
    (&["describe_value"], &["position"], "COUNT", "0"),
    (&["add_event", "add_events"], &["code", "codes", "event", "events"], "EVENT", "PAPI_BR_INS"),
    (&["add_named_event"], &["name"], "NAME", "(long)\"PAPI_BR_INS\""),
    (&["get_component_index", "disable_component_by_name"], &["name"], "NAME", "(long)\"rapl\""),
    (&["hl_reset"], &["region", "name"], "NAME", "(long)\"not open\""),
    (&["flops_rate"], &["event"], "EVENT", "PAPI_DP_OPS"),
    (&["flips_rate"], &["event"], "EVENT", "PAPI_FP_INS"),
    (&["event_name_to_code"], &["code", "event"], "BUFFER", "0"),
    (&["list_events"], &["codes", "events"], "BUFFER", "0"),
    (&["strerror"], &["code"], "CHOICE", "PAPI_EINVAL"),
    (&["set_domain", "set_cmp_domain", "set_event_domain"], &["value"], "CHOICE", "PAPI_DOM_USER"),
    (&["set_granularity", "set_cmp_granularity"], &["value"], "CHOICE", "PAPI_GRN_THR"),
    (&["set_debug", "lock", "unlock", "set_inherit"], &["value"], "CHOICE", "0"),
    (&["query_event", "remove_event"], &["value"], "EVENT", "PAPI_TOT_INS"),
    (&["add_event"], &["value"], "EVENT", "PAPI_BR_INS"),
    (&["assign_eventset_component"], &["value"], "COMPONENT", "0"),
    (&["get_domain"], &["mode"], "CHOICE", "PAPI_DOMAIN"),
    (&["get_granularity"], &["mode"], "CHOICE", "PAPI_GRANUL"),
    (&["get_opt", "get_cmp_opt"], &["option"], "CHOICE", "PAPI_SHLIBINFO"),
    (&["get_dev_attr"], &["attribute"], "CHOICE", "PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE"),
    (&["get_dev_attr"], &["id"], "CHOICE", "0"),
    (&["enum_dev_type"], &["device_type"], "BUFFER", "0"),
    (&["get_dev_attr", "get_dev_type_attr"], &["number"], "BUFFER", "0"),
    (&["attach"], &["id"], "COUNT", "0"),
];

/// Parameters for which some value that is bad elsewhere has a meaning, as in PAPI.
const LENIENT: &[(&[&str], &[&str])] = &[
    (&["stop", "stop_counters"], &["values"]),
    (&["get_multiplex"], &["set"]),
    (&["get_event_component", "enum_event", "enum_cmp_event"], &["code", "event"]),
    (&["enum_dev_type"], &["modifier"]),
    (&["hl_region_begin", "hl_read", "hl_reset"], &["region", "name"]),
    (&["set_thr_specific", "set_inherit"], &["value"]),
    (&["thread_init"], &["id_function"]),
    (&["list_threads"], &["ids"]),
    (&["read_topdown"], &["coverage"]),
    (&["get_event_info"], &["unused"]),
    (&["get_dev_attr", "get_dev_type_attr"], &["text"]),
];

/// The sets that the probes make are not in the state that these need.
const NEVER_SUCCEED: &[&str] = &[
    "PAPI_assign_eventset_component",
    "PAPI_destroy_eventset",
    "PAPI_detach",
    "PAPI_rate_stop",
    "papif_assign_eventset_component",
    "papif_destroy_eventset",
    "papif_rate_stop",
    "papif_set_inherit",
    "papirus_add_topdown",
    "papirus_hl_total",
    "papirus_read_topdown",
    "papirusf_add_topdown",
    "papirusf_hl_total",
    "papirusf_read_topdown",
];

fn usual(kind: &str, name: &str) -> (&'static str, &'static str) {
    let is_read = |text| kind.contains(text) && kind.contains("(in)");
    match name {
        _ if kind == "const char *" || is_read("character") => ("NAME", "(long)\"PAPI_TOT_INS\""),
        _ if kind.starts_with("character") => ("TEXT", "0"),
        _ if kind.contains("(out)") => ("BUFFER", "0"),
        "set" => ("SET", "0"),
        "code" | "codes" | "event" | "events" => ("EVENT", "PAPI_TOT_INS"),
        "cidx" | "component" | "component_index" => ("COMPONENT", "0"),
        "number" | "count" | "array_len" => ("COUNT", "1"),
        "threshold" => ("COUNT", "1000000"),
        "version" => ("CHOICE", "PAPI_VER_CURRENT"),
        "option" => ("CHOICE", "PAPI_DEBUG"),
        "domain" | "granularity" => ("CHOICE", "1"),
        "scale" => ("CHOICE", "65536"),
        "modifier" | "attribute" | "tag" | "lock" | "level" => ("CHOICE", "0"),
        "flags" | "offset" | "unused" => ("NUMBER", "0"),
        "on" | "bytes" | "overflow_vector" | "counter" => ("NUMBER", "1"),
        "value" if kind == "long long" || is_read("integer") => ("NUMBER", "1"),
        "handle" | "device_type" if kind != "void **" => ("DEVICE", "0"),
        "handler" | "id_function" => ("FUNCTION", "0"),
        "ranges" => ("RANGES", "0"),
        _ if kind.ends_with('*') || kind.contains("(inout)") => ("BUFFER", "0"),
        _ => panic!("say which values are bad for `{kind} {name}`"),
    }
}

/// One element of `functions` in bad_input.c.
fn entry(name: &str, symbols: &[&str], prototype: &Prototype, is_fortran: bool) -> String {
    let stem = name.split_once('_').unwrap().1;
    let argument = |(declared, name): &(String, String)| {
        let applies = |functions: &[&str], names: &[&str]| {
            functions.contains(&stem) && names.contains(&name.as_str())
        };
        let special = SPECIAL.iter().find(|entry| applies(entry.0, entry.1));
        let (kind, good) = special.map_or_else(|| usual(declared, name), |one| (one.2, one.3));
        let is_integer = !["NAME", "TEXT", "BUFFER", "RANGES", "FUNCTION"].contains(&kind);
        let by_address = u8::from(is_integer && (is_fortran || declared == "int *"));
        let lenient = u8::from(LENIENT.iter().any(|entry| applies(entry.0, entry.1)));
        format!("{{{kind}, {good}, {by_address}, {lenient}}}, ")
    };
    let last = prototype.parameters.last();
    let result = match prototype.result.as_str() {
        "int" => "CODE",
        pointer if pointer.ends_with('*') => "POINTER",
        "" if last.is_some_and(|p| p.0 == "integer(c_int), intent(out)" || p.1 == "version") => {
            "LAST_ARGUMENT"
        }
        _ => "NOTHING",
    };
    let arguments: String = prototype.parameters.iter().map(argument).collect();
    let (symbols, is_fortran) = (symbols.join("\", \""), u8::from(is_fortran));
    format!("{{{{\"{symbols}\"}}, {is_fortran}, {result}, {{{arguments}{{END, 0, 0, 0}}}}}},\n")
}

#[test]
fn every_export_refuses_bad_arguments_and_changes_nothing() {
    let library = Papi::Ours.lib().join("libpapi.so");
    let exports = Run::new("nm").args(["-D", "--defined-only"]).arg(library).ok().stdout;
    let (c, fortran) = (prototypes::of_c(), prototypes::of_fortran());
    let mut functions = BTreeMap::<String, Vec<&str>>::new();
    for symbol in exports.lines().filter_map(|line| line.split(' ').nth(2)) {
        let routine = symbol.trim_end_matches('_').to_lowercase();
        let name = if c.contains_key(symbol) { symbol.into() } else { routine };
        functions.entry(name).or_default().push(symbol);
    }
    let entries = functions.iter_mut().map(|(name, symbols)| {
        let prototype = c.get(name).or(fortran.get(name));
        let prototype = prototype.unwrap_or_else(|| panic!("{name} has no prototype to probe by"));
        symbols.sort_by_key(|symbol| symbol != name);
        entry(name, symbols, prototype, !c.contains_key(name))
    });
    let dir = scratch();
    std::fs::write(dir.path().join("functions.h"), entries.collect::<String>()).unwrap();

    let program = Build::new("c/hardening/bad_input.c").flag("-I").flag(dir.path()).compile();
    let run = program.run().model("sapphire-rapids").env("PAPI_EVENTS", "PAPI_TOT_INS");
    let output = run.timeout(600).output();
    let complaints: Vec<_> = output
        .stderr
        .lines()
        .filter(|line| {
            line.contains(" in state ") || line.contains(".c:") || line.starts_with("option")
        })
        .collect();
    assert!(output.status.success(), "{}\n{}", output.stdout, complaints.join("\n"));
    let never = output.stdout.lines().filter_map(|line| line.strip_prefix("never succeeds: "));
    let unexpected: Vec<_> = never.filter(|name| !NEVER_SUCCEED.contains(name)).collect();
    assert!(unexpected.is_empty(), "give good arguments to {unexpected:?}");
    println!("{} functions, {}", functions.len(), output.stdout.lines().last().unwrap());
}
