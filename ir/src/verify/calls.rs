//! Checks across calls: no recursion, and the limits on a kernel once its calls are inlined.

use cranelift_entity::SecondaryMap;

use super::{Breach, Sizes};
use crate::{Block, Function, FunctionId, Module, Space, Span, StmtKind, limits, with_stack};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InlinedSize {
    statements: u64,
    nesting: usize,
    private_bytes: u64,
}

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Unseen,
    Entered,
    Done(InlinedSize),
}

impl InlinedSize {
    pub fn check(self, function: &Function) -> Result<(), Breach> {
        let measures = [
            (self.statements, limits::INLINED_STATEMENTS, "statements"),
            (self.nesting as u64, limits::INLINED_NESTING as u64, "levels of nesting"),
            (self.private_bytes, limits::PRIVATE_BYTES, "bytes of private memory"),
        ];
        let Some((_, limit, what)) = measures.iter().find(|(measure, limit, _)| measure > limit)
        else {
            return Ok(());
        };
        let name = &function.name;
        let message = format!("`{name}`, with all it calls, is over the limit of {limit} {what}");
        Err((function.span, message))
    }
}

/// Each function's size. Refuses recursion.
pub(super) fn measure(module: &Module) -> Result<Sizes, Breach> {
    let mut measurer = Measurer { module, progress: SecondaryMap::new() };
    let mut sizes = Sizes::new();
    for (id, function) in &module.functions {
        sizes[id] = measurer.function(id, function.span)?;
    }
    Ok(sizes)
}

struct Measurer<'a> {
    module: &'a Module,
    progress: SecondaryMap<FunctionId, Progress>,
}

impl Measurer<'_> {
    fn function(&mut self, id: FunctionId, call: Span) -> Result<InlinedSize, Breach> {
        let function = &self.module.functions[id];
        match self.progress[id] {
            Progress::Done(size) => Ok(size),
            Progress::Entered => {
                Err((call, format!("`{}` calls itself; recursion is not allowed", function.name)))
            }
            Progress::Unseen => {
                self.progress[id] = Progress::Entered;
                let size = self.block(function, &function.body)?;
                self.progress[id] = Progress::Done(size);
                Ok(size)
            }
        }
    }

    fn block(&mut self, function: &Function, block: &Block) -> Result<InlinedSize, Breach> {
        let mut total = InlinedSize { statements: block.0.len() as u64, ..InlinedSize::default() };
        let mut add = |part: InlinedSize| {
            total.statements = total.statements.saturating_add(part.statements);
            total.private_bytes = total.private_bytes.saturating_add(part.private_bytes);
            total.nesting = total.nesting.max(part.nesting + 1);
        };
        for stmt in &block.0 {
            match stmt.kind {
                StmtKind::Call { function, .. } => {
                    add(with_stack(|| self.function(function, stmt.span))?);
                }
                StmtKind::Declare(id) if function.variables[id].space == Space::Private => {
                    let private_bytes = self.module.types.size(function.variables[id].ty);
                    add(InlinedSize { private_bytes, ..InlinedSize::default() });
                }
                _ => {}
            }
            for nested in stmt.kind.blocks() {
                add(with_stack(|| self.block(function, nested))?);
            }
        }
        Ok(total)
    }
}
