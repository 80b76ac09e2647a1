//! papi_xml_event_info: the machine and its events as XML.

use anyhow::Result;
use papirus::events::Component;
use papirus::machine::{processor, topology};
use papirus::{EventSet, NativeMask};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, Event as Markup};

use super::Out;
use super::companions::Companions;

/// Describe the machine and the events that it can count, as XML
#[derive(clap::Args)]
pub struct Args {
    /// List only presets
    #[arg(short)]
    presets: bool,
    /// List only native events
    #[arg(short)]
    natives: bool,
    /// List only the events of the component with this index
    #[arg(short, value_name = "INDEX", value_parser = component)]
    component: Option<Component>,
    /// List only the events that can be counted beside these
    #[arg(value_name = "EVENT")]
    events: Vec<String>,
}

fn component(text: &str) -> Result<Component, String> {
    let found = text.trim().parse().map_or_else(|_| Component::named(text), Component::from_index);
    found.ok_or_else(|| format!("give a number from 0 to {}", Component::all().count() - 1))
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    papirus::events::identity()?;
    let mut given =
        Companions(EventSet::of(&Vec::from_iter(args.events.iter().map(String::as_str)))?);
    // Nothing is printed until the document is whole.
    let mut xml = Document(Writer::new_with_indent(Vec::new(), b' ', 2));
    xml.put(Markup::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
    xml.parent("eventinfo", &[], |xml| {
        xml.parent("hardware", &[], hardware)?;
        let chosen = Component::all().filter(|&c| args.component.is_none_or(|o| o == c));
        for component in chosen {
            let index = component.index().to_string();
            let kind = if component == Component::PerfEvent { "CPU" } else { "Unknown" };
            let attributes = [("index", &*index), ("type", kind), ("id", component.name())];
            xml.parent("component", &attributes, |xml| sets(component, args, &mut given, xml))?;
        }
        Ok(())
    })?;
    out.0.extend(xml.0.into_inner());
    writeln!(out);
    Ok(())
}

fn hardware(xml: &mut Document) -> Result<()> {
    let (cpu, layout) = (processor()?, topology()?);
    xml.leaf("vendor", &[("string", &cpu.vendor)]);
    xml.value("vendorCode", cpu.vendor_code);
    xml.leaf("model", &[("string", &cpu.name)]);
    xml.value("modelCode", cpu.model);
    xml.value("cpuRevision", format!("{:.6}", f64::from(cpu.revision)));
    xml.parent("cpuID", &[], |xml| {
        xml.value("family", cpu.family);
        xml.value("model", cpu.model);
        xml.value("stepping", cpu.stepping);
        Ok(())
    })?;
    xml.value("cpuMaxMegahertz", cpu.max_mhz);
    xml.value("cpuMinMegahertz", cpu.min_mhz);
    xml.value("threads", layout.threads_per_core());
    xml.value("cores", layout.cores_per_socket());
    xml.value("sockets", layout.sockets());
    xml.value("nodes", layout.nodes.len());
    xml.value("cpuPerNode", layout.cpus_per_node());
    xml.value("totalCPUs", layout.cpus.len());
    Ok(())
}

fn sets(
    component: Component,
    args: &Args,
    given: &mut Companions,
    xml: &mut Document,
) -> Result<()> {
    if component.check().is_err() || given.component().is_some_and(|other| other != component) {
        return Ok(());
    }
    if args.natives || !args.presets {
        xml.parent("eventset", &[("type", "NATIVE")], |xml| natives(component, given, xml))?;
    }
    if args.presets || !args.natives {
        xml.parent("eventset", &[("type", "PRESET")], |xml| presets(component, given, xml))?;
    }
    Ok(())
}

fn natives(component: Component, given: &mut Companions, xml: &mut Document) -> Result<()> {
    for (index, native) in component.natives()?.iter().enumerate() {
        let Some(native) = given.narrow(native)? else { continue };

        xml.event(index, &native.name, &native.description, &native.masks)?;
    }
    Ok(())
}

fn presets(component: Component, given: &mut Companions, xml: &mut Document) -> Result<()> {
    for event in component.presets()? {
        if given.admit(event)? {
            let index = event.code() as usize & 0xffff;
            xml.event(index, event.name(), event.description(), &[])?;
        }
    }
    Ok(())
}

struct Document(Writer<Vec<u8>>);

type Attributes<'a> = [(&'a str, &'a str)];

impl Document {
    fn parent(
        &mut self,
        name: &str,
        attributes: &Attributes,
        children: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.put(Markup::Start(tag(name, attributes)));
        children(self).map(|()| self.put(Markup::End(BytesEnd::new(name))))
    }

    fn put(&mut self, markup: Markup) {
        self.0.write_event(markup).expect("a vector takes any text");
    }

    fn leaf(&mut self, name: &str, attributes: &Attributes) {
        self.put(Markup::Empty(tag(name, attributes)));
    }

    fn value(&mut self, name: &str, value: impl ToString) {
        self.leaf(name, &[("value", &value.to_string())]);
    }

    fn event(
        &mut self,
        index: usize,
        name: &str,
        description: &str,
        masks: &[NativeMask],
    ) -> Result<()> {
        // TAU Commander fails on an empty description.
        fn or_name<'a>(description: &'a str, name: &'a str) -> &'a str {
            if description.is_empty() { name } else { description }
        }
        let (index, description) = (index.to_string(), or_name(description, name));
        self.parent("event", &[("index", &index), ("name", name), ("desc", description)], |xml| {
            for NativeMask { event, .. } in masks {
                let description = or_name(event.description(), event.name());
                xml.leaf("modifier", &[("name", event.name()), ("desc", description)]);
            }
            Ok(())
        })
    }
}

fn tag<'a>(name: &'a str, attributes: &Attributes) -> BytesStart<'a> {
    // XML has no way at all to write these.
    let is_barred = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut tag = BytesStart::new(name);
    for (key, text) in attributes {
        tag.push_attribute((*key, text.replace(is_barred, " ").as_str()));
    }
    tag
}
