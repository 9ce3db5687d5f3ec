//! One module with its specialisation constants set: its types, and the values of its constants.

use refkern_ir::{FileId, SourceKind, Sources, Span, Types};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op};

use super::{
    Recipe,
    binary::{Id, Instruction},
    constants::Folded,
    error::{Result, ensure, refuse},
    index::Index,
    interface, offer,
    types::Ty,
};

pub struct Unit<'a> {
    pub index: &'a Index,
    pub recipe: &'a Recipe,
    pub types: FxHashMap<Id, Ty>,
    /// Has no entry for an `OpSpecConstantOp` that only a running kernel can compute.
    pub constants: FxHashMap<Id, Folded>,
    /// The variables outside functions.
    pub variables: Vec<Id>,
    /// Whether a device may fuse float operations in some kernel.
    pub contracts: bool,
    file: FileId,
}

impl<'a> Unit<'a> {
    pub fn new(recipe: &'a Recipe, types: &mut Types, sources: &mut Sources) -> Result<Unit<'a>> {
        let index = &*recipe.module.index;
        let mut unit = Unit {
            index,
            recipe,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            variables: Vec::new(),
            contracts: interface::contracts(index),
            file: sources.add_of_kind(
                SourceKind::Binary,
                recipe.module.name.clone(),
                String::new(),
            ),
        };
        for instruction in index.declarations.iter().map(|&at| index.binary.instruction(at)) {
            let declared = unit.declare(instruction, types);
            declared.map_err(|error| error.at(instruction, unit.span(instruction)))?;
        }
        Ok(unit)
    }

    /// The instruction itself, as a place.
    pub fn span(&self, instruction: Instruction) -> Span {
        let number = instruction.index as u32 + 1;
        Span { file: self.file, start: number, end: number }
    }

    fn declare(&mut self, instruction: Instruction, types: &mut Types) -> Result<()> {
        if let Some(ty) = self.read_type(instruction, types)? {
            let id = instruction.word(0)?;
            // Only a forward pointer is declared again, and then in the same space.
            let is_new = self.types.get(&id).is_none_or(|known| known.is_completed_by(&ty));
            ensure!(is_new, "%{id} is already defined");
            self.types.insert(id, ty);
            return Ok(());
        }
        match instruction.op.unwrap_or(Op::Nop) {
            Op::Capability => {
                if let Some(capability) = Capability::from_u32(instruction.word(0)?)
                    && let Some(what) = offer::lacking(capability)
                {
                    refuse!("the capability {capability:?}, for {what}, is not supported");
                }
            }
            Op::MemoryModel => {
                let [addressing, memory] = instruction.take(0)?;
                let is_opencl = memory == MemoryModel::OpenCL as u32;
                ensure!(is_opencl, "only OpenCL's memory model is supported");
                let is_wide = addressing == AddressingModel::Physical64 as u32;
                ensure!(is_wide, "only the addressing model Physical64 is supported");
            }
            Op::Variable => {
                let [ty, id] = instruction.take(0)?;
                self.pointee(self.ty(ty)?)?;
                self.variables.push(id);
                self.constants.insert(id, Folded::Address(id, 0));
            }
            Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {}
            _ => {
                if let Some(folded) = self.fold(instruction)? {
                    self.constants.insert(instruction.word(1)?, folded);
                }
            }
        }
        Ok(())
    }

    /// An instruction's words from a position on, and those of the instructions that continue it.
    pub fn continued<'b>(
        &self,
        instruction: Instruction<'b>,
        position: usize,
    ) -> impl Iterator<Item = u32> + use<'a, 'b> {
        let binary = &self.index.binary;
        let later = (instruction.index + 1..binary.len()).map(|at| binary.instruction(at));
        let more = later.take_while(|next| {
            matches!(
                next.op,
                Some(
                    Op::TypeStructContinuedINTEL
                        | Op::ConstantCompositeContinuedINTEL
                        | Op::SpecConstantCompositeContinuedINTEL
                        | Op::CompositeConstructContinuedINTEL
                )
            )
        });
        instruction.rest(position).iter().copied().chain(more.flat_map(|next| next.words).copied())
    }

    /// The type of what the index has a definition for.
    pub fn type_of(&self, id: Id) -> Result<&Ty> {
        let definition =
            self.index.definition(id).ok_or_else(|| format!("%{id} is not defined"))?;
        self.ty(definition.word(0)?)
    }

    /// The alignment that a variable or a parameter asks for, or 1.
    pub fn alignment(&self, id: Id) -> u32 {
        let by_id = || self.known(self.index.number(id, Decoration::AlignmentId)?);
        let stated = self.index.number(id, Decoration::Alignment).or_else(|| Some(by_id()? as u32));
        stated.unwrap_or(1).max(1)
    }
}
