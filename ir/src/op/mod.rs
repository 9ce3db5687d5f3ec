//! Operations on values: their names, signatures and permitted error.

mod accuracy;
mod signature;
mod table;

pub use accuracy::Accuracy;
pub use signature::{Class, Shape};
pub use table::Op;

use crate::Scalar;

/// One row of the op table.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpInfo {
    /// The name in IR text, which is OpenCL's where it has such a function.
    pub name: &'static str,
    /// The types that the op is generic over.
    pub class: Class,
    /// The operands' types.
    pub operands: &'static [Shape],
    /// The result's type.
    pub result: Shape,
    /// Who gives the op its meaning.
    pub form: Form,
    /// What the op does, in a line.
    pub summary: &'static str,
    accuracy: [Accuracy; 3],
}

/// Who gives an op its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Each engine, component by component.
    Primitive,
    /// Each engine, from the launch and the work-item's place in it.
    Indexer,
    /// The math library, component by component.
    Library,
    /// Its expansion into the other forms.
    Composite,
}

impl Op {
    /// The op with this name in IR text.
    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// The name in IR text.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// The function behind a `half_` or a `native_` one. A reciprocal's is a division of 1.
    pub fn accurate_form(self) -> Option<Op> {
        use Op::*;
        Some(match self {
            HalfCos | NativeCos => Cos,
            HalfSin | NativeSin => Sin,
            HalfTan | NativeTan => Tan,
            HalfExp | NativeExp => Exp,
            HalfExp2 | NativeExp2 => Exp2,
            HalfExp10 | NativeExp10 => Exp10,
            HalfLog | NativeLog => Log,
            HalfLog2 | NativeLog2 => Log2,
            HalfLog10 | NativeLog10 => Log10,
            HalfPowr | NativePowr => Powr,
            HalfDivide | NativeDivide | HalfRecip | NativeRecip => Div,
            HalfSqrt | NativeSqrt => Sqrt,
            HalfRsqrt | NativeRsqrt => Rsqrt,
            _ => return None,
        })
    }

    /// The error that OpenCL's full profile permits a device, on operands of this type.
    pub fn accuracy(self, scalar: Scalar) -> Accuracy {
        let [half, float, double] = self.info().accuracy;
        match scalar {
            Scalar::F16 => half,
            Scalar::F32 => float,
            Scalar::F64 => double,
            _ => Accuracy::Exact,
        }
    }
}
