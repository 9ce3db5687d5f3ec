//! Statements: effects and control flow.

use crate::{
    Access, Expr, FunctionId, Label, MemoryScope, Ordering, Span, Value, Values, VariableId,
    with_stack,
};

/// The bit of a barrier's or a fence's flags that orders local memory.
pub const FENCE_LOCAL: u32 = 1;
/// The bit of a barrier's or a fence's flags that orders global memory.
pub const FENCE_GLOBAL: u32 = 2;
/// The bit of a barrier's or a fence's flags that lets later reads of an image see earlier writes.
pub const FENCE_IMAGE: u32 = 4;

/// Statements, run in order. Those after a `Break`, a `Return` or a `Trap` are allowed, and never
/// run.
#[derive(Clone, Debug, Default)]
pub struct Block(pub Vec<Stmt>);

/// One step of a function.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// What it does.
    pub kind: StmtKind,
    /// Where it comes from.
    pub span: Span,
}

/// What a statement does.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum StmtKind {
    /// Evaluates an expression, here and now, and defines a value as its result.
    Let(Value, Expr),
    /// Brings a variable into scope. A private one is uninitialised (and zero) each time that
    /// this runs; a local one when its work-group starts.
    Declare(VariableId),
    /// Stores to a whole variable.
    Set(VariableId, Value),
    /// Stores a value of the pointer's target type; not through a constant pointer. A store that
    /// is partly out of bounds is dropped whole.
    Store { pointer: Value, value: Value, access: Access },
    /// Writes what [`Expr::AtomicLoad`] reads, in one step. It cannot acquire.
    AtomicStore { pointer: Value, value: Value, ordering: Ordering },
    /// Stores one of the image's [colours](crate::ImageType::colours) in the texel at some `i32`
    /// [coordinates](crate::ImageKind::coordinates). Outside the image it is a fault, and dropped.
    WriteImage { image: Value, coordinates: Value, colour: Value },
    /// Calls a function; `result` is present exactly if it returns something.
    Call { result: Option<Value>, function: FunctionId, args: Values },
    /// Runs one of two blocks, by a `bool`.
    If { condition: Value, then: Block, otherwise: Block },
    /// Runs the body once; a `Break` to the label leaves it early.
    Block { label: Label, body: Block },
    /// Runs the body again and again. C's `continue` is a `Break` from a block within it.
    Loop { label: Label, body: Block },
    /// Goes on after the enclosing loop or block that has this label.
    Break(Label),
    /// Leaves the function.
    Return(Option<Value>),
    /// Waits for the whole work-group, and orders the spaces that the `u32` flags name. All
    /// work-items, finished ones too, must meet at the same barrier, by the same calls, in the
    /// same iteration of each enclosing loop. Where they do not, each runs until it waits or
    /// ends, and then the group stops. It is also a release fence and then an acquire fence, of
    /// its scope.
    Barrier { flags: Value, scope: MemoryScope },
    /// A `Barrier` for the work-item's sub-group alone. If some of the sub-group is not
    /// [active](crate::Among::Active), that is a fault, and the rest go on.
    SubGroupBarrier { flags: Value, scope: MemoryScope },
    /// Acquires for the work-item's earlier atomic reads, or releases for its later atomic writes,
    /// in the spaces that the `u32` flags name.
    Fence { flags: Value, ordering: Ordering },
    /// Waits for the `count` (`i32`) events at `events`, a private pointer. The work-group must
    /// meet here as at a barrier.
    WaitEvents { count: Value, events: Value },
    /// Ends the work-item with a `trap` finding that has this message.
    Trap { message: Box<str> },
    /// Does nothing. It marks operands that another compiler may evaluate in any order, and like a
    /// span it is left out of IR text. The marks of one operation lie in one block, and nest as
    /// brackets do.
    Unsequenced(OperandMark),
}

/// A boundary among the operands of one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandMark {
    /// The first operand starts. The statement's span is the whole operation's.
    First,
    /// One operand ends, and the next starts.
    Next,
    /// The last operand ends.
    End,
}

impl StmtKind {
    /// Whether it does something that a person would step to, and is not only structure.
    pub fn is_code(&self) -> bool {
        use StmtKind::*;
        // A constant may stand far from the line that first names it.
        !matches!(self, Let(_, Expr::Const(_) | Expr::Zero | Expr::GlobalAddress(_)))
            && !matches!(self, Declare(_) | Block { .. } | Loop { .. } | Unsequenced(_))
    }

    /// The values that this statement reads itself, leaving out its nested blocks.
    pub fn operands(&self) -> Values {
        use StmtKind::*;
        match self {
            Let(_, expr) => expr.operands(),
            Declare(_) | Block { .. } | Loop { .. } | Break(_) | Trap { .. } | Unsequenced(_) => {
                Values::new()
            }
            Set(_, value)
            | If { condition: value, .. }
            | Barrier { flags: value, .. }
            | SubGroupBarrier { flags: value, .. }
            | Fence { flags: value, .. } => Values::from_slice(&[*value]),
            Store { pointer: a, value: b, .. }
            | AtomicStore { pointer: a, value: b, .. }
            | WaitEvents { count: a, events: b } => Values::from_slice(&[*a, *b]),
            WriteImage { image, coordinates, colour } => {
                Values::from_slice(&[*image, *coordinates, *colour])
            }
            Call { args, .. } => args.clone(),
            Return(value) => value.iter().copied().collect(),
        }
    }

    /// Calls `change` on each of the [`operands`](Self::operands).
    pub fn change_operands(&mut self, mut change: impl FnMut(&mut Value)) {
        use StmtKind::*;
        match self {
            Let(_, expr) => expr.change_operands(change),
            Declare(_) | Block { .. } | Loop { .. } | Break(_) | Trap { .. } | Unsequenced(_) => {}
            Set(_, value)
            | If { condition: value, .. }
            | Barrier { flags: value, .. }
            | SubGroupBarrier { flags: value, .. }
            | Fence { flags: value, .. } => change(value),
            Store { pointer: a, value: b, .. }
            | AtomicStore { pointer: a, value: b, .. }
            | WaitEvents { count: a, events: b } => {
                [a, b].into_iter().for_each(change);
            }
            WriteImage { image, coordinates, colour } => {
                [image, coordinates, colour].into_iter().for_each(change);
            }
            Call { args, .. } => args.iter_mut().for_each(change),
            Return(value) => value.iter_mut().for_each(change),
        }
    }

    /// The value that this statement defines.
    pub fn result(&self) -> Option<Value> {
        use StmtKind::*;
        match *self {
            Let(value, _) => Some(value),
            Call { result, .. } => result,
            Declare(_) | Set(..) | Unsequenced(_) => None,
            Store { .. } | AtomicStore { .. } | WriteImage { .. } => None,
            If { .. } | Block { .. } | Loop { .. } | Break(_) | Return(_) | Trap { .. } => None,
            Barrier { .. } | SubGroupBarrier { .. } | Fence { .. } | WaitEvents { .. } => None,
        }
    }

    /// The blocks directly within this statement.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            StmtKind::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            StmtKind::Block { body, .. } | StmtKind::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The blocks directly within this statement, to change.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            StmtKind::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            StmtKind::Block { body, .. } | StmtKind::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }
}

impl Block {
    /// The vector whose components are stored one by one, if the statement at `position` is the
    /// first of those stores; see [`Access::raw`].
    pub fn scattered_vector(&self, position: usize) -> Option<Value> {
        let [.., before, store] = self.0.get(..=position)? else { return None };
        match (&before.kind, &store.kind) {
            (
                StmtKind::Let(component, Expr::Swizzle(vector, places)),
                StmtKind::Store { value, access, .. },
            ) if access.raw && value == component && places[..] == [0] => Some(*vector),
            _ => None,
        }
    }

    /// Calls `each` on every statement, nested ones too, in the order that they are written.
    pub fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Stmt)) {
        for stmt in &self.0 {
            each(stmt);
            stmt.kind.blocks().for_each(|block| with_stack(|| block.visit(each)));
        }
    }
}
