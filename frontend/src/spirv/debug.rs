//! Places in the user's source, from debug information. What is malformed there is passed over.
//!
//! An instruction's place is the innermost of its inlined frames that lies in the user's own code.

use std::{fs, path::Path};

use refkern_ir::{FileId, Place, SourceKind, Sources, Span, decode_source, with_stack};
use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::{
    binary::{Id, Instruction},
    debug_variables::SourceTypes,
    index::InstructionSet,
    limits,
    unit::Unit,
};

/// The position of an extended instruction's first operand.
pub const OPERANDS: usize = 4;

/// Parts of the paths of what compilers and their libraries bring.
const LIBRARIES: [&str; 11] = [
    "/include/sycl/",
    "/include/syclcompat",
    "/include/CL/",
    "/include/c++/",
    "/include/std/",
    "/include/dpct/",
    "/oneapi/dpl/",
    "/oneapi/mkl/",
    "/lib/clang/",
    "/libdevice/",
    "/usr/include/",
];

/// What the debug instructions so far say of the next instruction.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cursor {
    /// A file, a line and a column.
    line: Option<(Id, u32, u32)>,
    scope: Option<Id>,
    inlined_at: Option<Id>,
}

impl Cursor {
    pub fn scope_and_line(&self) -> Option<(Id, u32)> {
        Some((self.scope?, self.line?.1))
    }

    /// Whether the instruction only says where code comes from.
    pub fn follow(&mut self, unit: &Unit, instruction: Instruction) -> bool {
        let number = |id: u32| unit.known(id).unwrap_or(0) as u32;
        match (instruction.op, unit.debug_op(instruction), instruction.words) {
            (Some(Op::Line), _, &[file, line, column]) => self.line = Some((file, line, column)),
            (Some(Op::NoLine), ..) | (_, Some(Debug::DebugNoLine), _) => self.line = None,
            (_, Some(Debug::DebugLine), &[_, _, _, _, source, line, _, column, ..]) => {
                self.line = Some((source, number(line), number(column)));
            }
            (_, Some(Debug::DebugScope | Debug::DebugNoScope), _) => {
                self.scope = instruction.word(OPERANDS).ok();
                self.inlined_at = instruction.word(OPERANDS + 1).ok();
            }
            _ => return false,
        }
        true
    }
}

impl Unit<'_> {
    /// The sets agree on the numbers of the instructions that matter here.
    pub fn debug_op(&self, instruction: Instruction) -> Option<Debug> {
        self.debug_set(instruction)?;
        Debug::from_u32(instruction.word(3).ok()?)
    }

    /// Whether its set has literals, and whether that has the columns of inlined calls.
    pub fn debug_set(&self, instruction: Instruction) -> Option<(bool, bool)> {
        matches!(instruction.op?, Op::ExtInst | Op::ExtInstWithForwardRefsKHR).then_some(())?;
        match *self.index.sets.get(&instruction.word(2).ok()?)? {
            InstructionSet::Debug { has_literals, has_inlined_column } => {
                Some((has_literals, has_inlined_column))
            }
            _ => None,
        }
    }

    pub fn debug_number(&self, instruction: Instruction, operand: usize) -> Option<u32> {
        let (word, (is_literal, _)) =
            (instruction.word(OPERANDS + operand).ok()?, self.debug_set(instruction)?);
        if is_literal { Some(word) } else { Some(self.known(word)? as u32) }
    }

    /// The file of a function or of a block, and its first line.
    fn scope_start(&self, mut scope: Id) -> Option<(Id, u32)> {
        let mut file = None;
        for _ in 0..limits::DEPTH {
            let instruction = self.index.definition(scope)?;
            let operand = |position: usize| instruction.word(OPERANDS + position).ok();
            let at = match self.debug_op(instruction)? {
                Debug::DebugFunction => 2,
                Debug::DebugLexicalBlock => 0,
                Debug::DebugLexicalBlockDiscriminator => {
                    (file, scope) = (file.or(operand(0)), operand(2)?);
                    continue;
                }
                _ => return None,
            };
            return Some((file.or(operand(at))?, self.debug_number(instruction, at + 1)?));
        }
        None
    }

    /// The id that a `DebugDeclare` or a `DebugValue` is about, and its name in the source.
    pub fn debug_name(
        &self,
        instruction: Instruction,
    ) -> Option<(Id, impl Fn() -> Option<String>)> {
        matches!(self.debug_op(instruction)?, Debug::DebugDeclare | Debug::DebugValue)
            .then_some(())?;
        let [variable, id] = instruction.take(OPERANDS).ok()?;
        Some((id, move || self.index.string(self.index.definition(variable)?.word(OPERANDS).ok()?)))
    }

    /// The path of an `OpString` or a `DebugSource`, and its text if the module holds that.
    fn source(&self, id: Id) -> Option<(String, Option<String>)> {
        let instruction = self.index.definition(id)?;
        let (path, text) = match self.debug_op(instruction) {
            Some(Debug::DebugSource) => {
                (instruction.word(OPERANDS).ok()?, instruction.rest(OPERANDS + 1))
            }
            _ => (id, &[][..]),
        };
        // In place of the text, LLVM's translator may give a checksum.
        let own = text.first().and_then(|&id| self.index.string(id));
        let own = own.filter(|text| text.contains('\n'));
        let stated =
            || Some(self.index.binary.instruction(*self.index.texts.get(&path)?).string(3).ok()?.0);
        Some((self.index.string(path)?, own.or_else(stated)))
    }
}

/// The places of one module.
#[derive(Default)]
pub struct Places {
    files: FxHashMap<Id, Option<(FileId, SourceKind)>>,
    paths: FxHashMap<String, FileId>,
    /// For each `DebugInlinedAt`, the innermost call in the user's code.
    calls: FxHashMap<Id, Option<Span>>,
    spans: FxHashMap<Place, Span>,
    /// Whether each function has a line of the user's.
    owners: FxHashMap<Id, bool>,
    pub types: SourceTypes,
}

impl Places {
    /// The span of the code at a cursor. `call` is the user's call that led to this function.
    pub fn span(
        &mut self,
        unit: &Unit,
        sources: &mut Sources,
        cursor: Cursor,
        call: Option<Span>,
    ) -> Option<Span> {
        let inlined_at = cursor.inlined_at.and_then(|id| self.call(unit, sources, id, 0));
        // An optimiser gives line 0 to what it has merged.
        let start = || unit.scope_start(cursor.scope?).map(|(file, line)| (file, line, 0));
        let own = cursor.line.filter(|&(_, line, _)| line > 0).or_else(start);
        let own =
            own.and_then(|(id, line, column)| Some((self.file(unit, sources, id)?, line, column)));
        match (own, inlined_at.or(call)) {
            (Some(((file, SourceKind::User), line @ 1.., column)), _)
            | (Some(((file, _), line @ 1.., column)), None) => {
                Some(self.intern(sources, Place { file, line, column, inlined_at }))
            }
            (_, users) => users,
        }
    }

    pub fn has_users_line(&mut self, unit: &Unit, sources: &mut Sources, function: Id) -> bool {
        if let Some(&known) = self.owners.get(&function) {
            return known;
        }
        let mut cursor = Cursor::default();
        let has = unit.index.function(function).any(|instruction| {
            cursor.follow(unit, instruction) && self.is_at_users_line(unit, sources, cursor)
        });
        *self.owners.entry(function).or_insert(has)
    }

    pub fn is_at_users_line(&mut self, unit: &Unit, sources: &mut Sources, cursor: Cursor) -> bool {
        let file = cursor.line.and_then(|(id, ..)| self.file(unit, sources, id));
        file.is_some_and(|(_, kind)| kind == SourceKind::User)
    }

    fn intern(&mut self, sources: &mut Sources, place: Place) -> Span {
        *self.spans.entry(place).or_insert_with(|| sources.place(place))
    }

    fn call(&mut self, unit: &Unit, sources: &mut Sources, id: Id, depth: usize) -> Option<Span> {
        if let Some(&known) = self.calls.get(&id) {
            return known;
        }
        let instruction = unit.index.definition(id).filter(|_| depth < limits::DEPTH)?;
        (unit.debug_op(instruction)? == Debug::DebugInlinedAt).then_some(())?;
        let has_column = unit.debug_set(instruction)?.1;
        let line = unit.debug_number(instruction, 0)?;
        let column = if has_column { unit.debug_number(instruction, 1)? } else { 0 };
        let (&scope, outer) =
            instruction.rest(OPERANDS + 1 + usize::from(has_column)).split_first()?;
        let inlined_at =
            outer.first().and_then(|&id| with_stack(|| self.call(unit, sources, id, depth + 1)));
        let span = match unit.scope_start(scope).and_then(|(id, _)| self.file(unit, sources, id)) {
            Some((file, SourceKind::User)) if line > 0 => {
                Some(self.intern(sources, Place { file, line, column, inlined_at }))
            }
            _ => inlined_at,
        };
        *self.calls.entry(id).or_insert(span)
    }

    fn file(&mut self, unit: &Unit, sources: &mut Sources, id: Id) -> Option<(FileId, SourceKind)> {
        *self.files.entry(id).or_insert_with(|| {
            let (path, text) = unit.source(id)?;
            let whole = format!("/{}", path.replace('\\', "/"));
            let is_library = LIBRARIES.iter().any(|part| whole.contains(part));
            let kind = if is_library { SourceKind::Library } else { SourceKind::User };
            let file = *self.paths.entry(path).or_insert_with_key(|path| {
                let on_disk = || unit.recipe.reads_files.then(|| read(Path::new(path)))?;
                sources.add_of_kind(kind, path.clone(), text.or_else(on_disk).unwrap_or_default())
            });
            Some((file, kind))
        })
    }
}

fn read(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    (metadata.is_file() && (1..=limits::SOURCE_BYTES).contains(&metadata.len())).then_some(())?;
    Some(decode_source(&fs::read(path).ok()?).into())
}
