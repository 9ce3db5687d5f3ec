//! Replaces composite ops and collectives by the forms that engines execute.
//!
//! Expansions use only wrapping arithmetic and portable conversions, so none raises a finding
//! that the original would not.

mod bits;
mod collective;
mod float;
mod geometric;
mod integer;
mod relational;
mod sequence;

use cranelift_entity::PrimaryMap;

use self::sequence::Sequence;
use crate::{
    Block, Expr, Form, FunctionId, Module, Op, Stmt, StmtKind, Value, ValueInfo, Verified,
    VerifyError, with_stack,
};

impl Verified {
    /// This module with each [`Form::Composite`] op replaced by ops of the other forms, and with
    /// only [primitive](crate::Collective::is_primitive) collectives, on scalars.
    ///
    /// Every id keeps its meaning, and new statements take the span of the one that they replace.
    ///
    /// # Errors
    /// If the longer code exceeds one of the [`limits`](crate::limits).
    pub fn expanded(&self) -> Result<Verified, VerifyError> {
        self.expanded_where(&|_| true)
    }

    /// As [`expanded`](Self::expanded), but only of the expressions that are `chosen`.
    pub fn expanded_where(&self, chosen: &dyn Fn(&Expr) -> bool) -> Result<Verified, VerifyError> {
        let mut has_composite = false;
        for function in self.functions.values() {
            function.body.visit(&mut |stmt| {
                has_composite |= composite(stmt, &function.values).is_some_and(|(_, e)| chosen(e));
            });
        }
        if !has_composite {
            return Ok(self.clone());
        }
        let mut module = Module::clone(self);
        for function in module.functions.values_mut() {
            expand_block(&mut function.body, &mut function.values, chosen);
        }
        module.verify()
    }

    /// As [`expanded`](Self::expanded), for an engine that is to run `kernel`. That kernel must then
    /// pass [`check_size`](Self::check_size).
    pub fn expanded_for(&self, kernel: FunctionId) -> Result<Verified, VerifyError> {
        self.check_size(kernel)?;
        let expanded = self.expanded()?;
        expanded.check_size(kernel)?;
        Ok(expanded)
    }
}

type ValueTable = PrimaryMap<Value, ValueInfo>;

fn composite<'a>(stmt: &'a Stmt, values: &ValueTable) -> Option<(Value, &'a Expr)> {
    let StmtKind::Let(result, expr) = &stmt.kind else { return None };
    let is_composite = match expr {
        Expr::Op(op, _) => op.info().form == Form::Composite,
        Expr::Collective { op, .. } => !op.is_primitive() || values[*result].ty.components() > 1,
        _ => false,
    };
    is_composite.then_some((*result, expr))
}

fn expand_block(block: &mut Block, values: &mut ValueTable, chosen: &dyn Fn(&Expr) -> bool) {
    for mut stmt in std::mem::take(&mut block.0) {
        if let Some((result, expr)) = composite(&stmt, values).filter(|(_, expr)| chosen(expr)) {
            let sequence = Sequence::new(values);
            match *expr {
                Expr::Op(op, ref args) => expand(&sequence, op, args),
                Expr::Collective { op, among, ref operands } => {
                    collective::expand(&sequence, op, among, operands)
                }
                _ => unreachable!("only ops and collectives are composite"),
            };
            block.0.extend(sequence.finish(result).map(|kind| Stmt { kind, span: stmt.span }));
        } else {
            for inner in stmt.kind.blocks_mut() {
                with_stack(|| expand_block(inner, values, chosen));
            }
            block.0.push(stmt);
        }
    }
}

/// Appends the steps of `op`; the last one gives its result.
fn expand(s: &Sequence, op: Op, args: &[Value]) -> Value {
    use Op::*;
    let (x, y, z) = (args[0], || args[1], || args[2]);
    match op {
        Abs => integer::abs(s, x),
        AbsDiff => integer::abs_diff(s, x, y()),
        AddSat => integer::add_sat(s, x, y()),
        SubSat => integer::sub_sat(s, x, y()),
        Hadd => integer::hadd(s, x, y()),
        Rhadd => integer::rhadd(s, x, y()),
        MadHi => s.op(Add, [s.op(MulHi, [x, y()]), z()]),
        MadSat => integer::mad_sat(s, x, y(), z()),
        Mul24 => s.op(Mul, [x, y()]),
        Mad24 | Mad => s.op(Add, [s.op(Mul, [x, y()]), z()]),
        Upsample => integer::upsample(s, x, y()),
        DotBytes | DotMixedBytes => integer::dot_bytes(s, x, y()),
        Ctz => bits::ctz(s, x),
        BitReverse => bits::reverse(s, x),
        BitfieldInsert => bits::insert(s, x, y(), z(), args[3]),
        BitfieldExtractSigned => bits::extract_signed(s, x, y(), z()),
        BitfieldExtractUnsigned => bits::extract_unsigned(s, x, y(), z()),

        Isnan => s.op(Ne, [x, x]),
        Isinf => relational::is_infinite(s, x),
        Isfinite => relational::is_finite(s, x),
        Isnormal => relational::is_normal(s, x),
        Signbit => relational::is_negative(s, s.bitcast(x, s.scalar(x).signed())),
        Islessgreater => s.op(Or, [s.op(Lt, [x, y()]), s.op(Gt, [x, y()])]),
        Isordered => s.op(And, [s.op(Eq, [x, x]), s.op(Eq, [y(), y()])]),
        Isunordered => s.op(Or, [s.op(Ne, [x, x]), s.op(Ne, [y(), y()])]),
        Any => relational::is_negative(s, s.fold(Or, s.components(x))),
        All => relational::is_negative(s, s.fold(And, s.components(x))),
        Bitselect => s.blend(z(), y(), x),
        Select => relational::select(s, x, y(), z()),

        Clamp if s.scalar(x).is_float() => s.op(Fmin, [s.op(Fmax, [x, y()]), z()]),
        Clamp => integer::clamp(s, x, y(), z()),
        Maxmag => float::by_magnitude(s, Gt, Fmax, x, y()),
        Minmag => float::by_magnitude(s, Lt, Fmin, x, y()),
        Mix => s.op(Add, [x, s.op(Mul, [s.op(Sub, [y(), x]), z()])]),
        Step => s.pick(s.op(Lt, [y(), x]), s.float(x, 0.0), s.float(x, 1.0)),
        Smoothstep => float::smoothstep(s, x, y(), z()),
        Sign => float::sign(s, x),
        Nan => float::nan(s, x),

        Dot => s.fold(Add, s.components(s.op(Mul, [x, y()]))),
        Cross => geometric::cross(s, x, y()),
        Length | FastLength => geometric::length(s, x),
        Distance | FastDistance => geometric::distance(s, x, y()),
        Normalize | FastNormalize => geometric::normalize(s, x),

        HalfRecip | NativeRecip => s.op(Div, [s.float(x, 1.0), x]),
        _ if let Some(accurate) = op.accurate_form() => match *args {
            [x, y] => s.op(accurate, [x, y]),
            _ => s.op(accurate, [x]),
        },

        _ => unreachable!("`{}` is composite and has no expansion", op.name()),
    }
}
