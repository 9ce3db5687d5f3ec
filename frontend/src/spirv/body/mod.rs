//! Lowers one function.

mod arithmetic;
mod atomic;
mod built_in;
mod call;
mod composite;
mod convert;
mod copy;
mod dispatch;
mod flow;
mod group;
mod guarded;
mod image;
mod late;
mod memory;
mod opencl_std;
mod optimised;
mod order;
mod places;
mod printf;
mod signature;
mod values;

use std::mem;

pub use call::call;
use refkern_ir::{Builder, Function, Kernel, Module, SourceKind, Span, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, FPFastMathMode, Op};
pub use values::coerce;

use self::values::{Form, Val};
use super::{
    binary::{Id, Instruction},
    debug::Cursor,
    debug_variables::LastLines,
    error::Result,
    program::{Callee, Item, Program},
    unit::Unit,
};

pub enum Role<'r> {
    Kernel(&'r str, Kernel),
    /// With the place that its statements take, if it is a library's and the user calls it there.
    Helper(Option<Span>),
}

struct Body<'a, 'p> {
    program: &'p mut Program<'a>,
    /// The index of `unit`.
    number: usize,
    unit: &'a Unit<'a>,
    b: Builder<'p>,
    values: FxHashMap<Id, Val<'a>>,
    /// Statements that come before all blocks.
    prologue: Vec<Stmt>,
    /// The module-scope local and private variables that it uses, in order.
    handed: Vec<Item>,
    handed_forms: FxHashMap<Item, Form>,
    /// Whether an optimiser may have rearranged it.
    is_optimised: bool,
    named_parameters: FxHashSet<Id>,
    /// The parameter that each of a kernel's variables was given, as in unoptimised code.
    spilled_parameters: FxHashMap<Id, Id>,
    late: FxHashMap<Id, late::Late<'a>>,
    guarded_loads: FxHashMap<Id, late::Guard>,
    /// The integers that are stored to assign a bit-field, and so keep the bits around it.
    bit_field_words: FxHashSet<Id>,
    /// The pointers from which a constant step leads on, as from a struct to a later member.
    struct_starts: FxHashSet<Id>,
    is_in_loop: bool,
    cursor: Cursor,
    last_lines: LastLines,
    call: Option<Span>,
    /// The span for `cursor`, once that is known. It is absent without debug information.
    place: Option<Option<Span>>,
    /// Stands in for an instruction that has lost its line.
    last_place: Option<Span>,
    /// How deep the constant or the late value lies that is being computed.
    depth: usize,
}

pub fn lower(
    program: &mut Program,
    module: &mut Module,
    (number, id): Item,
    role: Role,
) -> Result<Callee> {
    let unit = &program.units[number];
    let instructions: Vec<Instruction> = unit.index.function(id).collect();
    let start = *instructions.first().ok_or("it names no function")?;
    let (mut function, call) = match role {
        Role::Kernel(name, kernel) => {
            let mut function = Function::new(name);
            function.kernel = Some(kernel);
            (function, None)
        }
        Role::Helper(call) => (Function::new(unit.shown_name(id)), call),
    };
    (function.is_speculative, function.contracts) = (true, unit.contracts);
    function.span = call.unwrap_or(unit.span(start));
    program.spend(instructions.len())?;
    let mut body = Body {
        program,
        number,
        unit,
        b: Builder::new(module, function),
        values: FxHashMap::default(),
        prologue: Vec::new(),
        handed: Vec::new(),
        handed_forms: FxHashMap::default(),
        is_optimised: optimised::is_optimised(unit, &instructions),
        named_parameters: FxHashSet::default(),
        spilled_parameters: FxHashMap::default(),
        late: FxHashMap::default(),
        guarded_loads: FxHashMap::default(),
        bit_field_words: FxHashSet::default(),
        struct_starts: FxHashSet::default(),
        last_place: None,
        is_in_loop: false,
        cursor: Cursor::default(),
        last_lines: LastLines::of(unit, &instructions),
        call,
        place: None,
        depth: 0,
    };
    let blame = |error: super::error::Error| error.at(start, unit.span(start));
    let first_block = instructions.iter().position(|one| one.is(Op::Label));
    let (header, blocks) =
        instructions.split_at(first_block.ok_or_else(|| blame("it has no body".into()))?);
    body.in_prologue(|body| body.signature(header)).map_err(blame)?;
    body.find_bit_fields(blocks);
    if body.is_optimised {
        body.find_struct_starts(blocks);
    }
    let code = body.blocks(blocks).map_err(blame)?;
    body.b.function.body.0 = mem::take(&mut body.prologue);
    body.b.function.body.0.extend(code.0);
    if let Some(kernel) = &mut body.b.function.kernel {
        kernel.shares_private_pointers =
            body.handed.iter().any(|&item| body.program.is_of_hierarchical_kernel(item));
    }
    Ok(Callee {
        handed: body.handed.into(),
        has_acquired: body.program.has_acquired,
        id: body.b.finish(),
    })
}

impl<'a> Body<'a, '_> {
    /// Has `write` append to the statements that come before all blocks.
    fn in_prologue<R>(&mut self, write: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (statements, result) = self.capture(write)?;
        self.prologue.extend(statements.0);
        Ok(result)
    }

    /// Takes what `write` appends as a block of its own.
    fn capture<R>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<(refkern_ir::Block, R)> {
        let outer = mem::take(&mut self.b.function.body);
        let result = write(self)?;
        Ok((mem::replace(&mut self.b.function.body, outer), result))
    }

    /// Lowers an instruction by `write`, at its place, and blames it for an error.
    fn at(
        &mut self,
        instruction: Instruction,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let place = match self.place {
            Some(place) => place,
            None => {
                let (places, sources) =
                    (&mut self.program.places[self.number], &mut self.b.module.sources);
                *self.place.insert(places.span(self.unit, sources, self.cursor, self.call))
            }
        };
        self.last_place = place.or(self.last_place);
        let span = self.last_place.unwrap_or(self.unit.span(instruction));
        self.b.span = span;
        let before = self.b.function.values.len();
        let written =
            write(self).and_then(|()| self.program.spend(self.b.function.values.len() - before));
        written.map_err(|error| error.at(instruction, span))
    }

    /// Takes note of a debug instruction, and says whether it is one.
    fn follow_debug(&mut self, instruction: Instruction) -> bool {
        if self.cursor.follow(self.unit, instruction) {
            self.place = None;
            return true;
        }
        if let Some((id, name)) = self.unit.debug_name(instruction) {
            self.name(id, name);
            self.describe_variable(id, instruction);
        }
        self.unit.debug_op(instruction).is_some()
    }

    fn is_debug(&self, instruction: Instruction) -> bool {
        matches!(instruction.op, Some(Op::Line | Op::NoLine))
            || self.unit.debug_op(instruction).is_some()
    }

    /// The place of the current instruction, if that is in the user's code.
    fn users_place(&self) -> Option<Span> {
        Some(self.b.span).filter(|&span| self.b.module.sources.kind(span) == Some(SourceKind::User))
    }

    /// Widens what a device may do in this function by what it may do for this result.
    fn note_fast_math(&mut self, id: Id) {
        use FPFastMathMode as Mode;
        let (index, function) = (self.unit.index, &mut self.b.function);
        let mode =
            Mode::from_bits_truncate(index.number(id, Decoration::FPFastMathMode).unwrap_or(0));
        let allows = |flags: Mode| mode.intersects(flags | Mode::FAST);
        function.contracts |= allows(Mode::ALLOW_CONTRACT);
        function.fast_math.assumes_finite |= allows(Mode::NOT_NAN | Mode::NOT_INF);
        function.fast_math.ignores_zero_signs |= allows(Mode::NSZ);
        function.fast_math.relaxed |=
            allows(Mode::ALLOW_RECIP | Mode::ALLOW_REASSOC | Mode::ALLOW_TRANSFORM)
                || index.has(id, Decoration::FPMaxErrorDecorationINTEL);
    }
}
