//! Bugs in control: calls, loops, barriers and the launch.

use refkern_ir::{Expr, Op, Space, Stmt, StmtKind, Type, Variable};

use super::{
    Plant,
    backend::{Frame, applying, op, when},
};

pub const PLANTS: &[Plant] = &[
    Plant("arguments_swapped_in_branch", |site, stmt| {
        let StmtKind::Call { args, .. } = stmt else { return None };
        let is_pair = |&at: &usize| {
            site.ty(args[at]) == site.ty(args[at - 1]) && site.ty(args[at]).scalar().is_some()
        };
        let at = (1..args.len()).find(is_pair).filter(|_| site.is_in_branch())?;
        args.swap(at - 1, at);
        None
    }),
    Plant("narrow_result_zero_extended", |site, stmt| {
        let StmtKind::Let(_, Expr::Convert(from, _)) = stmt else { return None };
        let Type::Scalar(scalar) = site.ty(*from) else { return None };
        when(site.is_result_of_call(*from) && scalar.is_signed() && scalar.size() < 4)?;
        *from = site.b.convert(*from, scalar.unsigned());
        None
    }),
    Plant("inlined_return_only_leaves_loop", |site, stmt| {
        when(matches!(stmt, StmtKind::Return(_)) && site.is_in_helper())?;
        *stmt = StmtKind::Break(*site.loops().last()?);
        None
    }),
    Plant("continue_as_break", |site, stmt| {
        let StmtKind::Break(label) = stmt else { return None };
        let is_body = |pair: &&[Frame]| pair[1] == Frame::Body(*label);
        let Frame::Loop(whole) = site.known.frames.windows(2).find(is_body)?[0] else {
            return None;
        };
        *label = whole;
        None
    }),
    Plant("break_leaves_two_loops", |site, stmt| {
        let StmtKind::Break(label) = stmt else { return None };
        let [.., outer, inner] = site.loops()[..] else { return None };
        // A loop's own test comes first in its body, and is left alone.
        let is_own_test = site.known.frames.ends_with(&[Frame::Loop(inner), Frame::Branch]);
        when(*label == inner && !is_own_test)?;
        *label = outer;
        None
    }),
    Plant("early_return_does_not_mask_component", |site, stmt| {
        site.is_dropped =
            matches!(stmt, StmtKind::Return(_)) && !site.is_in_helper() && site.is_in_branch();
        None
    }),
    Plant("barrier_in_loop_dropped", |site, stmt| {
        site.is_dropped = matches!(stmt, StmtKind::Barrier { .. }) && !site.loops().is_empty();
        None
    }),
    Plant("barrier_in_branch_dropped", |site, stmt| {
        site.is_dropped = matches!(stmt, StmtKind::Barrier { .. }) && site.is_in_branch();
        None
    }),
    Plant("private_array_shared_across_barrier", |site, stmt| {
        when(
            matches!(stmt, StmtKind::Barrier { .. })
                && site.known.frames.is_empty()
                && !site.is_in_helper(),
        )?;
        // The array is saved in one slot for the whole group, and not in one for each work-item.
        let declared =
            |stmt: &Stmt| if let StmtKind::Declare(id) = stmt.kind { Some(id) } else { None };
        let function = &site.b.function;
        let array = function.body.0.iter().filter_map(declared).find(|&id| {
            matches!(
                function.variables[id],
                Variable { ty: Type::Array(..), space: Space::Private, .. }
            )
        })?;
        let saved = site.b.get(array);
        let slot = site.b.declare("slot", site.ty(saved), Space::Local);
        site.b.set(slot, saved);
        let restored = site.b.function.new_value(site.ty(saved));
        site.after = vec![StmtKind::Let(restored, Expr::Get(slot)), StmtKind::Set(array, restored)];
        None
    }),
    Plant("offset_only_in_first_dimension", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::GlobalOffset])?;
        when(site.constant(args[0]) != Some(0))?;
        *expr = Expr::Const(0);
        None
    }),
    Plant("group_id_from_global_id", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::GroupId])?;
        *expr = op(Op::Div, &[Op::GlobalId, Op::LocalSize].map(|which| site.b.op(which, &args)));
        None
    }),
    Plant("local_id_by_mask", |site, stmt| {
        let (expr, _, args) = applying(stmt, &[Op::LocalId])?;
        let [id, size] = [Op::LocalId, Op::LocalSize].map(|which| site.b.op(which, &args));
        let one = site.b.constant(1_u64);
        *expr = op(Op::And, &[id, site.b.op(Op::Sub, &[size, one])]);
        None
    }),
];
