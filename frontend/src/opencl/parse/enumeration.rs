//! Enums. As in clang, one is a `uint` unless its values need a sign or more bits.

use refkern_ir::Scalar;

use super::{Parser, attribute::Attributes, scope::Meaning};
use crate::opencl::{
    Choice,
    lex::{Tok, Token},
    report::{Result, fail},
    types::Kind,
};

fn holds(scalar: Scalar, value: i128) -> bool {
    let bits = scalar.bits() - u32::from(scalar.is_signed());
    value >> bits == 0 || (scalar.is_signed() && value >> bits == -1)
}

impl Parser<'_> {
    /// What follows `enum`.
    pub(super) fn enumeration(&mut self) -> Result<Kind> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let start = self.peek();
        let tag = if self.at(Tok::LBrace) { None } else { Some(self.identifier()?.text) };
        if !self.eat(Tok::LBrace) {
            return match self.scopes.tags.get(start.text) {
                Some(&kind @ Kind::Scalar(_)) => Ok(kind),
                _ => fail(start.span, format!("'enum {}' is not defined", self.text(start.text))),
            };
        }
        if tag.is_some_and(|tag| self.scopes.tags.get_here(tag).is_some()) {
            return fail(
                start.span,
                format!("the tag '{}' is already defined", self.text(start.text)),
            );
        }
        let enumerators = self.nested(Self::enumerators)?;
        self.attributes(&mut attributes)?;
        let is_signed = enumerators.iter().any(|&(_, value)| value < 0)
            || (enumerators.iter().all(|&(_, value)| holds(Scalar::I32, value))
                && self.check.report.chooses_otherwise(Choice::EnumSign, start.span));
        let sizes = if attributes.is_packed { &[1, 2, 4, 8][..] } else { &[4, 8] };
        let holds_all =
            |&scalar: &Scalar| enumerators.iter().all(|&(_, value)| holds(scalar, value));
        let Some(scalar) =
            sizes.iter().filter_map(|&size| Scalar::int(size, is_signed)).find(holds_all)
        else {
            return fail(start.span, "no integer type holds all the values of this enum");
        };
        for &(name, value) in enumerators.iter().filter(|&&(_, value)| !holds(Scalar::I32, value)) {
            self.check.extension(name.span, "an enumerator that no 'int' can hold");
            self.scopes.ordinary.set(name.text, Meaning::Enumerator(scalar, value as u64));
        }
        if let Some(tag) = tag {
            self.scopes.tags.set(tag, Kind::Scalar(scalar));
        }
        Ok(Kind::Scalar(scalar))
    }

    fn enumerators(&mut self) -> Result<Vec<(Token, i128)>> {
        let (mut enumerators, mut value) = (Vec::new(), 0);
        loop {
            let name = self.identifier()?;
            self.skip_attributes()?;
            if self.eat(Tok::Assign) {
                value = self.constant_integer()?.0;
            }
            let scalar =
                [Scalar::I32, Scalar::U32, Scalar::I64].into_iter().find(|&s| holds(s, value));
            self.declare(name, Meaning::Enumerator(scalar.unwrap_or(Scalar::U64), value as u64))?;
            enumerators.push((name, value));
            value = value.saturating_add(1);
            if !self.eat(Tok::Comma) || self.at(Tok::RBrace) {
                return self.expect(Tok::RBrace).and(Ok(enumerators));
            }
        }
    }
}
