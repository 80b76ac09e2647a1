//! The differences from PAPI 7.2 that are meant. docs/papi-differences.md tells users of them.

/// Patterns for the state, the call, PAPI's answer and ours. An answer is `result|outputs|state`.
type Case = [&'static str; 4];

const ANY: &str = "";
const UNBOUND: &str = "^unbound$|cleaned$";
const SAMPLED: &str = "^(overflowing|profiling)$";
const SAMPLE: &str = r"^(PAPI_overflow|profile|sprofil)\(";
const BAD_NAME: &str = r#""(|NO_SUCH|INT_MISC:NO_SUCH)""#;
const SUCCEEDS: &str = r"^0\|";
const INVALID: &str = r"^-1\|";
const CONFLICTS: &str = r"^-8\|";
const IS_RUNNING: &str = r"^-10\|";
const NO_COMPONENT: &str = r"^-17\|";

/// Each reason with its cases. A probe counts for the first that fits, and each must have a probe.
#[rustfmt::skip]
pub const ALLOWED: &[(&str, &[Case])] = &[
    ("PAPI crashes", &[[ANY, ANY, "crash$", ANY]]),

    // By design.
    ("an unknown name is PAPI_ENOEVNT", &[[ANY, BAD_NAME, r"^-4\|", r"^-7\|"]]),
    ("letter case does not matter", &[[ANY, "papi_br_ins", r"^-4\|", r"^(0|-1|-8|-10|-11)\|"]]),
    ("an event that does not fit is PAPI_ECNFLCT", &[["^full$", "^PAPI_add_", INVALID, CONFLICTS]]),
    ("these options bind a set to the CPU component", &[
        [UNBOUND, r"set_multiplex|MULTIPLEX.*= 0|getpid|cpu_num = 0|SET.PAPI_INHERIT", NO_COMPONENT, r"^0\|.* component=0 "],
        [UNBOUND, r"NO_TASK|cpu_num = 99999|MULTIPLEX.*= -1", NO_COMPONENT, r"^-[13]\|"],
    ]),
    ("a second set can run on a thread", &[
        ["^beside-running$", "^PAPI_start", IS_RUNNING, r"^0\|.* counts= 1000 2000000 "],
        ["^beside-running$", "DOM_KERNEL", r"^0\|.* start=-10$", r"^0\|.* stop=0 counts= 0 0 "],
        ["^beside-running$", ANY, r"^[01]\|.* start=-10$", r"^[01]\|.* stop=0 counts= (1000|2000000) "],
    ]),
    ("a set counts the thread that starts it", &[
        ["^of-another-thread$", "^PAPI_(OK|start)|DOM_ALL|GRN_SYS", r"^0\|.* counts= 0 ", r"^0\|.* counts= 1000 "],
        ["^of-another-thread$", "^PAPI_overflow", r"^0\|.* overflows=0$", r"^0\|.* overflows=2 "],
    ]),
    ("a caller built for another release is served", &[[ANY, "init.0x06000000", INVALID, r"^1\|"]]),
    ("error texts need no initialisation", &[["^(before-init|shut-down)$", "^PAPI_strerror", SUCCEEDS, r"^1\|"]]),
    ("the overflow vector has a bit for each event, not each counter", &[
        ["^derived$", "^PAPI_get_overflow_event_index.set, 3", r"^0\| room=0", r"^0\| 0 "],
    ]),

    // PAPI changes a set by half.
    ("PAPI binds a set by an add that fails", &[[UNBOUND, "^PAPI_add_.*(ABSENT|BTAC_M|set, -1)", r"^-[78]\|.* component=0 ", r"^-[78]\|"]]),
    ("PAPI starts an attached set twice, and shows it as stopped and running", &[
        ["^attached-running$", "^PAPI_start", r"^0\|.* state=83 ", IS_RUNNING],
    ]),
    ("PAPI shows a set as profiling after its event is removed", &[
        ["^profiling$", "^PAPI_remove_", r"^0\|.* state=21 ", r"^0\|.* state=1 "],
    ]),
    ("PAPI reads 0 for the last event after an earlier one is removed", &[
        [ANY, "^PAPI_remove_", r"^[01]\|.* 0 overflows", r"^[01]\|.* (2000000|240000|234480) overflows"],
    ]),
    ("PAPI notes a new domain, and goes on counting the old one", &[
        [ANY, "DOMAIN.*DOM_KERNEL", r"^0\|.* counts= (1000 2000000|0 240000) ", r"^0\|.* counts=( 0)+ overflows=0"],
    ]),
    ("PAPI notes a new granularity, and goes on counting with the old one", &[
        ["running$", "GRANUL.*GRN_SYS", SUCCEEDS, IS_RUNNING],
        ["^ordinary-user$", "GRANUL.*GRN_SYS", SUCCEEDS, r"^-15\|"],
        ["^(inheriting|overflowing|profiling)$", "GRANUL.*GRN_SYS", SUCCEEDS, INVALID],
    ]),
    ("PAPI cannot read a set whose inheritance changed after its events were added", &[
        [ANY, "SET.PAPI_INHERIT", r"^0\|.* counts=( 0)+ overflows", r"^0\|.* stop=0 counts= (1000|0 240000) "],
        [SAMPLED, "INHERIT_ALL", r"^0\|.* counts= 0 0 ", INVALID],
    ]),

    // PAPI accepts sampling that it does not then do.
    ("PAPI never calls the handler of an attached or inheriting set", &[
        [SAMPLED, "attach", r"^0\|.* overflows=0$|^-3\|", INVALID],
        ["^inheriting$", SAMPLE, r"^0\|.* overflows=0$", INVALID],
    ]),
    ("PAPI never calls the handler of a set that is also profiled", &[
        ["^profiling$", "^PAPI_overflow.* 0, handler", r"^0\|.*(overflows=0|unchanged)$", r"^0\|.* overflows=2 "],
        ["^profiling$", "^PAPI_overflow.*NULL", SUCCEEDS, INVALID],
    ]),
    ("PAPI's own rule against mixing the timer and the kernel overlooks profiles", &[
        ["^(profiling|overflowing-by-timer)$", SAMPLE, SUCCEEDS, CONFLICTS],
    ]),
    ("PAPI takes a profile with nowhere to write", &[[ANY, r"^profile.NULL|^sprofil.0|^PAPI_sprofil.NULL", SUCCEEDS, INVALID]]),
];
