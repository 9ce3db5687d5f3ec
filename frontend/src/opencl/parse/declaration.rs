//! Declarations of typedefs and objects, and the rules on address spaces.

use refkern_ir::Space;

use super::{
    Parser,
    declarator::{Context, Declarator},
    scope::Meaning,
    specifier::Specifiers,
};
use crate::opencl::{
    lex::{Keyword, Tok},
    report::{Result, fail},
    tree::StmtKind,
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
        if declarator.ty.kind == Kind::Sampler && self.constant_sampler(specifiers, declarator)? {
            return Ok(());
        }
        let in_kernel_scope = self.in_outermost_kernel_block();
        let is_static = self.function.is_none() || specifiers.storage.is_some();
        let problem = match declarator.ty.space() {
            _ if specifiers.is_kernel || specifiers.is_inline => {
                "only a function can be 'kernel' or 'inline'"
            }
            Space::Constant if is_static || in_kernel_scope => {
                return self.global(specifiers, declarator, Space::Constant);
            }
            Space::Generic => {
                "a variable cannot be in the generic address space, though it can point there"
            }
            _ if is_static && self.has_program_variables() => {
                match declarator.ty.qualifiers.space {
                    _ if self.check.unit.types.innermost(declarator.ty.kind) == Kind::Event => {
                        "a program-scope or static variable cannot be an 'event_t'"
                    }
                    None | Some(Space::Global) => {
                        return self.global(specifiers, declarator, Space::Global);
                    }
                    Some(_) => {
                        "a program-scope or static variable must be in the global or the constant address space"
                    }
                }
            }
            _ if is_static && self.check.language.version >= 200 => {
                "a program-scope or static variable must be in the constant address space, since the device lacks __opencl_c_program_scope_global_variables"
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
            _ if self.has_program_variables() => {
                "a function's variable in the global address space must be 'static' or 'extern'"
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
            if matches!(ty.kind, Kind::Atomic(_)) {
                return fail(
                    name.span,
                    "only an atomic in the global address space can have an initialiser",
                );
            }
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
}
