//! Finds the arithmetic of a speculative function that was not speculated after all.
//!
//! Following a poisoned value costs far more than reporting an overflow at once. The two come to the
//! same where the value is sure to have an effect: where on every path it goes, by arithmetic and
//! variables alone, into an address or a branch. So each block is read backwards.

use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::{
    Block, Expr, Function, Label, Op, Space, Stmt, StmtKind, Type, Value, VariableId, with_stack,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// More are forgotten, which only defers more faults.
const MAX_HOLDERS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Value(Value),
    Variable(VariableId),
}

/// What is sure to have an effect, once control has got to some place.
type Matter = SmallVec<[Holder; 8]>;

pub fn sure_to_matter(
    function: &Function,
    address_taken: &SecondaryMap<VariableId, bool>,
) -> EntitySet<Value> {
    let (found, after) = Default::default();
    let mut scan = Scan { function, address_taken, found, after };
    scan.block(&function.body.0, Matter::new());
    scan.found
}

struct Scan<'a> {
    function: &'a Function,
    address_taken: &'a SecondaryMap<VariableId, bool>,
    found: EntitySet<Value>,
    /// What matters after each enclosing loop or block.
    after: FxHashMap<Label, Matter>,
}

fn add(matter: &mut Matter, holder: Holder) {
    if matter.len() < MAX_HOLDERS && !matter.contains(&holder) {
        matter.push(holder);
    }
}

fn take(matter: &mut Matter, holder: Holder) -> bool {
    matter.iter().position(|&own| own == holder).map(|at| matter.swap_remove(at)).is_some()
}

impl Scan<'_> {
    fn block(&mut self, statements: &[Stmt], after: Matter) -> Matter {
        with_stack(|| statements.iter().rfold(after, |after, stmt| self.before(&stmt.kind, after)))
    }

    /// What the straight code at a loop's start, and its first branch, make matter.
    fn head(&mut self, body: &Block) -> Matter {
        let straight = body.0.iter().take_while(|stmt| stmt.kind.blocks().next().is_none()).count();
        let next = match body.0.get(straight).map(|stmt| &stmt.kind) {
            Some(&StmtKind::If { condition, .. }) => [Holder::Value(condition)][..].into(),
            Some(StmtKind::Block { body, .. }) => with_stack(|| self.head(body)),
            _ => Matter::new(),
        };
        let mut matter = self.block(&body.0[..straight], next);
        matter.retain(|holder| matches!(holder, Holder::Variable(_)));
        matter
    }

    fn before(&mut self, kind: &StmtKind, mut matter: Matter) -> Matter {
        match *kind {
            StmtKind::Let(value, ref expr) => {
                let does_matter = take(&mut matter, Holder::Value(value));
                match *expr {
                    Expr::Load { pointer, .. }
                    | Expr::AtomicLoad { pointer, .. }
                    | Expr::Atomic { pointer, .. } => add(&mut matter, Holder::Value(pointer)),
                    Expr::Get(variable) if does_matter && !self.address_taken[variable] => {
                        add(&mut matter, Holder::Variable(variable));
                    }
                    _ if does_matter && passes_poison(expr) => {
                        self.found.insert(value);
                        expr.operands()
                            .iter()
                            .for_each(|&own| add(&mut matter, Holder::Value(own)));
                    }
                    _ => {}
                }
            }
            StmtKind::Declare(variable) => drop(take(&mut matter, Holder::Variable(variable))),
            StmtKind::Set(variable, value) => {
                if take(&mut matter, Holder::Variable(variable)) {
                    add(&mut matter, Holder::Value(value));
                }
            }
            StmtKind::Store { pointer, value, .. } => {
                add(&mut matter, Holder::Value(pointer));
                if let Type::Pointer(Space::Global, _) = self.function.type_of(pointer) {
                    add(&mut matter, Holder::Value(value));
                }
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                let other = self.block(&otherwise.0, matter.clone());
                matter = self.block(&then.0, matter);
                matter.retain(|holder| other.contains(holder));
                add(&mut matter, Holder::Value(condition));
            }
            StmtKind::Block { label, ref body } | StmtKind::Loop { label, ref body } => {
                self.after.insert(label, matter.clone());
                let at_end =
                    if let StmtKind::Loop { .. } = kind { self.head(body) } else { matter };
                matter = self.block(&body.0, at_end);
            }
            StmtKind::Break(label) => matter = self.after.get(&label).cloned().unwrap_or_default(),
            StmtKind::Call { .. } | StmtKind::Return(_) | StmtKind::Trap { .. } => matter.clear(),
            StmtKind::AtomicStore { .. }
            | StmtKind::WriteImage { .. }
            | StmtKind::Barrier { .. }
            | StmtKind::SubGroupBarrier { .. }
            | StmtKind::Fence { .. }
            | StmtKind::WaitEvents { .. }
            | StmtKind::Unsequenced(_) => {}
        }
        matter
    }
}

/// Whether a wholly undefined operand leaves the result undefined.
fn passes_poison(expr: &Expr) -> bool {
    use Op::*;
    match expr {
        Expr::Op(op, _) => {
            matches!(op, Add | Sub | Mul | Neg | AddNowrap | SubNowrap | MulNowrap | NegNowrap)
                || matches!(op, Not | Xor | Shl | Eq | Ne | Lt | Le | Gt | Ge)
        }
        Expr::Convert(..) | Expr::Bitcast(_) | Expr::CastSpace { .. } => true,
        Expr::Offset { .. } | Expr::Element { .. } | Expr::Field { .. } => true,
        _ => false,
    }
}
