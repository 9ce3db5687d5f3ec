//! Calls of the built-ins in the op table, with operands in their defined domains.

use refkern_ir::{Accuracy, Class, Form, Op, Scalar, Shape};

use super::{
    Generator, Group, Num, Role, Ty,
    text::{self, binary},
    types::INT,
};

/// The function that OpenCL C 1.2 calls an op by, if it is no operator and no work-item function.
pub fn opencl_name(op: Op) -> Option<&'static str> {
    use Op::*;
    match op {
        Eq => Some("isequal"),
        Ne => Some("isnotequal"),
        Lt => Some("isless"),
        Le => Some("islessequal"),
        Gt => Some("isgreater"),
        Ge => Some("isgreaterequal"),
        RemquoQuotient => Some("remquo"),
        LgammaSign => Some("lgamma_r"),
        Add | Sub | Mul | Neg | AddNowrap | SubNowrap | MulNowrap | NegNowrap | Div | Rem | And
        | Or | Xor | Not | Shl | Shr | Choose | PtrDiff | FrexpExponent => None,
        Ctz
        | BitReverse
        | BitfieldInsert
        | BitfieldExtractSigned
        | BitfieldExtractUnsigned
        | DotBytes
        | DotMixedBytes => None,
        _ => (op.info().form != Form::Indexer).then(|| op.name()),
    }
}

/// Whether the op's function also stores through a pointer, and so is a statement here.
fn has_two_results(op: Op) -> bool {
    matches!(op, Op::Fract | Op::Modf | Op::Frexp | Op::RemquoQuotient | Op::LgammaSign)
}

fn is_exact(op: Op, component: Scalar) -> bool {
    match op.accuracy(component) {
        Accuracy::Exact => true,
        Accuracy::Rounded => component != Scalar::F16 || op.info().operands.len() == 1,
        _ => false,
    }
}

fn accepts(op: Op, ty: Num) -> bool {
    let class = op.info().class;
    class.contains(ty.to_ir()) && (class != Class::Comparable || ty.is_float())
}

fn resolve(shape: Shape, generic: Num) -> Option<Num> {
    let ty = shape.resolve(generic.to_ir())?;
    let component = ty.scalar()?;
    Some(if component == Scalar::Bool {
        INT
    } else {
        Num { component, components: ty.components() as u32 }
    })
}

impl Generator<'_> {
    fn any_op(&mut self, suits: impl Fn(Op) -> bool) -> Option<Op> {
        let features = self.features;
        let is_offered = |&op: &Op| {
            suits(op)
                && !has_two_results(op)
                && opencl_name(op).is_some_and(|name| features.allows_builtin(name))
        };
        self.choices.pick_any(Op::ALL.iter().copied().filter(is_offered))
    }

    pub fn exact_builtin(&mut self, ty: Num, depth: u32) -> Option<String> {
        let generic = if self.choices.chance(25) { ty.of(self.any_number().component) } else { ty };
        let op = self.any_op(|op| accepts(op, generic) && is_exact(op, generic.component))?;
        let result = resolve(op.info().result, generic)?;
        // Making a NaN is rare, since all that follows would be one too.
        if op == Op::Nan
            && !(self.has(Group::FloatEdges) && self.components.contains(&result.component))
        {
            return None;
        }
        let operands = self.operands(op, generic, depth, Self::expression)?;
        let call = format!("{}({})", opencl_name(op)?, operands.join(", "));
        Some(self.coerce(&call, result, ty))
    }

    pub fn loose_builtin(&mut self, ty: Num, depth: u32) -> Option<String> {
        // Nothing can be said of an unbounded result, but it must compile and do no harm.
        let is_unbounded = self.choices.chance(4);
        let op = self.any_op(|op| {
            accepts(op, ty)
                && !is_exact(op, ty.component)
                && (op.accuracy(ty.component) == Accuracy::Unbounded) == is_unbounded
        })?;
        let operands = self.operands(op, ty, depth, Self::loose)?;
        let call = format!("{}({})", opencl_name(op)?, operands.join(", "));
        Some(if op.info().result == Shape::Component { text::splat(ty, call) } else { call })
    }

    fn operands(
        &mut self,
        op: Op,
        ty: Num,
        depth: u32,
        value: fn(&mut Self, Num, u32) -> String,
    ) -> Option<Vec<String>> {
        use Op::*;
        let number = |value: f64| text::float(ty.component, value);
        let all = |value: f64| text::splat(ty, number(value));
        // Outside these domains the result is defined, but it is a NaN or an infinity.
        let is_tame = !(self.has(Group::FloatEdges) && self.choices.chance(30));
        let unit = |this: &mut Self| binary(&this.finite(ty), "*", &number(1.0 / 128.0));
        let positive = |this: &mut Self| format!("fabs({})", value(this, ty, depth));
        Some(match op {
            Min | Max if ty.is_float() => vec![self.finite(ty), self.finite(ty)],
            Clamp => {
                let ends = [self.choices.below(4), self.choices.between(4, 100)].map(i64::from);
                let bound = if self.choices.chance(50) { ty } else { ty.with_components(1) };
                let low =
                    if ty.component.is_signed() || ty.is_float() { -ends[0] } else { ends[0] };
                let [low, high] = [low, ends[1]].map(|end| match ty.is_float() {
                    true => text::splat(bound, number(end as f64)),
                    false => text::splat(bound, text::integer(ty.component, end)),
                });
                vec![value(self, ty, depth), low, high]
            }
            Mul24 | Mad24 => {
                let bits = if ty.component.is_signed() { [15, 15, 30] } else { [24, 24, 31] };
                let operand = |&bits| {
                    let value = self.expression(ty, depth);
                    self.narrowed(ty, &value, bits)
                };
                bits[..op.info().operands.len()].iter().map(operand).collect()
            }
            MadHi if ty.component.is_signed() => {
                let addend = self.leaf(ty);
                let addend = self.narrowed(ty, &addend, ty.component.bits() - 1);
                vec![self.expression(ty, depth), self.second_operand(ty, depth), addend]
            }
            // These see a NaN's sign or its bits.
            Signbit => vec![self.signed_float(ty)],
            Copysign => vec![value(self, ty, depth), self.signed_float(ty)],
            Bitselect if ty.is_float() => vec![unit(self), unit(self), self.finite(ty)],
            // For zero and NaN the result is the device's choice.
            Ilogb => vec![format!("fmax({}, {})", positive(self), all(1.0 / 1024.0))],
            Mix => vec![unit(self), self.finite(ty), format!("fabs({})", unit(self))],
            Smoothstep => vec![all(-0.75), all(self.choices.pick(&[0.5, 1.0, 4.0])), unit(self)],
            HalfCos | HalfSin | HalfTan | FastLength | FastNormalize => vec![self.finite(ty)],
            FastDistance => vec![self.finite(ty), unit(self)],
            Ldexp | Pown | Rootn => {
                let ints = ty.of(Scalar::I32);
                let mut power = self.second_operand(ints, 0);
                if is_tame {
                    power = format!("{} | 1", binary(&power, "%", "6"));
                }
                vec![value(self, ty, depth), power]
            }
            Asin | Acos | Asinpi | Acospi | Atanh if is_tame => vec![unit(self)],
            Acosh if is_tame => vec![binary(&positive(self), "+", &number(1.0))],
            Sqrt | Rsqrt | Log | Log2 | Log10 | Log1p | Tgamma | HalfLog | HalfLog2 | HalfLog10
            | HalfSqrt | HalfRsqrt
                if is_tame =>
            {
                vec![positive(self)]
            }
            Pow if is_tame => vec![positive(self), value(self, ty, 0)],
            Powr | HalfPowr | NativePowr => vec![positive(self), value(self, ty, 0)],
            _ => {
                let mut operands = Vec::new();
                for &shape in op.info().operands {
                    let operand = resolve(shape, ty)?;
                    operands.push(match shape {
                        Shape::T if operands.is_empty() => value(self, operand, depth),
                        _ => self.second_operand(operand, depth / 2),
                    });
                }
                operands
            }
        })
    }

    /// A float whose sign is the same on every device.
    fn signed_float(&mut self, ty: Num) -> String {
        let factor = text::float(ty.component, self.choices.pick(&[-0.5, 0.0, -0.0, 1.0]));
        binary(&self.finite(ty), "*", &factor)
    }

    /// A call of a function that gives one result and stores another.
    pub fn two_results(&mut self) -> Option<()> {
        let ty =
            Num { component: self.any_component(Scalar::is_float)?, components: self.any_width() };
        let (exact, loose, ints) = (Role::Mutable, Role::Loose, ty.of(Scalar::I32));
        let (name, role, stored, stored_role) = self.choices.pick(&[
            ("modf", exact, ty, exact),
            ("fract", if ty.component == Scalar::F16 { loose } else { exact }, ty, exact),
            ("frexp", exact, ints, exact),
            ("remquo", exact, ints, exact),
            ("sincos", loose, ty, loose),
            ("lgamma_r", loose, ints, exact),
        ]);
        let may_be_loose = self.frame.is_kernel && self.has(Group::InexactMath);
        if !self.features.allows_builtin(name) || role != exact && !may_be_loose {
            return None;
        }
        let operands = match name {
            "remquo" => format!("{}, {}", self.expression(ty, 1), self.second_operand(ty, 0)),
            "lgamma_r" => binary(&self.finite(ty), "+", &text::float(ty.component, 0.5)),
            _ => self.expression(ty, 1),
        };
        let second = self.name("v");
        self.line(format!("{stored} {second};"));
        self.bind(Ty::Num(ty), role, &format!("{name}({operands}, &{second})"));
        if name == "remquo" {
            // A device may give more than seven bits of the quotient.
            self.line(format!("{second} %= 128;"));
        }
        self.show(second, Ty::Num(stored), stored_role).is_unread = true;
        Some(())
    }
}
