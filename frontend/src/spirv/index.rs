//! Where things are in a module: definitions, names, decorations, functions and entry points.

use std::ops::Range;

use refkern_ir::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

use super::{
    binary::{Binary, Id, Instruction},
    error::{Error, Result, ensure, refuse},
};

/// `SPV_INTEL_global_variable_decorations` has this number for `HostAccessINTEL`.
const EARLY_HOST_ACCESS: u32 = 6147;
/// LLVM's translator gives its own helpers this type of linkage.
const INTERNAL_LINKAGE: u32 = 0x7fff_fffe;
/// Added to the number of a parameter's attribute, to keep it apart from the decorations.
const ATTRIBUTE: u32 = 1 << 16;

/// The decorations that have a meaning here. The rest are hints.
const MEANINGFUL: [Decoration; 15] = {
    use Decoration::*;
    [
        SpecId,
        CPacked,
        BuiltIn,
        Restrict,
        Volatile,
        SaturatedConversion,
        FPRoundingMode,
        FPFastMathMode,
        LinkageAttributes,
        Alignment,
        AlignmentId,
        NoSignedWrap,
        NoUnsignedWrap,
        HostAccessINTEL,
        FPMaxErrorDecorationINTEL,
    ]
};

#[derive(Clone, Debug, PartialEq)]
pub enum InstructionSet {
    OpenCl,
    /// Its numbers are literals in OpenCL's set, and constants in the others.
    Debug {
        has_literals: bool,
        has_inlined_column: bool,
    },
    Ignored,
    Unknown(String),
}

#[derive(Debug)]
pub struct EntryPoint {
    pub name: String,
    pub function: Id,
    pub instruction: usize,
}

#[derive(Debug, Default)]
pub struct Index {
    pub binary: Binary,
    /// For each id but those of types and blocks, 1 + the index of its instruction.
    definitions: Vec<u32>,
    types: FxHashSet<Id>,
    names: FxHashMap<Id, usize>,
    decorations: FxHashMap<Id, SmallVec<[(u32, u32); 2]>>,
    /// From each `OpFunction` up to its `OpFunctionEnd`.
    pub functions: FxHashMap<Id, Range<usize>>,
    pub entry_points: Vec<EntryPoint>,
    /// The execution modes of each function.
    pub modes: FxHashMap<Id, Vec<usize>>,
    pub sets: FxHashMap<Id, InstructionSet>,
    /// The capabilities, the memory model, and the types, constants and variables, in order.
    pub declarations: Vec<usize>,
    pub linkages: FxHashMap<Id, (String, LinkageType)>,
    /// The language and its version.
    pub language: (u32, u32),
    /// The `OpSource` that holds the text of each file that has one.
    pub texts: FxHashMap<Id, usize>,
    /// The strings in which LLVM's translator keeps what OpenCL C says of a kernel's parameters.
    pub argument_notes: FxHashMap<String, String>,
}

impl Index {
    pub fn new(binary: Binary) -> Result<Index> {
        let mut index = Index { definitions: vec![0; binary.bound() as usize], ..Index::default() };
        let mut open: Option<Instruction> = None;
        for instruction in (0..binary.len()).map(|at| binary.instruction(at)) {
            let noted = match open {
                Some(start) => index.note_in_function(instruction, start),
                None => index.note(instruction),
            };
            noted.map_err(|error| error.at(instruction, Span::NONE))?;
            match instruction.op {
                Some(Op::Function) => open = Some(instruction),
                Some(Op::FunctionEnd) => open = None,
                _ => {}
            }
        }
        if let Some(start) = open {
            return Err(Error::from("the module ends within this function").at(start, Span::NONE));
        }
        index.binary = binary;
        index.check_whole()?;
        Ok(index)
    }

    fn define(&mut self, instruction: Instruction, position: usize) -> Result<Id> {
        let (id, bound) = (instruction.word(position)?, self.definitions.len());
        let Some(definition) = self.definitions.get_mut(id as usize).filter(|_| id != 0) else {
            refuse!("the id %{id} is not between 0 and the module's bound, {bound}");
        };
        ensure!(*definition == 0, "%{id} is already defined, by instruction {definition}");
        *definition = instruction.index as u32 + 1;
        Ok(id)
    }

    fn note(&mut self, instruction: Instruction) -> Result<()> {
        use Op::*;
        let at = instruction.index;
        match instruction.op.unwrap_or(Nop) {
            Name => _ = self.names.insert(instruction.word(0)?, at),
            Decorate | DecorateId | DecorateString => self.decorate(instruction)?,
            GroupDecorate => {
                let shared = self.decorations.get(&instruction.word(0)?).cloned();
                for &target in instruction.rest(1) {
                    shared.iter().flatten().for_each(|&(key, at)| self.attach(target, key, at));
                }
            }
            EntryPoint => {
                let (function, name) = (instruction.word(1)?, instruction.string(2)?.0);
                self.entry_points.push(self::EntryPoint { name, function, instruction: at });
            }
            ExecutionMode | ExecutionModeId => {
                self.modes.entry(instruction.word(0)?).or_default().push(at);
            }
            ExtInstImport => {
                let (id, (name, _)) = (self.define(instruction, 0)?, instruction.string(1)?);
                self.sets.insert(id, instruction_set(name));
            }
            Source => {
                self.language = instruction.take(0)?.into();
                if let [file, _, ..] = *instruction.rest(2) {
                    self.texts.insert(file, at);
                }
            }
            String => {
                self.define(instruction, 0)?;
                let is_note = instruction.rest(1).first() == Some(&u32::from_le_bytes(*b"kern"));
                if is_note && let Some((key, list)) = instruction.string(1)?.0.rsplit_once('.') {
                    self.argument_notes.insert(key.into(), list.into());
                }
            }
            Function | ExtInst | ExtInstWithForwardRefsKHR => _ = self.define(instruction, 1)?,
            Nop if instruction.op.is_some() => {}
            MemberName
            | MemberDecorate
            | MemberDecorateString
            | GroupMemberDecorate
            | DecorationGroup
            | Extension
            | SourceContinued
            | SourceExtension
            | ModuleProcessed
            | Line
            | NoLine
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => {}
            Label | FunctionParameter | FunctionEnd => refuse!("it lies outside any function"),
            Variable
            | Undef
            | Constant
            | ConstantTrue
            | ConstantFalse
            | ConstantComposite
            | ConstantNull
            | ConstantSampler
            | SpecConstant
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstantComposite
            | SpecConstantOp => {
                self.define(instruction, 1)?;
                self.declarations.push(at);
            }
            op => {
                if op.is_type() {
                    self.types.insert(instruction.word(0)?);
                }
                self.declarations.push(at);
            }
        }
        Ok(())
    }

    fn note_in_function(&mut self, instruction: Instruction, start: Instruction) -> Result<()> {
        use Op::*;
        match instruction.op.unwrap_or(Nop) {
            Function => refuse!("the function before it has no end"),
            FunctionEnd => {
                _ = self.functions.insert(start.word(1)?, start.index..instruction.index)
            }
            // What has a result starts with its type. These may start with any number.
            Nop | LoopControlINTEL => {}
            _ if instruction.word(0).is_ok_and(|ty| self.types.contains(&ty)) => {
                self.define(instruction, 1)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, instruction: Instruction) -> Result<()> {
        let [target, number] = instruction.take(0)?;
        let key = match Decoration::from_u32(number) {
            None if number == EARLY_HOST_ACCESS => Decoration::HostAccessINTEL as u32,
            Some(Decoration::FuncParamAttr) => match instruction.word(2)? {
                attribute @ ..8 => ATTRIBUTE + attribute,
                _ => return Ok(()),
            },
            Some(decoration) if MEANINGFUL.contains(&decoration) => number,
            _ => return Ok(()),
        };
        if key == Decoration::LinkageAttributes as u32 {
            let (name, after) = instruction.string(2)?;
            let kind = match instruction.word(after)? {
                INTERNAL_LINKAGE => return Ok(()),
                kind => LinkageType::from_u32(kind).ok_or("the type of linkage is unknown")?,
            };
            self.linkages.insert(target, (name, kind));
        }
        self.attach(target, key, instruction.index as u32);
        Ok(())
    }

    fn attach(&mut self, target: Id, key: u32, at: u32) {
        let list = self.decorations.entry(target).or_default();
        if list.iter().all(|&(known, _)| known != key) {
            list.push((key, at));
        }
    }

    /// Finds what a module that was cut short between two instructions lacks.
    fn check_whole(&self) -> Result<()> {
        let all = || (0..self.binary.len()).map(|at| self.binary.instruction(at));
        for instruction in all() {
            let position = match instruction.op {
                Some(Op::EntryPoint) => 1,
                Some(Op::FunctionCall) => 2,
                _ => continue,
            };
            let blame = |error: Error| error.at(instruction, Span::NONE);
            let id = instruction.word(position).map_err(blame)?;
            if !self.functions.contains_key(&id) {
                return Err(blame(format!("the module has no function %{id}").into()));
            }
        }
        let lost = self.linkages.keys().filter(|&&id| self.definition(id).is_none());
        if let Some(decoration) =
            lost.min().and_then(|&id| self.decoration(id, Decoration::LinkageAttributes))
        {
            return Err(Error::from("what it decorates is not defined").at(decoration, Span::NONE));
        }
        ensure!(all().any(|one| one.is(Op::MemoryModel)), "the module has no OpMemoryModel");
        let offers = !self.entry_points.is_empty() || !self.linkages.is_empty();
        ensure!(offers, "the module has no OpEntryPoint, and exports nothing");
        Ok(())
    }

    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        let at = self.definitions.get(id as usize)?.checked_sub(1)?;
        Some(self.binary.instruction(at as usize))
    }

    /// The instructions of a function, without its end.
    pub fn function(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> + Clone {
        self.functions.get(&id).cloned().unwrap_or_default().map(|at| self.binary.instruction(at))
    }

    pub fn name(&self, id: Id) -> Option<String> {
        Some(self.binary.instruction(*self.names.get(&id)?).string(1).ok()?.0)
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        Some(self.definition(id).filter(|one| one.is(Op::String))?.string(1).ok()?.0)
    }

    fn find(&self, id: Id, key: u32) -> Option<Instruction<'_>> {
        let &(_, at) = self.decorations.get(&id)?.iter().find(|&&(known, _)| known == key)?;
        Some(self.binary.instruction(at as usize))
    }

    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<Instruction<'_>> {
        self.find(id, decoration as u32)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// The first operand of a decoration.
    pub fn number(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, decoration)?.word(2).ok()
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.find(id, ATTRIBUTE + attribute as u32).is_some()
    }
}

fn instruction_set(name: String) -> InstructionSet {
    let debug = |has_literals, has_inlined_column| InstructionSet::Debug {
        has_literals,
        has_inlined_column,
    };
    match name.as_str() {
        "OpenCL.std" => InstructionSet::OpenCl,
        "OpenCL.DebugInfo.100" => debug(true, false),
        "NonSemantic.Shader.DebugInfo.100" => debug(false, false),
        "NonSemantic.Shader.DebugInfo.200" => debug(false, true),
        "DebugInfo" | "SPIRV.debug" => InstructionSet::Ignored,
        _ if name.starts_with("NonSemantic.") => InstructionSet::Ignored,
        _ => InstructionSet::Unknown(name),
    }
}
