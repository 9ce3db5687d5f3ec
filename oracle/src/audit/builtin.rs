//! The built-ins that can be audited, and the OpenCL C that calls each.

use std::fmt::Write;

use crate::embedded_accuracy;
use refkern_ir::{Accuracy, Form, Op, Scalar, Shape};

use super::number::{Operands, decode, encode};

/// A scalar math built-in of OpenCL C, or one of the four arithmetic operators.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    name: &'static str,
    /// The row of the op table that has its operands and its permitted error.
    row: Op,
    /// The op that gives its true result, from [`Builtin::true_operands`].
    pub(super) returned: Op,
    /// The op that gives what it stores through its pointer.
    pub(super) stored: Option<Op>,
}

const WITH_POINTER: [(&str, Op, Op); 6] = [
    ("fract", Op::Fract, Op::Floor),
    ("frexp", Op::Frexp, Op::FrexpExponent),
    ("lgamma_r", Op::Lgamma, Op::LgammaSign),
    ("modf", Op::Modf, Op::Trunc),
    ("remquo", Op::Remainder, Op::RemquoQuotient),
    ("sincos", Op::Sin, Op::Cos),
];

impl Builtin {
    /// Every built-in that can be audited, by name.
    pub fn all() -> Vec<Builtin> {
        let with_pointer = WITH_POINTER.map(|(name, row, stored)| Builtin {
            name,
            row,
            returned: row,
            stored: Some(stored),
        });
        let plain = Op::ALL.iter().filter_map(|&row| Builtin::plain(row));
        let mut all: Vec<Builtin> = with_pointer.into_iter().chain(plain).collect();
        all.sort_by_key(|builtin| builtin.name);
        all
    }

    /// The built-in of this name. The operators are `add`, `sub`, `mul` and `div`.
    pub fn named(name: &str) -> Option<Builtin> {
        Builtin::all().into_iter().find(|builtin| builtin.name == name)
    }

    fn plain(row: Op) -> Option<Builtin> {
        use Op::*;
        let name = row.name();
        let returned = match row {
            Fract | Frexp | Modf | FrexpExponent | LgammaSign | RemquoQuotient => return None,
            Add | Sub | Mul | Div | Sqrt | Fma | Floor | Ceil | Trunc | Rint | Fabs | Copysign
            | Fmin | Fmax => row,
            Maxmag => Fmax,
            Minmag => Fmin,
            HalfDivide | HalfRecip | NativeDivide | NativeRecip => Div,
            _ if row.info().form == Form::Library => row,
            _ => Op::from_name(name.strip_prefix("half_").or(name.strip_prefix("native_"))?)?,
        };
        Some(Builtin { name, row, returned, stored: None })
    }

    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether OpenCL C has it for this type.
    pub fn takes(self, scalar: Scalar) -> bool {
        scalar.is_float() && self.row.info().class.contains(scalar.into())
    }

    pub(super) fn accuracy(self, scalar: Scalar, is_embedded: bool) -> Accuracy {
        if is_embedded { embedded_accuracy(self.row, scalar) } else { self.row.accuracy(scalar) }
    }

    /// Whether it is one of the four operators, or `fma`.
    pub(super) fn is_arithmetic(self) -> bool {
        matches!(self.row, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fma)
    }

    /// Whether it rounds as the device's arithmetic does.
    pub(super) fn has_default_rounding(self) -> bool {
        self.is_arithmetic() || matches!(self.row, Op::Fdim | Op::Fract | Op::Ldexp)
    }

    /// Whether its range, its error and its special values are all up to the device.
    pub(super) fn is_native(self) -> bool {
        self.name.starts_with("native_")
    }

    /// Whether it may flush subnormals even on a device that otherwise keeps them.
    pub(super) fn may_always_flush(self) -> bool {
        self.is_native() || self.name.starts_with("half_")
    }

    /// Whether the specification says anything of its result for this first operand.
    pub(super) fn is_defined_at(self, x: f64) -> bool {
        let has_short_range = matches!(self.row, Op::HalfSin | Op::HalfCos | Op::HalfTan);
        !(has_short_range && x.is_finite() && x.abs() > 65536.0)
    }

    pub(super) fn operand_types(self, scalar: Scalar) -> Vec<Scalar> {
        self.row.info().operands.iter().map(|&shape| type_of(shape, scalar)).collect()
    }

    /// The ops behind what it returns and, if anything, what it stores.
    pub(super) fn outputs(self) -> impl Iterator<Item = Op> {
        [self.returned].into_iter().chain(self.stored)
    }

    /// The operands for the ops in [`Builtin::outputs`].
    pub(super) fn true_operands(self, scalar: Scalar, given: Operands) -> Operands {
        let [x, y, _] = given;
        let size = |bits| decode(scalar, bits).abs();
        match self.row {
            Op::HalfRecip | Op::NativeRecip => [encode(scalar, 1.0), x, 0],
            Op::Maxmag if size(x) > size(y) => [x; 3],
            Op::Maxmag if size(y) > size(x) => [y; 3],
            Op::Minmag if size(x) < size(y) => [x; 3],
            Op::Minmag if size(y) < size(x) => [y; 3],
            _ => given,
        }
    }

    /// A kernel `audit` with a buffer for each operand, and then for each output.
    pub(super) fn source(self, scalar: Scalar) -> String {
        let mut source = String::from(match scalar {
            Scalar::F16 => "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n",
            Scalar::F64 => "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
            _ => "",
        });
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (ty, name) in self.operand_types(scalar).into_iter().zip(["x", "y", "z"]) {
            parameters.push(format!("global const {} *{name}", c_name(ty)));
            arguments.push(format!("{name}[i]"));
        }
        for (op, name) in self.outputs().zip(["returned", "stored"]) {
            parameters.push(format!("global {} *{name}", c_name(result_type(op, scalar))));
        }
        arguments.extend(self.stored.map(|_| "&stored[i]".to_owned()));
        let call = match self.row {
            Op::Add => arguments.join(" + "),
            Op::Sub => arguments.join(" - "),
            Op::Mul => arguments.join(" * "),
            Op::Div => arguments.join(" / "),
            _ => format!("{}({})", self.name, arguments.join(", ")),
        };
        let _ = writeln!(source, "kernel void audit({}) {{", parameters.join(", "));
        source + &format!("    size_t i = get_global_id(0);\n    returned[i] = {call};\n}}\n")
    }
}

fn type_of(shape: Shape, scalar: Scalar) -> Scalar {
    if shape == Shape::Ints { Scalar::I32 } else { scalar }
}

pub(super) fn result_type(op: Op, scalar: Scalar) -> Scalar {
    type_of(op.info().result, scalar)
}

pub(super) fn c_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => "int",
    }
}
