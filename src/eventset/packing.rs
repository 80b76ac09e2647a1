//! Packs the counters of one site into as few groups as fit. What fits is for an oracle to say.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::Result;
use crate::perf::{Counter, Role};
use crate::sys::perf_event::GROUP_LIMIT;

// Each try opens counters, and an event must cost no more to add to a long list than to a short one.
const MOST_BINS_TRIED: usize = 8;
const MOST_MOVES_TRIED: usize = 32;

/// Whether counters, the leader first, can run as one group.
pub type Oracle<'a> = dyn FnMut(&[Counter]) -> Result<bool> + 'a;

/// Counters that are to be measured at the same moments, with the leader that they need.
#[derive(Clone, Debug)]
struct Cluster {
    counters: SmallVec<[Counter; 1]>,
    /// The codes of the events that need it.
    owners: SmallVec<[u32; 2]>,
}

/// A group to be.
#[derive(Clone, Debug, Default)]
pub struct Bin {
    clusters: Vec<Cluster>,
    /// Those of all clusters, once each: slots first, then in order of arrival.
    counters: Vec<Counter>,
    /// How many of them take a general counter.
    load: usize,
    /// Whether it has been found too full for something, as it now is.
    has_refused: bool,
}

impl Bin {
    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    fn of<'a>(clusters: impl IntoIterator<Item = &'a Cluster>) -> Self {
        let mut bin = Self::default();
        clusters.into_iter().for_each(|cluster| bin.push(cluster));
        bin
    }

    fn lacks(&self, cluster: &Cluster) -> usize {
        cluster.counters.iter().filter(|counter| !self.counters.contains(counter)).count()
    }

    fn counters_with(&self, cluster: &Cluster) -> Vec<Counter> {
        let mut counters = self.counters.clone();
        for counter in &cluster.counters {
            if !counters.contains(counter) {
                counters.push(*counter);
            }
        }
        counters.sort_by_key(|counter| counter.encoding.role != Role::Slots);
        counters
    }

    fn push(&mut self, cluster: &Cluster) {
        self.has_refused &= self.lacks(cluster) == 0;
        self.counters = self.counters_with(cluster);
        self.load = self.counters.iter().filter(|one| one.encoding.role == Role::Ordinary).count();
        match self.clusters.iter_mut().find(|known| known.counters == cluster.counters) {
            Some(known) => known.owners.extend_from_slice(&cluster.owners),
            None => self.clusters.push(cluster.clone()),
        }
    }

    fn without(&self, left_out: usize) -> Self {
        Self::of(self.clusters[..left_out].iter().chain(&self.clusters[left_out + 1..]))
    }

    fn takes(&self, cluster: &Cluster, fits: &mut Oracle) -> Result<bool> {
        if self.lacks(cluster) == 0 {
            return Ok(true);
        }
        let counters = self.counters_with(cluster);
        Ok(counters.len() <= GROUP_LIMIT && fits(&counters)?)
    }
}

/// The bins of one site. Plans share those that a change leaves alone.
#[derive(Clone, Debug, Default)]
pub struct Packing {
    bins: Vec<Arc<Bin>>,
    /// The greatest load that any has had.
    capacity: usize,
}

impl Packing {
    pub fn bins(&self) -> &[Arc<Bin>] {
        &self.bins
    }

    /// Puts `counters` into one bin, or into several if they are too many for one. Returns false if
    /// one of them does not even fit alone.
    pub fn place(&mut self, owner: u32, counters: &[Counter], fits: &mut Oracle) -> Result<bool> {
        let leaders = counters.iter().filter_map(Counter::required_leader);
        let whole = leaders.chain(counters.iter().copied()).collect();
        let cluster = Cluster { counters: whole, owners: smallvec![owner] };
        if !self.join(&cluster, fits)? {
            if !Bin::default().takes(&cluster, fits)? {
                let mut singles = counters.chunks(1);
                let may_split = counters.len() > 1;
                return singles
                    .try_fold(may_split, |is, one| Ok(is && self.place(owner, one, fits)?));
            }
            if !self.make_room(&cluster, fits)? {
                self.bins.push(Bin::of([&cluster]).into());
            }
        }
        self.capacity = self.bins.iter().map(|bin| bin.load).fold(self.capacity, usize::max);
        Ok(true)
    }

    /// Takes out what only `owner` needed, and does without a bin if the others then have room.
    pub fn release(&mut self, owner: u32, fits: &mut Oracle) -> Result<()> {
        for bin in &mut self.bins {
            if bin.clusters.iter().any(|cluster| cluster.owners.contains(&owner)) {
                let mut clusters = bin.clusters.clone();
                clusters.iter_mut().for_each(|cluster| cluster.owners.retain(|one| *one != owner));
                *bin = Bin::of(clusters.iter().filter(|cluster| !cluster.owners.is_empty())).into();
            }
        }
        self.bins.retain(|bin| !bin.clusters.is_empty());
        while let Some(emptiest) = self.emptiest().filter(|_| self.may_spare_a_bin()) {
            let mut fewer = self.clone();
            for cluster in &fewer.bins.remove(emptiest).clusters {
                if !fewer.join(cluster, fits)? && !fewer.make_room(cluster, fits)? {
                    return Ok(());
                }
            }
            *self = fewer;
        }
        Ok(())
    }

    fn emptiest(&self) -> Option<usize> {
        (0..self.bins.len()).min_by_key(|&index| self.bins[index].load)
    }

    /// One group counts exactly, so the step from two is always worth a try.
    fn may_spare_a_bin(&self) -> bool {
        let load: usize = self.bins.iter().map(|bin| bin.load).sum();
        self.bins.len() == 2 || self.bins.len() > 2 && load <= self.capacity * (self.bins.len() - 1)
    }

    /// Puts `cluster` into a bin that has room for it, if one is found.
    fn join(&mut self, cluster: &Cluster, fits: &mut Oracle) -> Result<bool> {
        // The bin that has most of them already costs the fewest counters. This is also what brings
        // all metrics events to the one bin that has slots. Among equals, the emptiest is the likeliest.
        let rank = |(index, bin): (usize, &Arc<Bin>)| (bin.lacks(cluster), bin.load, index);
        let mut order: Vec<_> = self.bins.iter().enumerate().map(rank).collect();
        order.sort_unstable();
        // The fullest bins that have refused before are all but sure to have no general counter left,
        // so one answers for them all.
        let mut is_first = true;
        order.retain(|&(lacks, load, index)| {
            let is_full = self.bins[index].has_refused && load == self.capacity;
            !is_full || lacks < cluster.counters.len() || std::mem::take(&mut is_first)
        });
        for (_, _, index) in order.into_iter().take(MOST_BINS_TRIED) {
            let bin = &mut self.bins[index];
            if bin.takes(cluster, fits)? {
                Arc::make_mut(bin).push(cluster);
                return Ok(true);
            }
            if cluster.counters.len() == 1 && !bin.has_refused {
                Arc::make_mut(bin).has_refused = true;
            }
        }
        Ok(false)
    }

    /// Many events can use only some of the counters, so a bin may refuse `cluster` though it has room.
    /// Moves a less choosy cluster there from another bin, and gives `cluster` its place.
    fn make_room(&mut self, cluster: &Cluster, fits: &mut Oracle) -> Result<bool> {
        let (Some(to), bins) = (self.emptiest(), &mut self.bins) else { return Ok(false) };
        let fuller = (0..bins.len()).rev().filter(|&from| bins[from].load > bins[to].load);
        let moves =
            fuller.flat_map(|from| (0..bins[from].clusters.len()).map(move |at| (from, at)));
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

    /// Each cluster's owner is its place.
    fn packing(clusters: &[Vec<u64>]) -> Packing {
        let mut packing = Packing::default();
        for (owner, cluster) in (0..).zip(clusters) {
            let counters: Vec<_> = cluster.iter().copied().map(counter).collect();
            assert!(packing.place(owner, &counters, &mut golden_cove).unwrap());
        }
        packing
    }

    fn pack(clusters: &[Vec<u64>]) -> Vec<Arc<Bin>> {
        packing(clusters).bins
    }

    fn fewest_groups(configs: &[u64]) -> usize {
        let general = configs.iter().filter(|&&config| config < 0x100).count();
        let choosy = configs.iter().filter(|&&config| config < 0x90).count();
        general.div_ceil(8).max(choosy.div_ceil(4)).max(1)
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
        let (mut packing, mut tries) = (Packing::default(), 0);
        let mut counted = |group: &[Counter]| {
            tries += 1;
            golden_cove(group)
        };
        for config in 0x1000..0x1200 {
            assert!(packing.place(config, &[counter(config.into())], &mut counted).unwrap());
        }
        assert_eq!(packing.bins.len(), 512 / 8);
        for (left, step) in (0..512usize).rev().zip(0..) {
            packing.release(0x1000 + step * 37 % 512, &mut counted).unwrap();
            assert_eq!(packing.bins.len(), left.div_ceil(8));
        }
        assert!(tries < 3 * 512, "{tries}");
    }

    #[test]
    fn a_cluster_too_large_for_one_group_is_split() {
        let bins = pack(&[(0x10..0x16).collect()]);
        assert_eq!(bins.iter().map(|bin| bin.counters().len()).collect::<Vec<_>>(), [4, 2]);
    }

    #[test]
    fn a_counter_that_never_fits_is_reported() {
        assert!(
            !Packing::default().place(0, &[counter(1), counter(2)], &mut |_| Ok(false)).unwrap()
        );
    }

    fn config() -> impl Strategy<Value = u64> {
        prop_oneof![0x10..0x20u64, 0xa0..0xb0u64, Just(0x400), (0x80..0x88u64).prop_map(|m| m << 8)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_cluster_lies_whole_in_a_group_that_fits_and_nothing_else_does(
            clusters in prop::collection::vec(prop::collection::vec(config(), 1..4), 1..16),
        ) {
            let mut packing = packing(&clusters);
            for owner in 0..clusters.len() {
                let (bins, kept) = (&packing.bins, &clusters[owner..]);
                prop_assert!(bins.iter().all(|bin| golden_cove(bin.counters()).unwrap()));
                for cluster in kept {
                    let has = |bin: &Bin| cluster.iter().all(|&one| bin.counters.contains(&counter(one)));
                    prop_assert!(bins.iter().any(|bin| has(bin)));
                }
                let mut configs = bins.iter().flat_map(|bin| &bin.counters).map(|one| one.encoding.config[0]);
                prop_assert!(configs.all(|config| config == 0x400 || kept.concat().contains(&config)));
                packing.release(owner as u32, &mut golden_cove).unwrap();
            }
            prop_assert!(packing.bins.is_empty());
        }

        #[test]
        fn single_events_take_the_fewest_groups_in_any_order_and_as_they_leave(
            configs in prop::collection::btree_set(config(), 1..28)
                .prop_map(Vec::from_iter)
                .prop_shuffle(),
        ) {
            let mut packing = packing(&configs.iter().map(|&one| vec![one]).collect::<Vec<_>>());
            for owner in 0..configs.len() {
                prop_assert_eq!(packing.bins.len(), fewest_groups(&configs[owner..]));
                packing.release(owner as u32, &mut golden_cove).unwrap();
            }
        }
    }
}
