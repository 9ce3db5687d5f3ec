//! The words that start a declaration.

use refkern_ir::{ImageAccess, Scalar, Space, Span};

use super::{Parser, attribute::Attributes};
use crate::opencl::{
    language::GENERIC_SPACE,
    lex::{Keyword, Tok, Token},
    report::{Result, fail},
    types::{Kind, Qualifiers, Type},
};

#[derive(Clone, Copy)]
pub struct Specifiers {
    pub ty: Type,
    /// The position of the typedef's name or the keyword that gave the type.
    pub named_at: Option<usize>,
    /// `Typedef`, `Extern` or `Static`.
    pub storage: Option<Keyword>,
    /// The type is `size_t` or one of its kin.
    pub is_address_sized: bool,
    /// The type is `__auto_type`, and stands here as `void`.
    pub is_inferred: bool,
    pub is_kernel: bool,
    pub is_inline: bool,
    pub attributes: Attributes,
}

/// The words that make up a type, which C takes in any order.
#[derive(Default)]
struct Words {
    base: Option<Type>,
    base_at: Option<usize>,
    is_signed: Option<bool>,
    shorts: u32,
    longs: u32,
    access: Option<(ImageAccess, Span)>,
}

impl Words {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.is_signed.is_none() && self.shorts + self.longs == 0
    }

    fn resolve(&self) -> Option<Type> {
        let size = match (self.base.map_or(Kind::INT, |base| base.kind), self.shorts, self.longs) {
            (_, 0, 0) if self.is_signed.is_none() => return self.base,
            (Kind::Scalar(Scalar::I8), 0, 0) => 1,
            (Kind::INT, 1, 0) => 2,
            (Kind::INT, 0, 0) => 4,
            (Kind::INT, 0, 1) => 8,
            (Kind::INT, 0, 2) | (Kind::Int128 { .. }, 0, 0) => {
                return Some(Kind::Int128 { is_signed: self.is_signed.unwrap_or(true) }.into());
            }
            _ => return None,
        };
        Some(Kind::Scalar(Scalar::int(size, self.is_signed.unwrap_or(true))?).into())
    }
}

fn named_by(keyword: Keyword) -> Option<Kind> {
    Some(match keyword {
        Keyword::Void | Keyword::AutoType => Kind::Void,
        Keyword::Int128 => Kind::Int128 { is_signed: true },
        Keyword::Bool => Kind::BOOL,
        Keyword::Char => Kind::Scalar(Scalar::I8),
        Keyword::Int => Kind::INT,
        Keyword::Half => Kind::Scalar(Scalar::F16),
        Keyword::Float => Kind::Scalar(Scalar::F32),
        Keyword::Double => Kind::Scalar(Scalar::F64),
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether the token that lies `ahead` starts a type's name or a declaration.
    pub(super) fn starts_type(&self, ahead: usize) -> bool {
        use Keyword::*;
        let token = self.peek_at(ahead);
        match self.check.symbols.keyword(token.text) {
            Some(Short | Long | Signed | Unsigned | Struct | Union | Enum | Typeof) => true,
            Some(Const | Volatile | Restrict | Space(_) | Access(_) | Attribute | Alignas) => true,
            Some(Typedef | Extern | Static | Automatic | Inline | Noreturn | Kernel) => true,
            Some(other) => named_by(other).is_some(),
            None => {
                self.is_generic_word(token)
                    || (token.kind == Tok::Name && self.typedef(token.text).is_some())
            }
        }
    }

    /// Whether this names the generic address space, as it does from OpenCL C 2.0 on.
    fn is_generic_word(&self, token: Token) -> bool {
        self.check.language.version >= 200
            && matches!(self.text(token.text), "generic" | "__generic")
    }

    /// Reads one qualifier, if one is next.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> Result<bool> {
        let mut keyword = self.keyword();
        if self.is_generic_word(self.peek()) {
            self.check.require(&[GENERIC_SPACE], self.peek().span, "the generic address space")?;
            keyword = Some(Keyword::Space(Space::Generic));
        }
        match keyword {
            Some(Keyword::Const) => qualifiers.is_const = true,
            Some(Keyword::Volatile) => qualifiers.is_volatile = true,
            Some(Keyword::Restrict) => qualifiers.is_restrict = true,
            Some(Keyword::Space(space)) => {
                let added = Qualifiers { space: Some(space), ..Qualifiers::default() };
                *qualifiers = merge(*qualifiers, added, self.peek().span)?;
            }
            _ => return Ok(false),
        }
        self.next();
        Ok(true)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let start = self.peek().span;
        self.follow_pragmas();
        let (mut words, mut qualifiers) = (Words::default(), Qualifiers::default());
        let mut found = Specifiers {
            ty: Kind::Void.into(),
            named_at: None,
            storage: None,
            is_address_sized: false,
            is_inferred: false,
            is_kernel: false,
            is_inline: false,
            attributes: Attributes::default(),
        };
        while self.qualifier(&mut qualifiers)?
            || self.type_word(&mut words)?
            || self.other_word(&mut found)?
        {}
        if words.is_empty() {
            return self.missing_type();
        }
        let Some(mut ty) = words.resolve() else {
            return fail(self.since(start), "these words do not make a type that OpenCL C has");
        };
        if let Some((access, span)) = words.access {
            ty = self.with_access(ty, access, span)?;
        }
        if ty.kind.scalar() == Some(Scalar::F64) && !self.has_double {
            return fail(self.since(start), "'double' needs the extension cl_khr_fp64");
        }
        let ty = Type { qualifiers: merge(ty.qualifiers, qualifiers, self.since(start))?, ..ty };
        found.ty = self.vectorized(ty, &mut found.attributes)?;
        found.named_at = words.base_at.filter(|_| found.ty.kind == ty.kind);
        if let Some(word) = found.named_at.map(|at| self.tokens[at].text) {
            found.is_address_sized = self.is_address_sized(word);
            found.is_inferred = self.check.symbols.keyword(word) == Some(Keyword::AutoType);
        }
        self.note_specifiers(&found, self.since(start));
        Ok(found)
    }

    fn missing_type<T>(&self) -> Result<T> {
        if !self.at_identifier() {
            return self.expected("a type");
        }
        let is_pipe = self.text(self.peek_at(1).text) == "pipe";
        let word = self.peek_at(is_pipe.into());
        let name = self.text(word.text);
        fail(
            word.span,
            self.check.absence(name).unwrap_or_else(|| format!("unknown type '{name}'")),
        )
    }

    fn type_word(&mut self, words: &mut Words) -> Result<bool> {
        let (position, token) = (self.position, self.peek());
        let mut base = None;
        match self.keyword() {
            Some(Keyword::Short) => words.shorts += 1,
            Some(Keyword::Long) => words.longs += 1,
            Some(Keyword::Access(access)) => {
                if words.access.replace((access, token.span)).is_some_and(|old| old.0 != access) {
                    return fail(token.span, "an image can have only one access qualifier");
                }
            }
            Some(sign @ (Keyword::Signed | Keyword::Unsigned)) if words.is_signed.is_none() => {
                words.is_signed = Some(sign == Keyword::Signed);
            }
            Some(Keyword::Struct | Keyword::Union | Keyword::Enum | Keyword::Typeof) => {}
            Some(keyword) if let Some(kind) = named_by(keyword) => base = Some(kind.into()),
            None if words.is_empty()
                && let Some(ty) = self.typedef(token.text) =>
            {
                base = Some(ty)
            }
            _ => return Ok(false),
        }
        self.next();
        let base = match self.check.symbols.keyword(token.text) {
            Some(Keyword::Struct) => Some(self.record(false)?.into()),
            Some(Keyword::Union) => Some(self.record(true)?.into()),
            Some(Keyword::Enum) => Some(self.enumeration()?.into()),
            Some(Keyword::Typeof) => Some(self.parenthesized(Self::type_or_type_of)?),
            _ => base,
        };
        if base.is_some() && words.base.is_some() {
            return fail(token.span, "a declaration can have only one type; is a ';' missing?");
        }
        if base.is_some() {
            (words.base, words.base_at) = (base, Some(position));
        }
        Ok(true)
    }

    fn type_or_type_of(&mut self) -> Result<Type> {
        if self.starts_type(0) {
            return self.type_name();
        }
        let expr = self.expression()?;
        let mut ty = self.check.ty(expr);
        ty.qualifiers.space = ty.qualifiers.space.filter(|&space| space != Space::Private);
        Ok(ty)
    }

    fn other_word(&mut self, found: &mut Specifiers) -> Result<bool> {
        match self.keyword() {
            Some(Keyword::Attribute) => {
                return self.attributes(&mut found.attributes).and(Ok(true));
            }
            Some(Keyword::Alignas) => {
                self.next();
                let bytes = self.parenthesized(Self::alignment)?;
                found.attributes.aligned = found.attributes.aligned.max(Some(bytes));
                return Ok(true);
            }
            Some(storage @ (Keyword::Typedef | Keyword::Extern | Keyword::Static)) => {
                let span = self.peek().span;
                match found.storage.replace(storage) {
                    Some(old) if old == storage => {
                        self.check.plain_extension(span, "a repeated storage class")
                    }
                    Some(_) => return fail(span, "a declaration can have only one storage class"),
                    None => {}
                }
            }
            Some(Keyword::Automatic) => {
                return fail(self.peek().span, "OpenCL C has no 'auto' or 'register'");
            }
            Some(Keyword::Kernel) => found.is_kernel = true,
            Some(Keyword::Inline) => found.is_inline = true,
            Some(Keyword::Noreturn | Keyword::Extension) => {}
            _ => return Ok(false),
        }
        self.next();
        Ok(true)
    }
}

fn merge(a: Qualifiers, b: Qualifiers, span: Span) -> Result<Qualifiers> {
    match (a.space, b.space) {
        (Some(a), Some(b)) if a != b => fail(
            span,
            format!("a type cannot be in two address spaces, {} and {}", a.name(), b.name()),
        ),
        _ => Ok(a.union(b)),
    }
}
