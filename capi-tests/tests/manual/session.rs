//! Taking a page's steps in one shell.

use std::fs;
use std::path::Path;

use capi_tests::{Papi, Run, root, scratch, target_dir};

use crate::page::{Action, Page, Step};
use crate::shape;

/// The lines that take a step. They leave its output in the file `record`, and then mark it as done.
/// The records of each block of commands are noted for `printed` in shell.sh.
fn script(step: &Step, record: &Path) -> String {
    let (text, record) = (step.text.trim_end(), record.display());
    let body = match &step.action {
        Action::Run { status: 0, .. } => format!(":\n{text}\n[ $? = 0 ]"),
        // A subshell that is part of a list would ignore `set -e`.
        Action::Run { status, .. } => {
            format!("set +e\n(set -e\n{text}\n)\nended=$?\nset -e\n[ $ended = {status} ]")
        }
        Action::Write { file, appends } => {
            let arrow = if *appends { ">>" } else { ">" };
            let write = format!("cat {arrow}{file} <<'END OF BLOCK'\n{text}\nEND OF BLOCK");
            format!("mkdir -p \"$(dirname {file})\"\n{write}")
        }
        Action::CompareWithFile(file) => format!("cat {file}"),
        Action::CompareWithOutput { .. } => ":".into(),
    };
    let noted = match step.action {
        Action::Run { is_first: true, .. } => {
            format!("last_block=(\"${{block[@]}}\") block=('{record}')")
        }
        Action::Run { .. } => format!("block+=('{record}')"),
        _ => String::new(),
    };
    format!("{noted}\n{{\n{body}\n}} >>'{record}' 2>&1\n: >'{record}.done'\n")
}

/// Runs the page in a new directory, and gives its first failed command or else all its stale quotes.
pub fn run(page: &Page, machine: &str, is_verbose: bool) -> Result<(), String> {
    let (home, records) = (scratch(), scratch());
    let is_for_here = |step: &&Step| step.machine.as_ref().is_none_or(|only| only == machine);
    let steps = page.steps.iter().filter(is_for_here).enumerate();
    let steps: Vec<_> = steps.map(|(n, step)| (step, records.path().join(n.to_string()))).collect();
    let body: String = steps.iter().map(|(step, record)| script(step, record)).collect();
    let whole = records.path().join("page.sh");
    fs::write(&whole, format!(". \"$CHECKOUT/capi-tests/tests/manual/shell.sh\"\n{body}")).unwrap();
    let shell = Run::new("bash").arg(whole).dir(&home).env("HOME", home.path()).timeout(300);
    let shell = shell.env("CHECKOUT", root()).env("PREFIX", Papi::Ours.prefix());
    let shell = shell.env("BUILT", target_dir()).env("PRIVATE", records.path());
    let (ending, hung) = shell.env("MACHINE", machine).attempt();

    let (mut joined, mut faults) = (String::new(), vec![]);
    for (step, record) in steps {
        let (line, text) = (step.line, step.text.trim_end());
        let printed = fs::read_to_string(&record).map_err(|_| ending.to_string())?;
        if !record.with_extension("done").exists() {
            let how = if hung { "hung" } else { "failed" };
            faults.push(format!("line {line}: the command {how}:\n$ {text}\n{printed}"));
            break;
        }
        let fault = match &step.action {
            Action::Run { is_first, .. } => {
                if is_verbose {
                    print!("[{machine}, line {line}] $ {text}\n{printed}");
                }
                joined = if *is_first { printed } else { joined + &printed };
                None
            }
            Action::Write { .. } => None,
            Action::CompareWithFile(file) => shape::missing_from_file(text, &printed)
                .map(|part| format!("{file} does not hold:\n{part}")),
            Action::CompareWithOutput { varying } => {
                shape::missing_from_output(text, varying, &joined)
                    .map(|quoted| format!("no line is like\n{quoted}\nin the output:\n{joined}"))
            }
        };
        faults.extend(fault.map(|fault| format!("line {line}: {fault}")));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}
