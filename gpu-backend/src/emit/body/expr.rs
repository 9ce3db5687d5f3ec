//! Values as C expressions.
//!
//! Every expression has exactly the C type of its value, since built-ins are overloaded; only a
//! `bool` may be an `int` that is 0 or 1. No operand is written twice, since it may have an effect.

use refkern_ir::{Access, Expr, Scalar, StmtKind, Type, Value, with_stack};

use super::Writer;
use crate::emit::{code::Code, images, literal, plan::Fate};

impl<'a> Writer<'a> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    /// The expression that is written in a value's place.
    pub(super) fn folded(&self, value: Value) -> Option<&'a Expr> {
        match self.plan.fates[value] {
            Fate::Folded(StmtKind::Let(_, expr)) => Some(expr),
            _ => None,
        }
    }

    pub(super) fn constant(&self, value: Value) -> Option<u64> {
        match self.folded(value)? {
            Expr::Const(bits) => Some(*bits),
            Expr::Zero if matches!(self.ty(value), Type::Scalar(_)) => Some(0),
            _ => None,
        }
    }

    pub(super) fn value(&self, value: Value) -> Code {
        match self.plan.fates[value] {
            Fate::Folded(kind) => with_stack(|| self.evaluate(kind)),
            _ => Code::atom(&self.value_names[value]),
        }
    }

    pub(super) fn values(&self, values: &[Value]) -> Vec<Code> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// An integer where any type will do, so that a small literal needs no suffix.
    pub(super) fn count(&self, value: Value) -> Code {
        let is_small = |bits: &u64| *bits < 128 || (*bits < 1 << 31 && self.size(value) >= 4);
        match self.constant(value).filter(is_small) {
            Some(bits) => Code::atom(bits.to_string()),
            None => self.value(value),
        }
    }

    fn size(&self, value: Value) -> u64 {
        self.unit.module.types.size(self.ty(value))
    }

    /// The expression of a `Let` or a `Call`.
    pub(super) fn evaluate(&self, kind: &StmtKind) -> Code {
        match kind {
            StmtKind::Let(value, expr) => self.expr(self.ty(*value), expr),
            StmtKind::Call { function, args, .. } => {
                let borrowed = self.unit.survey.borrowed(*function).iter();
                let lent = borrowed.map(|local| Code::atom(&self.borrowed_names[local]));
                let args = self.values(args).into_iter().chain(lent);
                Code::call(self.unit.names.helper(*function), args)
            }
            _ => Code::atom(self.unit.refuse(format!("the statement {kind:?} as a value"))),
        }
    }

    fn expr(&self, ty: Type, expr: &Expr) -> Code {
        let unit = self.unit;
        // A number that is never declared still needs its extension.
        let component = ty.scalar().inspect(|&scalar| _ = unit.scalar_name(scalar));
        match *expr {
            Expr::Address(_)
            | Expr::GlobalAddress(_)
            | Expr::Offset { .. }
            | Expr::Element { .. }
            | Expr::Field { .. } => self.target_of(ty, expr).expect("it gives a pointer").address,
            Expr::Insert { .. } => {
                Code::atom(unit.refuse("an insertion that is no statement".into()))
            }
            Expr::Const(bits) => unit.literal(component.unwrap_or(Scalar::U64), bits),
            Expr::Zero => unit.zero(ty),
            Expr::Op(op, ref operands) => self.op(op, ty, operands),
            Expr::Convert(value, conversion) => self.convert(value, ty, conversion),
            Expr::Bitcast(value) => self.bitcast(value, ty),
            Expr::Splat(component) => Code::vector(&unit.type_name(ty), [self.value(component)]),
            Expr::Compose(ref parts) => self
                .loaded_swizzle(parts)
                .unwrap_or_else(|| Code::vector(&unit.type_name(ty), self.values(parts))),
            Expr::Swizzle(vector, ref components) => {
                swizzle(&self.value(vector), self.ty(vector), components)
            }
            Expr::Shuffle { second, .. } => {
                let name = if second.is_some() { "shuffle2" } else { "shuffle" };
                Code::call(name, self.values(&expr.operands()))
            }
            Expr::Get(id) if self.is_plain(id) => self.variable(id).code,
            Expr::Get(id) => self.load(&self.variable(id), Access::default()),
            Expr::Load { pointer, access } => self.load(&self.target(pointer), access),
            Expr::Atomic { op, ordering, .. } => self.atomic(op, ordering, &expr.operands()),
            Expr::AtomicLoad { pointer, ordering } => self.atomic_load(pointer, ordering),
            Expr::AsyncCopy { to, from, count, stride, event } => {
                let mut args = vec![self.value(to), self.value(from), self.count(count)];
                let is_strided = self.constant(stride) != Some(1);
                args.extend(is_strided.then(|| self.count(stride)));
                let is_first = matches!(self.folded(event), Some(Expr::Zero));
                args.push(if is_first { Code::atom("0") } else { self.value(event) });
                let kind = if is_strided { "strided_copy" } else { "copy" };
                Code::call(&format!("async_work_group_{kind}"), args)
            }
            Expr::Printf { ref format, ref args } => {
                let args = args.iter().map(|&arg| self.printed(arg));
                Code::call("printf", [literal::string(format)].into_iter().chain(args))
            }
            Expr::CastSpace { pointer, or_null } => {
                let mut code = self.value(pointer);
                if let (Type::Pointer(space, _), true) = (ty, or_null) {
                    code = Code::call(&format!("to_{}", space.name()), [code]);
                }
                code.cast(&unit.type_name(ty))
            }
            Expr::Poison { .. } => unreachable!("lowering leaves only the value"),
            Expr::Collective { op, among, ref operands } => {
                self.collective(op, among, ty, operands)
            }
            Expr::Sampler(sampler) => unit.sampler(sampler),
            Expr::ReadImage { .. } => {
                images::transfer("read_image", ty, self.values(&expr.operands()))
            }
            Expr::QueryImage { image, query } => images::query(query, self.value(image)),
        }
    }

    /// `printf` widens a float itself, and does so only where the device has doubles.
    fn printed(&self, arg: Value) -> Code {
        match self.folded(arg) {
            Some(&Expr::Convert(float, _)) if self.ty(arg) == Type::F64 => {
                self.value(if self.ty(float) == Type::F32 { float } else { arg })
            }
            _ => self.value(arg),
        }
    }
}

pub(super) fn swizzle(vector: &Code, ty: Type, components: &[u8]) -> Code {
    let (prefix, letters) = match ty.components() {
        ..=4 => ("", b"xyzw".as_slice()),
        _ => ("s", b"0123456789abcdef".as_slice()),
    };
    let picked: String =
        components.iter().map(|&component| char::from(letters[usize::from(component)])).collect();
    vector.postfix(format_args!(".{prefix}{picked}"))
}
