//! What code may do beyond computing values. Every engine asks here, and none keeps a list of its
//! own.

use std::ops::BitOrAssign;

use cranelift_entity::SecondaryMap;

use crate::{
    Among, Block, Expr, Function, FunctionId, MemoryScope, Module, Op, Space, StmtKind, Type,
    with_stack,
};

/// What a statement, a block or a function may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects {
    /// Make a work-group meet: at a barrier, a collective, an asynchronous copy or a wait for one.
    pub synchronises: bool,
    /// Make work-items of a sub-group meet: at a collective or a sub-group barrier.
    pub joins_sub_group: bool,
    /// Depend on the sub-group size: by meeting, by an id or a size, or by a scope.
    pub observes_sub_groups: bool,
    /// Have a variable in local memory, or a pointer to it.
    pub uses_local_memory: bool,
    /// Ask for an id or a size that depends on the local size.
    pub observes_grouping: bool,
    /// Write through a pointer, or to an image. [`Usage`](crate::Usage) says through which of a kernel's
    /// parameters.
    pub writes: bool,
    /// Print.
    pub prints: bool,
}

impl Effects {
    fn of_scope(scope: MemoryScope) -> Effects {
        Effects { observes_sub_groups: scope == MemoryScope::SubGroup, ..Effects::default() }
    }

    /// Whether work-items must reach some statement together, so that "the same iteration" of a
    /// loop around it must have a meaning.
    pub fn converges(self) -> bool {
        self.synchronises || self.joins_sub_group
    }

    /// Whether the work-items of a group work together, and so must run together.
    pub fn cooperates(self) -> bool {
        self.synchronises || self.uses_local_memory || self.observes_sub_groups
    }

    /// Whether results may differ from one local size to another.
    pub fn depends_on_local_size(self) -> bool {
        self.cooperates() || self.observes_grouping
    }
}

impl BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Effects) {
        let Effects {
            synchronises,
            joins_sub_group,
            observes_sub_groups,
            uses_local_memory,
            observes_grouping,
            writes,
            prints,
        } = other;
        self.synchronises |= synchronises;
        self.joins_sub_group |= joins_sub_group;
        self.observes_sub_groups |= observes_sub_groups;
        self.uses_local_memory |= uses_local_memory;
        self.observes_grouping |= observes_grouping;
        self.writes |= writes;
        self.prints |= prints;
    }
}

impl Expr {
    /// What evaluating it may do.
    pub fn effects(&self) -> Effects {
        use Expr::*;
        let none = Effects::default();
        match self {
            Op(op, _) => Effects {
                observes_grouping: op.observes_grouping(),
                observes_sub_groups: op.observes_sub_groups(),
                ..none
            },
            Collective { among: Among::WorkGroup, .. } => Effects { synchronises: true, ..none },
            Collective { .. } => {
                Effects { joins_sub_group: true, observes_sub_groups: true, ..none }
            }
            Atomic { ordering, .. } => {
                Effects { writes: true, ..Effects::of_scope(ordering.scope) }
            }
            AtomicLoad { ordering, .. } => Effects::of_scope(ordering.scope),
            AsyncCopy { .. } => Effects { synchronises: true, writes: true, ..none },
            Printf { .. } => Effects { prints: true, ..none },
            Const(_) | Zero | Convert(..) | Bitcast(_) | Get(_) => none,
            Sampler(_) | ReadImage { .. } | QueryImage { .. } => none,
            Load { .. } | CastSpace { .. } | Poison { .. } => none,
            Splat(_) | Compose(_) | Swizzle(..) | Insert { .. } | Shuffle { .. } => none,
            Address(_) | GlobalAddress(_) | Offset { .. } | Element { .. } | Field { .. } => none,
        }
    }
}

impl Op {
    fn observes_grouping(self) -> bool {
        use Op::{EnqueuedLocalSize, GroupId, LocalId, LocalLinearId, LocalSize, NumGroups};
        matches!(
            self,
            LocalId | LocalLinearId | LocalSize | EnqueuedLocalSize | GroupId | NumGroups
        )
    }

    fn observes_sub_groups(self) -> bool {
        use Op::*;
        matches!(
            self,
            SubGroupId
                | SubGroupLocalId
                | SubGroupSize
                | MaxSubGroupSize
                | NumSubGroups
                | EnqueuedNumSubGroups
        )
    }
}

impl StmtKind {
    /// What the statement itself may do, leaving out its blocks and any function that it calls.
    pub fn effects(&self) -> Effects {
        use StmtKind::*;
        let none = Effects::default();
        match self {
            Let(_, expr) => expr.effects(),
            Store { .. } | WriteImage { .. } => Effects { writes: true, ..none },
            AtomicStore { ordering, .. } => {
                Effects { writes: true, ..Effects::of_scope(ordering.scope) }
            }
            Fence { ordering, .. } => Effects::of_scope(ordering.scope),
            Barrier { scope, .. } => Effects { synchronises: true, ..Effects::of_scope(*scope) },
            SubGroupBarrier { .. } => {
                Effects { joins_sub_group: true, observes_sub_groups: true, ..none }
            }
            WaitEvents { .. } => Effects { synchronises: true, ..none },
            Declare(_) | Set(..) | Unsequenced(_) | Call { .. } => none,
            If { .. } | Block { .. } | Loop { .. } | Break(_) | Return(_) | Trap { .. } => none,
        }
    }
}

/// Each function's effects, with those of all that it calls.
#[derive(Debug, Default)]
pub(crate) struct EffectTable(SecondaryMap<FunctionId, Option<Effects>>);

impl EffectTable {
    /// No chain of the module's calls may return to its start.
    pub fn of(module: &Module) -> EffectTable {
        let mut table = EffectTable::default();
        module.functions.keys().for_each(|id| table.add(module, id));
        table
    }

    fn add(&mut self, module: &Module, id: FunctionId) {
        if self.0[id].is_some() {
            return;
        }
        let function = &module.functions[id];
        function.body.visit(&mut |stmt| {
            if let StmtKind::Call { function, .. } = stmt.kind {
                with_stack(|| self.add(module, function));
            }
        });
        let mut effects = self.of_block(&function.body);
        effects.uses_local_memory |= uses_local_memory(function);
        self.0[id] = Some(effects);
    }

    pub fn of_function(&self, id: FunctionId) -> Effects {
        self.0[id].unwrap_or_default()
    }

    pub fn of_block(&self, block: &Block) -> Effects {
        let mut effects = Effects::default();
        block.visit(&mut |stmt| effects |= self.of_statement(&stmt.kind));
        effects
    }

    /// With those of a function that it calls, but not those of its blocks.
    pub fn of_statement(&self, kind: &StmtKind) -> Effects {
        let mut effects = kind.effects();
        if let StmtKind::Call { function, .. } = *kind {
            effects |= self.of_function(function);
        }
        effects
    }
}

fn uses_local_memory(function: &Function) -> bool {
    // A generic pointer is local only if it was made from a local one, which counts here.
    let is_local = |ty| matches!(ty, Type::Pointer(Space::Local, _));
    function.variables.values().any(|variable| variable.space == Space::Local)
        || function.values.values().any(|value| is_local(value.ty))
}
