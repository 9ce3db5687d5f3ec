//! The op table in C: operators, with C's promotions and overflows undone, and built-ins.

use refkern_ir::{Expr, Form, Op, Scalar, Type, Value, with_stack};

use super::Writer;
use crate::emit::{code::Code, literal};

fn operator(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add | Op::AddNowrap => "+",
        Op::Sub | Op::SubNowrap | Op::Neg | Op::NegNowrap => "-",
        Op::Mul | Op::MulNowrap => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Not => "~",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        _ => return None,
    })
}

fn wraps(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg)
}

/// Whether C computes with this type as an `int`.
fn is_promoted(ty: Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.is_int() && scalar.size() < 4)
}

fn apply(operator: &'static str, operands: &[Code]) -> Code {
    match operands {
        [left, right] => left.binary(operator, right),
        _ => operands[0].prefix(operator),
    }
}

impl Writer<'_> {
    pub(super) fn op(&self, op: Op, ty: Type, operands: &[Value]) -> Code {
        let Some(operator) = operator(op) else { return self.built_in(op, ty, operands) };
        let name = || self.unit.type_name(ty);
        match op {
            Op::Not if ty == Type::BOOL => self.negated(operands[0]),
            Op::And if ty == Type::BOOL => apply("&&", &self.values(operands)),
            Op::Or if ty == Type::BOOL => apply("||", &self.values(operands)),
            Op::Xor if ty == Type::BOOL => apply("!=", &self.values(operands)),
            _ if is_promoted(ty) => self.promoted(op, operator, ty, operands).cast(&name()),
            Op::Shl | Op::Shr => {
                let count = self.splatted(operands[1]).unwrap_or(operands[1]);
                // Only a vector's own component type is sure to be widened to that vector.
                let count =
                    if ty.components() == 1 { self.count(count) } else { self.value(count) };
                self.value(operands[0]).binary(operator, &count)
            }
            _ if wraps(op) && ty.scalar().is_some_and(Scalar::is_signed) => {
                self.retype(self.wrapping(operator, operands), ty)
            }
            _ => apply(operator, &self.operands(operands)),
        }
    }

    /// The opposite of a `bool`.
    pub(super) fn negated(&self, value: Value) -> Code {
        let Some(Expr::Op(op, operands)) = self.folded(value) else {
            return self.value(value).prefix("!");
        };
        let is_ordered = !self.ty(operands[0]).scalar().is_some_and(Scalar::is_float);
        let opposite = match op {
            Op::Not => return self.value(operands[0]),
            Op::Eq => "!=",
            Op::Ne => "==",
            Op::Lt if is_ordered => ">=",
            Op::Le if is_ordered => ">",
            Op::Gt if is_ordered => "<=",
            Op::Ge if is_ordered => "<",
            _ => return self.value(value).prefix("!"),
        };
        apply(opposite, &self.values(operands))
    }

    fn splatted(&self, value: Value) -> Option<Value> {
        if let Some(&Expr::Splat(component)) = self.folded(value) { Some(component) } else { None }
    }

    /// An operator's operands; beside a vector, C makes a splat by itself.
    fn operands(&self, operands: &[Value]) -> Vec<Code> {
        let &[left, right] = operands else { return self.values(operands) };
        self.values(&match (self.splatted(left), self.splatted(right)) {
            (_, Some(component)) => [left, component],
            (Some(component), None) => [component, right],
            (None, None) => [left, right],
        })
    }

    /// An operator on a narrow scalar, up to the cast that narrows the result again.
    fn promoted(&self, op: Op, operator: &'static str, ty: Type, operands: &[Value]) -> Code {
        let scalar = ty.scalar().unwrap_or(Scalar::I32);
        let widened = |&value: &Value| match self.constant(value) {
            Some(bits) => literal::integer(scalar, bits),
            None => self.value(value),
        };
        let mut codes: Vec<Code> = operands.iter().map(widened).collect();
        if matches!(op, Op::Shl | Op::Shr) {
            let mask = u64::from(scalar.bits() - 1);
            codes[1] = match self.constant(operands[1]) {
                Some(count) => Code::atom((count & mask).to_string()),
                None => codes[1].binary("&", &Code::atom(mask.to_string())),
            };
        }
        // The one narrow result that can overflow an `int`.
        if op == Op::Mul && scalar == Scalar::U16 {
            codes[0] = codes[0].cast("uint");
        }
        apply(operator, &codes)
    }

    /// Signed arithmetic done unsigned, where overflow is defined.
    fn wrapping(&self, operator: &'static str, operands: &[Value]) -> Code {
        let unsigned = |&value: &Value| {
            let scalar = self.ty(value).scalar().map_or(Scalar::U32, Scalar::unsigned);
            match self.folded(value) {
                Some(&Expr::Const(bits)) => self.unit.literal(scalar, bits),
                Some(Expr::Op(op, inner)) if wraps(*op) => {
                    with_stack(|| self.wrapping(self::operator(*op).unwrap_or_default(), inner))
                }
                _ => self.retype(self.value(value), self.ty(value).with_scalar(scalar)),
            }
        };
        apply(operator, &operands.iter().map(unsigned).collect::<Vec<_>>())
    }

    /// The same bits with the other signedness.
    fn retype(&self, code: Code, to: Type) -> Code {
        let name = self.unit.type_name(to);
        if to.components() == 1 {
            code.cast(&name)
        } else {
            Code::call(&format!("as_{name}"), [code])
        }
    }

    fn built_in(&self, op: Op, ty: Type, operands: &[Value]) -> Code {
        if op.info().form == Form::Indexer {
            return self.indexer(op, operands);
        }
        let args = self.values(operands);
        match op {
            Op::Choose => {
                let chosen = args[0].choose(&args[1], &args[2]);
                let is_recast = match self.unit.module.types.pointee(ty) {
                    // `?:` may drop the attribute that permits a pun.
                    Some((_, target)) => self.unit.survey.is_punned(target),
                    None => is_promoted(ty) || ty == Type::F16,
                };
                if is_recast { chosen.cast(&self.unit.type_name(ty)) } else { chosen }
            }
            // C's own difference is undefined unless it is a whole number of elements.
            Op::PtrDiff => {
                let types = &self.unit.module.types;
                let size = types.pointee(self.ty(operands[0])).map_or(1, |(_, to)| types.size(to));
                let bytes = args[0].cast("ulong").binary("-", &args[1].cast("ulong")).cast("long");
                bytes.binary("/", &Code::atom(size.to_string()))
            }
            Op::Ctz
            | Op::BitReverse
            | Op::BitfieldInsert
            | Op::BitfieldExtractSigned
            | Op::BitfieldExtractUnsigned => {
                self.unit.leave_1_2();
                Code::call(op.name(), args)
            }
            Op::DotBytes | Op::DotMixedBytes => {
                self.unit.leave_1_2();
                Code::call("dot", args)
            }
            _ => match self.half_of_built_in(op, ty, operands) {
                Some(helper) => Code::call(&helper, args),
                None => Code::call(op.name(), args),
            },
        }
    }

    /// A helper for an op that is one of the two results of a built-in.
    fn half_of_built_in(&self, op: Op, ty: Type, operands: &[Value]) -> Option<String> {
        let (built_in, is_stored) = match op {
            Op::Fract | Op::Modf | Op::Frexp => (op.name(), false),
            Op::FrexpExponent => ("frexp", true),
            Op::RemquoQuotient => ("remquo", true),
            Op::LgammaSign => ("lgamma_r", true),
            _ => return None,
        };
        let (result, float) = (self.unit.type_name(ty), self.unit.type_name(self.ty(operands[0])));
        let other = if op == Op::Frexp { ty.with_scalar(Scalar::I32) } else { ty };
        let other = self.unit.type_name(other);
        let (params, call) = match operands.len() {
            1 => (format!("{float} x"), format!("{built_in}(x, &stored)")),
            _ => (format!("{float} x, {float} y"), format!("{built_in}(x, y, &stored)")),
        };
        let body = match is_stored {
            true => format!("{other} stored;\n{call};\nreturn stored;"),
            false => format!("{other} stored;\nreturn {call};"),
        };
        Some(self.unit.helper(&format!("{}_{float}", op.name()), &result, &params, &body))
    }

    fn indexer(&self, op: Op, operands: &[Value]) -> Code {
        // OpenCL C has the linear ids only from 2.0.
        let (id, size) = match op {
            Op::GlobalLinearId => ("(get_global_id(d) - get_global_offset(d))", "global"),
            Op::LocalLinearId => ("get_local_id(d)", "local"),
            _ => {
                if op == Op::EnqueuedLocalSize {
                    self.unit.leave_1_2();
                } else if Expr::Op(op, operands.into()).effects().observes_sub_groups {
                    self.unit.use_sub_groups();
                }
                let dimension = operands.iter().map(|&value| self.count(value));
                return Code::call(&format!("get_{}", op.name()), dimension);
            }
        };
        let id = |dimension: u8| id.replace("(d)", &format!("({dimension})"));
        let (x, y, z) = (id(0), id(1), id(2));
        let body = format!(
            "size_t row = {z} * get_{size}_size(1) + {y};\nreturn row * get_{size}_size(0) + {x};"
        );
        Code::call(&self.unit.helper(op.name(), "size_t", "void", &body), [])
    }
}
