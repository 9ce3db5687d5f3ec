//! Straight-line code under construction.

use std::cell::RefCell;

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::smallvec;

use crate::{
    Among, Collective, Conversion, Expr, Op, Scalar, StmtKind, Type, Value, ValueInfo, Values,
};

/// The steps of one expansion. Its methods take `&self`, so that calls nest as formulas do.
pub(super) struct Sequence<'a> {
    values: &'a mut PrimaryMap<Value, ValueInfo>,
    steps: RefCell<Vec<(Type, Expr)>>,
}

impl<'a> Sequence<'a> {
    pub fn new(values: &'a mut PrimaryMap<Value, ValueInfo>) -> Self {
        Sequence { values, steps: RefCell::default() }
    }

    /// The statements, of which the last defines `result`.
    pub fn finish(self, result: Value) -> impl Iterator<Item = StmtKind> {
        let steps = self.steps.into_inner();
        let count = steps.len();
        (1..).zip(steps).map(move |(number, (ty, expr))| {
            let is_last = number == count;
            let value =
                if is_last { result } else { self.values.push(ValueInfo { ty, name: None }) };
            StmtKind::Let(value, expr)
        })
    }

    fn push(&self, ty: Type, expr: Expr) -> Value {
        let mut steps = self.steps.borrow_mut();
        steps.push((ty, expr));
        Value::new(self.values.len() + steps.len() - 1)
    }

    pub fn ty(&self, value: Value) -> Type {
        match value.index().checked_sub(self.values.len()) {
            Some(step) => self.steps.borrow()[step].0,
            None => self.values[value].ty,
        }
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.ty(value).scalar().expect("composite ops take numbers")
    }

    pub fn op<const N: usize>(&self, op: Op, args: [Value; N]) -> Value {
        let ty = op.result_type(&args.map(|arg| self.ty(arg))).expect("expansions are well typed");
        self.push(ty, Expr::Op(op, Values::from_slice(&args)))
    }

    pub fn collective(&self, ty: Type, op: Collective, among: Among, operands: &[Value]) -> Value {
        self.push(ty, Expr::Collective { op, among, operands: operands.into() })
    }

    pub fn poison(&self, value: Value, when: Value, why: &str) -> Value {
        self.push(self.ty(value), Expr::Poison { value, when, why: why.into() })
    }

    /// The scalar `value` in the type of `like`.
    pub fn like(&self, value: Value, like: Value) -> Value {
        let (ty, component) = (self.ty(like), self.convert(value, self.scalar(like)));
        if ty.components() == 1 { component } else { self.push(ty, Expr::Splat(component)) }
    }

    /// `bits`, cut to size, in every component of `ty`.
    pub fn constant(&self, ty: Type, bits: u64) -> Value {
        let scalar = ty.scalar().expect("constants are numbers");
        let component = self.push(scalar.into(), Expr::Const(bits & scalar.mask()));
        if ty.components() == 1 { component } else { self.push(ty, Expr::Splat(component)) }
    }

    /// An integer constant of the type of `like`.
    pub fn int(&self, like: Value, bits: u64) -> Value {
        self.constant(self.ty(like), bits)
    }

    /// A float constant of the type of `like`.
    pub fn float(&self, like: Value, number: f64) -> Value {
        self.constant(self.ty(like), self.scalar(like).float_bits(number))
    }

    pub fn bitcast(&self, value: Value, to: Scalar) -> Value {
        self.push(self.ty(value).with_scalar(to), Expr::Bitcast(value))
    }

    /// `value` itself, if it has that component type already.
    pub fn convert(&self, value: Value, to: Scalar) -> Value {
        if self.scalar(value) == to {
            return value;
        }
        self.push(self.ty(value).with_scalar(to), Expr::Convert(value, Conversion::default()))
    }

    pub fn components(&self, value: Value) -> Values {
        let Type::Vector(scalar, count) = self.ty(value) else { return smallvec![value] };
        (0..count).map(|at| self.push(scalar.into(), Expr::Swizzle(value, smallvec![at]))).collect()
    }

    /// The inverse of `components`.
    pub fn compose(&self, components: Values) -> Value {
        match components[..] {
            [only] => only,
            _ => self.push(
                Type::Vector(self.scalar(components[0]), components.len() as u8),
                Expr::Compose(components),
            ),
        }
    }

    /// Combines values from the first on.
    pub fn fold(&self, op: Op, values: Values) -> Value {
        values[1..].iter().fold(values[0], |so_far, &next| self.op(op, [so_far, next]))
    }

    /// `truth ? yes : no`, component by component, where `truth` is what a comparison gives.
    pub fn pick(&self, truth: Value, yes: Value, no: Value) -> Value {
        if self.ty(truth) == Type::BOOL {
            self.op(Op::Choose, [truth, yes, no])
        } else {
            self.blend(truth, yes, no)
        }
    }

    /// The bits of `set` where `mask` has them set, and those of `clear` elsewhere.
    pub fn blend(&self, mask: Value, set: Value, clear: Value) -> Value {
        let scalar = self.scalar(set);
        let [mask, set, clear] = [mask, set, clear].map(|v| self.bitcast(v, scalar.signed()));
        let kept = self.op(Op::And, [clear, self.op(Op::Not, [mask])]);
        self.bitcast(self.op(Op::Or, [self.op(Op::And, [set, mask]), kept]), scalar)
    }
}

impl Scalar {
    /// The bits of a number that this float type holds exactly.
    pub fn float_bits(self, number: f64) -> u64 {
        match self {
            Scalar::F16 => half::f16::from_f64(number).to_bits().into(),
            Scalar::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }
}
