//! Running a program in the x86 guest: a real kernel on an emulated PMU. See docs/x86-guest.md.
//!
//! A guest is booted when a run first needs it, and then serves runs until the tests end. The files
//! that a run needs are sent to the same paths as they have here.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::{Papi, model_library, root, scratch, target_dir};

/// QEMU's side of the CPU; the PMU library makes it the named one. With `cx16`, long runs can die of
/// a double fault, and `xsave` without `xsaveopt` hangs the kernel.
const CPU: &str = "qemu64,vendor=GenuineIntel,level=0x20,xlevel=0x80000022,-hypervisor,-cx16,-svm,\
    +ssse3,+sse4.1,+sse4.2,+popcnt,+rdtscp,+xsave,+xsaveopt,+avx,+avx2,+fma,+arat";

/// With the second CPU isolated, a thread stays on its parent's CPU until it is moved, as on the model.
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 oops=panic mitigations=off nokaslr \
    no_timer_check cryptomgr.notests tsc=reliable isolcpus=domain,1 rdinit=/guest/init";

/// The guests that are waiting for a run.
static IDLE: Mutex<Vec<Guest>> = Mutex::new(vec![]);

/// The kernel that guests boot: `6.1`, `6.12` or `newest`, as `KERNEL` says.
pub fn guest_kernel() -> String {
    env::var("KERNEL").ok().filter(|name| !name.is_empty()).unwrap_or("6.12".into())
}

/// A file that `capi-tests/x86/prepare` has made.
fn prepared(name: &str) -> PathBuf {
    let cache = env::var_os("PAPIRUS_X86_CACHE").map_or(target_dir().join("x86"), PathBuf::from);
    let path = cache.join(name);
    assert!(path.exists(), "{path:?} is missing: run make test-x86");
    path
}

/// What is fixed when a guest boots.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hardware {
    pub machine: String,
    pub cpus: u32,
    /// An instruction takes 2 to this power of nanoseconds.
    pub slowness: u32,
    pub kernel_options: String,
}

pub(crate) struct Job<'a> {
    pub words: &'a [OsString],
    pub env: &'a BTreeMap<OsString, OsString>,
    pub dir: &'a Path,
    pub user: u32,
    /// Files, directories or commands that the words and variables do not name.
    pub carried: &'a [PathBuf],
    pub timeout: Duration,
}

/// Returns what the program left, or None if it took too long.
pub(crate) fn run(hardware: &Hardware, job: &Job) -> Option<std::process::Output> {
    let waiting = {
        let mut idle = IDLE.lock().unwrap();
        idle.iter().position(|guest| guest.hardware == *hardware).map(|at| idle.swap_remove(at))
    };
    let mut guest = waiting.unwrap_or_else(|| Guest::boot(hardware));
    let (finished, watched) = mpsc::channel::<()>();
    let (qemu, timeout) = (guest.qemu.id() as libc::pid_t, job.timeout);
    let watch = thread::spawn(move || {
        let hung = watched.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout);
        // SAFETY: kill takes no pointers, and QEMU is not reaped before this thread ends.
        hung && unsafe { libc::kill(qemu, libc::SIGKILL) } == 0
    });
    let outcome = guest.run(job);
    drop(finished);
    if watch.join().unwrap() {
        eprintln!("The guest's console:\n{}", guest.console());
        return None;
    }
    let output = outcome.unwrap_or_else(|e| panic!("the guest died ({e}):\n{}", guest.console()));
    IDLE.lock().unwrap().push(guest);
    Some(output)
}

struct Guest {
    hardware: Hardware,
    qemu: Child,
    /// The files that it has, and when each had last changed.
    sent: BTreeSet<(PathBuf, SystemTime)>,
    console: fs::File,
}

impl Drop for Guest {
    fn drop(&mut self) {
        let _ = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}

#[track_caller]
fn stdout_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|e| panic!("{command:?}: {e}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The guest's first files: busybox, `init`, the agent, and the library behind pmu_model.h.
fn make_initrd() -> TempDir {
    let dir = scratch();
    let script = r#"mkdir guest; cp "$1/init" "$2" guest
        cc="cc -O1 -Wall -Wextra -Werror -I$1/../model"
        $cc -static "$1/agent.c" -o guest/agent
        $cc -shared -fPIC "$1/pmu_guest.c" -o guest/libpmu_guest.so
        chmod -R a+rX guest; find guest | cpio -o -H newc --quiet >initrd"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, "sh"]).arg(root().join("capi-tests/x86")).arg(prepared("busybox"));
    stdout_of(shell.current_dir(&dir));
    dir
}

impl Guest {
    fn boot(hardware: &Hardware) -> Self {
        let Hardware { machine, cpus, slowness, kernel_options } = hardware;
        let (files, console) = (make_initrd(), tempfile::tempfile().unwrap());
        let mut qemu = Command::new(prepared("qemu"));
        qemu.args([
            "-accel",
            "tcg,tb-size=128",
            "-M",
            "pc",
            "-m",
            "512",
            "-cpu",
            CPU,
            "-nodefaults",
        ]);
        qemu.args(["-display", "none", "-no-reboot", "-smp", &cpus.to_string()]);
        qemu.args(["-chardev", "file,id=console,path=/dev/stderr,append=on"]);
        qemu.args([
            "-serial",
            "chardev:console",
            "-icount",
            &format!("shift={slowness},sleep=off"),
        ]);
        qemu.arg("-L").arg(prepared("firmware"));
        qemu.arg("-kernel").arg(prepared(&format!("linux-{}", guest_kernel())));
        qemu.arg("-initrd").arg(files.path().join("initrd"));
        qemu.args(["-append", &format!("{KERNEL_OPTIONS} {kernel_options}")]);
        qemu.env_clear().env("PMU_LIBRARY", model_library());
        qemu.env("PMU_MODEL_GUEST", machine).env("PMU_MODEL_GUEST_CPUS", cpus.to_string());
        qemu.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(console.try_clone().unwrap());
        let qemu = qemu.spawn().unwrap();
        let mut guest = Self { hardware: hardware.clone(), qemu, sent: BTreeSet::new(), console };
        guest
            .receive()
            .unwrap_or_else(|e| panic!("the guest did not boot ({e}):\n{}", guest.console()));
        guest
    }

    fn console(&mut self) -> String {
        let mut bytes = vec![];
        io::Seek::rewind(&mut self.console)
            .and_then(|()| self.console.read_to_end(&mut bytes))
            .unwrap();
        String::from_utf8_lossy(&bytes).into()
    }

    fn send(&mut self, message: &[u8]) -> io::Result<()> {
        let pieces = [&message.len().to_le_bytes(), message, &[0; 8]];
        self.qemu.stdin.as_ref().unwrap().write_all(&pieces.concat())
    }

    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (mut message, from) = (vec![], self.qemu.stdout.as_mut().unwrap());
        loop {
            let mut length = [0; 8];
            from.read_exact(&mut length)?;
            if from.take(u64::from_le_bytes(length)).read_to_end(&mut message)? == 0 {
                return Ok(message);
            }
        }
    }

    fn run(&mut self, job: &Job) -> io::Result<std::process::Output> {
        let mut tar = Command::new("tar");
        tar.args(["-c", "--dereference", "--owner=0", "--group=0", "--exclude=*.a"]).arg(job.dir);
        let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).unwrap();
        tar.args(
            needs(job).into_iter().filter(|path| self.sent.insert((path.clone(), changed(path)))),
        );
        self.send(&stdout_of(&mut tar))?;

        let mut env = job.env.clone();
        env.entry("PATH".into()).or_default().push(":/guest");
        let preloads = env.entry("LD_PRELOAD".into()).or_default();
        preloads.push(if preloads.is_empty() { "" } else { ":" });
        preloads.push("/guest/libpmu_guest.so");
        let mut words = vec![job.user.to_string().into(), job.dir.as_os_str().to_owned()];
        words.extend(env.into_iter().map(|(name, value)| [name, value].join(OsStr::new("="))));
        words.extend([&["--".into()], job.words, &["".into()]].concat());
        self.send(words.join(OsStr::new("\0")).as_bytes())?;

        let (status, stdout, stderr) = (self.receive()?, self.receive()?, self.receive()?);
        let mut files = tempfile::tempfile()?;
        files.write_all(&self.receive()?).and_then(|()| io::Seek::rewind(&mut files))?;
        stdout_of(
            Command::new("tar")
                .args(["-x", "-m", "--no-same-owner", "-C"])
                .arg(job.dir)
                .stdin(files),
        );
        let status = String::from_utf8_lossy(&status).parse();
        let status = status.map_err(|_| io::Error::other(String::from_utf8_lossy(&stderr)))?;
        Ok(std::process::Output { status: ExitStatus::from_raw(status), stdout, stderr })
    }
}

/// Our install, the program, each file that a word or a variable names, and their libraries.
fn needs(job: &Job) -> BTreeSet<PathBuf> {
    let search_path = &job.env[OsStr::new("PATH")];
    let commands = job.carried.iter().map(PathBuf::as_path).chain([Path::new(&job.words[0])]);
    let found = commands.filter_map(|command| {
        env::split_paths(search_path).map(|dir| dir.join(command)).find(|path| path.exists())
    });
    let texts = job.words.iter().chain(job.env.values()).filter_map(|text| text.to_str());
    let named = texts.flat_map(|text| text.split(|letter| " \n:=;'\"<>()".contains(letter)));
    let is_virtual =
        |path: &Path| ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top));
    let named = named
        .map(Path::new)
        .filter(|path| path.is_absolute() && path.is_file() && !is_virtual(path));
    let stage = Papi::Ours.prefix();
    let mut files: BTreeSet<_> = found.chain(named.map(PathBuf::from)).collect();
    files.insert(stage.join("bin/papirus"));

    let mut ldd = Command::new("ldd");
    ldd.args(&files).env_remove("LD_LIBRARY_PATH");
    ldd.envs(job.env.get_key_value(OsStr::new("LD_LIBRARY_PATH")));
    let listing = String::from_utf8(ldd.output().unwrap().stdout).unwrap();
    let libraries = listing
        .split_whitespace()
        .map(Path::new)
        .filter(|word| word.is_absolute() && word.is_file());
    files.extend(libraries.map(without_dots));
    files.retain(|file| !["bin", "lib"].iter().any(|part| file.starts_with(stage.join(part))));
    files.extend([stage.join("bin"), stage.join("lib")]);
    files
}

/// tar takes no `..`, which the loader leaves in a path that came from `$ORIGIN`.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
        plain
    })
}
