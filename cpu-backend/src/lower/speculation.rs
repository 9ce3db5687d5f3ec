//! Finds the arithmetic of a speculative function that was not speculated after all.
//!
//! Following a poisoned value costs far more than reporting an overflow at once. The two come to the
//! same where the value is sure to have an effect: where it goes, by arithmetic alone, into an address
//! or a branch that the work-item cannot fail to reach.

use cranelift_entity::EntitySet;
use refkern_ir::{Block, Expr, Function, Op, Space, StmtKind, Type, Value, with_stack};
use rustc_hash::FxHashSet;

pub fn sure_to_matter(function: &Function) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    scan(function, &function.body, &mut found);
    found
}

fn scan(function: &Function, block: &Block, found: &mut EntitySet<Value>) {
    // The values that have an effect if control gets to the statement at hand.
    let mut matter = FxHashSet::default();
    for stmt in block.0.iter().rev() {
        stmt.kind.blocks().for_each(|inner| with_stack(|| scan(function, inner, found)));
        match stmt.kind {
            StmtKind::Let(
                _,
                Expr::Load { pointer, .. }
                | Expr::AtomicLoad { pointer, .. }
                | Expr::Atomic { pointer, .. },
            ) => drop(matter.insert(pointer)),
            StmtKind::Let(value, ref expr) if matter.contains(&value) && passes_poison(expr) => {
                found.insert(value);
                matter.extend(expr.operands());
            }
            StmtKind::Store { pointer, value, .. } => {
                let is_global =
                    matches!(function.type_of(pointer), Type::Pointer(Space::Global, _));
                matter.extend([pointer].into_iter().chain(is_global.then_some(value)));
            }
            StmtKind::Let(..) | StmtKind::Declare(_) | StmtKind::Set(..) => {}
            StmtKind::If { condition, .. } => matter = FxHashSet::from_iter([condition]),
            _ => matter.clear(),
        }
    }
}

/// Whether a wholly undefined operand leaves the result undefined.
fn passes_poison(expr: &Expr) -> bool {
    use Op::*;
    match expr {
        Expr::Op(op, _) => matches!(
            op,
            Add | Sub
                | Mul
                | Neg
                | AddNowrap
                | SubNowrap
                | MulNowrap
                | NegNowrap
                | Not
                | Xor
                | Shl
                | Eq
                | Ne
                | Lt
                | Le
                | Gt
                | Ge
        ),
        Expr::Convert(..) | Expr::Bitcast(_) | Expr::CastSpace { .. } => true,
        Expr::Offset { .. } | Expr::Element { .. } | Expr::Field { .. } => true,
        _ => false,
    }
}
