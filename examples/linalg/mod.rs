//! A little linear algebra on unified memory, which the examples share.
#![allow(dead_code, unused_imports, reason = "each example uses a part")]

mod array;
mod blas;
mod solver;

pub use array::{Array, Layout, Real, product_by_nalgebra};
pub use blas::Blas;
pub use solver::conjugate_gradient;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
