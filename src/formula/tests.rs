use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn numbered(name: &str) -> Result<Binding, String> {
    let index = name.strip_prefix('N').and_then(|digits| digits.parse().ok());
    index.map(Binding::Input).ok_or_else(|| "unknown".into())
}

fn infix(text: &str) -> Formula {
    Formula::parse(text, numbered).unwrap()
}

#[test]
fn exact_values_round_once_at_the_end() {
    for (text, value) in [
        ("1 + 2 * 3 - 4", Some(3)),
        ("10 - 3 - 2", Some(5)),
        ("1 / 3 * 3", Some(1)),
        ("-7 / 2", Some(-3)),
        ("7 / -2", Some(-3)),
        ("0.1 * 30", Some(3)),
        ("MIN(1/3, 1/4) * 12 + max(2, 5)", Some(8)),
        ("N0 + 1", Some((1 << 64) + 1)),
        ("N0 * N0", None),
        ("1 / 0", None),
        ("1 / 0 if 1 >= 2 else 5 if 1 != 1 else 6", Some(6)),
    ] {
        assert_eq!(infix(text).exact(|_| 1 << 64), value, "{text}");
    }
}

#[test]
fn what_was_not_measured_stays_unknown() {
    let value = |text| infix(text).real(|index| [f64::NAN, 0.0][index]);
    for text in ["max(0, N0)", "min(N0, 1)", "N0 / N1", "N1 / N0", "0 * N0", "1 if N0 > 0 else 2"] {
        assert!(value(text).is_nan(), "{text}");
    }
    assert!(value("5 - max(0, N1 / N1)").is_nan());
}

#[test]
fn a_batch_has_no_values_if_a_formula_has_none() {
    let (mut batch, mut results) = (Batch::default(), Results::EMPTY);
    batch.add(&infix("max(0, N0 / N1)")).unwrap();
    for (inputs, has_values) in [([1.0, 2.0], true), ([1.0, 0.0], false), ([f64::NAN, 2.0], false)]
    {
        assert_eq!(batch.run(&mut results, |index| inputs[index]).is_some(), has_values);
    }
}

#[test]
fn linear_forms() {
    let scaled = Formula::parse_postfix(" N0|512|128|/|*| N1 |+", numbered).unwrap();
    assert_eq!(scaled.linear(), Some(vec![(0, 4), (1, 1)]));
    assert_eq!(infix("2 * (N2 - N0) + N1 - N1").linear(), Some(vec![(0, -2), (2, 2)]));
    for text in ["N0 * N1", "N0 / 2", "N0 + 1", "max(N0, 0)", "4 / N0"] {
        assert_eq!(infix(text).linear(), None, "{text}");
    }
}

#[test]
fn sub_formulas_keep_their_own_precedence() {
    let formula = Formula::parse("2 * total.all:c=4", |name| {
        assert_eq!(name, "total.all:c=4");
        Ok(Binding::Formula(infix("N3 + N1 + N3")))
    });
    let formula = formula.unwrap();
    assert_eq!(formula.infix(|index| format!("x{index}")), "2 * (x3 + x1 + x3)");
    assert_eq!(formula.inputs(), [1, 3]);
}

#[test]
fn errors_give_place_and_cause() {
    for (text, column, cause) in [
        ("", 1, "found the end"),
        ("N0 + oops", 6, "oops: unknown"),
        ("N0 N1", 4, "expected an operator"),
        ("(N0 + 1", 8, "expected ')'"),
        ("N0 × 2", 4, "found '×'"),
        ("1.2.3", 1, "not a number"),
        ("1 if 2 else 3", 8, "a comparison"),
        (&"(".repeat(5000), 33, "nested more than 32"),
        (&"1+".repeat(2000), 2049, "more than 2048"),
        (&" ".repeat(9000), 1, "longer than 8192"),
    ] {
        let error = Formula::parse(text, numbered).unwrap_err();
        assert!(error.column == column && error.cause.contains(cause), "{text:.20}: {error}");
    }
    for (text, cause) in
        [("N0|+|", "needs 2"), ("N0|N1|", "an operator"), (&"1|".repeat(33), "32 operands")]
    {
        assert!(Formula::parse_postfix(text, numbered).unwrap_err().cause.contains(cause));
    }
}

/// Fully parenthesised text with the value that it has when input `i` is `i + 2`.
fn expressions() -> impl Strategy<Value = (String, i128)> {
    let leaf = prop_oneof![
        (0..4i128).prop_map(|index| (format!("N{index}"), index + 2)),
        (0..9i128).prop_map(|number| (format!("{number}.00"), number)),
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), inner, 0..7).prop_map(|((a, x), (b, y), kind)| match kind {
            0 => (format!("({a}+{b})"), x + y),
            1 => (format!("({a}-{b})"), x - y),
            2 => (format!("({a}*{b})"), x * y),
            3 => (format!("(({a}/8)*8)"), x),
            4 => (format!("min({a},{b})"), x.min(y)),
            5 => (format!("max({a},{b})"), x.max(y)),
            _ => (format!("({a} if {b}<=3 else {b})"), if y <= 3 { x } else { y }),
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn values_are_right_and_printing_loses_nothing((text, value) in expressions()) {
        let formula = infix(&text);
        prop_assert_eq!(formula.exact(|index| index as i128 + 2), Some(value));
        prop_assert_eq!(formula.real(|index| index as f64 + 2.0), value as f64);
        prop_assert_eq!(&infix(&formula.infix(|index| format!("N{index}"))), &formula);
        prop_assert_eq!(Formula::parse_postfix(&formula.postfix(), numbered), Ok(formula));
    }

    #[test]
    fn a_batch_gives_the_value_of_each_formula_that_it_has_room_for(
        all in prop::collection::vec(expressions(), 1..40),
    ) {
        let (mut batch, mut results) = (Batch::default(), Results::EMPTY);
        let lines: Vec<_> = all.iter().map(|(text, _)| batch.add(&infix(text))).collect();
        prop_assert!(lines[0].is_some());
        prop_assert!(batch.run(&mut results, |index| index as f64 + 2.0).is_some());
        for (line, (_, value)) in lines.iter().zip(all) {
            prop_assert!(line.is_none_or(|line| results.of(line) == value as f64));
        }
    }

    #[test]
    fn extreme_inputs_do_not_panic(
        text in "N[0-3]( ?[-+*/] ?(N[0-3]|0\\.7|\\(N[0-3]/N[0-3]\\))){0,6}",
        inputs in prop::array::uniform4(prop_oneof![
            Just(i128::MIN), Just(i128::MAX), -2..3i128, any::<i128>()
        ]),
    ) {
        let formula = infix(&text);
        formula.exact(|index| inputs[index]);
        let divides_by_zero = text.contains('/');
        prop_assert!(divides_by_zero || !formula.real(|at| inputs[at] as f64 / 1e30).is_nan());
    }

    #[test]
    fn any_text_gives_a_formula_or_a_place_in_it(text in "([-+*/()|,<=. é]|N1|7|min|if|else){0,12}") {
        for parsed in [Formula::parse(&text, numbered), Formula::parse_postfix(&text, numbered)] {
            match parsed {
                Ok(formula) => prop_assert_eq!(formula.real(|_| 1.0).is_nan(), formula.exact(|_| 1).is_none()),
                Err(error) => prop_assert!(error.column <= text.chars().count() + 1),
            }
        }
    }

    #[test]
    fn weighted_sums_are_linear(weights in prop::collection::vec(-3..4i64, 0..6)) {
        let used = weights.iter().copied().enumerate().filter(|(_, weight)| *weight != 0);
        prop_assert_eq!(Formula::weighted_sum(weights.clone()).linear(), Some(used.collect()));
    }
}
