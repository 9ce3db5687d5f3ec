//! The examples' gemv and solver, against nalgebra.

#[path = "../../examples/linalg/mod.rs"]
mod linalg;

use linalg::{Array, Blas, Layout, conjugate_gradient};
use proptest::prelude::*;

use crate::{
    check,
    engines::{Engine, left_out},
};

on_every_engine!(gemv_agrees_with_nalgebra, the_solver_converges);

fn gemv_agrees_with_nalgebra(engines: &[Engine]) {
    let libraries = Vec::from_iter(engines.iter().map(|e| Blas::<f32>::new(&e.device).unwrap()));
    let layouts = prop_oneof![Just(Layout::RowMajor), Just(Layout::ColumnMajor)];
    check(8, (0..70usize, 0..70usize, layouts), |(rows, columns, layout)| {
        for (engine, blas) in engines.iter().zip(&libraries) {
            // Small integers, so that every order of summing is exact.
            let entry = |at: usize| (at * at % 23) as f32 - 11.0;
            let matrix = Array::from_fn(&engine.device, &[rows, columns], layout, entry).unwrap();
            let vector = Array::vector(&engine.device, columns, entry).unwrap();
            let product = Array::vector(&engine.device, rows, |_| f32::NAN).unwrap();
            engine.expect_clean(
                &blas.gemv(&engine.device.queue(), &matrix, &vector, &product).unwrap(),
            )?;
            let wanted = linalg::product_by_nalgebra(&matrix, &vector).unwrap();
            engine.expect_equal(&product.data.read()?, &wanted)?;
        }
        Ok(())
    });
}

/// The (1, 2, 1) matrix times a known solution, solved for that solution.
fn the_solver_converges(engines: &[Engine]) {
    const N: usize = 32;
    for engine in engines {
        let device = &engine.device;
        if device.info().double.is_none() {
            return left_out("the solver", format_args!("{engine} lacks cl_khr_fp64"));
        }
        let entry = |at: usize| 2usize.saturating_sub((at / N).abs_diff(at % N)) as f64;
        let matrix = Array::from_fn(device, &[N, N], Layout::RowMajor, entry).unwrap();
        let known = Array::vector(device, N, |i| (i * i % 7) as f64 - 3.0).unwrap();
        let product = linalg::product_by_nalgebra(&matrix, &known).unwrap();
        let b = Array::vector(device, N, |i| product[i]).unwrap();
        let solution = conjugate_gradient(&Blas::new(device).unwrap(), &matrix, &b, 1e-20).unwrap();
        assert!(solution.steps <= N, "{engine}");
        for (got, wanted) in
            solution.x.data.read().unwrap().iter().zip(&*known.data.read().unwrap())
        {
            // A residual of 1e-10, over the least eigenvalue, 4 sin²(π / 66).
            approx::assert_abs_diff_eq!(got, wanted, epsilon = 1e-10 / 0.009);
        }
    }
}
