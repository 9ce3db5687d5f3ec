//! Declarations of typedefs and objects, and the rules on address spaces.

use refkern_ir::{GlobalId, Space};

use super::{
    Parser,
    declarator::{Context, Declarator},
    scope::Meaning,
    specifier::Specifiers,
};
use crate::opencl::{
    lex::{Keyword, Tok},
    report::{Result, fail},
    tree::{Global, StmtKind},
    types::{Kind, Type},
};

impl Parser<'_> {
    /// A declaration, or a function's definition.
    pub(super) fn declaration(&mut self) -> Result<()> {
        if self.keyword() == Some(Keyword::StaticAssert) {
            return self.static_assertion();
        }
        self.check.contracts = self.contracts_at(self.position);
        let start = self.peek().span;
        let specifiers = self.specifiers()?;
        if self.eat(Tok::Semicolon) {
            let keyword =
                specifiers.named_at.and_then(|at| self.check.symbols.keyword(self.tokens[at].text));
            if !matches!(keyword, Some(Keyword::Struct | Keyword::Union | Keyword::Enum)) {
                self.check
                    .plain_extension(self.since(start), "a declaration that declares nothing");
            }
            return Ok(());
        }
        loop {
            let mut declarator = self.declarator(&specifiers, Context::Named)?;
            match declarator.params.take() {
                Some(_) if specifiers.storage == Some(Keyword::Typedef) => {
                    return fail(declarator.name.span, "OpenCL C has no function types");
                }
                Some(params) if self.at(Tok::LBrace) && self.function.is_none() => {
                    return self.function_definition(&specifiers, &declarator, params);
                }
                Some(params) => self.prototype(&specifiers, &declarator, &params)?,
                None if specifiers.storage == Some(Keyword::Typedef) => {
                    self.define_type(&specifiers, &declarator)?
                }
                None => self.object(&specifiers, &declarator)?,
            }
            if !self.eat(Tok::Comma) {
                return self.expect(Tok::Semicolon);
            }
        }
    }

    pub(super) fn static_assertion(&mut self) -> Result<()> {
        self.next();
        self.parenthesized(|this| {
            let (value, span) = this.constant_integer()?;
            let message = if this.eat(Tok::Comma) { this.string_literal()? } else { Vec::new() };
            match String::from_utf8_lossy(&message) {
                _ if value != 0 => Ok(()),
                message if message.is_empty() => fail(span, "static assertion failed"),
                message => fail(span, format!("static assertion failed: {message}")),
            }
        })?;
        self.expect(Tok::Semicolon)
    }

    fn define_type(
        &mut self,
        specifiers: &Specifiers,
        &Declarator { name, ty, attributes, .. }: &Declarator,
    ) -> Result<()> {
        if let Kind::Record(id) = ty.kind
            && self.check.unit.types.records[id].name.is_empty()
        {
            self.check.unit.types.records[id].name = self.text(name.text).into();
        }
        let ty = Type { align: attributes.aligned.or(ty.align), ..ty };
        self.declare(name, Meaning::Typedef { ty, is_address_sized: specifiers.is_address_sized })
    }

    fn object(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Result<()> {
        let in_kernel_scope = self.in_outermost_kernel_block();
        let is_static = self.function.is_none() || specifiers.storage.is_some();
        let problem = match declarator.ty.space() {
            _ if specifiers.is_kernel || specifiers.is_inline => {
                "only a function can be 'kernel' or 'inline'"
            }
            Space::Constant if is_static || in_kernel_scope => {
                return self.constant_object(specifiers, declarator);
            }
            _ if is_static => {
                "a program-scope or static variable must be in the constant address space"
            }
            Space::Private => return self.variable(specifiers, declarator),
            Space::Local if in_kernel_scope && self.at(Tok::Assign) => {
                "a variable in the local address space cannot have an initialiser"
            }
            Space::Local if in_kernel_scope => {
                let kernel = self.function().id;
                self.local_variables.push((kernel, declarator.name.span));
                return self.variable(specifiers, declarator);
            }
            Space::Local => {
                "the local address space is only for variables in a kernel's outermost block"
            }
            Space::Constant => {
                "the constant address space is only for variables at program scope or in a kernel's outermost block"
            }
            _ => "a variable cannot be in the global address space, though it can point there",
        };
        // Declared all the same, so that its uses are not reported too.
        let id = self.check.new_local(declarator.name.text, declarator.ty, declarator.name.span);
        self.declare(declarator.name, Meaning::Local(id))?;
        fail(declarator.name.span, problem)
    }

    fn variable(
        &mut self,
        specifiers: &Specifiers,
        &Declarator { name, mut ty, attributes, .. }: &Declarator,
    ) -> Result<()> {
        let id = self.check.new_local(name.text, ty, name.span);
        self.check.unit.locals[id].align = attributes.aligned.max(ty.align).unwrap_or(1);
        self.push(StmtKind::Declare(id), name.span);
        // A name whose type is inferred is not yet in scope in its own initialiser.
        let mut initial = None;
        if specifiers.is_inferred {
            initial = Some(self.inferring_initializer(&mut ty)?);
        }
        self.declare(name, Meaning::Local(id))?;
        if initial.is_none() && self.eat(Tok::Assign) {
            initial = Some(self.initializer(&mut ty)?);
        }
        self.check.size(ty.kind, &format!("'{}'", self.text(name.text)), name.span)?;
        self.check.unit.locals[id].ty = ty;
        let Some(initial) = initial else { return Ok(()) };
        if ty.qualifiers.is_const
            && !ty.qualifiers.is_volatile
            && !ty.kind.is_aggregate()
            && let Ok((value, unspecified)) = self.check.constant_data(ty.kind, &initial, name.span)
        {
            let local = &mut self.check.unit.locals[id];
            (local.value, local.unspecified) = (Some(value), unspecified);
        }
        let object = self.check.local(id, name.span);
        let stores = self.check.initialize(object, &initial)?;
        self.push(StmtKind::Expr(stores), name.span);
        Ok(())
    }

    fn constant_object(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Result<()> {
        let (name, is_extern) = (declarator.name, specifiers.storage == Some(Keyword::Extern));
        let mut ty = declarator.ty;
        if specifiers.is_inferred {
            // The initialiser is read twice: first for its type alone.
            let start = self.position;
            self.in_constant_data(|this| this.inferring_initializer(&mut ty))?;
            self.position = start;
        }
        let id = self.linked_global(specifiers, &Declarator { ty, params: None, ..*declarator })?;
        self.note_constant(specifiers, declarator, id);
        self.declare(name, Meaning::Global(id))?;
        let is_defined = self.check.unit.globals[id].value.is_some();
        match self.eat(Tok::Assign) {
            true if is_defined => {
                fail(name.span, format!("'{}' is already defined", self.text(name.text)))
            }
            true => {
                let mut ty = self.check.unit.globals[id].ty;
                let initial = self.in_constant_data(|this| this.initializer(&mut ty))?;
                let (value, unspecified) = self
                    .check
                    .required_constant(|check| check.constant_data(ty.kind, &initial, name.span))?;
                self.check.size(ty.kind, "this constant", name.span)?;
                let global = &mut self.check.unit.globals[id];
                (global.ty, global.value, global.span) = (ty, Some(value), name.span);
                global.unspecified = unspecified;
                Ok(())
            }
            false if is_extern || is_defined => Ok(()),
            false => {
                fail(name.span, "a variable in the constant address space must be initialised")
            }
        }
    }

    fn in_constant_data<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.in_constant_data, true);
        let result = rule(self);
        self.in_constant_data = outer;
        result
    }

    /// The global that an earlier declaration made, or else a new one.
    fn linked_global(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<GlobalId> {
        let has_linkage = specifiers.storage == Some(Keyword::Extern) || self.function.is_none();
        let &Declarator { name, ty, attributes, .. } = declarator;
        let align = attributes.aligned.max(ty.align).unwrap_or(1);
        let unit = &mut self.check.unit;
        match self.scopes.linked[name.text].as_ref().filter(|_| has_linkage) {
            Some(&Meaning::Global(id))
                if unit.types.are_compatible(unit.globals[id].ty.kind, ty.kind) =>
            {
                let global = &mut unit.globals[id];
                global.align = global.align.max(align);
                if matches!(global.ty.kind, Kind::Array(_, None)) {
                    global.ty = ty;
                }
                Ok(id)
            }
            Some(_) => fail(
                name.span,
                format!("'{}' is already declared with another type", self.text(name.text)),
            ),
            None => {
                let id = unit.globals.push(Global {
                    name: name.text,
                    ty,
                    align,
                    span: name.span,
                    is_external: has_linkage && specifiers.storage != Some(Keyword::Static),
                    value: None,
                    unspecified: Vec::new(),
                });
                if has_linkage {
                    self.scopes.linked[name.text] = Some(Meaning::Global(id));
                }
                Ok(id)
            }
        }
    }
}
