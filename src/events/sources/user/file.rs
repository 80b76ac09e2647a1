//! The text of a `PAPI_USER_EVENTS_FILE`:
//!
//! ```text
//! CPU,spr
//! EVENT,NAME,DERIVED_INFIX,N0+4*N1,TERM,TERM,SDESC,"short",LDESC,"long",NOTE,"note"
//! ```

use strum::VariantNames;

use crate::events::Derivation;
use crate::formula::{Binding, Formula};

/// The most lines in a file that are not blank or comments.
const MAX_LINES: usize = 10_000;
const MAX_LINE_BYTES: usize = 16 << 10;
const MAX_TERMS: usize = 64;
/// The longest name: what `PAPI_event_code_to_name` can give back.
const MAX_NAME: usize = 127;

const LABELS: [&str; 3] = ["SDESC", "LDESC", "NOTE"];

/// One line that defines an event, or fails to.
#[derive(Debug, PartialEq)]
pub struct Line {
    pub number: usize,
    /// Empty if the line does not get as far as a name.
    pub name: String,
    pub body: Result<Body, String>,
}

#[derive(Debug, PartialEq)]
pub struct Body {
    pub derivation: Derivation,
    /// Over the terms, and after them the clock rate in Hz.
    pub formula: Formula,
    pub terms: Vec<String>,
    pub short: String,
    pub long: String,
    pub note: String,
}

/// A run of `CPU` lines, and the lines below it.
#[derive(Debug, Default, PartialEq)]
pub struct Section {
    /// Empty before the first `CPU` line.
    pub cpus: Vec<String>,
    pub lines: Vec<Line>,
}

/// A line that may have been meant as a `CPU` line spoils the file, as later ones can't be placed.
pub fn parse(text: &str) -> Result<Vec<Section>, String> {
    let (mut sections, mut section) = (Vec::new(), Section::default());
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    let is_content = |line: &str| {
        !line.trim_matches([',', ';', '\t', '"', ' ']).is_empty()
            && !line.trim_start_matches('"').starts_with('#')
    };
    for (count, (number, line)) in (1..).zip(lines).filter(|(_, line)| is_content(line)).enumerate()
    {
        if count == MAX_LINES || line.len() > MAX_LINE_BYTES {
            return Err(format!(
                "line {number}: a file can have {MAX_LINES} lines of {MAX_LINE_BYTES} bytes"
            ));
        }
        let fields = fields(line);
        let [keyword, rest @ ..] = &fields[..] else { continue };
        let (name, body) = match (keyword.to_ascii_uppercase().as_str(), rest) {
            // PAPI's own table heads the presets of a GPU with `cuda` and its chip, which is no CPU.
            ("CPU" | "CUDA", [cpu, ..]) => {
                if !section.lines.is_empty() {
                    sections.push(std::mem::take(&mut section));
                }
                section.cpus.push(cpu.clone());
                continue;
            }
            ("CPU", []) => return Err(format!("line {number}: CPU needs a name after it")),
            ("EVENT" | "PRESET", [name, rest @ ..]) if is_name(name) => (name.clone(), body(rest)),
            ("EVENT" | "PRESET", _) => {
                let cause = format!("a name has 1 to {MAX_NAME} letters, digits, _ - and .");
                (String::new(), Err(cause))
            }
            _ => {
                let start: String = keyword.chars().take(40).collect();
                return Err(format!(
                    "line {number}: it begins with {start:?}, not with CPU, EVENT or PRESET and a \
                     comma, nor with #"
                ));
            }
        };
        section.lines.push(Line { number, name, body });
    }
    sections.push(section);
    Ok(sections)
}

fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// The fields that are not empty. This is not CSV: a comma also divides none within brackets or
/// within perf's slashes.
fn fields(mut line: &str) -> Vec<String> {
    // Spreadsheets also save with semicolons or tabs. What follows the keyword tells which.
    let marks = line.trim_start_matches(|c: char| c.is_alphabetic() || c == '"');
    let marks = marks.split(|c: char| !c.is_whitespace() && !",;".contains(c)).next();
    let is_used = |mark: &char| marks.is_some_and(|marks| marks.contains(*mark));
    let comma = [',', ';', '\t'].into_iter().find(is_used).unwrap_or(',');
    let mut fields = Vec::new();
    while !line.is_empty() {
        line = line.trim_start();
        let (field, end) = quoted(line, comma).unwrap_or_else(|| {
            let end = comma_from(line, unbreakable(line, comma).unwrap_or(0), comma);
            (line[..end].into(), end)
        });
        fields.extend(Some(field.trim().to_owned()).filter(|field| !field.is_empty()));
        line = line.get(end + 1..).unwrap_or_default();
    }
    fields
}

fn comma_from(text: &str, start: usize, comma: char) -> usize {
    text[start..].find(comma).map_or(text.len(), |at| start + at)
}

/// The first field if it is in quotes, and where it ends.
fn quoted(text: &str, comma: char) -> Option<(String, usize)> {
    let quote = ["\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let mut quotes = text.match_indices(quote).skip(1).map(|(at, _)| at);
    let close = quotes.find(|&at| text[at + 1..comma_from(text, at, comma)].trim().is_empty())?;
    Some((text[1..close].replace(&quote.repeat(2), quote), comma_from(text, close, comma)))
}

/// How far the first field reaches at least, as `min(N0, N1)` or `cpu/event=1,umask=2/`.
fn unbreakable(text: &str, comma: char) -> Option<usize> {
    let first = &text[..comma_from(text, 0, comma)];
    if let Some((pmu, terms)) = first.split_once('/') {
        let is_pmu =
            is_name(pmu) && pmu.len() > 2 && !pmu[1..].starts_with(|c: char| c.is_ascii_digit());
        if is_pmu && !terms.contains(['/', ' ']) {
            return text[first.len()..].find('/').map(|at| first.len() + at);
        }
    }
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == comma && depth <= 0
    });
    end.or((depth <= 0).then_some(text.len()))
}

fn body(fields: &[String]) -> Result<Body, String> {
    let kinds = || Derivation::VARIANTS.join(", ") + " and DERIVED_INFIX";
    let (kind, mut rest) =
        fields.split_first().ok_or_else(|| format!("it needs one of {}", kinds()))?;
    let is_infix = kind.eq_ignore_ascii_case("DERIVED_INFIX");
    let derivation = if is_infix { Ok(Derivation::Formula) } else { kind.parse() };
    let derivation = derivation.map_err(|_| format!("{kind:?} is none of {}", kinds()))?;
    let mut written = "";
    if let (Derivation::Formula, [formula, terms @ ..]) = (derivation, rest) {
        (written, rest) = (formula, terms);
    }
    let label = |field: &str| LABELS.iter().position(|label| label.eq_ignore_ascii_case(field));
    let count = rest.iter().take_while(|field| label(field).is_none()).count();
    let (terms, labelled) = rest.split_at(count);
    let (least, most) = match derivation {
        Derivation::Single => (1, 1),
        Derivation::PerSecond => (2, 2),
        Derivation::AddPerSecond => (2, MAX_TERMS),
        // PAPI's own table has a difference of one event.
        Derivation::Compound | Derivation::Add | Derivation::Subtract | Derivation::Formula => {
            (1, MAX_TERMS)
        }
    };
    if !(least..=most).contains(&count) {
        let range = if least == most { least.to_string() } else { format!("{least} to {most}") };
        return Err(format!("{} takes {range} events, not {count}", kind.to_ascii_uppercase()));
    }
    let joined = |from, sign| (from..count).map(|n| format!("N{n}")).collect::<Vec<_>>().join(sign);
    let text = match derivation {
        Derivation::Single | Derivation::Compound => "N0".into(),
        Derivation::Add => joined(0, "+"),
        Derivation::Subtract => joined(0, "-"),
        Derivation::PerSecond | Derivation::AddPerSecond => {
            format!("({}) * # / N0", joined(1, "+"))
        }
        Derivation::Formula => written.to_ascii_lowercase(),
    };
    let bind = |word: &str| match word.strip_prefix(['N', 'n']).map(str::parse) {
        Some(Ok(index)) if index < count => Ok(Binding::Input(index)),
        None if word == "#" => Ok(Binding::Input(count)),
        _ => Err(format!("the events are N0 to N{}, and # is the clock rate", count - 1)),
    };
    let formula = match derivation == Derivation::Formula && !is_infix {
        true => Formula::parse_postfix(&text, bind),
        false => Formula::parse(&text, bind),
    };
    // A description without quotes may have commas.
    let mut texts: [Vec<&str>; 3] = Default::default();
    let mut current = 0;
    for field in labelled {
        match label(field) {
            Some(next) => current = next,
            None => texts[current].push(field),
        }
    }
    let [short, long, note] = texts.map(|parts| parts.join(", "));
    let formula = formula.map_err(|error| error.to_string())?;
    Ok(Body { derivation, formula, terms: terms.into(), short, long, note })
}
