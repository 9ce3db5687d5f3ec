//! The built-ins that both OpenCL C and SPIR-V have, and that take several IR statements.

pub mod atomic;
pub mod ballot;
pub mod bits;
pub mod group;
pub mod ordering;

use refkern_ir::{Builder, Expr, Value};

/// `value`, which is undefined for the reason `why` if the `bool` `when` holds.
fn undefined_if(b: &mut Builder, value: Value, when: Value, why: &str) -> Value {
    b.expr(Expr::Poison { value, when, why: why.into() })
}
