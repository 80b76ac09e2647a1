//! A measured command cannot tell that it is: what it inherits, and how it ends.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use crate::{assert_says, bash, json, papirus, workload};

#[test]
fn input_output_and_exit_status_pass_through() {
    let output = bash("echo in | $P stat -- sh -c 'cat; echo own >&2; exit 7'").output();
    assert_eq!((output.status.code(), &*output.stdout), (Some(7), "in\n"));
    assert!(output.stderr.starts_with("own\n"), "{output}");
    assert_says(&output.stderr, &["task-clock", "exited with status 7"]);
}

#[test]
fn death_by_a_signal_passes_through_after_the_report() {
    let output = papirus("stat --json -o - -- sh -c").arg("kill -USR1 $$").output();
    assert_eq!(output.status.signal(), Some(libc::SIGUSR1));
    assert_eq!(json(&output)["run"]["signal"], libc::SIGUSR1);
}

#[test]
fn a_request_to_end_reaches_the_command_and_ends_the_repeats() {
    let program = workload();
    for (signal, whole_group) in [(libc::SIGINT, true), (libc::SIGTERM, false)] {
        let mut run = papirus("stat -r 5 --json --").arg(program.path()).args(["spin", "1"]);
        let mut command = run.command();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        // SAFETY: `signal` is safe after a fork. A job in the background would have it ignored.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"go").unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let id = child.id() as i32;
        // SAFETY: kill takes no pointers, and the child has not been reaped.
        unsafe { libc::kill(if whole_group { -id } else { id }, signal) };
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal));
        let report: serde_json::Value = serde_json::from_slice(&output.stderr).unwrap();
        assert_eq!((&report["run"]["runs"], &report["run"]["signal"]), (&1.into(), &signal.into()));
    }
}

#[test]
fn the_command_inherits_just_what_we_did() {
    let views = [
        "grep -E ^Sig(Blk|Ign) /proc/self/status",
        "ls /proc/self/fd",
        "grep files /proc/self/limits",
        "env",
    ];
    let views = views.map(|view| view.replace("^Sig(Blk|Ign)", "'^Sig(Blk|Ign)'"));
    for setting in ["", "trap '' PIPE CHLD INT; ulimit -Sn 100; exec 0<&- 7</dev/null;"] {
        let seen = |way: &str, view| {
            let output = bash(&format!("{setting} exec {way} {view}")).ok();
            let is_same = |line: &&str| {
                !["PWD=", "LD_PRELOAD=", "PAPIRUS_FORWARD="]
                    .iter()
                    .any(|name| line.starts_with(name))
            };
            output.stdout.lines().filter(is_same).collect::<Vec<_>>().join("\n")
        };
        for view in &views {
            assert_eq!(seen("$P stat -o report --", view), seen("", view), "{setting} {view}");
            assert_eq!(seen("$P exec --", view), seen("", view), "{setting} {view}");
        }
    }
}

#[test]
fn a_command_that_cannot_run_gets_a_shells_status_and_no_report() {
    for subcommand in ["stat", "exec"] {
        for (program, status, cure) in
            [("no-such-program", 127, "PATH"), ("/etc/passwd", 126, "execute")]
        {
            let output = papirus(subcommand).arg(program).fails();
            assert_eq!((output.status.code(), output.stderr.lines().count()), (Some(status), 1));
            assert_says(&output.stderr, &[program, cure]);
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_before_the_command_runs() {
    for (words, cause) in [
        ("stat -e page-faults,page-fualts", "page-fualts"),
        ("stat -e ,", "empty"),
        ("stat -e page-faults:cpu=9999", "9999"),
        ("stat -o no/such/folder", "cannot write no/such/folder"),
        ("stat -o .", "directory"),
    ] {
        let output = papirus(words).args(["--", "touch", "ran"]).fails();
        assert_eq!(output.status.code(), Some(125), "{output}");
        assert_says(&output.stderr, &[cause]);
        assert!(!output.stderr.contains(".papirus-"), "{output}");
        assert_eq!(output.dir.read_dir().unwrap().count(), 0, "{output}");
    }
}

#[test]
fn a_file_is_replaced_whole_or_left_as_it_was() {
    let script = "echo old >kept; ln -s kept link; chmod 600 kept
        $P stat -o link -- no-such-program; cat kept
        (ulimit -f 0; trap '' XFSZ; $P stat -o link -- true); cat kept
        $P stat --csv -o link -- true; head -c 6 kept; stat -c %a kept; ls -A";
    assert_eq!(bash(script).ok().stdout, "old\nold\nevent,600\nkept\nlink\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_hides_no_exit_status() {
    for (words, status) in [
        ("monitor -m busy -i 1ms", 0),
        ("event -s", 0),
        ("stat -o - -- false", 1),
        ("doctor -e NO_SUCH", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = papirus(words).env("PAPIRUS_CPU", "nehalem");
        let output = run.command().stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(status), &b""[..]), "{words}");
    }
}

#[test]
fn names_never_drive_the_terminal_and_colour_needs_one() {
    let name = "=1\x1b[2J\u{9b}";
    for form in ["", "--json", "--csv"] {
        let output = papirus("stat -o -").args(form.split_whitespace()).args(["true", name]).ok();
        assert!(!output.stdout.contains(['\x1b', '\u{9b}']), "{output}");
    }
    let saved = json(&papirus("stat --json -o - true").arg(name).ok());
    assert_eq!(saved["run"]["command"][1], name);
    assert!(!papirus("stat").arg(name).fails().stderr.contains(['\x1b', '\u{9b}']));
    assert_says(&papirus("doctor --csv -e =1+1").fails().stdout, &["'=1+1,no,"]);

    let on_terminal = |setting| {
        bash(&format!("TERM=xterm {setting} script -qc '$P stat true' /dev/null")).ok().stdout
    };
    assert!(on_terminal("").contains("\x1b[1m") && !on_terminal("NO_COLOR=1").contains('\x1b'));
}

#[test]
fn a_result_whose_folder_has_vanished_goes_to_standard_error() {
    let output = bash("mkdir gone; $P stat -e faults -o gone/r.json -- mv gone moved").fails();
    let (saved, message) = output.stderr.split_once("papirus: cannot write").unwrap();
    let saved: serde_json::Value = serde_json::from_str(saved).unwrap();
    assert!(saved["events"][0]["value"].as_f64() > Some(10.0) && message.contains("gone/r.json"));
    assert_eq!(output.status.code(), Some(125));
}

#[test]
fn each_repeat_gets_the_same_input_or_there_is_none() {
    let runs = |script: &str| {
        let output = bash(script).ok();
        let saved = std::fs::read(output.dir.join("r.json")).unwrap();
        let runs =
            serde_json::from_slice::<serde_json::Value>(&saved).unwrap()["run"]["runs"].as_u64();
        (runs.unwrap(), output.stdout, output.stderr.contains("used up its piped input"))
    };
    assert_eq!(
        runs("echo in >file; $P stat -r 3 -o r.json cat <file"),
        (3, "in\n".repeat(3), false)
    );
    assert_eq!(runs("echo in | $P stat -r 3 -o r.json cat"), (1, "in\n".into(), true));
    assert_eq!(runs("(sleep 0.1; echo in) | $P stat -r 3 -o r.json cat"), (1, "in\n".into(), true));
    assert_eq!(runs("echo in | $P stat -r 3 -o r.json true"), (3, String::new(), false));
}

#[test]
fn each_rank_has_a_file_of_its_own() {
    let script = "export SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0; $P stat -o script.json true
        export SLURM_STEP_ID=1 SLURM_PROCID=2
        $P stat -o r.json true; $P stat -o plain true; $P stat -o 'n%r%%.%x' true
        $P stat -o /dev/null true; $P stat -o %h.%p.csv sh -c 'echo $(hostname).$PPID.csv'
        ls | grep -v csv; ls *.csv";
    let output = bash(script).ok();
    let (own, files) = output.stdout.split_once('\n').unwrap();
    assert_eq!(files, format!("n2%.%x\nplain.rank2\nr.rank2.json\nscript.json\n{own}\n"));
    assert_eq!(output.stderr, "");
    let text = std::fs::read_to_string(output.dir.join("plain.rank2")).unwrap();
    assert_says(&text, &["UTC, job 7, step 1, rank 2 of 4, on "]);
}
