//! Holds refkern's own engines against one another: `self_check FIRST_SEED END_SEED`.

use refkern_fuzz::{Features, SelfCheck, generate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seeds: Vec<u64> =
        std::env::args().skip(1).map(|seed| seed.parse()).collect::<Result<_, _>>()?;
    let [first, end] = seeds[..] else {
        return Err("usage: self_check FIRST_SEED END_SEED".into());
    };
    let (engines, features) = (SelfCheck::new()?, Features::default());
    for seed in first..end {
        if let Err(disagreement) = engines.check(&generate(seed, &features), seed) {
            println!("seed {seed}: {disagreement}");
        }
    }
    Ok(())
}
