use proptest::prelude::*;

use super::file::parse;
use super::*;
use crate::events::Recipe;
use crate::events::lookup::term_meaning;
use crate::formula::tests::seeded;
use crate::metrics::{Input, Missing, Outcome, Value};

const FILE: &str = "\
# Faults
CPU,any
EVENT,BOTH,DERIVED_ADD,minor-faults,major-faults,SDESC,\"Short, \"\"plain\"\"\",NOTE,two, parts
EVENT,LESS,DERIVED_SUB,minor-faults,major-faults
EVENT,POST,DERIVED_POSTFIX,N0|N1|3|*|+|,minor-faults,software/config=6,period=9/
PRESET,INFIX,DERIVED_INFIX,max(N0, 1) / 4 + N1/2,BOTH,less,LDESC,'in/out'
EVENT,FIRST,DERIVED_CMPD,major-faults,minor-faults
EVENT,RATE,DERIVED_PS,minor-faults,major-faults
EVENT,RATES,DERIVED_ADD_PS,minor-faults,major-faults,minor-faults
";

fn read(text: &str) -> Result<Events> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut events = Events::default();
    events.parse(VARIABLES[1], file.path(), &text_files::required(file.path())?).map(|()| events)
}

/// The event's value after 100 minor faults and 10 major ones.
fn value(events: &Events, name: &str) -> Result<i128> {
    let recipe = &events.meaning(events.find(name).unwrap(), term_meaning)?.recipe;
    Ok(outcome(recipe, 100, 10).bits.into())
}

fn outcome(recipe: &Recipe, minor: i64, major: i64) -> Outcome {
    let is_minor = |input: usize| recipe.inputs()[input][0].terms[0].1.config[0] == 5;
    recipe.evaluate(|input| Input::whole(if is_minor(input) { minor } else { major }))
}

#[test]
fn a_ratio_keeps_its_fraction_and_an_undefined_value_is_missing() {
    let line =
        |name, formula| format!("EVENT,{name},DERIVED_INFIX,{formula},minor-faults,major-faults\n");
    let events = read(&(line("RATIO", "N0/N1") + &line("PRODUCT", "N0*N1*N0*N1"))).unwrap();
    let [ratio, product] = [0, 1].map(|index| &events.meaning(index, term_meaning).unwrap().recipe);
    // Programs take a `Computed` apart by just these fields.
    assert!(
        matches!(product, Recipe::Computed { inputs, formula } if inputs.len() == 2 && !formula.is_ratio())
    );
    let part = outcome(ratio, 54, 100);
    assert_eq!((part.value, part.bits, part.failure), (Ok(Value::Real(0.54)), 0, None));
    for (undefined, cause) in [
        (outcome(ratio, 54, 0), Missing::DivisionByZero),
        (outcome(ratio, 0, 0), Missing::DivisionByZero),
        (outcome(product, 1 << 16, 1 << 16), Missing::Overflow),
        (outcome(product, 1 << 62, 1 << 62), Missing::Overflow),
    ] {
        assert_eq!((undefined.value, undefined.coverage), (Err(cause), 0.0));
        assert!(undefined.failure.is_some());
    }
}

#[test]
fn every_kind_of_derivation_has_its_value() {
    let (events, hertz) =
        (read(FILE).unwrap(), i128::from(crate::machine::clock::max_mhz()) * 1_000_000);
    assert_eq!(events.fault, None);
    let expected = [("both", 110), ("LESS", 90), ("POST", 130), ("INFIX", 72), ("FIRST", 10)];
    for (name, expected) in
        expected.into_iter().chain([("RATE", hertz / 10), ("RATES", hertz * 11 / 10)])
    {
        assert_eq!(value(&events, name), Ok(expected), "{name}");
    }
    let body = events.entries[0].line.body.as_ref().unwrap();
    assert_eq!((&*body.short, &*body.note), ("Short, \"plain\"", "two, parts"));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let clean = parse(FILE).unwrap();
    let padded = FILE.replace('\n', ",,\n");
    let spaced = FILE.replace(",DERIVED", " ,\tderived").replace("EVENT,", "  event, ");
    for text in [
        FILE.replace('\n', "\r\n"),
        FILE.replace('\n', "\r"),
        format!("\u{feff}{FILE}"),
        padded,
        spaced,
    ] {
        assert_eq!(parse(&text).as_ref(), Ok(&clean), "{text}");
    }
}

#[test]
fn semicolons_and_tabs_separate_as_commas_do() {
    let line = "EVENT|X|DERIVED_INFIX|min(N0,N1)|cs|cpu/event=1,umask=2/|NOTE|\"a, b\"||\n|||";
    let [commas, semicolons, tabs] =
        [",", ";", "\t"].map(|mark| parse(&line.replace('|', mark)).unwrap());
    assert_eq!(commas[0].lines[0].body.as_ref().unwrap().terms, ["cs", "cpu/event=1,umask=2/"]);
    assert!(commas == semicolons && commas == tabs);
}

#[test]
fn a_bad_line_is_named_and_spoils_no_other() {
    let cases = [
        ("EVENT,X,DERIVED_MUL,faults", "\"DERIVED_MUL\" is none of"),
        ("EVENT,X,NOT_DERIVED,faults,cs", "takes 1 events, not 2"),
        ("EVENT,X,DERIVED_INFIX,N0+N1,faults", "N0 to N0"),
        ("EVENT,X,DERIVED_INFIX,(N0,faults", "character"),
        ("EVENT,X,DERIVED_POSTFIX,N0|+|,faults", "character"),
        ("EVENT,X,DERIVED_ADD,faults,fualts", "\"fualts\""),
        ("EVENT,X,DERIVED_ADD,faults,X", "\"X\""),
        ("EVENT,X", "needs one of"),
    ];
    for (line, cause) in cases {
        let events = read(&format!("{FILE}{line}")).unwrap();
        let error = value(&events, "X").unwrap_err();
        assert!(error.text().contains("line 10") && error.text().contains(cause), "{error}");
        assert_eq!(value(&events, "BOTH"), Ok(110));
    }
    assert!(read("\nCPU spr\n").unwrap_err().text().contains("line 2"));
    assert!(read("EVENT,A B,NOT_DERIVED,cs").unwrap().fault.unwrap().text().contains("line 1"));
}

#[test]
fn a_long_chain_of_events_ends_in_an_error_and_not_in_a_full_stack() {
    let link = |n| format!("EVENT,E{},DERIVED_ADD,E{n},E{n}\n", n + 1);
    let text =
        "EVENT,E0,NOT_DERIVED,minor-faults\n".to_owned() + &(0..5000).map(link).collect::<String>();
    let events = read(&text).unwrap();
    assert_eq!(value(&events, "E3"), Ok(800));
    assert_eq!(value(&events, "E30").unwrap_err().kind(), ErrorKind::BadFile);
    assert!(value(&events, "E5000").unwrap_err().text().contains("32 deep"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_line_is_dropped_in_silence(
        lines in prop::collection::vec(
            "(EVENT|preset),(A|B|é|),(DERIVED_(ADD|INFIX|POSTFIX|PS)|NOT_DERIVED|)(,(N0|N1|cs|A|NOTE|cpu/a|[(\"'/|+)#é ]){0,3}){0,5}",
            0..5,
        ),
    ) {
        prop_assert_eq!(parse(&lines.join("\n")).unwrap()[0].lines.len(), lines.len());
    }
}
