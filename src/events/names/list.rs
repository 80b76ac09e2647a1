//! Lists of event names, as people type them.

/// The names in `list`, in order and without spaces.
///
/// Commas, semicolons, spaces and line ends all separate names, or terms between the slashes of perf's
/// `pmu/term,term/`. A space beside `=` or `:`, quotes, perf's braces and a byte-order mark are left
/// out. Whether the names exist is for [`Event::named`](crate::events::Event::named) to say.
///
/// ```
/// let names = papirus::events::split_list("PAPI_TOT_INS, cpu/event=0xc0, umask=1/u  cycles : u,");
/// assert_eq!(names, ["PAPI_TOT_INS", "cpu/event=0xc0,umask=1/u", "cycles:u"]);
/// ```
pub fn split_list(list: &str) -> Vec<String> {
    const JOINERS: [char; 2] = ['=', ':'];
    let last_slash = list.rfind('/');
    let (mut names, mut name) = (Vec::new(), String::new());
    let (mut in_terms, mut after_space) = (false, false);
    for (at, letter) in list.char_indices() {
        if letter.is_whitespace() {
            after_space = true;
        } else if !matches!(letter, '"' | '\'' | '{' | '}' | '\u{feff}') {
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
            if letter == '/' {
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
    use super::split_list;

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
    fn an_unclosed_slash_spoils_only_its_own_name() {
        assert_eq!(split_list("p/a=1,b,c"), ["p/a=1", "b", "c"]);
    }
}
