//! The walk down a report's nested objects.

use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor};

use super::papi6;
use super::records::{Entry, Head, Header, Sink, Thread};

/// The newest version of our additions to PAPI's format.
const VERSION: u32 = 2;

pub fn through<'de>(source: impl serde_json::de::Read<'de>, sink: &mut dyn Sink) -> Result<()> {
    let mut state = State { sink, head: Some(Head::default()), refusal: None };
    let mut json = serde_json::Deserializer::new(source);
    let walked = Walk(&mut state, Level::Report).deserialize(&mut json).and_then(|()| json.end());
    walked.map_err(|error| match state.refusal {
        Some(refusal) => anyhow!("line {}: {refusal:#}", error.line()),
        None => error.into(),
    })
}

struct State<'a> {
    sink: &'a mut dyn Sink,
    /// Until the threads begin.
    head: Option<Head>,
    /// An error with a cure of its own, which the parser only has to place.
    refusal: Option<anyhow::Error>,
}

impl State<'_> {
    fn tell<E: Error>(&mut self, news: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<(), E> {
        self.refusal = news(self.sink).err();
        if self.refusal.is_some() { Err(E::custom("refused")) } else { Ok(()) }
    }

    fn report<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(), A::Error> {
        let (mut has_definitions, mut papi6_mhz) = (false, None::<Entry>);
        while let Some(key) = map.next_key::<String>()? {
            match (key.as_str(), &mut self.head) {
                ("papirus", Some(head)) => {
                    let Header { version, .. } = *head.header.insert(map.next_value()?);
                    self.tell(|_| check_version(version))?;
                }
                ("cpu_info", Some(head)) => head.cpu = map.next_value()?,
                ("problems", Some(head)) => head.problems = map.next_value()?,
                ("event_definitions", Some(head)) => {
                    head.events = map.next_value()?;
                    has_definitions = true;
                }
                (papi6::CLOCK_RATE, Some(_)) => papi6_mhz = map.next_value()?,
                ("threads", Some(_)) if !has_definitions => {
                    let Some(mhz) = &papi6_mhz else {
                        return Err(Error::custom("no `event_definitions` precede the threads"));
                    };
                    let threads = map.next_value()?;
                    self.head = None;
                    self.tell(|sink| papi6::replay(threads, mhz, sink))?;
                }
                ("threads", head @ Some(_)) => {
                    let head = head.take().unwrap_or_default();
                    self.tell(|sink| sink.head(head))?;
                    map.next_value_seed(Walk(self, Level::Threads))?;
                }
                ("papirus" | "problems" | "event_definitions" | "threads", None) => {
                    return Err(Error::custom(format!("`{key}` follows the threads")));
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        if self.head.is_some() { Err(Error::missing_field("threads")) } else { Ok(()) }
    }

    fn threads<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(id) = map.next_key::<String>()? {
            self.tell(|sink| sink.begin_thread(&id))?;
            map.next_value_seed(Walk(self, Level::Thread))?;
        }
        Ok(())
    }

    fn thread<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(), A::Error> {
        let (mut thread, mut has_calls) = (Thread::default(), false);
        while let Some(key) = map.next_key::<String>()? {
            has_calls |= key == "regions";
            match key.as_str() {
                "tid" => thread.tid = map.next_value()?,
                "threads" => thread.threads = map.next_value()?,
                "cpu_nsec" => thread.cpu_nsec = map.next_value()?,
                "overhead" => thread.overhead = map.next_value()?,
                "totals" => thread.totals = map.next_value()?,
                "tree" => thread.tree = map.next_value()?,
                "regions" if self.sink.wants_calls() => {
                    map.next_value_seed(Walk(self, Level::Calls))?
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        if !has_calls {
            return Err(Error::missing_field("regions"));
        }
        self.tell(|sink| sink.end_thread(thread))
    }

    fn calls<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((id, call)) = map.next_entry::<String, _>()? {
            self.tell(|sink| sink.call(&id, call))?;
        }
        Ok(())
    }
}

fn check_version(version: u32) -> Result<()> {
    ensure!(
        (1..=VERSION).contains(&version),
        "it is in format {version} and this papirus reads up to format {VERSION}; use the release that \
         wrote it"
    );
    Ok(())
}

#[derive(Clone, Copy)]
enum Level {
    Report,
    Threads,
    Thread,
    Calls,
}

struct Walk<'a, 'b>(&'a mut State<'b>, Level);

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        match self.1 {
            Level::Report => self.0.report(map),
            Level::Threads => self.0.threads(map),
            Level::Thread => self.0.thread(map),
            Level::Calls => self.0.calls(map),
        }
    }
}
