//! Running a program in a clean environment, and proving which libpapi it gets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tempfile::TempDir;

use crate::guest::{self, Hardware, Job};
use crate::{Papi, model_library, scratch};

const NOBODY: u32 = 65534;

/// One run of a program. It starts in a new scratch directory, with no variable but `PATH`.
#[must_use]
pub struct Run {
    program: PathBuf,
    args: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    /// The library that must answer the program's calls.
    papi: Option<Papi>,
    search_path: Option<PathBuf>,
    preloads: Vec<PathBuf>,
    wrapper: Vec<OsString>,
    unprivileged: bool,
    guest: Option<Hardware>,
    carried: Vec<PathBuf>,
    timeout: Duration,
    dir: Option<PathBuf>,
    scratch: Arc<TempDir>,
    kept: Vec<Arc<TempDir>>,
}

impl Run {
    /// Prepares a run of any program.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: vec![],
            env: BTreeMap::from([("PATH".into(), std::env::var_os("PATH").unwrap())]),
            papi: None,
            search_path: None,
            preloads: vec![],
            wrapper: vec![],
            unprivileged: false,
            guest: None,
            carried: vec![],
            timeout: Duration::from_secs(120),
            dir: None,
            scratch: Arc::new(scratch()),
            kept: vec![],
        }
    }

    pub(crate) fn keeping(mut self, dir: Arc<TempDir>) -> Self {
        self.kept.push(dir);
        self
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Runs on `papi` through `LD_LIBRARY_PATH`, and fails if the loader would pick another.
    pub fn on(mut self, papi: Papi) -> Self {
        self.papi = Some(papi);
        self.search_path = Some(papi.lib());
        self
    }

    /// Runs on Papirus through `LD_PRELOAD` of `soname` alone, which beats an RPATH.
    pub fn preloading_ours(mut self, soname: &str) -> Self {
        self.papi = Some(Papi::Ours);
        self.search_path = None;
        self.preload(Papi::Ours.lib().join(soname))
    }

    /// Preloads a library.
    pub fn preload(mut self, library: impl Into<PathBuf>) -> Self {
        let library = library.into();
        assert!(library.exists(), "{library:?} is missing: run make stage");
        self.preloads.push(library);
        self
    }

    /// Runs on the PMU model of the CPU `name`.
    pub fn model(self, name: &str) -> Self {
        self.preload(model_library()).env("PMU_MODEL", name)
    }

    /// Runs in the x86 guest, on two CPUs of the machine `name`. The staged install, and the files
    /// that the arguments and variables name, go with it; the working directory also comes back.
    pub fn guest(mut self, name: &str) -> Self {
        let kernel_options = String::new();
        self.guest = Some(Hardware { machine: name.into(), cpus: 2, slowness: 0, kernel_options });
        self
    }

    fn with_guest(mut self, change: impl FnOnce(&mut Hardware)) -> Self {
        change(self.guest.as_mut().expect("call guest first"));
        self
    }

    /// Changes how many CPUs the guest has.
    pub fn guest_cpus(self, cpus: u32) -> Self {
        self.with_guest(|guest| guest.cpus = cpus)
    }

    /// Makes each instruction take 2^`power` ns of the guest's time, for a program that spins on a clock.
    pub fn guest_slowness(self, power: u32) -> Self {
        self.with_guest(|guest| guest.slowness = power)
    }

    /// Adds to the command line of the guest's kernel.
    pub fn guest_kernel_options(self, options: &str) -> Self {
        self.with_guest(|guest| guest.kernel_options = options.into())
    }

    /// Takes a file, a directory or a command of the `PATH` along to the guest.
    pub fn carrying(mut self, path: impl Into<PathBuf>) -> Self {
        self.carried.push(path.into());
        self
    }

    /// Runs as the user nobody. Tests that are not root's run as an ordinary user already.
    pub fn unprivileged(mut self) -> Self {
        self.unprivileged = true;
        self
    }

    fn becomes_nobody_here(&self) -> bool {
        // SAFETY: geteuid takes no pointers.
        self.unprivileged && self.guest.is_none() && unsafe { libc::geteuid() } == 0
    }

    /// Runs under valgrind, which fails the run on a memory error or a definite leak.
    pub fn valgrind(self) -> Self {
        let leaks = ["--leak-check=full", "--errors-for-leak-kinds=definite"];
        self.under(["valgrind", "-q", "--error-exitcode=99", "--show-leak-kinds=definite"])
            .under(leaks)
    }

    /// Puts words, such as `strace -f`, before the program.
    pub fn under(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.wrapper.extend(words.into_iter().map(Into::into));
        self
    }

    /// Changes how long the program may take before it counts as hung.
    pub fn timeout(mut self, seconds: u64) -> Self {
        self.timeout = Duration::from_secs(seconds);
        self
    }

    /// Starts in `dir` instead of a new directory.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(dir.as_ref().into());
        self
    }

    /// Runs it, and expects exit status 0.
    #[track_caller]
    pub fn ok(self) -> Output {
        let output = self.output();
        assert!(output.status.success(), "{output}");
        output
    }

    /// Runs it, and expects an exit status other than 0, but no crash.
    #[track_caller]
    pub fn fails(self) -> Output {
        let output = self.output();
        assert!(output.status.code().is_some_and(|code| code != 0), "should fail: {output}");
        output
    }

    /// Runs it, and expects only that it ends in time.
    #[track_caller]
    pub fn output(self) -> Output {
        let (output, hung) = self.finish(false);
        assert!(!hung, "hung: {output}");
        output
    }

    /// Runs a program that may misbehave, and tells whether it was killed for taking too long. The
    /// children that it leaves behind are killed when it ends.
    #[track_caller]
    pub fn attempt(self) -> (Output, bool) {
        self.finish(true)
    }

    #[track_caller]
    fn finish(mut self, kills_orphans: bool) -> (Output, bool) {
        let mut command = self.command();
        let (raw, hung) = match &self.guest {
            Some(hardware) => self.finish_in_guest(hardware),
            None => self.finish_here(&mut command, kills_orphans),
        };
        let place = self.guest.map(|guest| format!(" in the guest {}", guest.machine));
        let output = Output {
            status: raw.status,
            stdout: String::from_utf8_lossy(&raw.stdout).into(),
            stderr: String::from_utf8_lossy(&raw.stderr).into(),
            dir: command.get_current_dir().unwrap().into(),
            command: format!("{command:?}{}", place.unwrap_or_default()),
            _scratch: self.scratch,
        };
        (output, hung)
    }

    fn finish_in_guest(&self, hardware: &Hardware) -> (process::Output, bool) {
        let job = Job {
            words: &self.words(),
            env: &self.env,
            dir: self.dir.as_deref().unwrap_or(self.scratch.path()),
            user: if self.unprivileged { NOBODY } else { 0 },
            carried: &self.carried,
            timeout: self.timeout,
        };
        let status = ExitStatus::from_raw(libc::SIGKILL);
        let killed = process::Output { status, stdout: vec![], stderr: vec![] };
        guest::run(hardware, &job).map_or((killed, true), |output| (output, false))
    }

    #[track_caller]
    fn finish_here(&self, command: &mut Command, kills_orphans: bool) -> (process::Output, bool) {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.process_group(0).spawn().unwrap_or_else(|e| panic!("{command:?}: {e}"));
        let group = child.id() as libc::pid_t;
        if kills_orphans {
            std::thread::spawn(move || kill_group_after(group));
        }
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let in_time = ended.recv_timeout(self.timeout);
        let hung = in_time.is_err();
        let raw = in_time.unwrap_or_else(|_| {
            // SAFETY: killpg takes no pointers.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            ended.recv().unwrap()
        });
        (raw, hung)
    }

    /// The command, for a test that must talk to the running process. Keep `self` until it ends.
    #[track_caller]
    pub fn command(&mut self) -> Command {
        let mut lib = self.papi.map(Papi::lib);
        if self.becomes_nobody_here() {
            self.copy_within_reach(&mut lib);
        }
        if let Some(dir) = &self.search_path {
            self.env.insert("LD_LIBRARY_PATH".into(), dir.into());
        }
        if !self.preloads.is_empty() {
            self.env.insert("LD_PRELOAD".into(), std::env::join_paths(&self.preloads).unwrap());
        }
        if let Some(lib) = lib {
            self.prove_loaded_from(&lib);
        }
        self.in_environment(&self.words())
    }

    fn words(&self) -> Vec<OsString> {
        [&self.wrapper[..], &[self.program.clone().into()], &self.args].concat()
    }

    fn in_environment(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(&self.env);
        command.current_dir(self.dir.as_deref().unwrap_or(self.scratch.path()));
        if self.becomes_nobody_here() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Asks the loader what it would load. The first libpapi with any code in it gets the calls.
    #[track_caller]
    fn prove_loaded_from(&self, lib: &Path) {
        let mut trace = self.in_environment(&[self.program.clone().into()]);
        let listing = trace.env("LD_TRACE_LOADED_OBJECTS", "1").output().unwrap().stdout;
        let listing = String::from_utf8_lossy(&listing);
        let mut loaded = listing
            .split_whitespace()
            .filter(|word| word.starts_with('/') && word.contains("/libpapi.so"))
            .map(|path| Path::new(path).canonicalize().unwrap());
        let with_code = loaded.find(|path| path.metadata().unwrap().len() > 128 << 10);
        let found = with_code.as_deref().and_then(Path::parent);
        let wanted = lib.canonicalize().unwrap();
        assert_eq!(found, Some(&*wanted), "{:?} gets the wrong libpapi:\n{listing}", self.program);
    }

    /// The checkout may lie in a home directory that other users cannot enter.
    fn copy_within_reach(&mut self, lib: &mut Option<PathBuf>) {
        let stage = Papi::Ours.prefix();
        let copy = scratch();
        // Another process does the writing, since a file open for writing here could not be run.
        let mut cp = Command::new("cp");
        cp.args(["-a", "--no-preserve=ownership"]).arg(&stage).arg(copy.path());
        assert!(cp.status().unwrap().success());
        let paths = self.preloads.iter_mut().chain(&mut self.search_path).chain(lib);
        for path in paths.chain([&mut self.program]) {
            if let Ok(within) = path.strip_prefix(&stage) {
                *path = copy.path().join("stage").join(within);
            }
        }
        self.kept.push(Arc::new(copy));
    }
}

fn kill_group_after(leader: libc::pid_t) {
    // SAFETY: the record holds only numbers, and outlives the call that fills it.
    unsafe {
        let (mut record, unreaped) = (std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT);
        if libc::waitid(libc::P_PID, leader as libc::id_t, &mut record, unreaped) == 0 {
            libc::killpg(leader, libc::SIGKILL);
        }
    }
}

/// What a run left behind.
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// What it wrote to stdout.
    pub stdout: String,
    /// What it wrote to stderr.
    pub stderr: String,
    /// Its working directory, which lasts as long as this value.
    pub dir: PathBuf,
    command: String,
    _scratch: Arc<TempDir>,
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { command, status, stdout, stderr, .. } = self;
        write!(f, "{command}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
