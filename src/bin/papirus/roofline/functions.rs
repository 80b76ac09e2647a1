//! Places the functions of a profile under the ceilings of a roofline from the same kind of machine.

use crate::report::{Content, Section};
use crate::saved::{Point, Profile, ProfileRow, Roof, Roofline};

pub fn place_functions(sections: &mut [Section]) {
    let cpu = |section: &Section| section.machine.as_ref().map(|machine| machine.cpu.clone());
    let profiles =
        sections.iter().filter_map(|one| Some((cpu(one), one.content.profile()?.clone())));
    for (profiled_on, profile) in profiles.collect::<Vec<_>>() {
        for section in sections.iter_mut().filter(|section| cpu(section) == profiled_on) {
            if let Content::Roofline(roofline) = &mut section.content {
                roofline.take(&profile);
            }
        }
    }
}

impl Roofline {
    /// A profile's rates are for each second of CPU time, so its roof is one thread's share.
    fn take(&mut self, profile: &Profile) {
        let functions_of = Some(profile.run.title());
        let with_ceilings =
            self.roofs.iter().find_map(|roof| Some((roof.threads, roof.ceilings.as_ref()?)));
        // A summary that was saved has them already.
        let is_new = self.roofs.iter().all(|roof| roof.functions_of != functions_of);
        let Some((threads, ceilings)) = with_ceilings.filter(|_| is_new) else { return };
        let column = |name| {
            profile.columns.iter().position(|column| column.name.split(':').next() == Some(name))
        };
        let Some((gflops, intensity)) = column("gflops").zip(column("intensity")) else {
            return self
                .note("To place a profile's functions, make it with -m gflops,intensity.".into());
        };
        let coverage = profile.counters.iter().map(|counter| counter.coverage).fold(1.0, f64::min);
        let point = |row: &ProfileRow| {
            let figure = |at: usize| row.figures.get(at)?.value.filter(|&value| value > 0.0);
            let seconds = row.seconds.value.filter(|&seconds| seconds > 0.0)?;
            let operations = figure(gflops)? * seconds;
            let point = Point::new(&row.name, seconds, operations, operations / figure(intensity)?);
            Some(Point { coverage, ..point })
        };
        let cpus = match ceilings.cpus.len() as u32 {
            0 => threads,
            cpus => threads.min(cpus),
        };
        let share = ceilings.scaled(1.0 / f64::from(cpus.max(1)));
        let points = profile.functions.iter().filter_map(point).collect();
        self.roofs.push(Roof { functions_of, ..Roof::new(1, Some(share), points) });
        self.note(
            "Functions are placed by samples, whose errors and accuracy the profile gives, and against \
             double precision. Those with too few samples of arithmetic or traffic are left out."
                .into(),
        );
    }
}
