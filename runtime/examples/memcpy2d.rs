//! Prints the speed of `memcpy2d` over that of one plain `memcpy` of as many bytes.
//!
//! `cargo run --release -p refkern-runtime --example memcpy2d`

use std::{hint::black_box, time::Instant};

use refkern_ir::FunctionId;
use refkern_runtime::{Device, backend::*};

/// Copies need nothing of a backend that computes in host memory.
struct Copier(DeviceInfo);

impl Backend for Copier {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(&self, _: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        unreachable!("nothing here is compiled")
    }
}

/// Bytes in a copy, and how many times to try it. The first fits in a core's own cache.
const SIZES: [(usize, usize); 3] = [(128 << 10, 500), (2 << 20, 50), (128 << 20, 4)];

fn from_page_start(bytes: &mut [u8]) -> &mut [u8] {
    let skipped = bytes.as_ptr().align_offset(4096);
    &mut bytes[skipped..]
}

fn main() -> Result<()> {
    let queue = Device::new(Copier(DeviceInfo::new("copier", DeviceKind::Cpu))).queue();
    let [mut to, mut from] = [1u8, 2].map(|byte| vec![byte; 2 * SIZES[2].0 + 4096]);
    let (to, from) = (from_page_start(&mut to), &*from_page_start(&mut from));
    println!("copy (KiB)  row (KiB)  padding: none    24 B    64 B   a row");
    for (bytes, tries) in SIZES {
        for width in [1 << 10, 4 << 10, 64 << 10] {
            print!("{:10}{:11}{:7}", bytes >> 10, width >> 10, "");
            for pitch in [width, width + 24, width + 64, 2 * width] {
                let (mut plain, mut rows) = (f64::MAX, f64::MAX);
                // Each goes twice in turn, so that one of the two finds its own bytes cached.
                for turn in 0..2 * tries {
                    let start = Instant::now();
                    if turn % 4 < 2 {
                        black_box(&mut to[..bytes]).copy_from_slice(&from[..bytes]);
                        plain = plain.min(start.elapsed().as_secs_f64());
                    } else {
                        queue
                            .memcpy2d(&mut *to, pitch, from, pitch, width, bytes / width)?
                            .wait()?;
                        rows = rows.min(start.elapsed().as_secs_f64());
                    }
                }
                print!("{:8.2}", plain / rows);
            }
            println!();
        }
    }
    Ok(())
}
