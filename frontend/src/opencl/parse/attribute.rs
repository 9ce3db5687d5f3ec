//! `__attribute__`. Those that refkern does not act on are passed over, with a note if a driver may
//! act on them.

use refkern_ir::{SUB_GROUP_SIZES, Span, limits};

use super::Parser;
use crate::opencl::{
    Choice,
    lex::{Keyword, Tok},
    report::{Result, fail, past_limit},
    types::{Kind, Type},
};

/// What `aligned` means with no number, as in clang.
const DEFAULT_ALIGNMENT: u32 = 16;
/// What another compiler may take it for: the alignment of a `long16`.
const LARGEST_ALIGNMENT: u32 = 128;

const KERNEL_ATTRIBUTES: [&str; 4] =
    ["intel_reqd_sub_group_size", "reqd_work_group_size", "work_group_size_hint", "vec_type_hint"];

/// With no arguments, these make no driver refuse a program or compute something else.
const HINTS: &str = "always_inline cold convergent deprecated flatten hot may_alias nodebug \
    noduplicate noinline nothrow optnone unused used warn_unused_result";

/// A driver may refuse these for their arguments or their place, but they change no result.
const CHECKED: &str = "annotate fallthrough intel_reqd_sub_group_size nosvm section unavailable \
    visibility";

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub aligned: Option<u32>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    pub required_local_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Where each of `KERNEL_ATTRIBUTES` starts and ends among the tokens.
    pub of_kernel: [Option<(u32, u32)>; KERNEL_ATTRIBUTES.len()],
    vector: Option<(VectorSize, Span)>,
}

#[derive(Clone, Copy)]
enum VectorSize {
    Components(u32),
    Bytes(u32),
}

impl Parser<'_> {
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.parenthesized(|this| this.parenthesized(|this| this.attribute_list(attributes)))?;
        }
        Ok(())
    }

    /// Passes attributes where none has a meaning.
    pub(super) fn skip_attributes(&mut self) -> Result<()> {
        self.attributes(&mut Attributes::default())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Result<()> {
        loop {
            if self.at(Tok::Name) {
                self.attribute(attributes)?;
            }
            if !self.eat(Tok::Comma) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let (start, name) = (self.position, self.next());
        let word = self.text(name.text).trim_matches('_');
        if matches!(word, "overloadable" | "ext_vector_type") {
            self.check.plain_extension(name.span, format_args!("the attribute '{word}'"));
        } else if word == "vector_size" {
            self.check.extension(name.span, format_args!("the attribute '{word}'"));
        }
        match word {
            "packed" => attributes.is_packed = true,
            "overloadable" => attributes.is_overloadable = true,
            "aligned" => {
                if self.parenthesized_length(0) == 2 && self.peek_at(1).kind == Tok::RParen {
                    self.position += 2;
                }
                let is_stated = self.at(Tok::LParen);
                let bytes = if is_stated {
                    self.parenthesized(Self::alignment)?
                } else if self.check.report.chooses_otherwise(Choice::Alignment, name.span) {
                    LARGEST_ALIGNMENT
                } else {
                    DEFAULT_ALIGNMENT
                };
                attributes.aligned = attributes.aligned.max(Some(bytes));
            }
            "reqd_work_group_size" => {
                attributes.required_local_size = Some(self.parenthesized(Self::local_size)?);
            }
            "intel_reqd_sub_group_size"
                if self.check.language.has("cl_intel_required_subgroup_size") =>
            {
                attributes.required_sub_group_size =
                    Some(self.parenthesized(Self::sub_group_size)?);
            }
            "work_group_size_hint" => self.hint(word, |this| this.local_size().is_ok()),
            "vec_type_hint" => self.hint(word, |this| {
                this.type_name().is_ok_and(|ty| ty.kind.scalar().is_some() && ty.kind != Kind::BOOL)
            }),
            "opencl_unroll_hint" => {
                if self.at(Tok::LParen) {
                    self.hint(word, |this| this.positive().is_ok_and(|count| count >> 31 == 0));
                }
                if !self.at_loop_past_attributes() {
                    self.check
                        .plain_extension(name.span, "'opencl_unroll_hint' on anything but a loop");
                }
            }
            "ext_vector_type" => {
                attributes.vector =
                    Some((VectorSize::Components(self.parenthesized(Self::positive)?), name.span));
            }
            "vector_size" => {
                attributes.vector =
                    Some((VectorSize::Bytes(self.parenthesized(Self::positive)?), name.span));
            }
            refused @ ("address_space" | "alias" | "cleanup" | "mode") => {
                return fail(name.span, format!("the attribute '{refused}' is not supported"));
            }
            "endian" => self.hint(word, |this| {
                let order = this.next();
                matches!(this.text(order.text), "host" | "device")
            }),
            _ => self.pass_attribute(word, name.span),
        }
        if let Some(index) = KERNEL_ATTRIBUTES.iter().position(|&known| known == word) {
            attributes.of_kernel[index] = Some((start as u32, self.position as u32));
        }
        Ok(())
    }

    /// Passes an attribute of no standard. One such as `const` or `noreturn` is a promise that a
    /// driver may build on, and that refkern does not check.
    fn pass_attribute(&mut self, name: &str, span: Span) {
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        let length = self.parenthesized_length(0);
        self.position += length;
        if is_in(CHECKED) || (is_in(HINTS) && length > 0) {
            self.check.plain_extension(span, format_args!("the attribute '{name}'"));
        } else if !is_in(HINTS) {
            self.check.extension(span, format_args!("the attribute '{name}'"));
        }
    }

    /// Passes the arguments of an attribute that changes nothing here, but that a driver may check.
    fn hint(&mut self, name: &str, are_valid: fn(&mut Self) -> bool) {
        let (span, end) = (self.peek().span, self.position + self.parenthesized_length(0));
        if !(self.eat(Tok::LParen) && are_valid(self) && self.position + 1 == end) {
            self.check.plain_extension(span, format_args!("these arguments of '{name}'"));
        }
        self.position = end;
    }

    /// Whether a loop follows, where this is the end of an item in an attribute list.
    fn at_loop_past_attributes(&self) -> bool {
        let next = self.peek_at(self.past_attributes(2));
        let is_loop = matches!(
            self.check.symbols.keyword(next.text),
            Some(Keyword::For | Keyword::While | Keyword::Do)
        );
        is_loop || self.at(Tok::Comma)
    }

    /// The number of tokens in the parentheses that start `ahead`, if any do.
    pub(super) fn parenthesized_length(&self, ahead: usize) -> usize {
        let (mut length, mut depth) = (0, 0);
        loop {
            match self.peek_at(ahead + length).kind {
                Tok::LParen => depth += 1,
                _ if depth == 0 => return length,
                Tok::RParen if depth == 1 => return length + 1,
                Tok::RParen => depth -= 1,
                Tok::End => return length,
                _ => {}
            }
            length += 1;
        }
    }

    /// How far ahead the first token lies that is no part of an attribute.
    pub(super) fn past_attributes(&self, mut ahead: usize) -> usize {
        while self.check.symbols.keyword(self.peek_at(ahead).text) == Some(Keyword::Attribute) {
            ahead += 1 + self.parenthesized_length(ahead + 1);
        }
        ahead
    }

    fn positive(&mut self) -> Result<u32> {
        let (value, span) = self.constant_integer()?;
        match value.try_into() {
            Ok(value @ 1..) => Ok(value),
            _ => fail(span, format!("expected a positive 32-bit number, not {value}")),
        }
    }

    fn local_size(&mut self) -> Result<[u32; 3]> {
        let x = self.positive()?;
        self.expect(Tok::Comma)?;
        let y = self.positive()?;
        self.expect(Tok::Comma)?;
        Ok([x, y, self.positive()?])
    }

    fn sub_group_size(&mut self) -> Result<u32> {
        let (value, span) = self.constant_integer()?;
        match SUB_GROUP_SIZES.into_iter().find(|&size| value == size.into()) {
            Some(size) => Ok(size),
            None => fail(
                span,
                format!("a sub-group's size must be 1, 2, 4, 8, 16, 32 or 64, not {value}"),
            ),
        }
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let start = self.peek().span;
        if self.starts_type(0) {
            let ty = self.type_name()?;
            return Ok(self.check.unit.types.align(ty));
        }
        match self.positive()? {
            bytes if !bytes.is_power_of_two() => {
                fail(self.since(start), "an alignment must be a power of two")
            }
            bytes if bytes > limits::ALIGNMENT => {
                past_limit(self.since(start), "this alignment", limits::ALIGNMENT)
            }
            bytes => Ok(bytes),
        }
    }

    /// Applies `ext_vector_type` or `vector_size`, once.
    pub(super) fn vectorized(&self, ty: Type, attributes: &mut Attributes) -> Result<Type> {
        let Some((size, span)) = attributes.vector.take() else { return Ok(ty) };
        let component = match ty.kind {
            Kind::Scalar(component) if ty.kind != Kind::BOOL => component,
            other => {
                return fail(
                    span,
                    format!("there are no vectors of '{}'", self.check.describe(other)),
                );
            }
        };
        let components = match size {
            VectorSize::Components(components) => Some(components),
            VectorSize::Bytes(bytes) => {
                bytes.is_multiple_of(component.size()).then(|| bytes / component.size())
            }
        };
        match components {
            Some(components @ (2..=4 | 8 | 16)) => {
                Ok(Type { kind: Kind::Vector(component, components as u8), ..ty })
            }
            _ => fail(span, "a vector must have 2, 3, 4, 8 or 16 components"),
        }
    }
}
