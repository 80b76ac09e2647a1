//! How long a region took when some of its threads began only after others had left it.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

/// One thread's time in a region.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    /// Its node and rank. Threads of different ones are taken to run side by side.
    pub place: (Option<usize>, Option<u32>),
    pub span_nsec: [u64; 2],
    pub seconds: f64,
}

/// Threads that follow one another form a lane, and count as one thread that took all their time.
#[derive(Debug, Default, PartialEq)]
pub struct Lanes {
    /// How many threads continued another's lane.
    pub followers: u64,
    pub longest_seconds: f64,
}

impl Lanes {
    pub fn of(visits: &[Visit]) -> Self {
        let (mut visits, mut all) = (visits.to_vec(), Self::default());
        visits.sort_by_key(|visit| (visit.place, visit.span_nsec));
        for of_place in visits.chunk_by(|one, other| one.place == other.place) {
            // The lane that has been free for longest comes first.
            let (mut ends, mut seconds) =
                (BinaryHeap::<Reverse<(u64, usize)>>::new(), Vec::<f64>::new());
            for &Visit { span_nsec: [first, last], seconds: own, .. } in of_place {
                let free =
                    ends.peek_mut().filter(|earliest| earliest.0.0 < first).map(PeekMut::pop);
                let lane = free.map_or(seconds.len(), |Reverse((_, lane))| lane);
                all.followers += u64::from(free.is_some());
                seconds.resize(seconds.len().max(lane + 1), 0.0);
                seconds[lane] += own;
                ends.push(Reverse((last, lane)));
            }
            all.longest_seconds = seconds.into_iter().fold(all.longest_seconds, f64::max);
        }
        all
    }
}

#[test]
fn threads_share_a_lane_only_if_one_follows_the_other() {
    let lanes = |spans: &[(u32, u64, u64)]| {
        let visit = |&(rank, first, last): &(u32, u64, u64)| Visit {
            place: (None, Some(rank)),
            span_nsec: [first, last],
            seconds: (last - first) as f64,
        };
        let all = Lanes::of(&Vec::from_iter(spans.iter().map(visit)));
        (all.followers, all.longest_seconds)
    };
    assert_eq!(lanes(&[(0, 0, 10), (0, 1, 13)]), (0, 12.0));
    assert_eq!(lanes(&[(0, 20, 25), (0, 0, 10)]), (1, 15.0));
    assert_eq!(lanes(&[(1, 20, 25), (0, 0, 10)]), (0, 10.0));
    // A pool of two, in which each thread overlaps the next.
    assert_eq!(lanes(&[(0, 0, 10), (0, 5, 15), (0, 11, 21), (0, 16, 26)]), (2, 20.0));
}
