//! The top level: the version, and the passes over structs, globals and functions.

use std::{collections::hash_map::Entry, ops::Range};

use refkern_ir::{
    Constant, Function, FunctionId, Global, GlobalId, Kernel, Module, Space, StructId, Type,
};
use rustc_hash::FxHashMap;

use super::{
    Error, Result,
    cursor::Cursor,
    function::Body,
    lexer::{Name, Token},
    refuse,
};

const ITEM: &str = "`kernel`, `fn`, `const`, `global`, `struct` or `union`";

/// What all parts of the text share.
pub(super) struct Reader<'t, 'm> {
    pub cursor: Cursor<'t>,
    pub module: &'m mut Module,
    pub structs: Names<'t, StructId>,
    pub globals: Names<'t, GlobalId>,
    pub functions: Names<'t, FunctionId>,
}

/// The things of one kind that are in scope.
pub(super) struct Names<'t, Id> {
    kind: &'static str,
    ids: FxHashMap<Name<'t>, Id>,
    in_order: Vec<Name<'t>>,
}

impl<'t, Id: Copy> Names<'t, Id> {
    pub fn new(kind: &'static str) -> Self {
        Names { kind, ids: FxHashMap::default(), in_order: Vec::new() }
    }

    pub fn define(&mut self, token: Token<'t>, id: Id) -> Result<()> {
        let Entry::Vacant(entry) = self.ids.entry(token.name()?) else {
            refuse!(token.span, "the {} {token} is defined already", self.kind);
        };
        self.in_order.push(entry.key().clone());
        entry.insert(id);
        Ok(())
    }

    pub fn find(&self, token: Token<'t>) -> Result<Id> {
        let unknown = || Error::new(token.span, format!("no {} {token} is in scope", self.kind));
        self.ids.get(&token.name()?).copied().ok_or_else(unknown)
    }

    pub fn mark(&self) -> usize {
        self.in_order.len()
    }

    /// Ends the scope of all that was defined since `mark`.
    pub fn forget(&mut self, mark: usize) {
        for name in self.in_order.drain(mark..) {
            self.ids.remove(&name);
        }
    }
}

#[derive(Clone, Copy)]
enum Item {
    Struct(StructId),
    Global(GlobalId),
    Function(FunctionId),
}

pub(super) fn read(cursor: Cursor, module: &mut Module) -> Result<()> {
    let mut reader = Reader {
        cursor,
        module,
        structs: Names::new("struct"),
        globals: Names::new("global"),
        functions: Names::new("function"),
    };
    reader.version()?;
    let mut items = reader.declare()?;

    let mut layouts = Vec::new();
    for (item, window) in &items {
        if let Item::Struct(id) = *item {
            reader.cursor.window = window.clone();
            layouts.push(reader.layout(id)?);
            reader.end_item()?;
        }
    }
    super::types::lay_out(&mut reader.module.types, &layouts)?;

    let mut params = Vec::new();
    for (item, window) in &mut items {
        reader.cursor.window = window.clone();
        match *item {
            Item::Struct(_) => {}
            Item::Global(id) => reader.global_type(id)?,
            Item::Function(id) => params.push(reader.signature(id)?),
        }
        *window = reader.cursor.window.clone();
    }

    let mut params = params.into_iter();
    for (item, window) in items {
        reader.cursor.window = window;
        match item {
            Item::Struct(_) => continue,
            Item::Global(id) => {
                reader.module.globals[id].init = reader.constant(reader.module.globals[id].ty)?;
            }
            Item::Function(id) => Body::read(&mut reader, id, &params.next().unwrap_or_default())?,
        }
        reader.end_item()?;
    }
    Ok(())
}

impl<'t> Reader<'t, '_> {
    fn version(&mut self) -> Result<()> {
        let start = self.cursor.here();
        let newest = Module::TEXT_VERSION;
        match self.cursor.count_after("version", "a version")? {
            Some(version) if !(1..=newest).contains(&version) => refuse!(
                self.cursor.since(start),
                "the text is of version {version}, and this release reads up to version {newest}"
            ),
            _ => Ok(()),
        }
    }

    /// Declares every item, and finds the tokens between its name and the next item.
    fn declare(&mut self) -> Result<Vec<(Item, Range<usize>)>> {
        let mut items: Vec<(Item, Range<usize>)> = Vec::new();
        while let Some(keyword) = self.cursor.peek_at(0) {
            let Range { start, end } = self.cursor.window;
            let item = self.cursor.peek_at(1).map(|name| self.declare_one(keyword, name));
            match (item.transpose()?.flatten(), items.last_mut()) {
                (Some(item), before) => {
                    before.into_iter().for_each(|(_, window)| window.end = start);
                    items.push((item, start + 2..end));
                }
                (None, None) => self.end_item()?,
                (None, Some(_)) => {}
            }
            self.cursor.window.start += 1;
        }
        Ok(items)
    }

    /// The item that these two tokens start, if they start one.
    fn declare_one(&mut self, keyword: Token, name: Token<'t>) -> Result<Option<Item>> {
        Ok(Some(match keyword.text {
            "struct" | "union" if name.has_sigil('#') => {
                let is_union = keyword.text == "union";
                let id = self.module.types.declare_struct(name.name()?.stem, is_union);
                self.structs.define(name, id)?;
                Item::Struct(id)
            }
            "const" | "global" if name.has_sigil('@') => {
                let mut global = Global::new(name.name()?.stem, Type::U8, Constant::Zero);
                global.span = name.span;
                if keyword.text == "global" {
                    global.space = Space::Global;
                }
                let id = self.module.globals.push(global);
                self.globals.define(name, id)?;
                Item::Global(id)
            }
            "kernel" | "fn" if name.has_sigil('@') => {
                let mut function = Function::new(name.name()?.stem);
                function.span = name.span;
                function.kernel = (keyword.text == "kernel").then(Kernel::default);
                let id = self.module.functions.push(function);
                self.functions.define(name, id)?;
                Item::Function(id)
            }
            _ => return Ok(None),
        }))
    }

    /// Refuses whatever is left before the next item.
    fn end_item(&mut self) -> Result<()> {
        if self.cursor.eat("struct") || self.cursor.eat("union") {
            self.cursor.name('#')?;
        } else if ["kernel", "fn", "const", "global"].into_iter().any(|word| self.cursor.eat(word))
        {
            self.cursor.name('@')?;
        }
        self.cursor.peek_at(0).map_or(Ok(()), |_| Err(self.cursor.expected(ITEM)))
    }
}
