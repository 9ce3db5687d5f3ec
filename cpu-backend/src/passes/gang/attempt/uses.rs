//! Where a gang's values are used, and which of them only the slow ways need.

use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::with_stack;

use crate::{
    abi::pointer,
    lanes::{ConstructKind, Effect, Func, Inst, Region, Tables, Val, Values},
};

/// A slow way computes such values for itself, up to this many steps deep.
const MAX_DEFERRED_DEPTH: u8 = 6;

pub struct Uses {
    /// The number of the last instruction that uses each value, counting from 1 in the order of
    /// [`Region::visit`]. A region's end counts as the instruction after it.
    pub last: SecondaryMap<Val, usize>,
    /// The values that are needed when all goes well.
    pub hot: EntitySet<Val>,
}

impl Uses {
    pub fn of(func: &Func, tables: &Tables) -> Uses {
        let uses = Uses { last: SecondaryMap::new(), hot: EntitySet::new() };
        let mut walk = Walk { values: &func.values, tables, uses, number: 0 };
        walk.region(&func.prelude);
        walk.region(&func.body);
        let mut uses = walk.uses;
        uses.spread_heat(&func.values);
        let mut depths: SecondaryMap<Val, u8> = SecondaryMap::new();
        for val in func.values.0.keys() {
            let Some((_, args)) =
                func.values.def(val).filter(|_| uses.last[val] > 0 && !uses.hot.contains(val))
            else {
                continue;
            };
            match args.iter().map(|&arg| depths[arg]).max().unwrap_or(0) {
                MAX_DEFERRED_DEPTH => drop(uses.hot.insert(val)),
                depth => depths[val] = depth + 1,
            }
        }
        uses.spread_heat(&func.values);
        uses
    }

    /// Values are numbered after their operands.
    fn spread_heat(&mut self, values: &Values) {
        for val in values.0.keys().rev() {
            if let Some((_, args)) = values.def(val).filter(|_| self.hot.contains(val)) {
                self.hot.extend(args.iter().copied());
            }
        }
    }
}

struct Walk<'a> {
    values: &'a Values,
    tables: &'a Tables,
    uses: Uses,
    number: usize,
}

impl Walk<'_> {
    fn note(&mut self, vals: impl IntoIterator<Item = Val>, number: usize, is_hot: bool) {
        for val in vals {
            self.uses.last[val] = number.max(self.uses.last[val]);
            self.uses.hot.extend(is_hot.then_some(val));
        }
    }

    fn region(&mut self, region: &Region) {
        for inst in &region.insts {
            self.number += 1;
            let number = self.number;
            match inst {
                Inst::Effect(effect) => {
                    self.note(effect.operands(), number, false);
                    self.note(effect.operands().skip(self.cold_operands(effect)), number, true);
                    if self.tables.sites[effect.site].action.is_conditional()
                        && effect.suspicion.is_none()
                    {
                        self.note([effect.args[0]], number, true);
                    }
                }
                Inst::Construct(construct) => {
                    match &construct.kind {
                        ConstructKind::If { condition, .. } => {
                            self.note([*condition], number, true)
                        }
                        ConstructKind::Loop { inits, .. } => self.note(inits.clone(), number, true),
                        _ => {}
                    }
                    construct.regions().for_each(|inner| with_stack(|| self.region(inner)));
                }
                // It must be computed in its place, while all the lanes that it reads are active.
                Inst::Pure(val)
                    if self.values.def(*val).is_some_and(|(op, _)| op.crosses_lanes()) =>
                {
                    self.uses.hot.insert(*val);
                    inst.for_each_operand(self.values, |vals| {
                        self.note(vals.iter().copied(), number, true)
                    });
                }
                _ => inst.for_each_operand(self.values, |vals| {
                    self.note(vals.iter().copied(), number, false)
                }),
            }
        }
        self.note(region.exit.args().iter().copied(), self.number + 1, true);
    }

    /// How many of the leading operands only describe the effect to the runtime.
    fn cold_operands(&self, effect: &Effect) -> usize {
        match &self.tables.sites[effect.site].action {
            action if action.is_conditional() => effect.args.len(),
            _ if effect.direct.is_some() => pointer::LEN,
            _ => 0,
        }
    }
}
