//! Variables and their types, from debug information. What is malformed there is passed over.

use std::sync::Arc;

use refkern_ir::{Scalar, SourceType, SourceVariable};
use rustc_hash::FxHashMap;
use spirv::NonsemanticShaderDebuginfo100Op as Debug;

use super::{
    binary::{Id, Instruction},
    debug::{Cursor, OPERANDS},
    unit::Unit,
};

/// Types and blocks that nest deeper are not followed.
const DEPTH: usize = 48;
/// `DebugTypeSubrange`, which only the sets' later versions have.
const SUBRANGE: u32 = 201;
/// The flags of an lvalue reference and of an rvalue reference.
const IS_REFERENCE: u32 = 1 << 11 | 1 << 12;

/// The types of one module that have been read.
#[derive(Default)]
pub struct SourceTypes(FxHashMap<Id, Arc<SourceType>>);

/// The last line of code in each of a function's blocks, by its debug scope.
#[derive(Default)]
pub struct LastLines(FxHashMap<Id, u32>);

impl LastLines {
    pub fn of(unit: &Unit, function: &[Instruction]) -> LastLines {
        let (mut last, mut cursor) = (FxHashMap::default(), Cursor::default());
        for &instruction in function {
            let is_line = unit.debug_op(instruction) == Some(Debug::DebugLine)
                || instruction.is(spirv::Op::Line);
            if cursor.follow(unit, instruction)
                && is_line
                && let Some((scope, line)) = cursor.scope_and_line()
            {
                let parent = |&scope: &Id| parent_of(unit, scope);
                for scope in std::iter::successors(Some(scope), parent).take(DEPTH) {
                    let known: &mut u32 = last.entry(scope).or_default();
                    *known = line.max(*known);
                }
            }
        }
        LastLines(last)
    }
}

fn parent_of(unit: &Unit, scope: Id) -> Option<Id> {
    let block = unit.index.definition(scope)?;
    match unit.debug_op(block)? {
        Debug::DebugLexicalBlock => operand(block, 3),
        Debug::DebugLexicalBlockDiscriminator => operand(block, 2),
        _ => None,
    }
}

fn operand(instruction: Instruction, position: usize) -> Option<Id> {
    instruction.word(OPERANDS + position).ok()
}

impl SourceTypes {
    /// The variable that a `DebugDeclare` or a `DebugValue` describes.
    pub fn variable(
        &mut self,
        unit: &Unit,
        declare: Instruction,
        last_lines: &LastLines,
    ) -> Option<SourceVariable> {
        // With operations, the memory holds only a piece of the variable, or its address.
        let expression = unit.index.definition(operand(declare, 2)?)?;
        if !expression.rest(OPERANDS).iter().all(|&id| names_a_space(unit, id)) {
            return None;
        }
        let variable = unit.index.definition(operand(declare, 0)?)?;
        let last = last_lines.0.get(&operand(variable, 5)?).copied().unwrap_or(u32::MAX);
        Some(SourceVariable {
            name: unit.index.string(operand(variable, 0)?)?,
            is_pointed_to: false,
            ty: self.get(unit, operand(variable, 1)?, 0),
            lines: unit.debug_number(variable, 3)?..=last,
        })
    }

    fn get(&mut self, unit: &Unit, id: Id, depth: usize) -> Arc<SourceType> {
        if let Some(known) = self.0.get(&id) {
            return Arc::clone(known);
        }
        // A type that points to itself finds this.
        let unknown = Arc::new(SourceType::Unknown);
        self.0.insert(id, Arc::clone(&unknown));
        let read = if depth < DEPTH { self.read(unit, id, depth + 1) } else { None };
        let ty = read.unwrap_or(unknown);
        self.0.insert(id, Arc::clone(&ty));
        ty
    }

    fn read(&mut self, unit: &Unit, id: Id, depth: usize) -> Option<Arc<SourceType>> {
        let instruction = unit.index.definition(id)?;
        let mut inner = |position| Some(self.get(unit, operand(instruction, position)?, depth));
        let bytes = |position| Some(unit.known(operand(instruction, position)?)? / 8);
        Some(Arc::new(match unit.debug_op(instruction)? {
            Debug::DebugTypeQualifier | Debug::DebugTypeTemplate => return inner(0),
            Debug::DebugTypedef | Debug::DebugTypeEnum => return inner(1),
            Debug::DebugTypeBasic => {
                SourceType::Scalar(scalar(unit.debug_number(instruction, 2)?, bytes(1)?)?)
            }
            Debug::DebugTypePointer
                if unit
                    .debug_number(instruction, 2)
                    .is_some_and(|flags| flags & IS_REFERENCE != 0) =>
            {
                SourceType::Reference(inner(0)?)
            }
            Debug::DebugTypePointer => SourceType::Pointer(inner(0)?),
            Debug::DebugTypeVector => {
                let (component, count) = (inner(0)?, unit.debug_number(instruction, 1)?);
                let size = component.size().checked_mul(count.checked_next_power_of_two()?.into());
                let components = Arc::new(SourceType::Array(component, count));
                SourceType::Struct { size: size?, members: vec![(String::new(), 0, components)] }
            }
            Debug::DebugTypeArray => {
                let counts = instruction.rest(OPERANDS + 1).iter().take(DEPTH).rev();
                let mut counts = counts.map(|&id| count_of(unit, id));
                return counts.try_fold(inner(0)?, |element, count| {
                    Some(Arc::new(SourceType::Array(element, count?)))
                });
            }
            Debug::DebugTypeComposite => {
                let members = instruction.rest(OPERANDS + 9).iter();
                let members = members.filter_map(|&id| self.member(unit, id, depth)).collect();
                SourceType::Struct { size: bytes(7)?, members }
            }
            _ => return None,
        }))
    }

    fn member(
        &mut self,
        unit: &Unit,
        id: Id,
        depth: usize,
    ) -> Option<(String, u64, Arc<SourceType>)> {
        const IS_STATIC: u32 = 1 << 9;
        let member = unit.index.definition(id)?;
        // OpenCL's set has one more operand before the offset: the struct itself.
        let extra = usize::from(unit.debug_set(member)?.0);
        let bits = |position| unit.known(operand(member, position + extra)?);
        match unit.debug_op(member)? {
            Debug::DebugTypeInheritance => {
                Some((String::new(), bits(1)? / 8, self.get(unit, operand(member, extra)?, depth)))
            }
            Debug::DebugTypeMember if unit.debug_number(member, 7 + extra)? & IS_STATIC == 0 => {
                let (offset, ty) = (bits(5)?, self.get(unit, operand(member, 1)?, depth));
                let is_bit_field = offset % 8 != 0 || bits(6)? / 8 < ty.size();
                let ty = if is_bit_field { Arc::new(SourceType::Unknown) } else { ty };
                Some((unit.index.string(operand(member, 0)?).unwrap_or_default(), offset / 8, ty))
            }
            _ => None,
        }
    }
}

/// Whether an operation is one of `Constu`, `Swap` and `Xderef`, by which clang says in which
/// address space a variable lies.
fn names_a_space(unit: &Unit, operation: Id) -> bool {
    let code = unit.index.definition(operation).and_then(|own| unit.debug_number(own, 0));
    matches!(code, Some(5 | 6 | 8))
}

fn count_of(unit: &Unit, id: Id) -> Option<u32> {
    let range = unit.index.definition(id).filter(|own| own.word(3).ok() == Some(SUBRANGE));
    let range = range.filter(|&own| unit.debug_set(own).is_some());
    unit.known(range.map_or(Some(id), |own| operand(own, 2))?)?.try_into().ok()
}

fn scalar(encoding: u32, bytes: u64) -> Option<Scalar> {
    use Scalar::*;
    let kinds: &[Scalar] = match encoding {
        2 => &[Bool],
        3 => &[F16, F32, F64],
        4 | 5 => &[I8, I16, I32, I64],
        6 | 7 => &[U8, U16, U32, U64],
        _ => return None,
    };
    kinds.iter().copied().find(|kind| u64::from(kind.size()) == bytes)
}
