//! Counts the work of a dot product: events anywhere, FLOPs and top-down where the CPU has them.

use std::hint::black_box;

use papirus::EventSet;
use papirus::analysis::{FlopMeter, TopDownMeter};
use papirus::tables::Share;

fn dot_product() -> f64 {
    let (a, b) = black_box((vec![1.5; 1 << 22], vec![2.0; 1 << 22]));
    a.iter().zip(&b).map(|(a, b)| a * b).sum()
}

fn main() -> papirus::Result<()> {
    let mut set = EventSet::of(&["task-clock", "page-faults"])?;
    set.start()?;
    black_box(dot_product());
    set.stop()?;
    for reading in set.readings()? {
        println!("{:20} {:?} {}", reading.event, reading.count(), reading.event.units());
    }

    match FlopMeter::new().and_then(|mut meter| meter.measure(dot_product)) {
        Ok((_, flops)) => {
            println!("operations           {:?}, {}", flops.total(), flops.accuracy().name());
            println!("vectorised           {:.2?}", flops.vectorised());
        }
        Err(why) => println!("no FLOPs: {why}"),
    }

    match TopDownMeter::new().and_then(|mut meter| meter.measure(dot_product)) {
        Ok((_, tree)) => {
            for share in Share::ALL {
                println!("{:20} {:.1?}", share.name(), tree.overall.percent(share));
            }
            println!("bottleneck           {:?}", tree.overall.bottleneck());
        }
        Err(why) => println!("no top-down: {why}"),
    }
    Ok(())
}
