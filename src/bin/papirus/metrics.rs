//! `papirus metrics`: the metrics of this machine or of any CPU, and how each is made.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use papirus::events::{Assumed, CoreType, core_types, split_list};
use papirus::metrics::{Combine, Definition, Metric};
use papirus::tables::Accuracy;
use papirus::{ErrorKind, Event};
use serde::Serialize;

use crate::output::{Cell, OutputArgs, Owner, Page, Render, Table, Tone};
use crate::values;

/// List the metrics and their groups, or explain some
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  papirus metrics                       what this machine gives, and why it lacks the rest
  papirus metrics memory ipc            the formulas of a group and of a metric
  papirus metrics topdown4              the whole top-down tree
  papirus metrics --cpu zen4            what another CPU gives

`papirus stat -m` and `papirus monitor -m` count them. PAPIRUS_METRICS_FILE names a file of your own.")]
pub struct Args {
    /// The metrics and groups to explain [default: list all but levels 3 and 4 of top-down]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Answer for another CPU, such as sapphire-rapids, zen4 or grace
    #[arg(long, value_name = "MODEL")]
    cpu: Option<String>,
    /// With --cpu, answer for cores that run two threads
    #[arg(long, requires = "cpu")]
    smt: bool,
    /// With --cpu, answer for a user who may count only their own programs
    #[arg(long, requires = "cpu")]
    unprivileged: bool,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Listing {
    cpu: String,
    metrics: Vec<Row>,
    #[serde(skip)]
    explains: bool,
}

#[derive(Serialize)]
struct Row {
    /// On a hybrid CPU, each kind of core has its own row, with its name in front.
    name: String,
    groups: Vec<&'static str>,
    parent: Option<&'static str>,
    level: usize,
    unit: &'static str,
    about: &'static str,
    threshold: Option<f64>,
    /// Why the CPU does not give it.
    missing: Option<String>,
    #[serde(flatten)]
    made: Option<Making>,
}

#[derive(Serialize)]
struct Making {
    formula: String,
    /// The code of each of the core's events in it, as `config` and `config1`.
    events: Vec<(String, Option<[u64; 2]>)>,
    combine: Combine,
    accuracy: Accuracy,
    note: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let output = args.output.open("metrics", Owner::Job)?;
    let others = args.cpu.as_deref().map(CoreType::of_cpu).transpose()?;
    let cores = if let Some(cores) = &others { cores } else { core_types()? };
    let _reserved = others.is_none().then(papirus::keep_pmu_reserved);
    let mut metrics = Vec::new();
    for metric in wanted(&args.names)? {
        metrics.extend(cores.iter().map(|core| row(metric, core, args)));
    }
    output.print(&Listing { cpu: cores[0].title()?, metrics, explains: !args.names.is_empty() })?;
    Ok(ExitCode::SUCCESS)
}

fn wanted(lists: &[String]) -> Result<Vec<&'static Metric>> {
    let mut wanted = Vec::new();
    for name in lists.iter().flat_map(|list| split_list(list)) {
        let metrics = Metric::select(name.trim_start_matches("metric:::"))?;
        if metrics.is_empty() {
            Event::metrics(&name)?;
        }
        ensure!(!metrics.is_empty(), "give {name} with no prefix or modifier");
        wanted.extend(metrics);
    }
    if lists.is_empty() {
        wanted.extend(Metric::all()?.iter().filter(|metric| metric.level == 0));
        wanted.extend(Metric::select("topdown")?);
    }
    Ok(wanted)
}

fn row(metric: &'static Metric, core: &CoreType, args: &Args) -> Row {
    let name = core.aim(metric.name);
    let assumed = Assumed { smt: args.smt, privilege: !args.unprivileged };
    let definition = core.metric(metric, assumed).and_then(|definition| {
        if args.cpu.is_none() {
            Event::metric(&name)?.check()?;
        }
        Ok(definition)
    });
    let making = |definition: &Definition| {
        let code = |name| core.entry(name).ok()?.config.map(|config| [config[0], config[1]]);
        let names = definition.terms.iter().map(|term| term.name());
        let spelt = |at: usize| match definition.terms[at].name() {
            name if name.contains(['-', '/']) => format!("{{{name}}}"),
            name => name.into(),
        };
        Making {
            formula: definition.formula.infix(spelt),
            events: (0..).map(spelt).take(names.len()).zip(names.map(code)).collect(),
            combine: definition.combine,
            accuracy: definition.rating.accuracy,
            note: definition.rating.note.clone(),
        }
    };
    let cause = |error: &papirus::Error| match error.kind() {
        ErrorKind::NoPmu => papirus::missing_pmu().as_ref().unwrap_or(error).text().into(),
        _ => error.cause().into(),
    };
    Row {
        name,
        groups: if metric.level > 0 { vec!["topdown"] } else { metric.groups.clone() },
        parent: metric.parent,
        level: metric.level,
        unit: metric.unit,
        about: metric.about,
        threshold: metric.threshold,
        missing: definition.as_ref().err().map(cause),
        made: definition.as_ref().ok().map(making),
    }
}

impl Row {
    fn explain(&self, page: &mut Page) {
        page.gap();
        page.labelled(Tone::Strong.text(format!("{}: ", self.name)), self.about);
        let mut fact = |label: &str, text: &str| page.fact(format!("  {label:11}"), text.into());
        fact("Unit", self.unit);
        fact("Part of", self.parent.unwrap_or_default());
        fact("Threshold", &self.threshold.map(|value| value.to_string()).unwrap_or_default());
        fact("Missing", self.missing.as_deref().unwrap_or_default());
        let Some(made) = &self.made else { return };
        fact("Formula", &made.formula);
        fact("Accuracy", format!("{}. {}", made.accuracy.name(), made.note).trim_end());
        let rule = match made.combine {
            Combine::Sum => "by adding up",
            Combine::Mean => "as the same ratio of all the counts",
            Combine::Rate => "as all the work over the time that it took",
            Combine::Never => "not at all, unless its definition is given a weight",
        };
        fact("Combines", rule);
    }
}

impl Render for Listing {
    fn text(&self, page: &mut Page) {
        page.heading(format!("Metrics of {}", self.cpu));
        if self.explains {
            return self.metrics.iter().for_each(|row| row.explain(page));
        }
        let mut table = Table::new(["group", "metric", "unit", "accuracy", ""]);
        let (mut omitted, mut last) = (Vec::new(), None);
        for row in &self.metrics {
            let Some(made) = &row.made else {
                values::omit(&mut omitted, &row.name, row.missing.as_deref().unwrap_or_default());
                continue;
            };
            let is_new = last.replace(&row.groups) != Some(&row.groups);
            table.row([
                Tone::Strong.text(if is_new { row.groups.join(", ") } else { String::new() }),
                Cell::text("  ".repeat(row.level.saturating_sub(1)) + &row.name),
                Cell::text(row.unit),
                values::accuracy(made.accuracy),
                Cell::text(row.about),
            ]);
        }
        page.gap();
        page.tables([table]);
        for omission in &omitted {
            page.gap();
            page.note(Tone::Faint.text(omission.to_string()));
        }
    }

    fn csv(&self) -> Table {
        let rows = self.metrics.iter().map(|row| {
            let made =
                row.made.as_ref().map(|made| [made.accuracy.name(), &made.formula, &made.note]);
            let [parent, missing] =
                [row.parent, row.missing.as_deref()].map(Option::unwrap_or_default);
            (
                &row.name,
                row.groups.join(" "),
                parent,
                row.unit,
                row.about,
                made.unwrap_or_default(),
                missing,
            )
        });
        Table::of_records("metric groups parent unit about accuracy formula note missing", rows)
    }
}
