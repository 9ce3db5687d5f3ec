//! Declarations that refkern accepts and the specification does not.

use std::iter::successors;

use refkern_ir::{GlobalId, Scalar, Space, Span};
use rustc_hash::FxHashSet;

use super::{
    Parser,
    declarator::{Context, Declarator, Params},
    scope::Meaning,
    specifier::Specifiers,
};
use crate::opencl::{
    Choice,
    builtins::WIDE_ATOMICS,
    lex::{Keyword, Tok, Token},
    types::{Kind, Type, builtin_typedef},
};

/// The keywords that start with `_` and are not from C11 or GNU C.
const STANDARD_KEYWORDS: [&str; 10] = [
    "_Bool",
    "__attribute__",
    "__constant",
    "__global",
    "__kernel",
    "__local",
    "__private",
    "__read_only",
    "__read_write",
    "__write_only",
];

/// Whether this is a keyword of a part of OpenCL C that refkern does not offer, and so a name here.
fn is_other_keyword(name: &str, version: u32) -> bool {
    match name {
        "generic" | "__generic" => version < 200,
        _ => name == "pipe" && version >= 200,
    }
}

/// Whether no program may give a type this name: `quad`, `bool2`, `int5` or `float4x4`.
fn is_reserved_for_types(name: &str) -> bool {
    let without_count = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let stem = &name[..without_count(name)];
    let has_count = stem.len() < name.len();
    let is_matrix = stem.strip_suffix('x').is_some_and(|rows| {
        without_count(rows) < rows.len()
            && matches!(&rows[..without_count(rows)], "float" | "double")
    });
    let is_component = Scalar::ALL.into_iter().any(|scalar| scalar.opencl_name() == stem);
    stem == "quad" || (has_count && (is_component || is_matrix))
}

impl Parser<'_> {
    pub(super) fn note_keywords(&mut self) {
        for token in self.tokens {
            let text = self.text(token.text);
            let is_keyword = self.check.symbols.keyword(token.text).is_some();
            if is_keyword && text.starts_with('_') && !STANDARD_KEYWORDS.contains(&text) {
                match text {
                    "_Noreturn" | "_Generic" => {
                        self.check.extension(token.span, format_args!("'{text}'"))
                    }
                    _ => self.check.plain_extension(token.span, format_args!("'{text}'")),
                }
            } else if is_other_keyword(text, self.check.language.version) {
                self.check
                    .plain_extension(token.span, format_args!("the keyword '{text}' as a name"));
            }
        }
    }

    /// Carries out each `#pragma OPENCL EXTENSION` that lies before the next token.
    pub(super) fn follow_pragmas(&mut self) {
        while let [(from, name, enables), ref later @ ..] = *self.extension_pragmas
            && from <= self.position
        {
            let name = self.text(name);
            let extensions = &mut self.check.dialect.extensions;
            match name {
                _ if enables => _ = extensions.insert(name),
                "all" => extensions.clear(),
                _ => _ = extensions.remove(name),
            }
            self.extension_pragmas = later;
        }
    }

    pub(super) fn note_specifiers(&mut self, specifiers: &Specifiers, span: Span) {
        let kind = specifiers.ty.kind;
        if kind.is_int128() {
            self.check.extension(span, "an integer of 128 bits, such as 'long long'");
        } else if kind.is_vector() {
            self.check.require_type(kind, span);
        }
        if kind.scalar() == Some(Scalar::F64) && self.check.language.version < 120 {
            self.check.require_pragma("cl_khr_fp64", span, "'double'");
        }
        if matches!(kind, Kind::Atomic(scalar) if scalar.size() == 8) {
            for extension in WIDE_ATOMICS {
                self.check.require_pragma(extension, span, "an atomic type of 64 bits");
            }
        }
        if matches!(specifiers.storage, Some(Keyword::Static | Keyword::Extern)) {
            self.check.require_version(120, span, "'static' or 'extern'");
        }
    }

    pub(super) fn note_declarator(
        &mut self,
        specifiers: &Specifiers,
        context: Context,
        declarator: &Declarator,
    ) {
        let span = declarator.name.span;
        if let Some(what) = self.misplaced_word(specifiers, context, declarator) {
            self.check.extension(span, what);
        }
        let kind = self.check.unit.types.innermost(declarator.ty.kind);
        if context != Context::TypeName && specifiers.storage != Some(Keyword::Typedef) {
            self.check.require_type(kind, span);
        }
        if specifiers.ty.qualifiers.is_restrict
            && !self.check.unit.types.innermost(specifiers.ty.kind).is_pointer()
        {
            self.check.plain_extension(span, "'restrict' on anything but a pointer");
        }
        if specifiers.ty.kind == Kind::Event && specifiers.ty.space() != Space::Private {
            self.check.extension(span, "an 'event_t' outside the private address space");
        }
    }

    fn misplaced_word(
        &self,
        specifiers: &Specifiers,
        context: Context,
        declarator: &Declarator,
    ) -> Option<&'static str> {
        let is_function = declarator.params.is_some();
        let has_kernel_attribute = declarator.attributes.of_kernel.iter().any(Option::is_some);
        let is_static = specifiers.storage == Some(Keyword::Static);
        Some(if !is_function && (specifiers.is_kernel || specifiers.is_inline) {
            "'kernel' or 'inline' on anything but a function"
        } else if has_kernel_attribute && !specifiers.is_kernel {
            "a kernel's attribute on anything but a kernel"
        } else if context == Context::TypeName && specifiers.storage.is_some() {
            "a storage class in a type's name"
        } else if is_function && declarator.ty.qualifiers.space.is_some() {
            "an address space on a function's result"
        } else if is_function && self.function.is_some() && (is_static || specifiers.is_kernel) {
            "declaring a kernel or a 'static' function within a function"
        } else {
            return None;
        })
    }

    /// Notes a declaration of a global that does not suit its place, or the earlier ones.
    pub(super) fn note_global(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        id: GlobalId,
    ) {
        let (span, global) = (declarator.name.span, &self.check.unit.globals[id]);
        let (is_static, is_extern) = (
            specifiers.storage == Some(Keyword::Static),
            specifiers.storage == Some(Keyword::Extern),
        );
        let (in_function, is_initialized) = (self.function.is_some(), self.at(Tok::Assign));
        let changes_linkage = !in_function && !is_extern && is_static == global.is_external;
        let is_constant = global.ty.space() == Space::Constant;
        if changes_linkage
            || global.ty.qualifiers != declarator.ty.in_space(global.ty.space()).qualifiers
        {
            let what = if is_constant { "constant" } else { "variable" };
            self.check.extension(span, format_args!("declarations of one {what} that disagree"));
        } else if is_constant && !is_extern && !is_initialized && global.value.is_some() {
            self.check.extension(span, "a constant with neither 'extern' nor an initialiser");
        } else if in_function && is_extern && is_initialized {
            self.check.extension(span, "an initialiser for an 'extern' variable in a function");
        } else if is_constant && matches!(global.ty.kind, Kind::Atomic(_)) {
            self.check.plain_extension(span, "an atomic in the constant address space");
        } else if in_function && is_static {
            self.check.require_version(200, span, "a 'static' variable in a function");
        }
    }

    /// Notes the declaration of a name that the language has a meaning for.
    pub(super) fn note_name(&mut self, name: Token, meaning: &Meaning) {
        let text = self.text(name.text);
        let is_function = matches!(meaning, Meaning::Functions(_));
        let is_reserved = builtin_typedef(text).is_some()
            || (self.check.predeclared(text).is_some() && self.scopes.ordinary.is_at_file_scope())
            || text.starts_with("__")
            || (matches!(meaning, Meaning::Typedef { .. }) && is_reserved_for_types(text));
        if is_reserved {
            self.check.plain_extension(
                name.span,
                format_args!("a declaration of the reserved name '{text}'"),
            );
        } else if is_function && text == "main" {
            self.check.plain_extension(name.span, "a function called 'main'");
        } else if (is_function || self.scopes.ordinary.is_at_file_scope())
            && let Some(builtin) = self.check.builtin(text)
            && builtin.first_version(text) <= self.check.language.version
        {
            self.check
                .extension(name.span, format_args!("another declaration of the built-in '{text}'"));
        }
    }

    /// What a kernel's parameter may not be or hold, if an object so declared is or holds that.
    pub(super) fn unpassable(&self, specifiers: &Specifiers, ty: Type) -> Option<&'static str> {
        let types = &self.check.unit.types;
        match types.innermost(ty.kind) {
            Kind::BOOL => Some("a 'bool'"),
            Kind::Scalar(_) if specifiers.is_address_sized => {
                Some("a 'size_t', 'ptrdiff_t', 'intptr_t' or 'uintptr_t'")
            }
            Kind::Pointer(_) if self.check.language.version < 200 => Some("a struct's pointer"),
            kind if self.leads_to_unshared(kind) => Some("a private or generic pointer"),
            Kind::Record(id) => types.records[id].unpassable,
            _ => None,
        }
    }

    /// Whether this is a pointer, or one to a pointer, into a space that the host cannot name.
    fn leads_to_unshared(&self, kind: Kind) -> bool {
        let types = &self.check.unit.types;
        let mut targets = successors(types.target(kind), |target| types.target(target.kind));
        targets.any(|target| matches!(target.space(), Space::Private | Space::Generic))
    }

    /// A size or an alignment, which is `bytes` unless it is to be chosen otherwise.
    pub(super) fn chosen_size(
        &mut self,
        mut bytes: u64,
        kind: Kind,
        may_be_address: bool,
        span: Span,
    ) -> u64 {
        let types = &self.check.unit.types;
        let (has_address, has_bool) = match types.innermost(kind) {
            Kind::BOOL => (false, true),
            Kind::Pointer(_) => (true, false),
            Kind::LONG | Kind::ULONG | Kind::Atomic(Scalar::I64 | Scalar::U64) => {
                (may_be_address, false)
            }
            Kind::Record(id) if types.records[id].unpassable.is_some() => (true, true),
            _ => (false, false),
        };
        if has_bool && self.check.report.chooses_otherwise(Choice::BoolSize, span) {
            bytes *= 4;
        }
        if has_address && self.check.report.chooses_otherwise(Choice::AddressSize, span) {
            bytes = bytes.div_ceil(2);
        }
        bytes
    }

    pub(super) fn note_kernel_parameters(&mut self, params: &Params) {
        for (&id, specifiers) in params.locals.iter().zip(&params.specifiers) {
            let (ty, span) = (self.check.unit.locals[id].ty, self.check.unit.locals[id].span);
            match self.check.unit.types.target(ty.kind) {
                Some(target) if self.check.unit.types.innermost(target.kind).is_pointer() => {
                    self.check.require_version(200, span, "a kernel's pointer to a pointer");
                    if self.check.language.version >= 200 && self.leads_to_unshared(ty.kind) {
                        self.check.extension(
                            span,
                            "a private or generic pointer in a kernel's parameter",
                        );
                    }
                }
                None if let Some(what) = self.unpassable(specifiers, ty) => {
                    self.check.extension(span, format_args!("{what} in a kernel's parameter"));
                }
                _ => {}
            }
        }
    }

    pub(super) fn note_members(&mut self, members: &[Declarator], span: Span) {
        match members.last() {
            None => self.check.extension(span, "a struct or union with no members"),
            Some(last) if matches!(last.ty.kind, Kind::Array(_, None)) => {
                self.check.plain_extension(last.name.span, "a flexible array member");
            }
            Some(_) => {}
        }
    }

    /// The specification leaves it to each implementation whether such a kernel can be called.
    pub(super) fn note_called_kernels(&mut self) {
        let bodies =
            self.check.unit.functions.values().filter_map(|function| function.body.as_ref());
        let called: FxHashSet<_> = bodies.flat_map(|body| &body.calls).copied().collect();
        if let Some(&(_, span)) = self.local_variables.iter().find(|(id, _)| called.contains(id)) {
            let what = "a driver may refuse a local variable in a kernel that is also called";
            self.check.report.unportable(span, what);
        }
    }
}
