//! Builds the lane IR. Each pure value is folded, shared with an equal one, and hoisted out of
//! every loop that it does not depend on, so that all passes optimise as they rewrite.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::EntityRef;
use refkern_ir::Space;

use super::{
    func::{Construct, Effect, Exit, Func, Inst, Region, ValData, Values},
    ids::{Label, SiteId, Val, Vals},
    pure::{Cell, Node, Pure, Routine, Ty},
    range,
    shared::Shared,
};

pub struct Build {
    pub values: Values,
    /// The open regions, outermost first: the prelude, the gang's body, and so on.
    open: Vec<Vec<Inst>>,
    /// The depths of the open regions that repeat.
    loops: Vec<usize>,
    /// For each value, the depth of its region.
    depths: Vec<usize>,
    /// For each value, whether it may have undefined bits that are still to be followed.
    doubts: Vec<bool>,
    /// An internal node is kept apart from the kernel's own if it is in doubt: only one computes.
    shared: Shared,
    labels: usize,
    /// In one work-item's code nothing is wide, not even its own coordinates.
    is_for_gang: bool,
    /// Whether values leave the loops that they do not depend on.
    pub hoists: bool,
    /// Whether new values are the compiler's own means to move or to check a value, such as the
    /// shifts of a bitcast. They do not count as computing with undefined bits.
    pub is_internal: bool,
    /// Whether shadows are still to be added, so that no fold may change which bits are undefined,
    /// or turn computing into copying.
    pub awaits_shadows: bool,
}

const GANG_DEPTH: usize = 1;

impl Build {
    pub fn new() -> Build {
        Build {
            values: Values::default(),
            open: vec![Vec::new(), Vec::new()],
            loops: vec![GANG_DEPTH],
            depths: Vec::new(),
            doubts: Vec::new(),
            shared: Shared::default(),
            labels: 0,
            is_for_gang: false,
            hoists: true,
            is_internal: false,
            awaits_shadows: false,
        }
    }

    pub fn for_gang() -> Build {
        Build { is_for_gang: true, ..Build::new() }
    }

    pub fn finish(mut self, exit: Exit) -> Func {
        let body = Region { insts: self.open.pop().unwrap_or_default(), exit };
        let prelude = Region { insts: self.open.pop().unwrap_or_default(), ..Region::empty() };
        Func { values: self.values, prelude, body }
    }

    pub fn ty(&self, val: Val) -> Ty {
        self.values[val].ty
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels - 1)
    }

    /// Makes new labels differ from those of a region that is to be copied.
    pub fn avoid_labels_of(&mut self, region: &Region) {
        region.visit(&mut |inst| {
            if let Inst::Construct(construct) = inst {
                self.labels = self.labels.max(construct.label.index() + 1);
            }
        });
    }

    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Whether a value that was visible in the region just closed still is.
    pub fn outlives_region(&self, val: Val) -> bool {
        self.depths[val.index()] <= self.depth()
    }

    pub fn is_same_for_all_gangs(&self, val: Val) -> bool {
        self.depths[val.index()] < GANG_DEPTH
    }

    pub fn open(&mut self) {
        self.open.push(Vec::new());
    }

    pub fn open_loop(&mut self) {
        self.open();
        self.loops.push(self.depth());
    }

    pub fn close(&mut self, exit: Exit) -> Region {
        let depth = self.depth();
        self.loops.pop_if(|innermost| *innermost == depth);
        let insts = self.open.pop().unwrap_or_default();
        for inst in &insts {
            if let Inst::Pure(val) = *inst
                && let Some(key) = self.key(val)
            {
                self.shared.remove(&self.values, &key, val);
            }
        }
        Region { insts, exit }
    }

    /// What a pure value is shared under.
    fn key(&self, val: Val) -> Option<(Node, bool)> {
        let data = &self.values[val];
        let node = data.node.clone()?;
        let is_apart = data.is_internal && self.any_in_doubt(&node.args);
        Some((node, is_apart))
    }

    /// Whether any of these may have undefined bits that are still to be followed.
    pub(super) fn any_in_doubt(&self, vals: &[Val]) -> bool {
        vals.iter().any(|val| self.doubts[val.index()])
    }

    /// Moves the instructions of a closed region into the open one.
    pub fn splice(&mut self, insts: Vec<Inst>) {
        let depth = self.depth();
        for inst in insts {
            let defined = match &inst {
                Inst::Pure(val) | Inst::Get(val, _) => std::slice::from_ref(val),
                Inst::Effect(effect) => &effect.results,
                Inst::Construct(construct) => &construct.results,
                Inst::Set(..) | Inst::Guard(_) => &[],
            };
            for &val in defined {
                self.depths[val.index()] = depth;
                if let Some(key) = self.key(val) {
                    self.shared.insert(&self.values, key, val);
                }
            }
            self.push(inst);
        }
    }

    pub fn push(&mut self, inst: Inst) {
        let depth = self.depth();
        self.open[depth].push(inst);
    }

    pub fn construct(&mut self, construct: Construct) {
        self.push(Inst::Construct(Box::new(construct)));
    }

    pub fn effect(&mut self, site: SiteId, args: Vals, results: Vals) {
        self.push(Inst::Effect(Box::new(Effect {
            site,
            args,
            results,
            direct: None,
            suspicion: None,
        })));
    }

    pub fn guard(&mut self, holds: Val) {
        if self.values.constant(holds) != Some(self.ty(holds).mask()) {
            self.push(Inst::Guard(holds));
        }
    }

    /// A value for an effect or a construct to define in the open region.
    pub fn opaque(&mut self, ty: Ty, wide: bool, max: u64) -> Val {
        self.depths.push(self.depth());
        self.doubts.push(self.awaits_shadows);
        self.values.0.push(ValData { ty, wide, max, node: None, is_internal: false })
    }

    /// Records a bound that the value's own definition no longer shows.
    pub fn bound(&mut self, val: Val, max: u64) {
        let data = &mut self.values.0[val];
        data.max = data.max.min(max);
    }

    pub fn unknown(&mut self, ty: Ty) -> Val {
        self.opaque(ty, false, ty.mask())
    }

    pub fn pure(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let mut node = Node { op, ty, args: args.into() };
        if op.commutes() && self.values.constant(args[0]).is_some() {
            node.args.swap(0, 1);
        }
        let key = (node, self.is_internal && self.any_in_doubt(args));
        if let Some(known) = self.shared.get(&self.values, &key) {
            self.values.0[known].is_internal |= self.is_internal;
            return known;
        }
        self.fold(&key.0).unwrap_or_else(|| self.place(key.0))
    }

    fn place(&mut self, node: Node) -> Val {
        let wide = match node.op {
            Pure::Splat | Pure::Ramp => true,
            Pure::LaneId { .. } | Pure::HasLane => self.is_for_gang,
            Pure::Bits | Pure::Extract => false,
            _ => node.args.iter().any(|&arg| self.values[arg].wide),
        };
        let max = range::max_of(&self.values, &node).min(node.ty.mask());
        let needs = match node.op {
            Pure::GangId { .. } | Pure::LaneId { .. } | Pure::Frame | Pure::Dealt => GANG_DEPTH,
            _ => node.args.iter().map(|arg| self.depths[arg.index()]).max().unwrap_or(0),
        };
        let outermost_loop = self.loops.get(self.loops.partition_point(|&depth| depth <= needs));
        let is_constant = match node.op {
            Pure::Splat => self.values.constant(node.args[0]).is_some(),
            op => matches!(op, Pure::Const(_) | Pure::Object(_)),
        };
        let depth = outermost_loop
            .filter(|_| self.hoists || is_constant)
            .map_or(self.depth(), |depth| depth - 1);
        let (ty, is_internal) = (node.ty, self.is_internal);
        let val =
            self.values.0.push(ValData { ty, wide, max, node: Some(node.clone()), is_internal });
        self.depths.push(depth);
        let is_source = matches!(node.op, Pure::Undefined(_) | Pure::Poison(_));
        let inherits = self.any_in_doubt(&node.args);
        self.doubts.push(is_source || inherits);
        self.shared.insert(&self.values, (node, is_internal && inherits), val);
        if !is_constant {
            self.open[depth].push(Inst::Pure(val));
        }
        val
    }
}

/// Shorthands.
impl Build {
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Val {
        self.pure(Pure::Const(bits & ty.mask()), ty, &[])
    }

    pub fn int64(&mut self, bits: u64) -> Val {
        self.constant(Ty::I64, bits)
    }

    /// A constant of the type and width of `model`.
    pub fn like(&mut self, model: Val, bits: u64) -> Val {
        let lane = self.constant(self.ty(model), bits);
        if self.values[model].wide { self.splat(lane) } else { lane }
    }

    pub fn splat(&mut self, lane: Val) -> Val {
        self.unary(Pure::Splat, lane)
    }

    pub fn unary(&mut self, op: Pure, x: Val) -> Val {
        self.pure(op, self.ty(x), &[x])
    }

    pub fn binary(&mut self, op: Pure, x: Val, y: Val) -> Val {
        self.pure(op, self.ty(x), &[x, y])
    }

    pub fn with(&mut self, op: Pure, x: Val, bits: u64) -> Val {
        let y = self.like(x, bits);
        self.binary(op, x, y)
    }

    pub fn cast(&mut self, op: Pure, ty: Ty, x: Val) -> Val {
        if self.ty(x) == ty { x } else { self.pure(op, ty, &[x]) }
    }

    pub fn compare(&mut self, cc: IntCC, x: Val, y: Val) -> Val {
        self.pure(Pure::ICmp(cc), Ty::Bool, &[x, y])
    }

    pub fn compare_with(&mut self, cc: IntCC, x: Val, bits: u64) -> Val {
        let y = self.like(x, bits);
        self.compare(cc, x, y)
    }

    pub fn select(&mut self, condition: Val, x: Val, y: Val) -> Val {
        self.pure(Pure::Select, self.ty(x), &[condition, x, y])
    }

    pub fn not(&mut self, x: Val) -> Val {
        self.with(Pure::Xor, x, u64::MAX)
    }

    /// The number of a 64-bit value's lowest set bit, as an `I32`.
    pub fn lowest_bit(&mut self, x: Val) -> Val {
        let (inverse, less) = (self.not(x), self.with(Pure::Sub, x, 1));
        let below = self.binary(Pure::And, inverse, less);
        let count = self.unary(Pure::Popcount, below);
        self.cast(Pure::Truncate, Ty::I32, count)
    }

    pub fn space_of(&mut self, object: Val) -> Val {
        self.pure(Pure::Call(Routine::SpaceOf), Ty::I32, &[object])
    }

    pub fn lies_in(&mut self, object: Val, space: Space) -> Val {
        let own = self.space_of(object);
        self.compare_with(IntCC::Equal, own, space as u64)
    }

    /// `x + y * factor`.
    pub fn add_scaled(&mut self, x: Val, y: Val, factor: u64) -> Val {
        let product = self.with(Pure::Mul, y, factor);
        self.binary(Pure::Add, x, product)
    }

    /// What `x` would load as, once stored to a cell of its size.
    pub fn through(&mut self, cell: Cell, x: Val) -> Val {
        let unused = 32 - u64::from(cell.size().min(4)) * 8;
        let was_internal = std::mem::replace(&mut self.is_internal, true);
        let loaded = match cell {
            Cell::U8 | Cell::U16 => self.with(Pure::And, x, cell.max()),
            Cell::I8 | Cell::I16 if self.values[x].max >> (31 - unused) != 0 => {
                let top = self.with(Pure::Shl, x, unused);
                self.with(Pure::SShr, top, unused)
            }
            _ => self.cast(Pure::Bitcast, cell.ty(), x),
        };
        self.is_internal = was_internal;
        loaded
    }
}
