//! What the installed headers and the Fortran module say of each function.

use std::collections::BTreeMap;
use std::fs;

use capi_tests::{Papi, Run};

/// A function's result type and its parameters, each as type and name.
#[derive(Clone, Default)]
pub struct Prototype {
    pub result: String,
    pub parameters: Vec<(String, String)>,
}

/// PAPI declares these two only inside libsde.
const UNDECLARED: &str = "void papi_sde_check_overflow_status(int counter, long long value); \
                          int papi_sde_set_timer_for_overflow(void);";

pub fn of_c() -> BTreeMap<String, Prototype> {
    let include = Papi::Ours.prefix().join("include");
    let preprocess = Run::new("cc").args(["-E", "-P", "-I"]).arg(&include);
    let text = preprocess.arg(include.join("papirus.h")).ok().stdout;
    let text: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let declared = |text: &str| {
        let text = text.trim();
        let (kind, name) = text.split_at(text.rfind([' ', '*'])? + 1);
        Some((kind.trim().to_owned(), name.to_owned()))
    };
    let prototype = |statement: &str| {
        let (head, list) = statement.trim().strip_suffix(')')?.split_once('(')?;
        let (result, name) = declared(head)?;
        let parameters = list.replace("(*id_function)(void)", "id_function");
        let parameters = parameters.split(',').filter_map(declared).collect();
        Some((name, Prototype { result, parameters }))
    };
    (text.join(" ") + UNDECLARED).split(';').filter_map(prototype).collect()
}

/// By name in lower case. A parameter's type is its whole declaration, such as `character(*), intent(in)`.
pub fn of_fortran() -> BTreeMap<String, Prototype> {
    let text = fs::read_to_string(Papi::Ours.prefix().join("include/papi.f90")).unwrap();
    let (mut found, mut current) = (BTreeMap::<String, Prototype>::new(), String::new());
    let names = |list: &str| -> Vec<String> {
        let names = list.split(',').filter_map(|name| name.trim().split(['(', ')']).next());
        names.filter(|name| !name.is_empty()).map(String::from).collect()
    };
    for line in text.to_lowercase().replace("&\n", "").lines().map(str::trim) {
        if let Some((name, list)) = line.strip_prefix("subroutine ").and_then(|s| s.split_once('('))
        {
            let parameters = names(list).into_iter().map(|name| (String::new(), name)).collect();
            current = name.into();
            found.insert(name.into(), Prototype { parameters, ..Prototype::default() });
        } else if line == "end subroutine" {
            current.clear();
        } else if let Some((kind, list)) = line.split_once(" :: ") {
            let like = kind.strip_prefix("procedure(").map(|like| like.trim_end_matches(')'));
            if let Some(routine) = found.get_mut(&current) {
                let declared = routine.parameters.iter_mut().filter(|p| names(list).contains(&p.1));
                declared.for_each(|parameter| parameter.0 = kind.into());
            } else if let Some(like) = like.map(|like| found[like].clone()) {
                found.extend(names(list).into_iter().map(|name| (name, like.clone())));
            }
        }
    }
    found
}
