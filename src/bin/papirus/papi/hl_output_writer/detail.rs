//! Every call, written out as it is read.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

use super::derived::{self, Values};
use super::{Json, Notation, Object};
use crate::region_files::{Amount, Call, Entry, Head, Sink, Thread};

pub fn text(reports: &IndexMap<String, PathBuf>, notation: Notation) -> Result<Vec<u8>> {
    let mut writer =
        Writer { text: Vec::new(), layout: super::formatter(), is_first: true, notation };
    writer.layout.begin_object(&mut writer.text)?;
    writer.open(&["ranks"])?;
    for (rank, path) in reports {
        writer.open(&[rank, "threads"])?;
        super::read(path, &mut writer)?;
        writer.close(2)?;
    }
    writer.close(2)?;
    Ok(writer.text)
}

struct Writer {
    text: Vec<u8>,
    layout: PrettyFormatter<'static>,
    /// Whether the innermost open object is still empty.
    is_first: bool,
    notation: Notation,
}

impl Writer {
    fn key(&mut self, key: &str) -> Result<()> {
        self.layout.begin_object_key(&mut self.text, std::mem::take(&mut self.is_first))?;
        serde_json::to_writer(&mut self.text, key)?;
        Ok(self.layout.begin_object_value(&mut self.text)?)
    }

    /// Opens objects, each inside the last.
    fn open(&mut self, keys: &[&str]) -> Result<()> {
        for key in keys {
            self.key(key)?;
            self.layout.begin_object(&mut self.text)?;
            self.is_first = true;
        }
        Ok(())
    }

    fn close(&mut self, objects: usize) -> Result<()> {
        for _ in 0..objects {
            self.layout.end_object(&mut self.text)?;
            self.layout.end_object_value(&mut self.text)?;
        }
        self.is_first = false;
        Ok(())
    }
}

impl Sink for Writer {
    fn head(&mut self, head: Head) -> Result<()> {
        super::warn_of_problems(&head);
        Ok(())
    }

    fn begin_thread(&mut self, id: &str) -> Result<()> {
        self.open(&[id, "regions"])
    }

    fn call(&mut self, id: &str, call: Call) -> Result<()> {
        let mut object = Object::from([("name".into(), Json::Other(call.name.into()))]);
        object.extend(call.region_count.map(|calls| ("region_count".into(), raw(&calls))));
        if self.notation == Notation::Derived {
            derived::derive(call.values, &mut object);
        } else {
            object.insert("parent_region_id".into(), Json::Other(call.parent_region_id));
            object.extend(call.values.into_iter().map(|(name, entry)| (name, raw(&entry))));
        }
        self.key(id)?;
        object.serialize(&mut Serializer::with_formatter(&mut self.text, self.layout.clone()))?;
        Ok(self.layout.end_object_value(&mut self.text)?)
    }

    fn end_thread(&mut self, _: Thread) -> Result<()> {
        self.close(2)
    }
}

fn raw(entry: &Entry) -> Json {
    match entry {
        Entry::One(Amount::Whole(count)) => Json::Other(count.to_string().into()),
        Entry::Reads(reads) => {
            Json::Object(reads.iter().map(|(key, read)| (key.clone(), raw(read))).collect())
        }
        _ => Json::Number(entry.amount()),
    }
}

impl Values for Entry {
    fn derive(&self, divisor: Option<&Self>, formula: derived::Derivation) -> Json {
        let Self::Reads(reads) = self else {
            let divisor = divisor.map_or(Some(Amount::Whole(1)), Self::amount);
            let pair = self.amount().zip(divisor);
            return derived::rounded(
                pair.and_then(|(one, other)| formula(one.as_f64(), other.as_f64())),
            );
        };
        let each = reads.iter().enumerate().map(|(place, (key, read))| {
            let divisor = divisor.map(|divisor| match divisor {
                Self::Reads(others) => others.get(place).filter(|other| other.0 == *key),
                _ => None,
            });
            let divisor = divisor.map(|found| found.map_or(&Self::Missing, |other| &other.1));
            (key.clone(), read.derive(divisor, formula))
        });
        Json::Object(each.collect())
    }

    fn unchanged(&self) -> Json {
        self.derive(None, |value, _| Some(value))
    }
}
