//! What is counted to place a program or its regions, and the points that come of it.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use itertools::{Itertools, chain};
use papirus::tables::{Accuracy, Precision};
use papirus::{Event, Reading};

use crate::choice::{on_pmu, usable};
use crate::report::{self, Content, Region};
use crate::saved::Point;
use crate::{exec, installed, process, values};

pub const PROGRAM: &str = "program";

const OPERATIONS: &str = "flop_count";
const SINGLE: &str = "PAPI_SP_OPS";

/// The events, with their names.
pub struct Counts {
    operations: Event,
    traffic: (&'static str, Event),
    /// Where the CPU tells the precisions apart.
    single: Option<Event>,
}

/// A value and its coverage.
type Found = Option<(f64, f64)>;

impl Counts {
    pub fn new(from_controllers: bool) -> Result<Self> {
        let usable = |name| {
            usable(on_pmu(|| Event::metric(name))).map_err(|error| anyhow!("{}", error.cause()))
        };
        let name = if from_controllers { "memory_volume" } else { "memory_volume:own" };
        let (operations, traffic) = (usable(OPERATIONS)?, usable(name)?);
        ensure!(
            !from_controllers || traffic.is_node_wide(),
            "the memory controllers cannot be counted here, as `papirus doctor` explains; leave out --controllers"
        );
        let single =
            Event::named(SINGLE).ok().filter(|&event| event != operations && event.check().is_ok());
        Ok(Self { operations, traffic: (name, traffic), single })
    }

    pub fn events(&self) -> Vec<Event> {
        [self.operations, self.traffic.1].into_iter().chain(self.single).collect()
    }

    pub fn accuracy(&self) -> Result<Accuracy> {
        Ok(self.operations.accuracy()?.max(self.traffic.1.accuracy()?))
    }

    pub fn notes(&self) -> Vec<String> {
        let noted = [("Operations", self.operations), ("Traffic", self.traffic.1)];
        let noted = noted.iter().filter(|(_, event)| !event.note().is_empty());
        let notes = noted.map(|(what, event)| format!("{what}: {}", event.note()));
        let unknown = "This CPU does not tell the precisions apart. The limits are for double; in single, the peak is twice as high.";
        notes.chain(self.single.is_none().then(|| unknown.into())).collect()
    }

    /// `None` unless both the operations and the traffic were measured.
    fn point(
        &self,
        name: &str,
        seconds: f64,
        find: impl Fn(&str, Event) -> Found,
    ) -> Option<Point> {
        let (operations, traffic) =
            (find(OPERATIONS, self.operations)?, find(self.traffic.0, self.traffic.1)?);
        let precision = match self.single.and_then(|event| find(SINGLE, event)) {
            Some((single, _)) if single > operations.0 / 2.0 => Precision::Single,
            Some(_) => Precision::Double,
            None => Precision::Any,
        };
        let point = Point::new(name, seconds, operations.0 / 1e9, traffic.0);
        let coverage = operations.1.min(traffic.1);
        (seconds > 0.0).then_some(Point { precision, coverage, ..point })
    }

    pub fn of_program(&self, seconds: Option<f64>, readings: &[Reading]) -> Option<Point> {
        self.point(PROGRAM, seconds?, |_, event| {
            let reading = values::reading(readings, event)?;
            Some((reading.value?.as_f64(), reading.coverage))
        })
    }

    /// Has the programs that we run count in their regions, and report to `folder`.
    pub fn ask_regions(&self, folder: &Path) {
        let mut names = chain!([OPERATIONS, self.traffic.0], self.single.map(|_| SINGLE));
        process::set_variable("PAPI_EVENTS", names.join(","));
        process::set_variable("PAPI_MULTIPLEX", "1");
        process::set_variable("PAPI_OUTPUT_DIRECTORY", folder);
        // Without an installed library, a program that has its own Papirus still reports.
        if let Ok(libraries) = installed::library_dir(None).and_then(|dir| exec::preload_from(&dir))
        {
            process::set_variable(exec::PRELOAD, libraries);
        }
    }

    /// The regions that were reported to `folder`, each with the threads that were in it at once. Each
    /// process of a script sets its forerunner's reports aside, and those count too.
    pub fn of_regions(&self, folder: &Path, notes: &mut Vec<String>) -> Result<Vec<(u32, Point)>> {
        let files = report::files(&[folder.into()], true).map_err(|_| {
            anyhow!("it marked no region with PAPI_hl_region_begin or LIKWID_MARKER_START; leave out --regions")
        })?;
        let (mut points, mut lacking) = (Vec::new(), Vec::new());
        for section in report::sections(&files, true, None)? {
            let Content::Regions(all) = section.content else { continue };
            // The other ranks of a job that we are one of report to their own papirus.
            let is_ours = |note: &&String| {
                !(papirus::launch::Launch::is_among_ranks() && note.starts_with("Only "))
            };
            // A point has a rate even so, if the time that they took together is known.
            let are_timed = all.regions.iter().all(|region| region.elapsed_seconds.is_some());
            let holds = |note: &&String| !(are_timed && note.starts_with("A region has no rate"));
            notes.extend(all.notes.iter().filter(is_ours).filter(holds).cloned());
            for region in &all.regions {
                match self.of_region(region) {
                    Some(point) => points.push((region.concurrent_threads.try_into()?, point)),
                    None => lacking.push(region.name.clone()),
                }
            }
        }
        if let Some(first) = lacking.first() {
            let more = values::and_more(lacking.len() - 1);
            notes.push(format!("Left out, as too short for every event to have a turn, not counted, or of unknown length: {first}{more}."));
        }
        Ok(points)
    }

    fn of_region(&self, region: &Region) -> Option<Point> {
        let mut point = self.point(&region.name, region.elapsed_seconds?, |name, _| {
            let event = region.events.iter().find(|event| event.name == name)?;
            Some((event.value?.as_f64(), event.coverage?))
        })?;
        if region.uncounted_seconds().is_some() {
            point.name += " (part)";
        }
        Some(point)
    }
}
