//! A function of the lane IR: its values, and the regions of instructions that define them.

use cranelift_entity::PrimaryMap;
use refkern_ir::with_stack;

use super::{
    ids::{Label, ObjectId, SiteId, Slot, Val, Vals},
    pure::{Node, Pure, Routine, Ty},
};

#[derive(Clone, Debug)]
pub struct ValData {
    pub ty: Ty,
    pub wide: bool,
    /// No lane holds more, read as unsigned. It is true of idle lanes as well.
    pub max: u64,
    /// `None` for the results of effects and constructs, and for loop parameters.
    pub node: Option<Node>,
    /// See [`Build::is_internal`].
    pub is_internal: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Values(pub PrimaryMap<Val, ValData>);

impl std::ops::Index<Val> for Values {
    type Output = ValData;

    fn index(&self, val: Val) -> &ValData {
        &self.0[val]
    }
}

impl Values {
    pub fn def(&self, val: Val) -> Option<(Pure, &[Val])> {
        self[val].node.as_ref().map(|node| (node.op, &node.args[..]))
    }

    /// The bits of a constant, which may be a splat.
    pub fn constant(&self, val: Val) -> Option<u64> {
        match self.def(val)? {
            (Pure::Const(bits), _) => Some(bits),
            (Pure::Object(id), _) => Some(id.as_u32().into()),
            (Pure::Splat, &[lane]) => self.constant(lane),
            _ => None,
        }
    }

    pub fn signed_constant(&self, val: Val) -> Option<i64> {
        self.constant(val).map(|bits| self[val].ty.signed(bits))
    }

    /// Whether a pure value only passes on what its operand at `position` holds, and does not
    /// compute with it.
    pub fn copies(&self, val: Val, position: usize) -> bool {
        use Pure::*;
        match self.def(val) {
            _ if self[val].is_internal => true,
            Some((Select, _)) => position > 0,
            Some((Shuffle | Poison(_), _)) => position == 0,
            Some((Bitcast | ZeroExtend | SignExtend | Truncate | AddressOf | Excuse, _)) => true,
            Some((op, _)) => op == Call(Routine::FindObject),
            None => true,
        }
    }

    pub fn object(&self, val: Val) -> Option<ObjectId> {
        match self.def(val)? {
            (Pure::Object(id), _) => Some(id),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Func {
    pub values: Values,
    /// What is the same for every gang, computed before the first. Constants are in no region.
    pub prelude: Region,
    pub body: Region,
}

#[derive(Debug)]
pub struct Region {
    pub insts: Vec<Inst>,
    pub exit: Exit,
}

#[derive(Debug)]
pub enum Exit {
    /// Gives the construct's results, or a loop's next parameters.
    Yield(Vals),
    Break(Label, Vals),
    /// The last instruction never completes.
    Never,
}

#[derive(Debug)]
pub enum Inst {
    Pure(Val),
    Get(Val, Slot),
    Set(Slot, Val),
    Effect(Box<Effect>),
    /// Leaves the attempt that it is in unless a `Bool` holds, or the active lanes' bits are set.
    Guard(Val),
    Construct(Box<Construct>),
}

#[derive(Debug)]
pub struct Effect {
    pub site: SiteId,
    pub args: Vals,
    pub results: Vals,
    /// How a gang's access reaches memory with no help from the runtime.
    pub direct: Option<Direct>,
    /// For a check, a cheaper condition that holds whenever any lane is at fault.
    pub suspicion: Option<Val>,
}

/// Lane i's first byte is at `address + i * stride + index[i] * scale`, once all guards hold.
#[derive(Debug)]
pub struct Direct {
    /// Each a `Bool`, or the bits of the lanes that pass. Every lane's address is then safe to
    /// read, idle or not.
    pub guards: Vals,
    pub address: Val,
    /// Stands for `address` in the shadow, where the memory has one.
    pub shadow: Option<Val>,
    pub stride: Val,
    pub index: Option<(Val, u64)>,
    /// The indices are computed from ids alone, and so may well be consecutive.
    pub may_be_row: bool,
    /// Multiplies the offsets of the access's parts.
    pub spread: u32,
    /// No other thread can touch this memory.
    pub exclusive: bool,
}

#[derive(Debug)]
pub struct Construct {
    pub label: Label,
    pub kind: ConstructKind,
    pub body: Region,
    pub results: Vals,
    pub flow: Flow,
}

#[derive(Debug)]
pub enum ConstructKind {
    Block,
    /// `body` is the first arm. Once widened, a divergent condition is the bits of its lanes.
    If {
        condition: Val,
        otherwise: Region,
    },
    Loop {
        params: Vals,
        inits: Vals,
        site: SiteId,
    },
    /// `body` has no effect before its last guard. If one fails, `fallback` runs in its place.
    Attempt {
        fallback: Region,
    },
}

/// How a gang's lanes pass through a construct; known once it is widened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// Lanes may reach the end at different times, and wait there for one another.
    pub gathers: bool,
    /// Some lanes may leave for good while others go on.
    pub loses_lanes: bool,
    pub has_barrier: bool,
}

impl Inst {
    /// Passes `each` the values that this reads, with those that its own regions end on.
    pub fn for_each_operand(&self, values: &Values, mut each: impl FnMut(&[Val])) {
        match self {
            Inst::Pure(val) => each(values.def(*val).map_or(&[], |(_, args)| args)),
            Inst::Get(..) => {}
            Inst::Set(_, val) | Inst::Guard(val) => each(&[*val]),
            Inst::Effect(effect) => each(&effect.operands().collect::<Vals>()),
            Inst::Construct(construct) => {
                construct.regions().for_each(|region| each(region.exit.args()));
                match &construct.kind {
                    ConstructKind::Block | ConstructKind::Attempt { .. } => {}
                    ConstructKind::If { condition, .. } => each(&[*condition]),
                    ConstructKind::Loop { inits, .. } => each(inits),
                }
            }
        }
    }
}

impl Direct {
    pub fn new(
        guards: Vals,
        address: Val,
        stride: Val,
        index: Option<(Val, u64)>,
        spread: u32,
    ) -> Direct {
        Direct {
            guards,
            address,
            shadow: None,
            stride,
            index,
            may_be_row: false,
            spread,
            exclusive: false,
        }
    }
}

impl Effect {
    pub fn operands(&self) -> impl Iterator<Item = Val> {
        let direct = self.direct.iter().flat_map(|direct| {
            let index = direct.index.map(|(index, _)| index);
            direct
                .guards
                .iter()
                .copied()
                .chain([direct.address, direct.stride])
                .chain(index)
                .chain(direct.shadow)
        });
        self.args.iter().copied().chain(direct).chain(self.suspicion)
    }
}

impl Construct {
    pub fn new(label: Label, kind: ConstructKind, body: Region, results: Vals) -> Construct {
        Construct { label, kind, body, results, flow: Flow::default() }
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        let otherwise = match &self.kind {
            ConstructKind::If { otherwise: other, .. }
            | ConstructKind::Attempt { fallback: other } => Some(other),
            _ => None,
        };
        std::iter::once(&self.body).chain(otherwise)
    }

    pub fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        let otherwise = match &mut self.kind {
            ConstructKind::If { otherwise: other, .. }
            | ConstructKind::Attempt { fallback: other } => Some(other),
            _ => None,
        };
        std::iter::once(&mut self.body).chain(otherwise)
    }
}

impl Region {
    pub fn empty() -> Region {
        Region { insts: Vec::new(), exit: Exit::Yield(Vals::new()) }
    }

    pub fn yields(&self) -> bool {
        matches!(self.exit, Exit::Yield(_))
    }

    /// Calls `each` on every instruction, nested ones too, in order.
    pub fn visit<'a>(&'a self, each: &mut impl FnMut(&'a Inst)) {
        for inst in &self.insts {
            each(inst);
            if let Inst::Construct(construct) = inst {
                construct.regions().for_each(|region| with_stack(|| region.visit(each)));
            }
        }
    }

    pub fn visit_effects<'a>(&'a self, mut each: impl FnMut(&'a Effect)) {
        self.visit(&mut |inst| {
            if let Inst::Effect(effect) = inst {
                each(effect);
            }
        });
    }
}

impl Exit {
    pub fn args(&self) -> &[Val] {
        match self {
            Exit::Yield(args) | Exit::Break(_, args) => args,
            Exit::Never => &[],
        }
    }
}
