//! Prototypes and definitions of functions.

use refkern_ir::{Space, Span};
use rustc_hash::FxHashMap;

use super::{
    Parser,
    declarator::{Declarator, Params},
    jump::OpenSwitch,
    scope::Meaning,
    specifier::Specifiers,
};
use crate::opencl::{
    lex::{Keyword, Symbol, Symbols, Tok, Token},
    limits,
    report::{Result, fail, past_limit},
    tree::{Block, BlockId, Body, Function, FunctionId, LabelId},
    types::{Kind, Type},
};

/// What is known of the function being read.
pub struct FunctionState {
    pub id: FunctionId,
    pub body: Body,
    /// The block that statements now go into.
    pub block: BlockId,
    pub labels: FxHashMap<Symbol, LabelId>,
    pub switches: Vec<OpenSwitch>,
    pub loops: usize,
}

impl Parser<'_> {
    /// The function being read, for a construct that can only be within one.
    pub(super) fn function(&mut self) -> &mut FunctionState {
        self.function.as_mut().expect("statements are read only within a function")
    }

    pub(super) fn in_outermost_kernel_block(&self) -> bool {
        let is_it = |f: &FunctionState| {
            f.block == f.body.block && self.check.unit.functions[f.id].is_kernel
        };
        self.function.as_ref().is_some_and(is_it)
    }

    pub(super) fn prototype(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        params: &Params,
    ) -> Result<()> {
        // Some kernels declare `printf` for themselves.
        if params.is_variadic && self.text(declarator.name.text) == "printf" {
            self.check
                .extension(declarator.name.span, "another declaration of the built-in 'printf'");
            return Ok(());
        }
        self.declare_function(specifiers, declarator, params).map(drop)
    }

    pub(super) fn function_definition(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        params: Params,
    ) -> Result<()> {
        let name = declarator.name;
        let id = self.declare_function(specifiers, declarator, &params)?;
        if self.check.unit.functions[id].body.is_some() {
            return fail(name.span, format!("'{}' is already defined", self.text(name.text)));
        } else if declarator.ty.kind != Kind::Void {
            self.check.size(declarator.ty.kind, "the result", name.span)?;
        }
        let block = self.check.unit.blocks.push(Block::default());

        let body = Body {
            type_names: self.spell_types(&params),
            params: params.locals,
            contracts: true,
            block,
            calls: Vec::new(),
            gotos: Vec::new(),
            cases: Vec::new(),
        };
        let labels = FxHashMap::default();
        self.function =
            Some(FunctionState { id, body, block, labels, switches: Vec::new(), loops: 0 });
        let start = self.position;
        let read = self.scoped(Self::function_body);
        self.function().body.contracts = self.contracts_since(start);
        let function = &mut self.check.unit.functions[id];
        (function.body, function.span) = (self.function.take().map(|state| state.body), name.span);
        read
    }

    /// Whether any code from this token on was read with contraction allowed.
    fn contracts_since(&self, start: usize) -> bool {
        (start..self.position).any(|at| {
            !matches!(self.tokens[at].kind, Tok::LBrace | Tok::RBrace) && self.contracts_at(at)
        })
    }

    pub(super) fn contracts_at(&self, token: usize) -> bool {
        let changes = self.contraction.partition_point(|&(from, _)| from <= token);
        self.contraction[..changes].last().is_none_or(|&(_, contracts)| contracts)
    }

    fn function_body(&mut self) -> Result<()> {
        for id in self.function().body.params.clone() {
            let local = &self.check.unit.locals[id];
            let name = Token::new(Tok::Name, local.name, local.span);
            self.check.size(local.ty.kind, "this parameter", name.span)?;
            if name.text == Symbols::EMPTY {
                self.check.plain_extension(name.span, "a parameter with no name in a definition");
            } else {
                self.declare(name, Meaning::Local(id))?;
            }
        }
        self.braced_statements()?;
        self.check_labels()
    }

    fn declare_function(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        params: &Params,
    ) -> Result<FunctionId> {
        let &Declarator { name, ty, attributes, .. } = declarator;
        self.check_signature(specifiers, declarator, params)?;
        if specifiers.is_kernel {
            self.note_kernel_parameters(params);
        }
        let is_extern = specifiers.storage == Some(Keyword::Extern);
        let function = Function {
            name: name.text,
            span: name.span,
            result: ty.kind,
            params: params.locals.iter().map(|&id| self.check.unit.locals[id].ty).collect(),
            is_kernel: specifiers.is_kernel,
            is_overloadable: attributes.is_overloadable,
            is_internal: !is_extern && (specifiers.is_inline || specifiers.storage.is_some()),
            is_static: specifiers.storage == Some(Keyword::Static),
            required_local_size: attributes.required_local_size,
            required_sub_group_size: attributes.required_sub_group_size,
            attributes: self.spell_attributes(&attributes),
            body: None,
        };
        let mut overloads = match &self.scopes.linked[name.text] {
            Some(Meaning::Functions(overloads)) => overloads.to_vec(),
            Some(_) => {
                return fail(name.span, format!("'{}' is already declared", self.text(name.text)));
            }
            None => Vec::new(),
        };
        let id = self.merge_function(function, &mut overloads)?;
        let meaning = Meaning::Functions(overloads.into());
        self.scopes.linked[name.text] = Some(meaning.clone());
        self.declare(name, meaning).and(Ok(id))
    }

    /// Adds a declaration to the function that it repeats, or else to the overloads of its name.
    fn merge_function(
        &mut self,
        new: Function,
        overloads: &mut Vec<FunctionId>,
    ) -> Result<FunctionId> {
        let (name, functions) = (self.text(new.name), &mut self.check.unit.functions);
        let kinds = |function: &Function| {
            function.params.iter().map(|param| param.kind).collect::<Vec<_>>()
        };
        let wanted = kinds(&new);
        let same = overloads.iter().copied().find(|&id| kinds(&functions[id]) == wanted);
        match same {
            Some(id) if functions[id].result == new.result => {
                let old = &mut functions[id];
                if new.is_static && !old.is_static {
                    let what = "this 'static' declaration follows one that is not";
                    self.check.report.unportable(new.span, what);
                }
                old.is_kernel |= new.is_kernel;
                old.is_internal |= new.is_internal;
                old.is_static |= new.is_static;
                let added: Vec<_> = new
                    .attributes
                    .into_iter()
                    .filter(|text| !old.attributes.contains(text))
                    .collect();
                old.attributes.extend(added);
                old.required_local_size = old.required_local_size.or(new.required_local_size);
                old.required_sub_group_size =
                    old.required_sub_group_size.or(new.required_sub_group_size);
                Ok(id)
            }
            None if overloads.len() >= limits::OVERLOADS => past_limit(
                new.span,
                &format!("the number of overloads of '{name}'"),
                limits::OVERLOADS,
            ),
            None if new.is_overloadable
                || overloads.iter().all(|&id| functions[id].is_overloadable) =>
            {
                Ok(*overloads.push_mut(functions.push(new)))
            }
            _ => fail(new.span, format!("'{name}' is already declared with another type")),
        }
    }

    fn check_signature(
        &self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        params: &Params,
    ) -> Result<()> {
        let result = declarator.ty;
        let problem = match specifiers.is_kernel {
            _ if params.is_variadic => "OpenCL C has no variadic functions but printf",
            _ if result.kind.is_array() => "a function cannot return an array",
            _ if result.space() != Space::Private => {
                "a function's result cannot itself have an address space"
            }
            true if result.kind != Kind::Void => "a kernel must return 'void'",
            true if specifiers.storage == Some(Keyword::Static) => "a kernel cannot be 'static'",
            true => {
                let mut locals = params.locals.iter().map(|&id| &self.check.unit.locals[id]);
                return locals
                    .try_for_each(|param| self.check_kernel_parameter(param.ty, param.span));
            }
            false => return Ok(()),
        };
        fail(declarator.name.span, problem)
    }

    fn check_kernel_parameter(&self, ty: Type, span: Span) -> Result<()> {
        if matches!(ty.kind, Kind::BOOL | Kind::Event) {
            return fail(
                span,
                format!("a kernel's parameter cannot be '{}'", self.check.describe(ty.kind)),
            );
        } else if self
            .check
            .unit
            .types
            .target(ty.kind)
            .is_some_and(|to| matches!(to.space(), Space::Private | Space::Generic))
        {
            return fail(
                span,
                "a kernel's pointer must point to the global, constant or local address space",
            );
        }
        Ok(())
    }
}
