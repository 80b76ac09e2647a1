//! One file, with what it inherits, to one checked table.

use super::cpu_id::{CpuId, CpuPattern};
use super::formulas::Scope;
use super::schema::{
    Definition, Erratum, Event, FlopClass, Method, Model, Preset, PresetInfo, Table, Vendor,
};
use super::share::Share;
use super::source::{
    CpuFile, ErratumEntry, FormulaEntry, MethodEntry, ModelEntry, PresetEntry, Sources,
};
use super::{Checked, events, keep};

pub fn preset_info(entry: &PresetEntry) -> PresetInfo {
    PresetInfo {
        name: keep(&entry.name),
        categories: entry.categories.iter().fold(0, |bits, category| bits | category.bit()),
        short: keep(&entry.short),
        long: keep(&entry.long),
    }
}

fn keep_all(texts: &[String]) -> Vec<&'static str> {
    texts.iter().map(|text| keep(text)).collect()
}

/// Compiles each named entry, and puts its name before any fault.
fn each<'n, E, T>(
    entries: impl IntoIterator<Item = (&'n String, E)>,
    compile: impl Fn(&str, E) -> Checked<T>,
) -> Checked<Vec<T>> {
    let named = |(name, entry): (&String, E)| {
        compile(name, entry).map_err(|fault| format!("{name}: {fault}"))
    };
    entries.into_iter().map(named).collect()
}

pub fn table(name: &str, sources: &Sources) -> Checked<Table> {
    let file = sources.merged(name, &[])?;
    let vendor = file.vendor.ok_or("it needs a vendor")?;
    let described = !file.cpus.is_empty() && !file.sources.is_empty();
    if file.title.is_empty() || !described && name != "generic" {
        return Err("it needs a title, cpus and sources".into());
    }
    let events = events::compile(&file, sources.glossary(vendor))?;
    let scope = Scope::new(&events, vendor).with(&file.formulas).with(&file.presets);

    let mut presets = each(&file.presets, |name, entry| {
        let index = sources.presets.iter().position(|known| known.name == name);
        Ok(Preset {
            index: index.and_then(|index| index.try_into().ok()).ok_or("no such preset")?,
            name: keep(name),
            definition: definition(&entry.0, &scope, &file)?,
        })
    })?;
    presets.sort_by_key(|preset| preset.index);
    let mut flops = each(&file.flops, |class, entry| flop_class(class, &entry.0, &scope))?;
    flops.sort_by_key(|class| (class.precision, class.width));
    let methods = file.topdown.iter().flatten().map(|entry| (&entry.name, entry));

    Ok(Table {
        name: keep(name),
        title: keep(&file.title),
        aliases: keep_all(&file.aliases),
        vendor,
        hybrid_pmu: file.hybrid_pmu.as_deref().map(keep),
        pfm_pmus: keep_all(&file.pfm_pmus),
        cpus: patterns(&file.cpus)?,
        unindexed_cpus: patterns(&file.unindexed_cpus)?,
        models: models(name, &file)?,
        counters: file.counters.ok_or("it needs counters")?,
        bit_masks: file.bit_masks.iter().map(|event| keep(event)).collect(),
        presets,
        flops,
        stand_ins: each(&file.stand_ins, |name, entry| stand_in(name, &entry.0, &scope, &events))?,
        integer_work: keep(file.integer_work.as_ref().ok_or("it needs integer_work")?),
        sampled_only: file.sampled_only.clone().unwrap_or_default(),
        topdown: each(methods, |_, entry| method(entry, &scope, vendor))?,
        errata: each(&file.errata, |_, entry| erratum(entry, &events))?,
        sources: keep_all(&file.sources),
        tested: keep(&file.tested),
        events,
    })
}

/// The model that has the table's name and its remaining CPUs, and then those that it lists.
fn models(name: &str, file: &CpuFile) -> Checked<Vec<Model>> {
    let model = |name: &str, entry: &ModelEntry| {
        if entry.cpus.is_empty() || entry.cpus.iter().any(|cpu| !file.cpus.contains(cpu)) {
            return Err(format!("the model {name} needs some of the table's cpus"));
        }
        Ok(Model {
            name: keep(name),
            aliases: keep_all(&entry.aliases),
            cpus: patterns(&entry.cpus)?,
            pfm_pmu: entry.pfm_pmu.as_deref().map(keep),
            pfm_shared: entry.pfm_shared.as_deref().map(keep),
            sections: 0,
        })
    };
    if file.cpus.is_empty() {
        return Ok(Vec::new());
    }
    let is_left = |cpu: &&String| file.models.values().all(|entry| !entry.cpus.contains(cpu));
    let first = ModelEntry {
        aliases: Vec::new(),
        cpus: file.cpus.iter().filter(is_left).cloned().collect(),
        pfm_pmu: file.pfm_pmus.first().cloned(),
        pfm_shared: file.pfm_shared.clone(),
    };
    let others = file.models.iter().map(|(name, entry)| model(name, entry));
    [model(name, &first)].into_iter().chain(others).collect()
}

fn patterns(texts: &[String]) -> Checked<Vec<CpuPattern>> {
    texts.iter().map(|text| pattern(text)).collect()
}

/// `ID` or `FIRST..LAST`. An x86 id with no stepping stands for all its steppings.
fn pattern(text: &str) -> Checked<CpuPattern> {
    let (first, end) = text.split_once("..").unwrap_or((text, text));
    let mut last = end.parse()?;
    if let (CpuId::X86 { stepping, .. }, 2) = (&mut last, end.matches('-').count()) {
        *stepping = 0xf;
    }
    let pattern = CpuPattern { first: first.parse()?, last };
    if pattern.matches(last) {
        Ok(pattern)
    } else {
        Err(format!("{text} must rise within one family"))
    }
}

fn definition<'a>(
    entry: &'a FormulaEntry,
    scope: &Scope<'a>,
    file: &CpuFile,
) -> Checked<Definition> {
    let (Some(reason), None) = (&entry.refused, &entry.is) else {
        return scope.count(entry).map(Definition::Counted);
    };
    let counted = |name: &String| {
        file.events.contains_key(name)
            || file.presets.get(name).is_some_and(|preset| preset.0.is.is_some())
    };
    if let Some(name) = entry.alternative.as_ref().filter(|name| !counted(name)) {
        return Err(format!("its alternative {name} is not counted here"));
    }
    let alternative = entry.alternative.as_deref().map(keep);
    Ok(Definition::Refused { reason: keep(reason), alternative })
}

fn flop_class<'a>(class: &str, entry: &'a FormulaEntry, scope: &Scope<'a>) -> Checked<FlopClass> {
    let words = toml::Value::from(class.split(' ').collect::<Vec<_>>());
    let (precision, width) = words.try_into().map_err(|error| error.to_string())?;
    Ok(FlopClass { precision, width, operations: scope.count(entry)? })
}

fn stand_in<'a>(
    name: &str,
    entry: &'a FormulaEntry,
    scope: &Scope<'a>,
    events: &[Event],
) -> Checked<(u64, Vec<(i64, u64)>)> {
    let raw = |code| match code {
        super::schema::Code::Raw { config, config1: 0 } => Ok(config),
        _ => Err("only plain raw codes can stand in, or be stood in for".to_owned()),
    };
    let terms = scope.count(entry)?.terms.into_iter();
    let terms = terms.map(|term| Ok((term.weight, raw(term.counter.code)?)));
    Ok((raw(events::find(events, name)?.code)?, terms.collect::<Checked<_>>()?))
}

fn method<'a>(entry: &'a MethodEntry, scope: &Scope<'a>, vendor: Vendor) -> Checked<Method> {
    if entry.needs.metrics > 2 || entry.needs.any_thread && vendor != Vendor::Intel {
        return Err("no machine can meet its needs".into());
    }
    let mut scope = scope.with(&entry.formulas);
    let slots = scope.parse("slots")?;
    let mut shares = [const { None }; 12];
    let mut level_one = 0;
    for share in Share::ALL {
        let name = share.name();
        let other_part = Share::ALL[4 + share as usize % 4];
        let text = match share.parent() {
            None => name.to_owned(),
            Some(_) if entry.level_one_only => continue,
            Some(parent) if scope.definition(name).is_some() => {
                format!("min({name}, {})", parent.name())
            }
            Some(parent) if shares[other_part as usize].is_some() => {
                format!("{} - max(0, {})", parent.name(), other_part.name())
            }
            Some(_) => continue,
        };
        // Counters that are read at slightly different times can give a share out of range.
        shares[share as usize] = Some(scope.parse(&format!("max(0, min({text}, 1))"))?);
        if share.parent().is_none() {
            level_one = scope.counters.len();
        }
    }
    Ok(Method {
        name: keep(&entry.name),
        needs: entry.needs,
        level_one,
        slots,
        shares,
        accuracy: scope.accuracy,
        note: scope.note(),
        counters: scope.counters,
    })
}

fn erratum(entry: &ErratumEntry, events: &[Event]) -> Checked<Erratum> {
    if !entry.published.is_empty() && entry.published.len() != entry.events.len() {
        return Err("published must give one code for each event".into());
    }
    let names = entry.events.iter().map(|name| Ok(events::find(events, name)?.name));
    Ok(Erratum {
        events: names.collect::<Checked<_>>()?,
        text: keep(&entry.text),
        published: entry.published.clone(),
    })
}
