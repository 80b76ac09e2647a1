//! Measures the ceilings of some CPUs.
//!
//! All threads follow one timetable, which gives each kernel a few turns of several short windows. A
//! kernel's rate is that of its best window, over all threads. So nobody waits for anybody, the time
//! is fixed, and a disturbance can only lower a figure. A kernel that other work kept from every
//! window gets further turns.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use papirus::machine::{self, clock};

use super::team;
use crate::kernels::{self, Arithmetic, Page, Pages, Pattern, Traffic, stay_on};
use crate::saved::{self, Bandwidth, Ceilings, Compute};

const TURNS: usize = 3;
/// How often the kernels that had no window get as many turns again.
const REPEATS: usize = 5;
const WINDOWS: usize = 6;
const WINDOW: Duration = Duration::from_millis(2);
/// A window in memory must move far more than the caches can put off writing.
const MEMORY_WINDOW: Duration = Duration::from_millis(6);

/// A thread looks at the clock after each step: so many rounds, or so many pages in a cache or in memory.
const ROUNDS: NonZeroU64 = NonZeroU64::new(30_000).unwrap();
const CACHE_STEP: usize = 2048;
const MEMORY_STEP: usize = 256;

#[derive(Clone, Copy)]
enum Task {
    Compute(&'static Arithmetic),
    /// Over so many pages of a cache.
    Cache(&'static Traffic, usize, usize),
    Memory(&'static Traffic),
}

impl Task {
    fn window(self) -> Duration {
        if matches!(self, Self::Memory(_)) { MEMORY_WINDOW } else { WINDOW }
    }
}

#[derive(Default)]
struct Turn {
    /// The operations or bytes in each window.
    work: [f64; WINDOWS],
    /// The part of each window that went on steps shorter than a window, and so not on waiting for a CPU.
    unbroken: [f64; WINDOWS],
}

/// The best of some windows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Best {
    /// In billions a second.
    rate: f64,
    /// Whether every thread ran for a fifth of some window.
    had_window: bool,
}

/// Repeats `step` through the windows that begin at `start`. Its work is shared out by time.
fn take_turn(start: Instant, window: Duration, mut step: impl FnMut() -> u64) -> Turn {
    let (mut turn, window) = (Turn::default(), window.as_secs_f64());
    let mut before = start.elapsed().as_secs_f64() / window;
    while before < WINDOWS as f64 {
        let (work, after) = (step() as f64, start.elapsed().as_secs_f64() / window);
        let mut at = before as usize;
        while at < WINDOWS && (at as f64) < after && before < after {
            let inside = after.min(at as f64 + 1.0) - before.max(at as f64);
            turn.work[at] += work * inside / (after - before);
            turn.unbroken[at] += if after - before < 1.0 { inside } else { 0.0 };
            at += 1;
        }
        before = after;
    }
    turn
}

/// One thread's turns. Its walk through `memory` goes on where it left off, so it finds nothing cached.
fn follow(
    timetable: &[Task],
    mut start: Instant,
    cache: &mut [Page],
    memory: &mut [Page],
) -> Vec<Turn> {
    let mut places = (0..memory.len() / MEMORY_STEP).cycle();
    let turn = |&task: &Task| {
        let window = task.window();
        let turn = match task {
            Task::Compute(kernel) => {
                let (mut run, operations) =
                    (kernel.prepare(ROUNDS), ROUNDS.get() * kernel.operations_per_round());
                take_turn(start, window, || (run(), operations).1)
            }
            Task::Cache(kernel, _, pages) => {
                let passes =
                    NonZeroU64::new((CACHE_STEP / pages) as u64).unwrap_or(NonZeroU64::MIN);
                take_turn(start, window, || kernel.run(&mut cache[..pages], passes))
            }
            Task::Memory(kernel) => take_turn(start, window, || {
                let first = places.next().unwrap_or(0) * MEMORY_STEP;
                kernel.run(&mut memory[first..][..MEMORY_STEP], NonZeroU64::MIN)
            }),
        };
        start += window * WINDOWS as u32;
        turn
    };
    timetable.iter().map(turn).collect()
}

/// The time for which the machine's CPUs have worked or were held back by a hypervisor.
fn busy_seconds() -> Option<f64> {
    let text = fs::read_to_string("/proc/stat").ok()?;
    let ticks = text.split_whitespace().skip(1).take(8).map(|word| word.parse::<u64>().ok());
    let [user, nice, system, _, _, irq, soft, steal] = ticks.while_some().collect_array()?;
    Some((user + nice + system + irq + soft + steal) as f64 / 100.0)
}

/// Whether the figures may be too low. All are in CPUs: what the slowest thread got, what others used,
/// and what the machine has. Work on any CPU takes bandwidth and power from ours.
fn is_busy(least_own: f64, others: Option<f64>, cpus: usize) -> bool {
    least_own < 0.95 || others.is_none_or(|others| others > (0.1 + 0.02 * cpus as f64).min(0.75))
}

/// Each turn's best window, and whether the machine was busy.
fn run(cpus: &[u32], timetable: &[Task], [cache, memory]: [usize; 2]) -> Result<(Vec<Best>, bool)> {
    let (start, (ready, all_ready)) = (OnceLock::new(), mpsc::channel::<()>());
    let member = |cpu: u32, ready: mpsc::Sender<()>| {
        stay_on(&[cpu]).with_context(|| format!("cannot run on CPU {cpu}"))?;
        let mut pages =
            Pages::new(cache + memory).context("there is too little memory; raise `ulimit -v`")?;
        let (cache, memory) = pages.all().split_at_mut(cache);
        drop(ready);
        let (start, before) = (*start.wait(), clock::virtual_nsec());
        let turns = follow(timetable, start, cache, memory);
        // The pages are freed only once all threads have finished.
        anyhow::Ok((turns, (clock::virtual_nsec() - before) as f64 / 1e9, pages))
    };
    let (members, before) = thread::scope(|scope| {
        let spawn = |&cpu: &u32| {
            let (member, ready) = (&member, ready.clone());
            thread::Builder::new().spawn_scoped(scope, move || member(cpu, ready))
        };
        let threads: Vec<_> = cpus.iter().map(spawn).collect();
        drop(ready);
        // Nothing is sent: this ends when every thread has prepared or failed.
        let _ = all_ready.recv();
        let before = busy_seconds();
        start.get_or_init(Instant::now);
        let join = |thread: std::io::Result<thread::ScopedJoinHandle<Result<_>>>| {
            let ended = thread.context("cannot start a thread")?.join();
            ended.map_err(|_| anyhow!("a thread failed"))?
        };
        (threads.into_iter().map(join).collect::<Result<Vec<_>>>(), before)
    });
    let (members, used) =
        (members?, busy_seconds().zip(before).map(|(after, before)| after - before));
    let length =
        WINDOWS as f64 * timetable.iter().map(|task| task.window().as_secs_f64()).sum::<f64>();
    let own = || members.iter().map(|member| member.1 / length);
    let others = used.map(|used| used / length - own().sum::<f64>());
    let best = |(turn, task): (usize, &Task)| {
        let turns = || members.iter().map(|member| &member.0[turn]);
        // The first window has the caches and the clock rate that the kernel before it left.
        let windows = (1..WINDOWS).map(|at| turns().map(|turn| turn.work[at]).sum());
        Best {
            rate: windows.fold(0.0, f64::max) / task.window().as_secs_f64() / 1e9,
            had_window: (1..WINDOWS).any(|at| turns().all(|turn| turn.unbroken[at] > 0.2)),
        }
    };
    let is_busy = is_busy(own().fold(1.0, f64::min), others, machine::topology()?.cpus.len());
    Ok((timetable.iter().enumerate().map(best).collect(), is_busy))
}

/// The best rate of each of `tasks`, which is 0 if it never had a window, and whether the machine was
/// busy. `run` follows a timetable.
fn rates<T: Copy>(
    tasks: &[T],
    mut run: impl FnMut(&[T]) -> Result<(Vec<Best>, bool)>,
) -> Result<(Vec<f64>, bool)> {
    let (mut all, mut was_busy) = (vec![Best::default(); tasks.len()], false);
    for _ in 0..=REPEATS {
        let lacking = Vec::from_iter((0..tasks.len()).filter(|&at| !all[at].had_window));
        if lacking.is_empty() {
            break;
        }
        let places = lacking.repeat(TURNS);
        let (turns, is_busy) = run(&Vec::from_iter(places.iter().map(|&at| tasks[at])))?;
        was_busy |= is_busy;
        for (at, turn) in places.into_iter().zip(turns) {
            all[at].rate = all[at].rate.max(turn.rate);
            all[at].had_window |= turn.had_window;
        }
    }
    // On a quiet machine, a step that outlasts a window is merely slow.
    let rate = |best: &Best| if best.had_window || !was_busy { best.rate } else { 0.0 };
    Ok((all.iter().map(rate).collect(), was_busy))
}

pub fn ceilings(cpus: &[u32]) -> Result<Ceilings> {
    let levels = team::levels(cpus)?;
    let pages = |level: usize| (levels[level].1 as usize / size_of::<Page>()).max(2) & !1;
    let memory = levels.len() - 1;
    let mut tasks: Vec<_> = kernels::peak_arithmetic().map(Task::Compute).collect();
    for level in 0..memory {
        let cached = kernels::traffic().filter(|kernel| kernel.pattern != Pattern::Stream);
        tasks.extend(cached.map(|kernel| Task::Cache(kernel, level, pages(level))));
    }
    tasks.extend(kernels::traffic().map(Task::Memory));
    let (rates, is_busy) = rates(&tasks, |timetable| {
        let needs_memory = timetable.iter().any(|task| matches!(task, Task::Memory(_)));
        let cache = (0..memory).map(pages).max().unwrap_or(2);
        run(cpus, timetable, [cache, if needs_memory { pages(memory) } else { 0 }])
    })?;

    let unmeasured = |(level, bytes): (String, u64)| Bandwidth {
        level,
        gb_per_second: 0.0,
        pattern: String::new(),
        working_set_bytes: bytes,
    };
    let (mut compute, mut bandwidth) =
        (BTreeMap::new(), Vec::from_iter(levels.into_iter().map(unmeasured)));
    for (task, rate) in tasks.into_iter().zip(rates) {
        let (kernel, level) = match task {
            Task::Cache(kernel, level, _) => (kernel, &mut bandwidth[level]),
            Task::Memory(kernel) => (kernel, &mut bandwidth[memory]),
            Task::Compute(kernel @ &Arithmetic { precision, width, .. }) => {
                let unmeasured = Compute { precision, width, gflops: 0.0, gflops_without_fma: 0.0 };
                let peak = compute.entry((precision, width)).or_insert(unmeasured);
                peak.gflops = peak.gflops.max(rate);
                if !kernel.is_fused() {
                    peak.gflops_without_fma = peak.gflops_without_fma.max(rate);
                }
                continue;
            }
        };
        if rate > level.gb_per_second {
            (level.gb_per_second, level.pattern) = (rate, kernel.pattern.name().into());
        }
    }
    let measured_nsec = saved::nanoseconds(SystemTime::now());
    let compute = compute.into_values().filter(|one| one.gflops_without_fma > 0.0).collect();
    bandwidth.retain(|one| one.gb_per_second > 0.0);
    let all =
        Ceilings { cpus: cpus.into(), measured_nsec, is_busy, file: None, compute, bandwidth };
    ensure!(all.is_whole(), "the machine was too busy to measure; try again when it is quieter");
    Ok(all)
}

#[test]
fn a_machine_is_busy_if_a_thread_was_held_up_or_one_more_cpu_works() {
    assert!(!is_busy(0.99, Some(0.03), 2) && !is_busy(0.99, Some(0.5), 256));
    assert!(is_busy(0.5, Some(0.0), 2) && is_busy(1.0, Some(1.0), 256) && is_busy(1.0, None, 2));
}

#[test]
fn a_thread_that_is_held_up_through_its_turn_has_no_window() {
    let held_up = || (thread::sleep(WINDOW * 2 * WINDOWS as u32), 1).1;
    assert_eq!(take_turn(Instant::now(), WINDOW, held_up).unbroken, [0.0; WINDOWS]);
}

#[test]
fn a_loop_is_measured_until_it_has_a_window_or_is_left_out() {
    // The second loop is kept from the CPU in the first so many timetables.
    let measure = |mut starved: usize| {
        rates(&[5.0, 7.0], |timetable| {
            let best = |&rate: &f64| match rate == 7.0 && starved > 0 {
                true => Best { rate: 0.001, had_window: false },
                false => Best { rate, had_window: true },
            };
            let turns = timetable.iter().map(best).collect();
            starved = starved.saturating_sub(1);
            Ok((turns, true))
        })
    };
    assert_eq!(measure(REPEATS).unwrap().0, [5.0, 7.0]);
    assert_eq!(measure(REPEATS + 1).unwrap().0, [5.0, 0.0]);
}
