//! Solves a tridiagonal system on any device, by launches that are chained by events.
//!
//! `cargo run --example conjugate_gradient -- [DEVICE]`

mod linalg;

use std::{env, process::ExitCode};

use linalg::{Array, Blas, Layout, Result, conjugate_gradient, product_by_nalgebra};

const N: usize = 32;

fn run(device: &str) -> Result<()> {
    let device = refkern::open_device(device)?;
    // Rows of (1, 2, 1), and a right side that grows geometrically from 0.5 to 2.
    let entry = |at: usize| 2usize.saturating_sub((at / N).abs_diff(at % N)) as f64;
    let a = Array::from_fn(&device, &[N, N], Layout::RowMajor, entry)?;
    let b = Array::vector(&device, N, |i| 0.5 * 4f64.powf(i as f64 / (N - 1) as f64))?;

    let solution = conjugate_gradient(&Blas::new(&device)?, &a, &b, 1e-20)?;

    let (ax, b) = (product_by_nalgebra(&a, &solution.x)?, b.data.read()?);
    let residual = ax.iter().zip(b.iter()).map(|(ax, b)| (ax - b).powi(2)).sum::<f64>().sqrt();
    if residual.is_nan() || residual > 1e-9 {
        return Err(format!("by nalgebra, the solution leaves a residual of {residual:.1e}").into());
    }
    println!(
        "{}: {} steps; by nalgebra, the residual is {residual:.1e}",
        device.info().name,
        solution.steps
    );
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(env::args().nth(1).as_deref().unwrap_or("cpu"));
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[test]
fn runs() -> Result<()> {
    ["cpu", "interpreter"].into_iter().try_for_each(run)
}
