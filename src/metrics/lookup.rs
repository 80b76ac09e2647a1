//! Finding metrics, the user's among them, by name, group and place in the top-down tree.

use super::catalogue::{Catalogue, Metric};
use super::definition::{Definition, Expansion, Host};
use super::users;
use crate::Result;

impl Metric {
    /// Every metric, whether or not this machine can give it. It is an error if the file that
    /// `PAPIRUS_METRICS_FILE` names is malformed.
    pub fn all() -> Result<&'static [Self]> {
        Ok(&users::catalogue()?.metrics)
    }

    /// The metric with this name, in any letter case.
    pub fn named(name: &str) -> Result<Option<&'static Self>> {
        Ok(users::catalogue()?.metric(name.trim()))
    }

    /// The metrics of the group with this name, or else the one metric; none if it is unknown.
    /// `topdown` is levels 1 and 2, and `topdown1` to `topdown4` go down to those levels.
    pub fn select(name: &str) -> Result<Vec<&'static Self>> {
        let name = name.trim().to_ascii_lowercase();
        match name.strip_prefix("topdown").map(|level| (level, level.parse())) {
            Some(("", _)) => return Self::tree(2),
            Some((_, Ok(level @ 1..=9))) => return Self::tree(level),
            _ => {}
        }
        let is_in =
            |metric: &&Self| metric.groups.iter().any(|own| own.eq_ignore_ascii_case(&name));
        let group: Vec<_> = Self::all()?.iter().filter(is_in).collect();
        Ok(if group.is_empty() { Self::named(&name)?.into_iter().collect() } else { group })
    }

    /// The nodes of the top-down tree down to `level`, each followed by its parts.
    pub fn tree(level: usize) -> Result<Vec<&'static Self>> {
        fn below(parent: Option<&str>, nodes: &[&'static Metric]) -> Vec<&'static Metric> {
            let parts = nodes.iter().filter(|node| node.parent == parent);
            parts.flat_map(|&part| [vec![part], below(Some(part.name), nodes)].concat()).collect()
        }
        let nodes = Self::all()?.iter().filter(|metric| (1..=level).contains(&metric.level));
        Ok(below(None, &nodes.collect::<Vec<_>>()))
    }

    /// Its definition on `host`, or why it has none there.
    pub fn on(&self, host: &dyn Host) -> Result<Definition> {
        let catalogue = if self.is_users { users::catalogue()? } else { Catalogue::built_in() };
        Expansion::new(host).define(self, catalogue)
    }
}
