//! Every call of the EventSet API in every state, against PAPI 7.2 on the PMU model.
#![cfg(target_arch = "x86_64")]

mod allowed;

use std::collections::BTreeMap;

use capi_tests::{Build, Papi};
use regex_lite::Regex;

use allowed::ALLOWED;

/// For each state and call: its result, its outputs and the state afterwards, with `|` between them.
type Answers = BTreeMap<(String, String), String>;

/// The probe that does nothing.
const NO_CALL: &str = "PAPI_OK";

fn answers(papi: Papi) -> Answers {
    let program = Build::new("c/differential/probes.c").against(papi).compile();
    let states = program.run().ok().stdout;
    // With rdpmc, PAPI's counts are wrong in more states, which would hide ours.
    let run = || program.run().model("sapphire-rapids").env("PMU_MODEL_RDPMC", "0").timeout(600);
    let text: String = std::thread::scope(|scope| {
        let start = |state| scope.spawn(move || run().arg(state).ok().stdout);
        let runs: Vec<_> = states.lines().map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    let parse = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        ((fields[0].into(), fields[1].into()), fields[2..].join("|"))
    };
    text.lines().map(parse).collect()
}

/// Writes `unchanged` for a state afterwards that is the same as after no call.
fn shortened(answers: &Answers, probe: &(String, String)) -> String {
    let untouched = answers[&(probe.0.clone(), NO_CALL.into())].rsplit('|').next();
    match answers[probe].rsplit_once('|') {
        Some((call, after)) if Some(after) == untouched && probe.1 != NO_CALL => {
            format!("{call}|unchanged")
        }
        _ => answers[probe].clone(),
    }
}

#[test]
fn every_call_in_every_state_agrees_with_papi_or_is_listed() {
    let (theirs, ours) = (answers(Papi::Conda72), answers(Papi::Ours));
    assert!(theirs.keys().eq(ours.keys()) && ours.len() > 4000);
    let mut rules: Vec<_> = ALLOWED
        .iter()
        .flat_map(|(reason, cases)| cases.iter().map(move |case| (reason, case)))
        .map(|(reason, case)| (reason, case.map(|pattern| Regex::new(pattern).unwrap()), 0))
        .collect();
    let mut faults = Vec::new();
    for probe @ (state, call) in ours.keys() {
        let (their, our) = (shortened(&theirs, probe), shortened(&ours, probe));
        let mut fault = |what| {
            faults.push(format!("{what}: {call} when {state}\n  PAPI: {their}\n  ours: {our}"));
        };
        if our.ends_with("crash") || our.starts_with('-') && !our.ends_with("|unchanged") {
            fault("crashed, or failed and changed something");
        } else if their != our && theirs[probe] != ours[probe] {
            let texts = [state, call, &their, &our];
            let fits = |case: &[Regex; 4]| case.iter().zip(texts).all(|(is, it)| is.is_match(it));
            match rules.iter_mut().find(|(_, case, _)| fits(case)) {
                Some((_, _, uses)) => *uses += 1,
                None => fault("differs"),
            }
        }
    }
    println!("{} probes, of which these differ:", ours.len());
    for (reason, case, uses) in &rules {
        println!("{uses:5} {reason}");
        if *uses == 0 {
            faults.push(format!("no longer occurs: {reason} {case:?}"));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
