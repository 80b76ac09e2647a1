//! From the samples of one part of a program to its figures, with their errors.

use std::collections::BTreeSet;

use super::plan::{Figure, Plan, Source};
use crate::metrics::{Combine, Input};

/// Past this part of its time or its count, a counter's losses make its figures missing.
const MOST_THROTTLED: f64 = 0.02;
const MOST_UNSAMPLED: f64 = 0.25;
/// With fewer samples than this, the last partial periods alone explain a large gap.
const FEW: f64 = 16.0;

/// What one counter came to over the whole program.
#[derive(Clone, Debug, Default)]
pub struct Sampled {
    /// Its event, or its code and the first figure that needs it.
    pub name: String,
    /// The events between two samples.
    pub period: u64,
    /// How many samples were read.
    pub samples: u64,
    /// Its count, before any scaling. That of the time includes the kernel's, which is not sampled.
    pub counted: u64,
    /// The part of the time, from 0 to 1, in which it was on the hardware counters.
    pub coverage: f64,
    /// How often the kernel paused it for overflowing too often.
    pub throttled: u64,
    /// Whether its samples show the very instruction, rather than one a little later.
    pub is_precise: bool,
    /// Its time running, in timer ticks: both a turn on the counters and a pause last about one.
    pub(super) turns: f64,
    /// How many threads and children began, each at the start of a period.
    pub(super) births: u64,
    /// How many of those had a sample.
    pub(super) first_samples: u64,
}

impl Sampled {
    /// How many more samples its count would have given.
    pub(super) fn missing(&self) -> u64 {
        (self.counted / self.period).saturating_sub(self.samples)
    }

    pub(super) fn new(source: &Source) -> Self {
        Self {
            name: source.name.clone(),
            period: source.counter.period,
            is_precise: source.is_precise,
            coverage: 1.0,
            ..Self::default()
        }
    }
}

/// A figure for one part of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The best guess; `None` if there is none. Show it only if it [`is_known`](Self::is_known).
    pub value: Option<f64>,
    /// The half width of its 95% interval.
    pub error: f64,
    /// What the value weighs in a mean, if it is a ratio.
    pub weight: Option<f64>,
    /// Whether there were enough samples for it.
    pub is_known: bool,
}

impl Estimate {
    /// Standard deviations in an error bar, which so holds the truth 19 times in 20.
    pub const CONFIDENCE: f64 = 1.96;

    /// Whether an amount is known: to within half of itself, or to be a small part of the `whole`.
    pub fn is_telling(amount: f64, error: f64, whole: f64) -> bool {
        error <= amount.abs() / 2.0 || error <= whole.abs() / 100.0
    }
}

/// What all counters of a recording came to.
#[derive(Debug)]
pub struct Totals<'a> {
    pub(super) plan: &'a Plan,
    /// One for each counter of the plan.
    pub counters: Vec<Sampled>,
    /// The records that the kernel dropped because a ring was full, or if it did not say, the most
    /// that they can have been.
    pub lost_records: u64,
}

impl Totals<'_> {
    /// The most samples of a counter that can be missing from a part of the program, or misplaced in it.
    ///
    /// Samples are lost in bursts, so all of those may have been one part's. And new threads are all
    /// sampled at the same distances from their starts, so up to a period of each does not average out.
    fn in_doubt(&self, counter: usize) -> f64 {
        let one = &self.counters[counter];
        let (births, first_samples) =
            if one.period > 1 { (one.births, one.first_samples) } else { (0, 0) };
        (self.lost_records + births).min(one.missing() + first_samples) as f64
    }

    /// The part of a counter's count, from 0 to 1, that no sample stands for. The time has no total in
    /// user mode, so this is the most that lost records and short threads can have taken from it.
    pub fn unsampled(&self, counter: usize) -> f64 {
        let Sampled { period, samples, counted, first_samples, .. } = self.counters[counter];
        match counter {
            Plan::TIME => {
                let (sure, in_doubt) = ((samples - first_samples) as f64, self.in_doubt(counter));
                in_doubt / (sure + in_doubt).max(1.0)
            }
            _ => (samples.saturating_mul(period).abs_diff(counted) as f64 / counted.max(1) as f64)
                .min(1.0),
        }
    }

    /// Why no figure can be made from a counter, and the cure.
    pub fn fault(&self, counter: usize) -> Option<&'static str> {
        let one = &self.counters[counter];
        let expected = one.counted as f64 / one.period as f64;
        if one.coverage == 0.0 {
            Some(
                "never had a turn on the counters; ask for fewer events, or stop the PMU's other user",
            )
        } else if one.throttled as f64 > MOST_THROTTLED * one.turns {
            Some(
                "overflowed so often that the kernel paused it; lower --frequency, or raise --period",
            )
        } else if self.unsampled(counter) > MOST_UNSAMPLED && expected >= FEW {
            Some(match self.lost_records {
                0 => {
                    "had too few samples for its count, as its threads are short; raise --frequency"
                }
                _ => "lost too many samples; lower --frequency, or raise --period",
            })
        } else {
            None
        }
    }

    /// A counter's count in a part of the program that has `samples` of it, with its standard deviation.
    fn count(&self, counter: usize, samples: u64) -> Option<(f64, f64)> {
        let one = &self.counters[counter];
        let (own, all, period) = (samples as f64, one.samples as f64, one.period as f64);
        let whole = one.counted as f64 / one.coverage;
        if self.fault(counter).is_some() {
            return None;
        } else if counter != Plan::TIME && all == 0.0 {
            return Some((0.0, whole / Estimate::CONFIDENCE));
        }
        // Each sample stands for an equal part of the counted total. The time has no total in user mode.
        let (each, part) = match counter {
            Plan::TIME => (period, (own * period / whole.max(1.0)).min(1.0)),
            _ => (whole / all, own / all),
        };
        // Where samples fall is a binomial draw, unless every event is one. No sample at all does not
        // prove that there was no event, hence the one that is added.
        let drawn = (own * (1.0 - part) + 1.0) * (1.0 - 1.0 / period);
        // A turn on the counters takes or misses a run of samples at once.
        let in_turns = own * (1.0 - one.coverage) * (all / one.turns.max(1.0) - 1.0).max(part);
        let unsampled = (own.max(1.0) * self.unsampled(counter)).max(self.in_doubt(counter))
            / Estimate::CONFIDENCE;
        Some((own * each, each * (drawn + in_turns + unsampled.powi(2)).sqrt()))
    }

    /// Each figure of the plan for a part of the program, given its samples of each counter.
    pub fn estimates(&self, samples: &[u64]) -> Vec<Estimate> {
        self.figures(&Vec::from_iter(
            samples.iter().enumerate().map(|(counter, &samples)| self.count(counter, samples)),
        ))
    }

    /// Each figure for the whole program.
    pub fn whole(&self) -> Vec<Estimate> {
        self.figures(&self.whole_counts())
    }

    /// A count that is too small to have a sample has still been counted.
    fn whole_counts(&self) -> Vec<Option<(f64, f64)>> {
        let count = |(counter, one): (usize, &Sampled)| {
            let (count, deviation) = self.count(counter, one.samples)?;
            let whole = one.counted as f64 / one.coverage;
            Some(match counter {
                Plan::TIME => (count, deviation),
                _ if one.samples == 0 || one.coverage == 1.0 => {
                    (whole, whole * (1.0 - one.coverage) / Estimate::CONFIDENCE)
                }
                _ => (count, deviation),
            })
        };
        self.counters.iter().enumerate().map(count).collect()
    }

    fn figures(&self, counts: &Counts) -> Vec<Estimate> {
        let whole = self.whole_counts();
        self.plan
            .figures
            .iter()
            .map(|figure| figure.estimate(counts, &whole).unwrap_or_default())
            .collect()
    }
}

type Counts = [Option<(f64, f64)>];

impl Figure {
    /// Its value and weight, with one counter moved by so many standard deviations.
    fn at(&self, counts: &Counts, moved: usize, by: f64) -> (Option<f64>, Option<f64>) {
        let term = |&(weight, source): &(i64, usize)| {
            let (count, deviation) = counts[source].unwrap_or_default();
            weight as f64 * if source == moved { (count + by * deviation).max(0.0) } else { count }
        };
        let input =
            |at: usize| Input::whole(self.inputs[at].iter().map(term).sum::<f64>().round() as i64);
        (
            self.recipe.evaluate(input).value.ok().map(|value| value.as_f64()),
            self.recipe.weight(input),
        )
    }

    /// The counters are sampled apart, so their errors are independent. Each is carried through the
    /// formula by moving its counter both ways, which also works where the formula has a kink.
    fn estimate(&self, counts: &Counts, whole: &Counts) -> Option<Estimate> {
        let sources = BTreeSet::from_iter(self.inputs.iter().flatten().map(|term| term.1));
        sources.iter().try_for_each(|&source| counts[source].map(drop))?;
        let (value, weight) = self.at(counts, 0, 0.0);
        let (value, mut variance, mut weights_variance) = (value?, 0.0, 0.0);
        for source in sources {
            let [up, down] = [1.0, -1.0].map(|by| self.at(counts, source, by));
            let square = |moved: Option<f64>, middle: f64| {
                moved.map_or(f64::INFINITY, |one| (one - middle).powi(2))
            };
            variance += square(up.0, value).max(square(down.0, value));
            weights_variance += weight.map_or(0.0, |weight| square(up.1, weight));
        }
        let error = Estimate::CONFIDENCE * variance.sqrt();
        let is_known = match (weight, self.event.combine()) {
            (Some(weight), _) => {
                Estimate::is_telling(weight, Estimate::CONFIDENCE * weights_variance.sqrt(), 0.0)
            }
            (None, Combine::Sum) => Estimate::is_telling(value, error, self.at(whole, 0, 0.0).0?),
            (None, _) => Estimate::is_telling(value, error, 0.0),
        };
        error.is_finite().then_some(Estimate { value: Some(value), error, weight, is_known })
    }
}
