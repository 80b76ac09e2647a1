//! `papirus flops`: a program's floating-point operations, by precision and vector width.

use std::process::ExitCode;

use anyhow::Result;
use itertools::{Itertools, chain};
use papirus::analysis::{self, Analysis, Uncounted};
use papirus::events::core_types;
use papirus::metrics::Combine;
use papirus::tables::{Accuracy, Precision, Width};

use crate::output::{Cell, OutputArgs, Owner, Page, Render, Table, Tone};
use crate::saved::{Better, FlopClass, Flops, Measured, Quantity, Run};
use crate::subject::{self, Subject};
use crate::values::{self, Levels};

/// Count a program's floating-point operations, by precision and vector width
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus flops -- ./solver input.dat           operations, GFLOP/s and the vectorised share
  papirus flops --precision double -- ./solver  fewer events, which need not take turns
  papirus flops -p 4242 -d 5                    five seconds of a running process

A fused multiply-add is two operations. The report goes to standard error. The exit status is the
command's, or 125 if papirus fails.")]
pub struct Args {
    /// Count only these, separated by commas [default: all that the CPU can]
    #[arg(long, ignore_case = true, value_delimiter = ',', value_name = "LIST")]
    #[arg(value_parser = ["double", "single", "half", "bfloat16", "x87"])]
    precision: Vec<String>,
    /// Whose work to count
    #[arg(long, ignore_case = true, default_value = "user")]
    domain: Levels,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let output = args.output.open("flops", Owner::Rank)?;
    let is_wanted = |precision| {
        let is_it = |name: &String| name.eq_ignore_ascii_case(&precision_name(precision));
        args.precision.is_empty() || args.precision.iter().any(is_it)
    };
    let events = analysis::Flops::events_of(is_wanted);
    let mut result =
        args.subject.analyse("FLOP count", &output, events, args.domain, |run, readings| {
            saved(run, &analysis::Flops::from_readings(readings)?)
        })?;
    if !args.precision.is_empty() {
        result.notes.push(format!("Only {} precision was counted.", args.precision.join(" and ")));
    }
    subject::finish(output, &result)
}

impl Measured for Flops {
    fn run(&self) -> &Run {
        &self.run
    }

    fn quantities(&self) -> Vec<Quantity> {
        let count = |operations: Option<i64>| operations.map(|count| count as f64);
        let whole = |name, unit, value, combine, weight| Quantity {
            weight,
            coverage: Some(lowest_coverage(&self.classes)),
            accuracy: Some(self.accuracy),
            ..Quantity::new(name, unit, value, combine)
        };
        let gflops =
            whole("gflops", "GFLOP/s", self.gflops, Combine::Rate, self.run.elapsed_seconds.value);
        let operations = count(self.operations);
        let totals = [
            Quantity { better: Some(Better::Higher), ..gflops },
            whole("operations", "", operations, Combine::Sum, None),
            whole("vectorised", "%", self.vectorised_percent, Combine::Mean, operations),
        ];
        let classes = self.classes.iter().map(|class| Quantity {
            coverage: Some(class.coverage),
            accuracy: Some(class.accuracy),
            is_detail: true,
            ..Quantity::new(class.name(), "", count(class.operations), Combine::Sum)
        });
        totals.into_iter().chain(classes).collect()
    }
}

fn saved(run: Run, flops: &analysis::Flops) -> Result<Flops> {
    let rate =
        |operations: Option<i64>| Some(operations? as f64 / 1e9 / run.elapsed_seconds.value?);
    let class = |class: &analysis::FlopCount| FlopClass {
        precision: class.precision,
        width: class.width,
        operations: class.operations,
        gflops: rate(class.operations),
        coverage: class.coverage,
        accuracy: class.accuracy,
    };
    let notes = flops.notes.iter().map(|&note| Ok(note.into()));
    Ok(Flops {
        classes: flops.classes.iter().map(class).collect(),
        partial: !flops.uncounted.is_empty(),
        operations: flops.total(),
        coverage: Some(flops.coverage()),
        gflops: rate(flops.total()),
        vectorised_percent: flops.vectorised().map(|part| 100.0 * part),
        accuracy: flops.accuracy(),
        notes: flops.uncounted.iter().map(explain).chain(notes).collect::<Result<_>>()?,
        integer_work: core_types()?[0].table()?.integer_work.into(),
        run,
    })
}

fn explain(Uncounted { core_type, instructions }: &Uncounted) -> Result<String> {
    let able = core_types()?.iter().filter(|core| core.flop_events().is_ok());
    let cpus: Vec<_> = able.flat_map(|core| core.cpus().unwrap_or_default()).copied().collect();
    let mut ranges = cpus.chunk_by(|a, b| a + 1 == *b).map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        one => one[0].to_string(),
    });
    let amount = instructions.map_or("Some".into(), |count| Cell::count(count).shown().to_owned());
    Ok(format!(
        "{amount} instructions ran on {core_type}, which cannot count FLOPs, so the rows leave out \
         that work and there is no total. Put `taskset -c {}` before papirus to count all of it.",
        ranges.join(",")
    ))
}

fn precision_name(precision: Precision) -> String {
    format!("{precision:?}").to_lowercase()
}

fn width_name(width: Width) -> &'static str {
    match width {
        Width::Scalar => "scalar",
        Width::Bits128 => "128-bit",
        Width::Bits256 => "256-bit",
        Width::Bits512 => "512-bit",
        Width::Vector => "vector",
        Width::Scalable => "SVE",
        Width::Fixed => "scalar or Neon",
        Width::Any => "any",
    }
}

/// Such as `double 256-bit`.
pub fn class_name(precision: Precision, width: Width) -> String {
    format!("{} {}", precision_name(precision), width_name(width))
}

impl FlopClass {
    pub fn name(&self) -> String {
        class_name(self.precision, self.width)
    }
}

fn lowest_coverage(classes: &[FlopClass]) -> f64 {
    classes.iter().map(|class| class.coverage).fold(1.0, f64::min)
}

impl Flops {
    fn total_coverage(&self) -> f64 {
        self.coverage.unwrap_or_else(|| lowest_coverage(&self.classes))
    }

    fn table(&self) -> Table {
        let mut table =
            Table::new(["precision", "width", "operations", "GFLOP/s", "share", "", "coverage"]);
        let mut row = |classes: &[FlopClass], width: &str| {
            let operations: Option<i64> = classes.iter().map(|class| class.operations).sum();
            let total = self.operations.filter(|&total| total > 0);
            let share = operations.zip(total).map(|(own, total)| own as f64 / total as f64);
            let tone = if operations.unwrap_or(0) == 0 { Tone::Faint } else { Tone::Plain };
            let figures = [
                Cell::text(precision_name(classes[0].precision)),
                Cell::text(width),
                Cell::count(operations),
                Cell::number(classes.iter().map(|class| class.gflops).sum::<Option<f64>>(), 3),
                Cell::percent(share.map(|share| 100.0 * share)),
            ];
            let rest = [Cell::bar(share, 12), values::coverage(lowest_coverage(classes))];
            table.row(chain!(figures.map(|cell| cell.tone(tone)), rest));
        };
        let is_used =
            |classes: &&[FlopClass]| classes.iter().any(|class| class.operations != Some(0));
        let precisions = self.classes.chunk_by(|a, b| a.precision == b.precision);
        let is_mixed = precisions.clone().filter(is_used).count() > 1;
        for classes in precisions {
            for class in classes.chunks(1).filter(|_| is_used(&classes)) {
                row(class, width_name(class[0].width));
            }
            if !is_used(&classes) || is_mixed && classes.len() > 1 {
                row(classes, "all");
            }
        }
        let total =
            ["total".into(), "".into(), Cell::count(self.operations), Cell::number(self.gflops, 3)];
        let coverage = [Cell::default(), Cell::default(), values::coverage(self.total_coverage())];
        table.row(total.map(|cell| cell.tone(Tone::Strong)).into_iter().chain(coverage));
        table
    }
}

impl Render for Flops {
    fn text(&self, page: &mut Page) {
        let is_estimate = self.accuracy == Accuracy::Estimate;
        let what = if is_estimate { "ESTIMATED floating" } else { "Floating" };
        self.run.introduce(&format!("{what}-point operations"), page);
        page.table(&self.table());
        page.gap();
        let vectorised = match (self.vectorised_percent, self.operations) {
            (Some(percent), _) => format!("{percent:.1}% of the operations"),
            (None, Some(1..)) => "n/a, as this CPU does not tell scalar from vector work".into(),
            (None, _) => "n/a".into(),
        };
        let label = |text| Tone::Strong.text(format!("{text:14}"));
        page.labelled(label("Vectorised"), vectorised);
        page.labelled(label("Accuracy"), values::accuracy(self.accuracy));
        let tone = if is_estimate || self.partial { Tone::Warning } else { Tone::Plain };
        self.notes.iter().for_each(|note| page.labelled(label(""), tone.text(note)));
        page.labelled(label("Integer work"), &self.integer_work);
        page.gap();
        let is_mixed = !self.classes.iter().map(|class| class.precision).all_equal();
        let cure = if is_mixed { "--precision double needs fewer." } else { "" };
        values::explain_coverage([lowest_coverage(&self.classes)], cure, page);
        self.run.conclude(page);
    }

    fn csv(&self) -> Table {
        let note = self.notes.join(" ");
        let classes = self.classes.iter().map(|class| {
            let names = (precision_name(class.precision), width_name(class.width));
            (names, class.operations, class.gflops, class.coverage, class.accuracy, &note)
        });
        let mut table =
            Table::of_records("precision width operations gflops coverage accuracy note", classes);
        let Self { operations, gflops, accuracy, .. } = self;
        table.record(("total", "", operations, gflops, self.total_coverage(), accuracy, &note));
        table
    }
}
