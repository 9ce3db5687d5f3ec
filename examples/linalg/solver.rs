//! The conjugate-gradient method, on an out-of-order queue: only events order its commands.

use std::mem;

use refkern::MemoryKind;

use super::{Array, Blas, Result, blas::Ratio};

pub struct Solution {
    pub x: Array<f64>,
    pub steps: usize,
}

/// Solves `a * x = b` for a symmetric positive definite `a`, until the residual's squared norm is
/// below `tolerance`. The host reads that one number at each step; all else stays on the device.
pub fn conjugate_gradient(
    blas: &Blas<f64>,
    a: &Array<f64>,
    b: &Array<f64>,
    tolerance: f64,
) -> Result<Solution> {
    let [n] = b.dimensions("b")?;
    b.layout("b")?;
    let (device, queue) = (blas.device(), blas.device().out_of_order_queue());
    let vector = || Array::vector(device, n, |_| 0.0);
    let scalar = || device.alloc::<f64>(MemoryKind::Shared, 1);
    let (x, r, p, ap) = (vector()?, vector()?.data, vector()?, vector()?);
    let (mut rr, mut next_rr, pap) = (scalar()?, scalar()?, scalar()?);

    let mut r_ready = queue.copy(&b.data, &r, n)?;
    let mut p_ready = queue.copy(&b.data, &p.data, n)?;
    let mut rr_ready = blas.dot(&queue.after([&r_ready]), &r, &r, &rr)?;
    for steps in 0..=n {
        rr_ready.wait()?;
        if rr.read()?[0] < tolerance {
            queue.finish()?;
            return Ok(Solution { x, steps });
        }
        let ap_ready = blas.gemv(&queue.after([&p_ready]), a, &p, &ap)?;
        let pap_ready = blas.dot(&queue.after([&ap_ready]), &p.data, &ap.data, &pap)?;

        // These two do not depend on each other.
        let alpha = |sign| Ratio { sign, numerator: &rr, denominator: &pap };
        let stepping = queue.after([&pap_ready]);
        let x_ready = blas.add_scaled(&stepping, &x.data, &x.data, alpha(1), &p.data)?;
        r_ready = blas.add_scaled(&stepping, &r, &r, alpha(-1), &ap.data)?;

        rr_ready = blas.dot(&queue.after([&r_ready]), &r, &r, &next_rr)?;
        let beta = Ratio { sign: 1, numerator: &next_rr, denominator: &rr };
        p_ready =
            blas.add_scaled(&queue.after([&rr_ready, &x_ready]), &p.data, &r, beta, &p.data)?;
        mem::swap(&mut rr, &mut next_rr);
    }
    queue.finish()?;
    Err(format!("no convergence in {n} steps; is the matrix positive definite?").into())
}
