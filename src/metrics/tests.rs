use std::path::Path;

use proptest::prelude::*;

use super::catalogue::Catalogue;
use super::definition::Expansion;
use super::*;
use crate::formula::tests::seeded;
use crate::tables::Accuracy;
use crate::{Error, ErrorKind, Result};

/// A Zen 4 that counts any event whose name does not begin with `no`.
struct Zen;

impl Host for Zen {
    fn is(&self, cpu: &str) -> bool {
        cpu.trim().eq_ignore_ascii_case("zen4")
    }

    fn has_smt(&self) -> Result<bool> {
        Ok(true)
    }

    fn event(&self, name: &str) -> Result<Rating> {
        let unknown = || Error::new(ErrorKind::UnknownEvent, format!("{name} is unknown"));
        (!name.starts_with("no")).then(Rating::default).ok_or_else(unknown)
    }

    fn lacks(&self) -> Error {
        Error::new(ErrorKind::Unavailable, "not here")
    }
}

fn read(text: &str) -> Result<Catalogue> {
    users::with_file(text.to_owned().leak(), Path::new("own.metrics"))
}

fn define(text: &str, name: &str) -> Result<Definition> {
    let catalogue = read(text)?;
    Expansion::new(&Zen).define(catalogue.metric(name).unwrap(), &catalogue)
}

/// The value when an event's count is the length of its name.
fn value(definition: &Definition) -> Option<f64> {
    definition.value(|name| Some(name.len() as f64))
}

const FILE: &str = "\
# Faults
let both = {minor-faults} + a
part = aa / both
  unit: % of all
  group: own, other
cpu: zen4, zen5
here = nothing * 2
or = 1e3 * part  # It is a fraction.
  accuracy: estimate
  note: It is #2.
cpu: intel
here = aaaa
";

#[test]
fn a_users_file_is_the_same_however_it_was_typed() {
    let loud = FILE.replace("let ", "LET\t").replace("unit:", "Unit :").replace("here", "HERE");
    let spaced = FILE.replace(" = ", "=").replace('\n', " \n\n\t");
    let ends = ["\r\n", "\r"].map(|end| FILE.replace('\n', end));
    for text in [FILE.into(), format!("\u{feff}{FILE}"), loud, spaced].into_iter().chain(ends) {
        assert_eq!(value(&define(&text, "part").unwrap()), Some(2.0 / 13.0 * 100.0), "{text}");
        let here = define(&text, "here").unwrap();
        assert_eq!(value(&here), Some(1e3 * (2.0 / 13.0)));
        assert_eq!(here.rating, Rating { accuracy: Accuracy::Estimate, note: "It is #2.".into() });
        assert_eq!(read(&text).unwrap().metric("PART").unwrap().groups, ["own", "other"]);
    }
}

#[test]
fn each_fault_is_told_with_its_line() {
    for (lines, line, cause) in [
        ("x = (a", 1, "expected ')'"),
        ("x = a\nor = a +", 2, "found the end"),
        ("\nunit: B", 2, "must follow"),
        ("x = a\nunits: B", 2, "units is none of"),
        ("x = a\naccuracy: good", 2, "the accuracies are"),
        ("x = a\nthreshold: high", 2, "a number"),
        ("x y = a", 1, "a name has"),
        ("x =", 1, "is missing"),
        ("x", 1, "needs ="),
        ("cpu: zen44\nx = a", 2, "zen44"),
        ("x = a\nparent: ipc", 1, "top-down node"),
        ("retiring = a", 1, "another name"),
        ("\n\nx = nothing", 3, "nothing is unknown"),
        ("let y = x\nx = y", 1, "defined by itself"),
    ] {
        let error = define(lines, "x").unwrap_err().to_string();
        assert!(
            error.contains(&format!("line {line}")) && error.contains(cause),
            "{lines}: {error}"
        );
    }
}

#[test]
fn names_that_multiply_end_in_an_error_at_once() {
    let link = |n| format!("let x{} = x{n}\nor = x{n}\nor = x{n}\n", n + 1);
    let text = format!("let x0 = nothing\n{}x = x30", (0..30).map(link).collect::<String>());
    assert_eq!(define(&text, "x").unwrap_err().kind(), ErrorKind::BadFile);
}

#[test]
fn a_users_helper_leaves_the_built_in_formulas_alone() {
    let definition = define("let seconds = a\nlet cycles = a\nx = ipc / seconds", "x").unwrap();
    assert_eq!(value(&definition), Some(2.0));
}

#[test]
fn the_rule_of_combining_follows_from_the_formula() {
    for (formula, rule, weight) in [
        ("64 * (a + aa) / 1e9", Combine::Sum, None),
        ("100 - 100 * a / (aa + aaa)", Combine::Mean, Some(5.0)),
        ("a / aaa + aa / aaa", Combine::Mean, Some(3.0)),
        ("a / 1e9 / seconds", Combine::Rate, Some(13e-9)),
        ("a / aa + a / aaa", Combine::Never, None),
        ("max(a, aa)", Combine::Never, None),
        ("max(a, aa)\nweight: aaaa", Combine::Mean, Some(4.0)),
        ("a if smt == 1 else a / aa", Combine::Sum, None),
    ] {
        let Definition { combine, weight: found, terms, .. } =
            define(&format!("x = {formula}"), "x").unwrap();
        let found = found.map(|found| found.real(|at| terms[at].name().len() as f64));
        assert_eq!((combine, found), (rule, weight), "{formula}");
    }
}

#[test]
fn every_built_in_metric_is_described() {
    for metric in &Catalogue::built_in().metrics {
        let has_place = metric.level > 0 || !metric.groups.is_empty();
        assert!(has_place && !metric.about.is_empty(), "{metric:?}");
        assert!(metric.level == 0 || metric.threshold.is_some() && !metric.advice.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn combined_ratios_are_the_ratio_of_all_the_counts(
        parts in prop::collection::vec((0..1000u32, 1..1000u32), 1..6),
    ) {
        let of = |&(above, below): &(u32, u32)| {
            Combined::of(Combine::Mean, Some(f64::from(above) / f64::from(below)), Some(below.into()))
        };
        let (above, below) = parts.iter().fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        let found = parts.iter().map(of).reduce(Combined::beside).unwrap().value().unwrap();
        prop_assert!((found - f64::from(above) / f64::from(below)).abs() < 1e-9);
    }

    #[test]
    fn any_file_gives_metrics_or_a_line(text in "((let |or|x|y|cpu|unit|é)[ =:]{0,2}(x|y|a|[-+/(){}#1 ]){0,4}\n){0,5}") {
        match read(&text) {
            Ok(catalogue) => {
                for metric in catalogue.metrics.iter().filter(|metric| metric.is_users) {
                    let _ = Expansion::new(&Zen).define(metric, &catalogue);
                }
            }
            Err(error) => prop_assert!(error.text().contains("line ")),
        }
    }
}
