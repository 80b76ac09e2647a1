//! Runs the commands of the tutorial and the how-tos, taken from the pages themselves.
//!
//! `PAGE=word` picks the pages whose paths hold the word, and prints what each command printed.
//! page.rs says how a page marks its blocks, and shell.sh what its hidden commands can call.
#![cfg(target_arch = "x86_64")]

mod page;
mod session;
mod shape;

use std::path::{Path, PathBuf};
use std::{env, fs};

use capi_tests::root;
use page::Page;

fn pages_in(dir: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(root().join(dir)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
}

/// A page of the reference asks to be run by having a hidden command at the start of a line.
fn is_run(path: &Path) -> bool {
    path.ends_with("tutorial.md") || fs::read_to_string(path).unwrap().contains("\n<!-- test:")
}

fn check(text: &str, is_verbose: bool) -> Result<(), String> {
    let page = Page::parse(text)?;
    page.machines.iter().try_for_each(|machine| {
        session::run(&page, machine, is_verbose).map_err(|fault| format!("on {machine}, {fault}"))
    })
}

#[test]
fn every_command_of_every_page_runs_and_prints_what_is_quoted() {
    let only = env::var("PAGE").ok();
    let all = pages_in("docs").filter(|path| is_run(path)).chain(pages_in("docs/how-to"));
    let names = all.map(|path| path.strip_prefix(root()).unwrap().display().to_string());
    let names: Vec<_> = names.filter(|name| name.contains(only.as_deref().unwrap_or(""))).collect();
    assert!(!names.is_empty(), "no page matches {only:?}");
    let fault = |name: &String| {
        let text = fs::read_to_string(root().join(name)).unwrap();
        check(&text, only.is_some()).err().map(|fault| format!("{name}: {fault}"))
    };
    // One at a time, since pages time their programs.
    let faults: Vec<_> = names.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn a_page_that_is_right_passes() {
    let page = "<!-- machines: no-pmu zen4 -->
```sh file=job.sh
echo \"rows  $1 ms\"
```
```sh append=job.sh
echo on \"$HOSTNAME\", done
```
```sh from=job.sh
...
echo on \"$HOSTNAME\", done
```
```sh
for i in 1 2; do
    last=$i
done
cat <<END >copy
$last
END
bash job.sh \\
    \"$(cat copy)\"
```
```text vary=node17
rows 1,300.5 s
on node17, ...
```
```console status=3
$ echo one; exit 3
one
```
```sh on=zen4
papirus doctor
```
```sh on=no-pmu status=1
papirus doctor
```
";
    assert_eq!(check(page, false), Ok(()));
}

#[test]
fn a_page_that_is_wrong_fails_with_the_reason() {
    for (page, reason) in [
        ("```sh\nfalse && true\ntrue\n```", "line 2: the command failed"),
        ("```sh\nfalse | cat\n```", "the command failed"),
        ("```sh\nfor i in false true; do $i; done\n```", "the command failed"),
        ("```sh\nexit 0\n```", "the command failed"),
        ("```sh status=1\ntrue\n```", "the command failed"),
        ("```sh status=1\nno-such-command\n```", "the command failed"),
        ("Run `papirus stat -- ./missing`.", "the command failed"),
        ("<!-- test: false -->", "the command failed"),
        ("```sh\necho rank 1\n```\n<!-- test: printed rank 'rank 2' -->", "no line matches rank 2"),
        ("```sh\necho a\n```\n```sh\necho b\n```\n<!-- test: printed a -->", "no line matches a"),
        ("```sh\nif true; then\n```", "not a whole command"),
        ("```\nls\n```", "would not be run"),
        ("```python\nprint()\n```", "would not be run"),
        ("Run:\n\n    ls\n", "would not be run"),
        ("```sh file=job.sh\nls\n```\n```sh\nls\n```", "no later command names job.sh"),
        ("```sh on=zen4\nls\n```", "not among the page's machines"),
        ("```sh stauts=1\nls\n```", "unknown mark"),
        ("Nothing.", "no command"),
        ("```c from=examples/count.c\nint absent;\n```\n```sh\nls\n```", "int absent;"),
        ("```console\n$ echo time 1\ncycles 1\n```", "cycles 1"),
        ("```console\n$ echo time n/a\ntime 1\n```", "time 1"),
        ("```console\n$ echo time value share\ntime value\n```", "time value"),
        ("```console\n$ echo L1 5\nL2 5\n```", "L2 5"),
    ] {
        let fault = check(page, false).expect_err(page);
        assert!(fault.contains(reason), "{page}\n{fault}");
    }
}
