//! Declarators: a name, with the pointers, arrays and parameters around it.

use refkern_ir::{Space, Span, limits};

use super::{Parser, attribute::Attributes, scope::Meaning, specifier::Specifiers};
use crate::opencl::{
    lex::{Keyword, Symbols, Tok, Token},
    report::{Result, fail, past_limit},
    tree::LocalId,
    types::{Kind, Qualifiers, Type},
};

pub struct Declarator {
    /// Its text is empty where there is no name.
    pub name: Token,
    /// For a function, the type returned.
    pub ty: Type,
    pub params: Option<Params>,
    /// With those of the specifiers.
    pub attributes: Attributes,
}

#[derive(Default)]
pub struct Params {
    pub locals: Vec<LocalId>,
    pub specifiers: Vec<Specifiers>,
    pub is_variadic: bool,
}

/// One step from a type to a derived one.
enum Step {
    Pointer(Qualifiers),
    /// With the qualifiers that a parameter may have between its brackets, if any word is there.
    Array(Option<u32>, Option<Qualifiers>),
    Function(Params),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Named,
    Parameter,
    TypeName,
}

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Result<Type> {
        let specifiers = self.specifiers()?;
        let declarator = self.declarator(&specifiers, Context::TypeName)?;
        match declarator.params {
            Some(_) => fail(declarator.name.span, "OpenCL C has no function types"),
            None => Ok(declarator.ty),
        }
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        context: Context,
    ) -> Result<Declarator> {
        let mut attributes = specifiers.attributes;
        let (name, steps) = self.steps(context, &mut attributes)?;
        self.attributes(&mut attributes)?;
        let (mut ty, mut params) = (self.vectorized(specifiers.ty, &mut attributes)?, None);
        let count = steps.len();
        if self.check.unit.types.depth(ty.kind) as usize + count > limits::TYPE_NESTING as usize {
            return past_limit(name.span, "the nesting of this type", limits::TYPE_NESTING);
        }
        let mut in_brackets = Qualifiers::default();
        for (index, step) in steps.into_iter().enumerate() {
            match step {
                _ if params.is_some() => {
                    return fail(name.span, "OpenCL C has no function pointers");
                }
                Step::Pointer(qualifiers) => {
                    ty = Type::from(self.check.unit.types.declared_pointer(ty))
                        .qualified(qualifiers);
                }
                Step::Array(len, qualifiers) => {
                    if qualifiers.is_some() && (context != Context::Parameter || index + 1 < count)
                    {
                        let what =
                            "'static' or a qualifier in any brackets but a parameter's first";
                        self.check.extension(name.span, what);
                    }
                    (ty, in_brackets) =
                        (self.array(ty, len, name.span)?, qualifiers.unwrap_or_default())
                }
                Step::Function(list) => params = Some(list),
            }
        }
        if context == Context::Parameter
            && ty.kind.is_array()
            && let Some(element) = self.check.unit.types.element(ty)
        {
            ty = Type::from(self.check.unit.types.declared_pointer(element)).qualified(in_brackets);
        }
        let is_plain_name = count == 0 && context == Context::Named;
        if specifiers.is_inferred && !(is_plain_name && self.at(Tok::Assign)) {
            return fail(
                name.span,
                "'__auto_type' takes a variable's plain name and an initialiser",
            );
        }
        let declarator = Declarator { name, ty, params, attributes };
        self.check_opaque(specifiers, context, &declarator)?;
        self.note_declarator(specifiers, context, &declarator);
        Ok(declarator)
    }

    pub(super) fn array(&mut self, element: Type, len: Option<u32>, span: Span) -> Result<Type> {
        let each = self.check.size(element.kind, "the array's element", span)?;
        if each.saturating_mul(len.unwrap_or(0).into()) > limits::TYPE_BYTES {
            return past_limit(
                span,
                "the size of this array",
                format!("{} bytes", limits::TYPE_BYTES),
            );
        }
        if !each.is_multiple_of(self.check.unit.types.align(element).into()) {
            self.check.extension(span, "an array whose elements are aligned beyond their size");
        }
        if len == Some(0) {
            self.check.extension(span, "an array of no elements");
        }
        Ok(self.check.unit.types.array_of(element, len))
    }

    /// The name, and the steps in the order that they apply to the specifiers' type.
    fn steps(
        &mut self,
        context: Context,
        attributes: &mut Attributes,
    ) -> Result<(Token, Vec<Step>)> {
        let mut steps = Vec::new();
        self.attributes(attributes)?;
        while self.eat(Tok::Star) {
            steps.push(Step::Pointer(self.qualifier_list(attributes)?));
        }
        let (name, inner) = if self.at(Tok::LParen) && !self.starts_parameters(context) {
            self.parenthesized(|this| this.steps(context, attributes))?
        } else if context == Context::Named
            || (context == Context::Parameter && self.at_identifier())
        {
            (self.identifier()?, Vec::new())
        } else {
            (Token::new(Tok::Name, Symbols::EMPTY, self.peek().span), Vec::new())
        };
        let suffixes = steps.len();
        loop {
            match self.peek().kind {
                Tok::LBracket => steps.push(self.nested(Self::array_suffix)?),
                Tok::LParen => {
                    steps.push(Step::Function(
                        self.parenthesized(|this| this.scoped(Self::parameters))?,
                    ));
                }
                _ => break,
            }
        }
        steps[suffixes..].reverse();
        steps.extend(inner);
        Ok((name, steps))
    }

    fn starts_parameters(&self, context: Context) -> bool {
        let first = self.past_attributes(1);
        context != Context::Named
            && (self.peek_at(first).kind == Tok::RParen || self.starts_type(first))
    }

    fn qualifier_list(&mut self, attributes: &mut Attributes) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers::default();
        loop {
            self.attributes(attributes)?;
            if !self.qualifier(&mut qualifiers)? {
                return Ok(qualifiers);
            }
        }
    }

    fn array_suffix(&mut self) -> Result<Step> {
        self.expect(Tok::LBracket)?;
        let start = self.position;
        self.eat_keyword(Keyword::Static);
        let qualifiers = self.qualifier_list(&mut Attributes::default())?;
        self.eat_keyword(Keyword::Static);
        let qualifiers = (self.position > start).then_some(qualifiers);
        let len = if self.at(Tok::RBracket) { None } else { Some(self.array_length()?) };
        self.expect(Tok::RBracket)?;
        Ok(Step::Array(len, qualifiers))
    }

    fn array_length(&mut self) -> Result<u32> {
        let start = self.peek().span;
        let expr = self.assignment()?;
        let span = self.since(start);
        match self.check.required_integer(expr).ok() {
            Some(..0) => fail(span, "an array's length cannot be negative"),
            Some(len) => Ok(len.try_into().unwrap_or(u32::MAX)),
            None => fail(
                span,
                "an array's length must be a constant integer; OpenCL C has no variable length arrays",
            ),
        }
    }

    fn parameters(&mut self) -> Result<Params> {
        let mut params = Params::default();
        while !self.at(Tok::RParen) {
            if !params.locals.is_empty() {
                self.expect(Tok::Comma)?;
            }
            if self.eat(Tok::Ellipsis) {
                params.is_variadic = true;
                break;
            }
            let specifiers = self.specifiers()?;
            if specifiers.ty.kind == Kind::Void && params.locals.is_empty() && self.at(Tok::RParen)
            {
                if specifiers.ty.qualifiers != Qualifiers::default() {
                    self.check
                        .plain_extension(self.peek().span, "a qualified 'void' for no parameters");
                }
                break;
            }
            params.locals.push(self.parameter(&specifiers)?);
            params.specifiers.push(specifiers);
        }
        Ok(params)
    }

    fn parameter(&mut self, specifiers: &Specifiers) -> Result<LocalId> {
        let Declarator { name, ty, params, .. } =
            self.declarator(specifiers, Context::Parameter)?;
        if params.is_some() {
            return fail(name.span, "OpenCL C has no function pointers");
        } else if specifiers.storage.is_some() || ty.kind == Kind::Void {
            return fail(name.span, "a parameter cannot be 'void' or have a storage class");
        } else if ty.space() != Space::Private {
            let space = ty.space().name();
            return fail(
                name.span,
                format!("a parameter cannot itself be in the {space} address space"),
            );
        }
        let id = self.check.new_local(name.text, ty, name.span);
        if name.text != Symbols::EMPTY {
            self.declare(name, Meaning::Local(id))?;
        }
        Ok(id)
    }
}
