//! Bugs in computing values: integers, vectors and floats.

use refkern_ir::{Expr, Op, Rounding, Scalar, StmtKind, Type};

use super::{
    Plant,
    backend::{applying, op, when},
};

pub const PLANTS: &[Plant] = &[
    Plant("signed_division_as_shift", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Div])?;
        let (ty, divisor) = (site.ty(args[0]), site.constant(args[1])?);
        when(ty.scalar()?.is_signed() && divisor.is_power_of_two())?;
        *expr = op(Op::Shr, &[args[0], site.b.bits(ty, divisor.ilog2().into())]);
        None
    }),
    Plant("long_shift_count_of_five_bits", |site, stmt| {
        let (expr, shift, args) = applying(stmt, &[Op::Shl, Op::Shr])?;
        let ty = site.ty(args[0]);
        when(ty.scalar()?.size() == 8 && site.constant(args[1]).is_none())?;
        let mask = site.b.bits(ty, 31);
        *expr = op(shift, &[args[0], site.b.op(Op::And, &[args[1], mask])]);
        None
    }),
    Plant("narrow_rotate_in_32_bits", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Rotate])?;
        when(site.ty(args[0]).scalar()?.size() < 4)?;
        let wide = [args[0], args[1]].map(|arg| site.b.convert(arg, Scalar::U32));
        *expr = Expr::Convert(site.b.op(Op::Rotate, &wide), Default::default());
        None
    }),
    Plant("signed_mul_hi_as_unsigned", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::MulHi])?;
        let scalar = site.ty(args[0]).scalar()?;
        let unsigned = [args[0], args[1]].map(|arg| site.b.convert(arg, scalar.unsigned()));
        *expr = Expr::Convert(site.b.op(Op::MulHi, &unsigned), Default::default());
        None
    }),
    Plant("saturation_reads_unsigned_as_signed", |site, stmt| {
        let StmtKind::Let(_, Expr::Convert(from, how)) = stmt else { return None };
        let scalar = site.ty(*from).scalar()?;
        when(how.saturate && scalar.is_int())?;
        *from = site.b.convert(*from, scalar.signed());
        None
    }),
    Plant("vector_add_sat_wraps_in_loop", |site, stmt| {
        let (expr, which, args) = applying(stmt, &[Op::AddSat, Op::SubSat])?;
        when(site.ty(args[0]).components() > 1 && !site.loops().is_empty())?;
        *expr = op(if which == Op::AddSat { Op::Add } else { Op::Sub }, &args);
        None
    }),
    Plant("swizzled_store_in_component_order", |_, stmt| {
        let StmtKind::Let(_, Expr::Insert { components, .. }) = stmt else { return None };
        components.sort_unstable();
        None
    }),
    Plant("long_vector_comparison_gives_one", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Lt, Op::Le, Op::Gt, Op::Ge])?;
        when(matches!(site.ty(args[0]), Type::Vector(component, _) if component.size() == 8))?;
        *expr = op(Op::Neg, &[site.b.expr(expr.clone())]);
        None
    }),
    Plant("shuffle2_ignores_second_vector", |_, stmt| {
        let StmtKind::Let(_, Expr::Shuffle { second, .. }) = stmt else { return None };
        *second = None;
        None
    }),
    Plant("vector_select_tests_whole_component", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Select])?;
        let ty = site.ty(args[2]);
        when(ty.components() > 1)?;
        let zero = site.b.zero(ty);
        *expr = op(Op::Select, &[args[0], args[1], site.b.op(Op::Ne, &[args[2], zero])]);
        None
    }),
    Plant("comparison_inverted_despite_nan", |site, stmt| {
        let (expr, which, args) = applying(stmt, &[Op::Le, Op::Ge])?;
        when(site.ty(args[0]).scalar()?.is_float())?;
        *expr = op(Op::Not, &[site.b.op(if which == Op::Le { Op::Gt } else { Op::Lt }, &args)]);
        None
    }),
    Plant("negation_as_zero_minus", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Neg])?;
        *expr = op(Op::Sub, &[site.b.zero(site.ty(args[0])), args[0]]);
        None
    }),
    Plant("fmin_keeps_nan", |_, stmt| {
        let (expr, which, args) = applying(stmt, &[Op::Fmin, Op::Fmax])?;
        *expr = op(if which == Op::Fmin { Op::Min } else { Op::Max }, &args);
        None
    }),
    Plant("round_ties_to_even", |_, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::Round])?;
        *expr = op(Op::Rint, &args);
        None
    }),
    Plant("directed_rounding_to_float_ignored", |site, stmt| {
        let StmtKind::Let(value, Expr::Convert(_, how)) = stmt else { return None };
        when(site.ty(*value).scalar()?.is_float())?;
        how.rounding = Some(Rounding::Even);
        None
    }),
];
