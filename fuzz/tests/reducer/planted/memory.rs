//! Bugs in reaching memory: structs, unions, pointers, local memory and atomics.

use refkern_ir::{AtomicOp, Expr, Op, Space, StmtKind, Type};
use refkern_runtime::{Error, ErrorKind};

use super::{Plant, backend::when};

pub const PLANTS: &[Plant] = &[
    Plant("struct_copy_loses_last_member", |site, stmt| {
        let StmtKind::Set(variable, value) = *stmt else { return None };
        let Type::Struct(id) = site.ty(value) else { return None };
        let layout = site.b.module.types.structs[id].clone();
        when(!layout.is_union && layout.fields.len() > 1)?;
        let whole = site.b.address(variable);
        let pointer = site.b.field(whole, layout.fields.len() as u32 - 1);
        let value = site.b.zero(layout.fields.last()?.ty);
        site.after.push(StmtKind::Store { pointer, value, access: Default::default() });
        None
    }),
    Plant("narrow_member_zero_extended", |site, stmt| {
        let StmtKind::Let(_, Expr::Convert(from, _)) = stmt else { return None };
        let Expr::Load { pointer, .. } = site.definition(*from)? else { return None };
        let Type::Scalar(scalar) = site.ty(*from) else { return None };
        when(
            matches!(site.definition(pointer)?, Expr::Field { .. })
                && scalar.is_signed()
                && scalar.size() < 4,
        )?;
        *from = site.b.convert(*from, scalar.unsigned());
        None
    }),
    Plant("union_store_in_branch_lost", |site, stmt| {
        let StmtKind::Store { pointer, .. } = *stmt else { return None };
        let Expr::Field { pointer: whole, field } = site.definition(pointer)? else { return None };
        let Type::Struct(id) = site.pointee(whole)?.1 else { return None };
        site.is_dropped =
            site.b.module.types.structs[id].is_union && field > 0 && site.is_in_branch();
        None
    }),
    Plant("variable_cached_across_call_in_loop", |site, stmt| {
        let StmtKind::Call { args, .. } = stmt else { return None };
        when(!site.loops().is_empty())?;
        for &arg in args.iter() {
            if let Some(Expr::Address(variable)) = site.definition(arg) {
                site.after.push(StmtKind::Set(variable, site.b.get(variable)));
            }
        }
        None
    }),
    Plant("store_through_pointer_variable_lost", |site, stmt| {
        let StmtKind::Store { pointer, .. } = *stmt else { return None };
        let is_held = matches!(site.definition(pointer)?, Expr::Get(_));
        site.is_dropped =
            is_held && site.pointee(pointer)?.0 == Space::Private && !site.is_in_helper();
        None
    }),
    Plant("private_array_index_loses_bit", |site, stmt| {
        let StmtKind::Let(_, Expr::Element { pointer, index } | Expr::Offset { pointer, index }) =
            stmt
        else {
            return None;
        };
        when(
            site.pointee(*pointer)?.0 == Space::Private
                && site.constant(*index).is_none()
                && !site.loops().is_empty(),
        )?;
        let mask = site.b.bits(site.ty(*index), !2 & site.ty(*index).scalar()?.mask());
        *index = site.b.op(Op::And, &[*index, mask]);
        None
    }),
    Plant("local_store_after_barrier_lost", |site, stmt| {
        let StmtKind::Store { pointer, .. } = *stmt else { return None };
        site.is_dropped = site.pointee(pointer)?.0 == Space::Local && site.known.barriers > 1;
        None
    }),
    Plant("long_local_load_loses_high_half", |site, stmt| {
        let StmtKind::Let(_, expr @ Expr::Load { .. }) = stmt else { return None };
        let (space, ty) = site.pointee(expr.operands()[0])?;
        when(
            space == Space::Local && matches!(ty, Type::Scalar(s) if s.is_int() && s.size() == 8),
        )?;
        let whole = site.b.expr(expr.clone());
        *expr = Expr::Convert(site.b.convert(whole, refkern_ir::Scalar::U32), Default::default());
        None
    }),
    Plant("atomic_min_max_wrong_sign", |site, stmt| {
        let StmtKind::Let(_, expr) = stmt else { return None };
        let Expr::Atomic { op: op @ (AtomicOp::Min | AtomicOp::Max), pointer, value, .. } = *expr
        else {
            return None;
        };
        let (space, scalar) = (site.pointee(pointer)?.0, site.ty(value).scalar()?);
        let other = if scalar.is_signed() { scalar.unsigned() } else { scalar.signed() };
        let cast = site.b.types().pointer(space, other);
        let (pointer, value) = (site.b.bitcast(pointer, cast), site.b.convert(value, other));
        *expr = Expr::Bitcast(site.b.atomic(op, pointer, value));
        None
    }),
    Plant("local_atomic_xor_as_or", |site, stmt| {
        let StmtKind::Let(_, Expr::Atomic { op: op @ AtomicOp::Xor, pointer, .. }) = stmt else {
            return None;
        };
        when(site.pointee(*pointer)?.0 == Space::Local)?;
        *op = AtomicOp::Or;
        None
    }),
    Plant("crash_on_atomic_in_loop", |site, stmt| {
        when(matches!(stmt, StmtKind::Let(_, Expr::Atomic { .. })) && !site.loops().is_empty())?;
        let message = format!("segmentation fault at {:#x}", site.b.span.start);
        site.known.failure = Some(Error::new(ErrorKind::Crash, message));
        None
    }),
    Plant("refusal_of_three_components_in_struct", |site, stmt| {
        let StmtKind::Let(value, Expr::Field { .. }) = *stmt else { return None };
        when(matches!(site.pointee(value)?.1, Type::Vector(_, 3)))?;
        let message =
            format!("the log:\nerror: k.cl:{}:1: cannot select a load", site.b.span.start);
        site.known.failure = Some(Error::new(ErrorKind::Build, message));
        None
    }),
];
