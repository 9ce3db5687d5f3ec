//! The source's lines: which have code, and when a work-item begins one.

use std::collections::BTreeSet;

use refkern_interpreter::View;
use refkern_ir::{FileId, FunctionId, Module, Span};
use rustc_hash::FxHashMap;

use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub file: FileId,
    pub number: u32,
}

/// Where in the user's code a statement is.
#[derive(Clone, Copy)]
pub struct Position {
    pub line: Line,
    /// The call that an optimiser replaced by this code, and how many such calls lead to it.
    inlined_at: Option<Span>,
    pub inlined_calls: usize,
}

pub fn position_of(module: &Module, span: Span) -> Option<Position> {
    let (span, file, number) = module.sources.users_line(span)?;
    let calls = || module.sources.with_inlined_calls(span).skip(1);
    let line = Line { file, number };
    Some(Position { line, inlined_at: calls().next(), inlined_calls: calls().count() })
}

/// The lines that a kernel can reach.
pub struct Code {
    lines: BTreeSet<Line>,
    /// The first in the kernel itself, or else in what it calls.
    pub first: Option<Line>,
}

impl Code {
    pub fn of(module: &Module, kernel: FunctionId) -> Code {
        let mut code = Code { lines: BTreeSet::new(), first: None };
        for function in module.reachable(kernel) {
            module.functions[function].body.visit(&mut |stmt| {
                if let Some(at) = position_of(module, stmt.span).filter(|_| stmt.kind.is_code()) {
                    code.lines.insert(at.line);
                    code.first.get_or_insert(at.line);
                }
            });
        }
        code
    }

    /// The file whose name ends in `name`, or else that of `here` or of the kernel.
    pub fn file(&self, module: &Module, name: Option<&str>, here: Option<Line>) -> Result<FileId> {
        let first = self.first.ok_or("the kernel has no source lines; compile it with -g")?;
        let Some(name) = name else { return Ok(here.unwrap_or(first).file) };
        let is_named = |file: &FileId| {
            module
                .sources
                .get(*file)
                .is_some_and(|own| std::path::Path::new(own.name()).ends_with(name))
        };
        let found = self.lines.iter().map(|line| line.file).find(is_named);
        found.ok_or_else(|| format!("the kernel has no code in a file `{name}`"))
    }

    /// This line, or the next that has code.
    pub fn at_or_after(&self, line: Line) -> Result<Line> {
        let found = self.lines.range(line..).next().filter(|own| own.file == line.file);
        found
            .copied()
            .ok_or_else(|| format!("the kernel has no code at line {} or after it", line.number))
    }
}

/// Follows each work-item of the group that runs. A line is begun once in each call, and once in each
/// iteration of the loops around it, as `refkern stats` counts it.
#[derive(Default)]
pub struct Beginnings {
    positions: FxHashMap<Span, Option<Position>>,
    items: FxHashMap<[u64; 3], Item>,
}

#[derive(Default)]
struct Item {
    iterations: u64,
    /// For each call, the lines that are begun, each with the most loops that were around it.
    calls: Vec<FxHashMap<(Line, Option<Span>), usize>>,
}

impl Beginnings {
    pub fn restart(&mut self) {
        self.items.clear();
    }

    pub fn finish(&mut self, view: &View) {
        view.work_item().map(|item| self.items.remove(&item.local));
    }

    /// The place of the statement that is about to run, if it begins a line.
    pub fn advance(&mut self, view: &View) -> Option<Position> {
        let (stmt, (loops, iterations)) = (view.statement()?, view.loops());
        let item = self.items.entry(view.work_item()?.local).or_default();
        item.calls.resize_with(view.depth(), Default::default);
        let begun = item.calls.last_mut()?;
        if std::mem::replace(&mut item.iterations, iterations) != iterations {
            begun.retain(|_, around| *around < loops);
        }
        // A library's statements have the place of the user's call.
        if !stmt.kind.is_code() || view.call() == Some(stmt.span) {
            return None;
        }
        let known = self.positions.entry(stmt.span);
        let position = (*known.or_insert_with(|| position_of(view.module(), stmt.span)))?;
        let mut is_new = false;
        let around = begun.entry((position.line, position.inlined_at)).or_insert_with(|| {
            is_new = true;
            loops
        });
        *around = loops.max(*around);
        Some(position).filter(|_| is_new)
    }
}

/// Such as `k.cl:7`.
pub fn name_of(module: &Module, line: Line) -> String {
    format!("{}:{}", module.sources.get(line.file).map_or("", |file| file.name()), line.number)
}

/// The lines from `around` before one to `around` after it, with their numbers.
pub fn listing(module: &Module, middle: Line, around: u32, current: Option<Line>) -> String {
    const LONGEST: usize = 200;
    let text = module.sources.get(middle.file).map_or("", |file| file.text());
    let near =
        (1..).zip(text.lines()).filter(|(number, _)| middle.number.abs_diff(*number) <= around);
    let shown = |(number, text): (u32, &str)| {
        let mark = if current == Some(Line { number, ..middle }) { '>' } else { ' ' };
        let text = text.chars().filter(|&c| c == '\t' || !c.is_control()).take(LONGEST);
        format!("{mark} {number:>3} {}", String::from_iter(text)).trim_end().to_owned()
    };
    Vec::from_iter(near.map(shown)).join("\n")
}
