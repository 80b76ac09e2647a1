//! Packs the counters of one site into as few groups as fit. What fits is for an oracle to say.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::perf::{Counter, Role};
use crate::sys::perf_event::GROUP_LIMIT;

// Each try opens counters, and an event must cost no more to add to a long list than to a short one.
const MOST_BINS_TRIED: usize = 8;
const MOST_MOVES_TRIED: usize = 32;

/// Whether counters, the leader first, can run as one group.
pub type Oracle<'a> = dyn FnMut(&[Counter]) -> Result<bool> + 'a;

/// Counters that are to be measured at the same moments, with the leader that they need.
type Cluster = SmallVec<[Counter; 1]>;

/// A group to be. Plans share those that a change leaves alone.
#[derive(Clone, Debug, Default)]
pub struct Bin {
    clusters: Vec<Cluster>,
    /// Those of all clusters, once each: slots first, then in order of arrival.
    counters: Vec<Counter>,
    /// Whether it has been found too full for something, as it now is.
    has_refused: bool,
}

impl Bin {
    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    fn load(&self) -> usize {
        self.counters.iter().filter(|one| one.encoding.role == Role::Ordinary).count()
    }

    fn lacks(&self, cluster: &[Counter]) -> usize {
        cluster.iter().filter(|counter| !self.counters.contains(counter)).count()
    }

    fn counters_with(&self, cluster: &[Counter]) -> Vec<Counter> {
        let mut counters = self.counters.clone();
        for counter in cluster {
            if !counters.contains(counter) {
                counters.push(*counter);
            }
        }
        counters.sort_by_key(|counter| counter.encoding.role != Role::Slots);
        counters
    }

    fn push(&mut self, cluster: &[Counter]) {
        self.has_refused &= self.lacks(cluster) == 0;
        self.counters = self.counters_with(cluster);
        if !self.clusters.iter().any(|known| **known == *cluster) {
            self.clusters.push(cluster.into());
        }
    }

    fn without(&self, left_out: usize) -> Self {
        let mut bin = Self::default();
        for (_, cluster) in self.clusters.iter().enumerate().filter(|(at, _)| *at != left_out) {
            bin.push(cluster);
        }
        bin
    }

    fn takes(&self, cluster: &[Counter], fits: &mut Oracle) -> Result<bool> {
        if self.lacks(cluster) == 0 {
            return Ok(true);
        }
        let counters = self.counters_with(cluster);
        Ok(counters.len() <= GROUP_LIMIT && fits(&counters)?)
    }
}

/// Puts `counters` into one of `bins`, or into several if they are too many for one. Returns false
/// if one of them does not even fit alone.
pub fn place(bins: &mut Vec<Arc<Bin>>, counters: &[Counter], fits: &mut Oracle) -> Result<bool> {
    let leaders = counters.iter().filter_map(Counter::required_leader);
    let cluster: Cluster = leaders.chain(counters.iter().copied()).collect();

    // The bin that has most of them already costs the fewest counters. This is also what brings
    // all metrics events to the one bin that has slots. Among equals, the emptiest is the likeliest.
    let mut order: Vec<_> = (0..bins.len()).collect();
    order.sort_by_cached_key(|&index| (bins[index].lacks(&cluster), bins[index].load()));
    // The fullest bins that have refused before are all but sure to have no general counter left,
    // so one answers for them all.
    let (most, mut is_first) = (bins.iter().map(|bin| bin.load()).max(), true);
    order.retain(|&index| {
        let bin = &bins[index];
        let is_full = bin.has_refused && Some(bin.load()) == most;
        !is_full || bin.lacks(&cluster) < cluster.len() || std::mem::take(&mut is_first)
    });
    for index in order.into_iter().take(MOST_BINS_TRIED) {
        if bins[index].takes(&cluster, fits)? {
            Arc::make_mut(&mut bins[index]).push(&cluster);
            return Ok(true);
        }
        if cluster.len() == 1 && !bins[index].has_refused {
            Arc::make_mut(&mut bins[index]).has_refused = true;
        }
    }
    let mut new = Bin::default();
    if new.takes(&cluster, fits)? {
        if !make_room(bins, &cluster, fits)? {
            new.push(&cluster);
            bins.push(new.into());
        }
        return Ok(true);
    }
    if counters.len() == 1 {
        return Ok(false);
    }
    counters.chunks(1).try_fold(true, |placed, one| Ok(placed && place(bins, one, fits)?))
}

/// Many events can use only some of the counters, so a bin may refuse `cluster` though it has room.
/// Moves a less choosy cluster there from another bin, and gives `cluster` its place.
fn make_room(bins: &mut [Arc<Bin>], cluster: &[Counter], fits: &mut Oracle) -> Result<bool> {
    let Some(to) = (0..bins.len()).min_by_key(|&index| bins[index].load()) else {
        return Ok(false);
    };
    let fuller = (0..bins.len()).rev().filter(|&from| bins[from].load() > bins[to].load());
    let moves = fuller.flat_map(|from| (0..bins[from].clusters.len()).map(move |at| (from, at)));
    for (from, at) in moves.take(MOST_MOVES_TRIED).collect::<Vec<_>>() {
        let moved = bins[from].clusters[at].clone();
        let mut rest = bins[from].without(at);
        if bins[to].takes(&moved, fits)? && rest.takes(cluster, fits)? {
            rest.push(cluster);
            bins[from] = rest.into();
            Arc::make_mut(&mut bins[to]).push(&moved);
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::perf::{Domain, Encoding, Unit};

    fn counter(config: u64) -> Counter {
        let role = match config {
            0x400 => Role::Slots,
            0x8000..=0x8700 => Role::Metric,
            _ => Role::Ordinary,
        };
        Counter::new(Unit::Core, Encoding { role, ..Encoding::new(4, config) }, Domain::USER)
    }

    /// Eight general counters, of which codes below 0x90 can use only four, and the slots rule.
    fn golden_cove(group: &[Counter]) -> Result<bool> {
        let with = |role| group.iter().filter(move |counter| counter.encoding.role == role);
        let choosy = with(Role::Ordinary).filter(|counter| counter.encoding.config[0] < 0x90);
        let led = with(Role::Metric).count() == 0 || group[0].encoding.role == Role::Slots;
        Ok(led && with(Role::Ordinary).count() <= 8 && choosy.count() <= 4)
    }

    fn pack(clusters: &[Vec<u64>]) -> Vec<Arc<Bin>> {
        let mut bins = vec![];
        for cluster in clusters {
            let counters: Vec<_> = cluster.iter().copied().map(counter).collect();
            assert!(place(&mut bins, &counters, &mut golden_cove).unwrap());
        }
        bins
    }

    fn singly(configs: impl IntoIterator<Item = u64>) -> Vec<Arc<Bin>> {
        pack(&configs.into_iter().map(|config| vec![config]).collect::<Vec<_>>())
    }

    #[test]
    fn slots_is_added_and_leads() {
        let bins = singly([0xc4, 0x8300, 0x8000]);
        assert_eq!(bins.len(), 1);
        assert_eq!(bins[0].counters(), [0x400, 0xc4, 0x8300, 0x8000].map(counter));
    }

    #[test]
    fn choosy_events_that_come_last_do_not_cost_a_group() {
        assert_eq!(singly((0xa0..0xa8).chain(0x10..0x18)).len(), 2);
    }

    #[test]
    fn the_tries_grow_no_faster_than_the_list() {
        let (mut bins, mut tries) = (vec![], 0);
        let mut counted = |group: &[Counter]| {
            tries += 1;
            golden_cove(group)
        };
        for config in 0x1000..0x1200 {
            assert!(place(&mut bins, &[counter(config)], &mut counted).unwrap());
        }
        assert_eq!(bins.len(), 512 / 8);
        assert!(2 * tries < 3 * 512, "{tries}");
    }

    #[test]
    fn a_cluster_too_large_for_one_group_is_split() {
        let bins = pack(&[(0x10..0x16).collect()]);
        assert_eq!(bins.iter().map(|bin| bin.counters().len()).collect::<Vec<_>>(), [4, 2]);
    }

    #[test]
    fn a_counter_that_never_fits_is_reported() {
        assert!(!place(&mut vec![], &[counter(1), counter(2)], &mut |_| Ok(false)).unwrap());
    }

    fn config() -> impl Strategy<Value = u64> {
        prop_oneof![0x10..0x20u64, 0xa0..0xb0u64, Just(0x400), (0x80..0x88u64).prop_map(|m| m << 8)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_cluster_lies_whole_in_a_group_that_fits(
            clusters in prop::collection::vec(prop::collection::vec(config(), 1..4), 1..16),
        ) {
            let bins = pack(&clusters);
            prop_assert!(bins.iter().all(|bin| golden_cove(bin.counters()).unwrap()));
            for cluster in &clusters {
                let counters: Vec<_> = cluster.iter().copied().map(counter).collect();
                prop_assert!(bins.iter().any(|bin| bin.lacks(&counters) == 0));
            }
        }

        #[test]
        fn single_events_take_the_fewest_groups_in_any_order(
            configs in prop::collection::btree_set(config(), 1..28)
                .prop_map(Vec::from_iter)
                .prop_shuffle(),
        ) {
            let general = configs.iter().filter(|&&config| config < 0x100).count();
            let choosy = configs.iter().filter(|&&config| config < 0x90).count();
            let fewest = general.div_ceil(8).max(choosy.div_ceil(4)).max(1);
            prop_assert_eq!(singly(configs).len(), fewest);
        }
    }
}
