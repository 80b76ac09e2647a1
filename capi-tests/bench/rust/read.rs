//! Prints the nanoseconds of `EventSet::read` on the events that the arguments name, by the method of
//! ../timing.c.

use std::hint::black_box;
use std::time::{Duration, Instant};

use papirus::EventSet;

const BATCH: u32 = 512;

fn main() -> papirus::Result<()> {
    let names: Vec<_> = std::env::args().skip(1).collect();
    let mut set = EventSet::of(&names.iter().map(String::as_str).collect::<Vec<_>>())?;
    let mut values = vec![0; set.len()];
    set.start()?;
    let (first, mut least) = (Instant::now(), Duration::MAX);
    while first.elapsed() < Duration::from_millis(15) {
        let begun = Instant::now();
        for _ in 0..BATCH {
            set.read(black_box(&mut values))?;
        }
        least = least.min(begun.elapsed());
    }
    println!("{}", least.as_nanos() as f64 / f64::from(BATCH));
    Ok(())
}
