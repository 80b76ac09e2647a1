//! Lists of event names, as people type them.

use super::modifiers::{are_flags, perfs_flag};
use crate::events::Component;

/// One name of a list, or several in perf's braces, which are to be counted at the same times.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameGroup {
    /// Each has the modifiers that follow the braces.
    pub names: Vec<String>,
    /// perf's `W`: if they do not fit the counters together, they may be counted apart.
    pub is_weak: bool,
    /// perf's `D`: they take no turns with other events.
    pub is_pinned: bool,
}

/// The names in `list`, in order and without spaces.
///
/// Commas, semicolons, spaces and line ends all separate names, or terms between the slashes of perf's
/// `pmu/term,term/`. A space beside `=` or `:`, quotes and a byte-order mark are left out. So are perf's
/// braces, and what follows them is put on each name in them. Whether the names exist is for
/// [`Event::named`](crate::events::Event::named) to say.
///
/// ```
/// let names = papirus::events::split_list("PAPI_TOT_INS, cpu/event=0xc0, umask=1/u  {cs, faults} : u,");
/// assert_eq!(names, ["PAPI_TOT_INS", "cpu/event=0xc0,umask=1/u", "cs:u", "faults:u"]);
/// ```
pub fn split_list(list: &str) -> Vec<String> {
    split_groups(list).into_iter().flat_map(|group| group.names).collect()
}

/// As [`split_list`], but the names in a pair of braces stay together. A brace that has no partner, or
/// is within others, stays in its name, which is then no event's.
pub fn split_groups(list: &str) -> Vec<NameGroup> {
    let words = words(list);
    let (mut groups, mut rest) = (Vec::new(), &words[..]);
    while let [first, ..] = rest {
        let closed = || rest.iter().position(|word| word.contains('}')).unwrap_or(rest.len() - 1);
        let (members, after) = rest.split_at(if first.contains('{') { closed() + 1 } else { 1 });
        match braced(members) {
            Some(group) => groups.push(group),
            None => groups.extend(members.iter().map(|name| group_of(vec![name.clone()]))),
        }
        rest = after;
    }
    groups.retain(|group| !group.names.is_empty());
    groups
}

/// The group in these words, if they are `LABEL{NAME ... NAME}MODIFIERS`. perf shows no label either.
fn braced(words: &[String]) -> Option<NameGroup> {
    // No word has a space.
    let text = words.join(" ");
    let (_label, rest) = text.split_once('{')?;
    let (members, ending) = rest.rsplit_once('}')?;
    if members.contains(['{', '}']) || !ending.is_empty() && !ending.starts_with([':', '=']) {
        return None;
    }
    let ending = ending.split(':').map(perfs_flag).collect::<Vec<_>>().join(":");
    Some(group_of(members.split_whitespace().map(|name| [name, &ending].concat()).collect()))
}

/// As in perf, the flags of a group are those of its first name.
fn group_of(names: Vec<String>) -> NameGroup {
    let last_word = names.first().and_then(|name| Some(name.rsplit_once([':', '/'])?.1));
    let has = |flag: char| last_word.is_some_and(|word| are_flags(word) && word.contains(flag));
    NameGroup { is_weak: has('W'), is_pinned: has('D'), names }
}

/// A library's or a device's names may have slashes of their own, as in `sde:::Lib::QUEUE=0/1`.
fn has_perfs_syntax(name: &str) -> bool {
    let Some((start, _)) = name.split_once(":::") else { return true };
    let component = start.rsplit('{').next().unwrap_or(start);
    [
        Component::PerfEvent,
        Component::Uncore,
        Component::Topdown,
        Component::Rapl,
        Component::Metric,
    ]
    .into_iter()
    .flat_map(|own| [own.name(), own.short_name()])
    .any(|own| own.eq_ignore_ascii_case(component))
}

/// The parts of `list` between its separators.
fn words(list: &str) -> Vec<String> {
    const JOINERS: [char; 2] = ['=', ':'];
    let last_slash = list.rfind('/');
    let (mut names, mut name) = (Vec::new(), String::new());
    let (mut in_terms, mut after_space) = (false, false);
    for (at, letter) in list.char_indices() {
        if letter.is_whitespace() {
            after_space = true;
        } else if !matches!(letter, '"' | '\'' | '\u{feff}') {
            let is_separator = matches!(letter, ',' | ';');
            let joins = JOINERS.contains(&letter) || letter == '/' || name.ends_with(JOINERS);
            if is_separator || (after_space && !joins) {
                if !in_terms {
                    names.push(std::mem::take(&mut name));
                } else if !name.ends_with([',', '/']) {
                    name.push(',');
                }
            }
            if !is_separator {
                name.push(letter);
            }
            if letter == '/' && has_perfs_syntax(&name) {
                // A slash that nothing closes must not swallow the names after it.
                in_terms = !in_terms && Some(at) != last_slash;
            }
            after_space = false;
        }
    }
    names.push(name);
    names.retain(|name| !name.is_empty());
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_separator_gives_the_same_names() {
        let lists = ["a,b", " a , b ", "a b", "a;b;", "a\r\nb\r\n", "\u{feff}a,,b", "\"a\",'b'"];
        for list in lists.into_iter().chain(["{a,b}", "a\u{a0}b", "a,\tb"]) {
            assert_eq!(split_list(list), ["a", "b"], "{list:?}");
        }
        assert!(split_list(" ,\n").is_empty());
    }

    #[test]
    fn terms_and_modifiers_stay_with_their_event() {
        assert_eq!(split_list("p/a=1, b/ = instant q/c,d/"), ["p/a=1,b/=instant", "q/c,d/"]);
        assert_eq!(split_list("p/ a = 1 b;c\td /"), ["p/a=1,b,c,d/"]);
        assert_eq!(split_list("perf:: CYCLES :u = 1 b"), ["perf::CYCLES:u=1", "b"]);
    }

    #[test]
    fn what_follows_braces_reaches_every_member() {
        assert_eq!(
            split_list("{ a, b:k } :u,c,g{p/x,y/,d}:e"),
            ["a:u", "b:k:u", "c", "p/x,y/:excl", "d:excl"]
        );
        assert_eq!(split_list("{a,b}=instant"), ["a=instant", "b=instant"]);
        let shape = |group: NameGroup| (group.names.len(), group.is_weak, group.is_pinned);
        let groups: Vec<_> =
            split_groups("{a,b}:W,c,{d,e,f},g:uD,{}").into_iter().map(shape).collect();
        assert_eq!(
            groups,
            [(2, true, false), (1, false, false), (3, false, false), (1, false, true)]
        );
    }

    #[test]
    fn a_stray_brace_stays_in_a_name() {
        for list in ["{a,b", "a,b}", "{{a},b}", "{a,b}c", "{a,{b}"] {
            assert!(split_list(list).iter().any(|name| name.contains(['{', '}'])), "{list}");
        }
    }

    #[test]
    fn only_the_kernels_events_have_terms_between_slashes() {
        let names = [
            "sde:::L::Q=0/0::S=A",
            "perf_event:::cpu/a=1,b/",
            "io:::a/b",
            "p/c,d/",
            "sde:::L::Q=0/1",
        ];
        assert_eq!(split_list(&names.join(",")), names);
    }

    #[test]
    fn an_unclosed_slash_spoils_only_its_own_name() {
        assert_eq!(split_list("p/a=1,b,c"), ["p/a=1", "b", "c"]);
    }
}
