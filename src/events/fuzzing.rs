//! What must hold of the parsers for any input, besides that they end and do not panic.

use super::cores::sysfs;
use super::names::modifiers::Modifiers;
use super::names::syntax::Name;
use super::resolve;
use super::sources::user;
use super::{Format, split_list};
use crate::formula::{Binding, Formula};

/// The first byte chooses the parser.
pub fn check(bytes: &[u8]) {
    let Some((parser, text)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(text);
    match parser {
        b'n' => name(&text),
        b't' => terms(&text),
        b'f' => formula(&text),
        b'u' => user::derive_all(&text, super::lookup::term_meaning),
        _ => {}
    }
}

/// Letter case and spaces change nothing, and an event's own name means that event.
fn name(text: &str) {
    split_list(text);
    // Unlike `Event::named`, this keeps nothing, so a long run needs no more memory than a short one.
    let recipe = |text: &str| {
        let native = resolve::native(&Name::parse(text).ok()?, super::Event::named).ok()?;
        Some((format!("{:?}", native.meaning.recipe), native.name))
    };
    let Some((found, own_name)) = recipe(text).filter(|_| text.len() < 500) else { return };
    for same in [own_name, format!(" {} ", text.to_ascii_uppercase()), text.to_ascii_lowercase()] {
        assert_eq!(
            recipe(&same).map(|other| other.0).as_ref(),
            Some(&found),
            "{same:?} for {text:?}"
        );
    }
}

/// Two format files and an event file, a line each. A value is kept whole or refused.
fn terms(text: &str) {
    let mut lines = text.splitn(3, '\n');
    let format = Format::new(["a", "b"].into_iter().zip(lines.by_ref()));
    let terms = sysfs::terms(lines.next().unwrap_or_default(), &Modifiers::default());
    for (term, value) in terms.unwrap_or_default() {
        if let Ok(config) = format.encode([(term, value)]) {
            assert_eq!(format.get(&config, term), Some(value));
            format.decode(&config);
        }
    }
}

/// A formula prints as a text with its value, and its linear form, if it has one, has that value too.
fn formula(text: &str) {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    let bind = |name: &str| {
        NAMES.iter().position(|known| *known == name).map(Binding::Input).ok_or_else(String::new)
    };
    for formula in [Formula::parse(text, bind), Formula::parse_postfix(text, bind)].iter().flatten()
    {
        formula.postfix();
        let printed = Formula::parse(&formula.infix(|input| NAMES[input]), bind);
        for inputs in [[7, 1000, 3], [0, 0, 0], [u64::MAX.into(), 1, i64::MAX.into()]] {
            formula.real(|input| inputs[input] as f64);
            let Some(value) = formula.exact(|input| inputs[input]) else { continue };
            if let Some(again) = printed.iter().find_map(|one| one.exact(|input| inputs[input])) {
                assert_eq!(again, value, "{text:?} is printed wrongly");
            }
            if let Some(terms) = formula.linear().filter(|_| inputs[0] < 10) {
                let sum = terms.iter().map(|&(input, weight)| inputs[input] * i128::from(weight));
                assert_eq!(sum.sum::<i128>(), value, "{text:?} is not that sum");
            }
        }
    }
}

#[test]
fn the_fuzzers_seeds_and_finds_pass() {
    let inputs = concat!(env!("CARGO_MANIFEST_DIR"), "/capi-tests/fuzz/inputs");
    for input in std::fs::read_dir(inputs).unwrap() {
        check(&std::fs::read(input.unwrap().path()).unwrap());
    }
}
