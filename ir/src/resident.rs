//! Where program-scope variables lie in the memory that outlives a launch.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use crate::{Constant, GlobalId, Module, Space};

/// Unused bytes around each global, so that a pointer just past one does not lead to the next.
const GAP: u64 = 16;

/// The layout of the one allocation that holds a module's *resident* globals on a device.
///
/// Every variable is resident. The constants are too if an initial value leads from a variable to a
/// constant or back, since they then need addresses that last.
#[derive(Clone, Debug, Default)]
pub struct ResidentLayout {
    places: SecondaryMap<GlobalId, Option<Range<u64>>>,
    /// The size of the allocation; 0 if the module has no variable.
    pub size: u64,
    /// The alignment that the allocation's address needs.
    pub align: u32,
}

impl ResidentLayout {
    pub(crate) fn of(module: &Module) -> ResidentLayout {
        let space = |id: GlobalId| module.globals[id].space;
        let crosses = module.globals.values().any(|global| {
            global.init.addresses().into_iter().any(|target| space(target) != global.space)
        });
        let mut layout = ResidentLayout { align: 1, ..ResidentLayout::default() };
        for (id, global) in &module.globals {
            if crosses || global.space == Space::Global {
                let align = global.align.max(module.types.align(global.ty));
                let start = layout.size.next_multiple_of(align.into());
                let end = start + module.types.size(global.ty);
                layout.places[id] = Some(start..end);
                (layout.size, layout.align) = (end + GAP, layout.align.max(align));
            }
        }
        layout
    }

    /// The bytes of a global, if it is resident.
    pub fn place(&self, global: GlobalId) -> Option<Range<u64>> {
        self.places[global].clone()
    }

    /// Writes the initial values into the zeroed `bytes` of an allocation that starts at `address`.
    pub fn initialise(&self, module: &Module, address: u64, bytes: &mut [u8]) {
        let address_of = |id| self.place(id).map_or(0, |place| address + place.start);
        for (id, global) in &module.globals {
            if let Some(own) = self.place(id).and_then(|at| bytes.get_mut(at.start as usize..)) {
                global.init.write(&module.types, global.ty, own, &address_of);
            }
        }
    }
}

impl Constant {
    /// The globals whose addresses it holds.
    pub fn addresses(&self) -> Vec<GlobalId> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(constant) = pending.pop() {
            match constant {
                Constant::Zero | Constant::Bits(_) => {}
                Constant::List(items) => pending.extend(items.iter().rev()),
                Constant::Member(_, item) => pending.push(item),
                Constant::Address(id, _) => found.push(*id),
            }
        }
        found
    }
}
