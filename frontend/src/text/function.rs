//! Functions and their statements.

use std::mem;

use refkern_ir::{
    Block, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, Function, FunctionId, Label, MemoryScope,
    Ordering, Param, Space, Span, Stmt, StmtKind, Type, Value, Variable, VariableId, limits,
    with_stack,
};

use super::{
    Error, Result,
    expr::Options,
    items::{Names, Reader},
    lexer::{Kind, Token},
    refuse,
};

impl<'t> Reader<'t, '_> {
    /// From after a function's name to its body. Gives the parameters' names.
    pub(super) fn signature(&mut self, id: FunctionId) -> Result<Vec<Token<'t>>> {
        let mut names = Vec::new();
        self.cursor.expect("(")?;
        while self.cursor.has_item(")", names.len())? {
            let (is_const, is_restrict) = (self.cursor.eat("const"), self.cursor.eat("restrict"));
            names.push(self.cursor.name('%')?);
            self.cursor.expect(":")?;
            let ty = self.ty()?;
            let function = &mut self.module.functions[id];
            let mut param = Param::new(function.new_value(ty));
            (param.is_const, param.is_restrict) = (is_const, is_restrict);
            function.params.push(param);
        }
        self.module.functions[id].result = self.cursor.eat("->").then(|| self.ty()).transpose()?;
        if let Some(kernel) = &mut self.module.functions[id].kernel
            && self.cursor.eat("local_size")
        {
            let (mut sizes, mut read) = ([1; 3], 0);
            self.cursor.expect("(")?;
            while self.cursor.has_item(")", read)? {
                let size = sizes.get_mut(read).ok_or_else(|| self.cursor.expected("`)`"))?;
                *size = self.cursor.count("a local size")?;
                read += 1;
            }
            kernel.required_local_size = Some(sizes);
        }
        if let Some(kernel) = &mut self.module.functions[id].kernel {
            if self.cursor.eat("sub_group_size") {
                self.cursor.expect("(")?;
                kernel.required_sub_group_size = Some(self.cursor.count("a sub-group size")?);
                self.cursor.expect(")")?;
            }
            kernel.allows_non_uniform_groups = self.cursor.eat("non_uniform");
            kernel.shares_private_pointers = self.cursor.eat("shares_private_pointers");
        }
        self.module.functions[id].is_speculative = self.cursor.eat("speculative");
        self.module.functions[id].contracts = !self.cursor.eat("no_contract");
        Ok(names)
    }
}

/// A function that is being read.
pub(super) struct Body<'r, 't, 'm> {
    pub reader: &'r mut Reader<'t, 'm>,
    /// Its `body` is the block being read.
    pub function: Function,
    pub values: Names<'t, Value>,
    pub variables: Names<'t, VariableId>,
    labels: Names<'t, Label>,
    innermost_loop: Option<Label>,
    block_depth: usize,
    pub operand_depth: usize,
}

impl<'r, 't, 'm> Body<'r, 't, 'm> {
    pub fn read(
        reader: &'r mut Reader<'t, 'm>,
        id: FunctionId,
        params: &[Token<'t>],
    ) -> Result<()> {
        let mut body = Body {
            function: reader.module.functions[id].clone(),
            reader,
            values: Names::new("value"),
            variables: Names::new("variable"),
            labels: Names::new("label"),
            innermost_loop: None,
            block_depth: 0,
            operand_depth: 0,
        };
        for (index, &name) in params.iter().enumerate() {
            body.name_value(name, body.function.params[index].value)?;
        }
        body.function.body = body.block()?;
        body.reader.module.functions[id] = body.function;
        Ok(())
    }

    /// Appends a statement whose text runs from `start` to the last token read.
    pub fn push(&mut self, start: Span, kind: StmtKind) {
        self.function.body.0.push(Stmt { kind, span: self.reader.cursor.since(start) });
    }

    fn name_value(&mut self, name: Token<'t>, value: Value) -> Result<()> {
        let stem = name.name()?.stem;
        if !stem.is_empty() {
            self.function.values[value].name.get_or_insert(stem.into());
        }
        self.values.define(name, value)
    }

    /// Takes what `read` appends as a block and a scope of its own.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        let limit = limits::NESTING;
        // The function's body is no nesting, and an empty block may lie one deeper.
        if self.block_depth > limit + 1 {
            refuse!(self.reader.cursor.here(), "statements nest deeper than the limit of {limit}");
        }
        let outer = mem::take(&mut self.function.body);
        let marks = (self.values.mark(), self.variables.mark());
        self.block_depth += 1;
        with_stack(|| read(self))?;
        self.block_depth -= 1;
        self.values.forget(marks.0);
        self.variables.forget(marks.1);
        Ok(mem::replace(&mut self.function.body, outer))
    }

    fn block(&mut self) -> Result<Block> {
        self.nested(|body| {
            body.reader.cursor.expect("{")?;
            while !body.reader.cursor.eat("}") {
                body.statement()?;
            }
            Ok(())
        })
    }

    fn statement(&mut self) -> Result<()> {
        let cursor = &mut self.reader.cursor;
        let first = cursor.next_if(|token| matches!(token.kind, Kind::Word | Kind::Name));
        let first = first.ok_or_else(|| cursor.expected("a statement or `}`"))?;
        let kind = match first.text {
            _ if first.has_sigil('%') => return self.definition(first),
            _ if first.has_sigil('$') => self.assignment(self.variables.find(first)?)?,
            _ if first.has_sigil('@') => return self.call(first).map(drop),
            "var" => return self.declaration(Space::Private),
            "local" => return self.declaration(Space::Local),
            "if" => return self.branch(first.span),
            "block" | "loop" => return self.labelled(first),
            "break" => StmtKind::Break(match cursor.next_if(|token| token.has_sigil('^')) {
                Some(name) => self.labels.find(name)?,
                None => self.innermost_loop.ok_or(Error::new(first.span, "no loop is open"))?,
            }),
            "return" => {
                let result = self.function.result;
                StmtKind::Return(result.map(|ty| self.value(Some(ty))).transpose()?)
            }
            _ => match self.effect(first)? {
                Some(kind) => kind,
                None => return self.operation(first).map(drop),
            },
        };
        self.push(first.span, kind);
        Ok(())
    }

    /// What follows `%name`.
    fn definition(&mut self, name: Token<'t>) -> Result<()> {
        let stated = self.reader.cursor.eat(":").then(|| self.reader.ty()).transpose()?;
        self.reader.cursor.expect("=")?;
        let value = self.value(stated)?;
        let (ty, types) = (self.function.type_of(value), &self.reader.module.types);
        if let Some(stated) = stated.filter(|&stated| stated != ty) {
            refuse!(name.span, "{name} is {}, not {}", types.describe(ty), types.describe(stated));
        }
        self.name_value(name, value)
    }

    fn assignment(&mut self, variable: VariableId) -> Result<StmtKind> {
        self.reader.cursor.expect("=")?;
        Ok(StmtKind::Set(variable, self.value(Some(self.function.variables[variable].ty))?))
    }

    fn declaration(&mut self, space: Space) -> Result<()> {
        let name = self.reader.cursor.name('$')?;
        self.reader.cursor.expect(":")?;
        let mut variable = Variable::new(name.name()?.stem, self.reader.ty()?, space);
        (variable.align, variable.span) = (self.reader.alignment()?, name.span);
        let id = self.function.variables.push(variable);
        self.push(name.span, StmtKind::Declare(id));
        if space == Space::Private && self.reader.cursor.is_at("=") {
            let kind = self.assignment(id)?;
            self.push(name.span, kind);
        }
        self.variables.define(name, id)
    }

    /// What follows `if`.
    fn branch(&mut self, start: Span) -> Result<()> {
        let condition = self.value(Some(Type::BOOL))?;
        let span = self.reader.cursor.since(start);
        let then = self.block()?;
        let otherwise = if !self.reader.cursor.eat("else") {
            Block::default()
        } else if self.reader.cursor.is_at("if") {
            self.nested(Self::statement)?
        } else {
            self.block()?
        };
        self.function.body.0.push(Stmt { kind: StmtKind::If { condition, then, otherwise }, span });
        Ok(())
    }

    fn labelled(&mut self, keyword: Token) -> Result<()> {
        let name = self.reader.cursor.next_if(|token| token.has_sigil('^'));
        let stem = name.map(Token::name).transpose()?.map(|name| name.stem);
        let label = self.function.labels.push(stem.unwrap_or_default());
        let span = self.reader.cursor.since(keyword.span);
        let (mark, outer_loop) = (self.labels.mark(), self.innermost_loop);
        name.map(|name| self.labels.define(name, label)).transpose()?;
        let kind = if keyword.text == "loop" {
            self.innermost_loop = Some(label);
            StmtKind::Loop { label, body: self.block()? }
        } else {
            StmtKind::Block { label, body: self.block()? }
        };
        self.labels.forget(mark);
        self.innermost_loop = outer_loop;
        self.function.body.0.push(Stmt { kind, span });
        Ok(())
    }

    /// The operations that give no value; `None` if `word` is not one.
    fn effect(&mut self, word: Token<'t>) -> Result<Option<StmtKind>> {
        let (name, mut options) = Options::split(word);
        const EFFECTS: [&str; 8] = [
            "store",
            "atomic_store",
            "write_image",
            "barrier",
            "sub_group_barrier",
            "fence",
            "wait_events",
            "trap",
        ];
        if !EFFECTS.contains(&name) {
            return Ok(None);
        }
        self.reader.cursor.expect("(")?;
        let kind = match name {
            "store" => {
                let pointer = self.value(None)?;
                let value = self.next_value(self.target(pointer))?;
                StmtKind::Store { pointer, value, access: options.access() }
            }
            "atomic_store" => {
                let pointer = self.value(None)?;
                let value = self.next_value(self.target(pointer))?;
                StmtKind::AtomicStore { pointer, value, ordering: options.atomic_ordering()? }
            }
            "write_image" => StmtKind::WriteImage {
                image: self.value(None)?,
                coordinates: self.next_value(None)?,
                colour: self.next_value(None)?,
            },
            "barrier" => {
                let scope = options.scope().unwrap_or(MemoryScope::WorkGroup);
                StmtKind::Barrier { flags: self.flags()?, scope }
            }
            "sub_group_barrier" => {
                let scope = options.scope().unwrap_or(MemoryScope::SubGroup);
                StmtKind::SubGroupBarrier { flags: self.flags()?, scope }
            }
            "trap" => {
                let text =
                    self.reader.cursor.kind(Kind::String, "a message in quotes")?.string()?;
                StmtKind::Trap { message: String::from_utf8_lossy(&text).into() }
            }
            "fence" => {
                let ordering = options.ordering()?.unwrap_or_else(|| {
                    Ordering::implicit_fence(options.take("loads"), options.take("stores"))
                });
                StmtKind::Fence { flags: self.flags()?, ordering }
            }
            _ => {
                let count = self.value(Some(Type::I32))?;
                StmtKind::WaitEvents { count, events: self.next_value(None)? }
            }
        };
        options.finish()?;
        self.reader.cursor.expect(")")?;
        Ok(Some(kind))
    }

    /// Some of `local`, `global` and `image` with `|` between them, or any `u32`.
    fn flags(&mut self) -> Result<Value> {
        let cursor = &mut self.reader.cursor;
        let (start, mut flags) = (cursor.here(), 0);
        while flags == 0 || cursor.eat("|") {
            let spaces = [("local", FENCE_LOCAL), ("global", FENCE_GLOBAL), ("image", FENCE_IMAGE)];
            match spaces.into_iter().find(|(name, _)| cursor.eat(name)) {
                Some((_, flag)) => flags |= flag,
                None if flags == 0 => return self.value(Some(Type::U32)),
                None => return Err(cursor.expected("`local`, `global` or `image`")),
            }
        }
        self.constant(start, Type::U32, flags.into())
    }
}
