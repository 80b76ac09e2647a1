//! Reading the top-down tree at any depth.

use crate::Result;
use crate::metrics::Metric;
use crate::tables::Share;

impl Metric {
    /// Whether this node deserves a look: it is above its threshold, and so is each node above it.
    /// `percent` gives the value of a node by its name.
    pub fn stands_out(&self, percent: &impl Fn(&str) -> Option<f64>) -> bool {
        let is_over =
            |node: &Self| percent(node.name).zip(node.threshold).is_some_and(|(is, may)| is > may);
        let retiring = Share::Retiring.name();
        match self.parent {
            // Heavy operations are a loss however little retires, so Intel does not tie them to that.
            None if self.name == retiring => {
                is_over(self) || is_over(Self::of_share(Share::HeavyOperations))
            }
            Some(parent) if parent != retiring => {
                let parent = Self::named(parent).ok().flatten();
                is_over(self) && parent.is_some_and(|parent| parent.stands_out(percent))
            }
            _ => is_over(self),
        }
    }

    /// Follows the tree down from this node, each time to the greatest part that is above its
    /// threshold, and gives the last. Levels 1 and 2 are for [`Shares::bottleneck`](super::Shares).
    pub fn deepest_cause(
        &'static self,
        percent: &impl Fn(&str) -> Option<f64>,
    ) -> Result<&'static Self> {
        let parts =
            Self::all()?.iter().filter(|part| part.level > 2 && part.parent == Some(self.name));
        let over = parts.filter_map(|part| {
            Some((part, percent(part.name).filter(|&is| Some(is) > part.threshold)?))
        });
        match over.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((part, _)) => part.deepest_cause(percent),
            None => Ok(self),
        }
    }
}

#[test]
fn a_node_stands_out_only_under_parents_that_do() {
    let tree = |backend| {
        move |name: &str| match name {
            "backend_bound" => Some(backend),
            "memory_bound" | "dram_bound" => Some(30.0),
            "store_bound" | "mem_latency" => Some(19.0),
            "l1_bound" | "heavy_operations" => Some(12.0),
            _ => Some(1.0),
        }
    };
    let standing = |backend| {
        let nodes =
            Metric::tree(4).unwrap().into_iter().filter(|node| node.stands_out(&tree(backend)));
        nodes.map(|node| node.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(standing(19.0), "retiring heavy_operations");
    assert_eq!(
        standing(40.0),
        "retiring heavy_operations backend_bound memory_bound l1_bound dram_bound mem_latency"
    );
    let cause = Metric::of_share(Share::MemoryBound).deepest_cause(&tree(40.0));
    assert_eq!(cause.unwrap().name, "mem_latency");
}
