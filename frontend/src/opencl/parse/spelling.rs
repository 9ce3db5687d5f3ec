//! Types and attributes as they were written, which a host program can ask a kernel for.

use super::{Parser, attribute::Attributes, declarator::Params, specifier::Specifiers};
use crate::opencl::{
    lex::{Keyword, Tok},
    types::Kind,
};

impl Parser<'_> {
    pub(super) fn spell_types(&self, params: &Params) -> Vec<String> {
        let kinds = params.locals.iter().map(|&id| self.check.unit.locals[id].ty.kind);
        kinds.zip(&params.specifiers).map(|(kind, words)| self.spell_type(kind, words)).collect()
    }

    fn spell_type(&self, mut kind: Kind, specifiers: &Specifiers) -> String {
        let (given_name, mut stars) = (self.given_name(specifiers), String::new());
        loop {
            match (&given_name, self.check.unit.types.target(kind)) {
                (Some(name), _) if kind == specifiers.ty.kind => return format!("{name}{stars}"),
                (_, None) => return self.check.describe(kind) + &stars,
                (_, Some(target)) => kind = target.kind,
            }
            stars.push('*');
        }
    }

    /// The name of a typedef or an enum, which the type itself has forgotten.
    fn given_name(&self, specifiers: &Specifiers) -> Option<String> {
        let [word, next, ..] = self.tokens[specifiers.named_at?..] else { return None };
        let keyword = |token| self.check.symbols.keyword(token);
        match keyword(word.text) {
            None => Some(self.text(word.text).into()),
            Some(Keyword::Enum) if next.kind == Tok::Name && keyword(next.text).is_none() => {
                Some(format!("enum {}", self.text(next.text)))
            }
            Some(_) => None,
        }
    }

    pub(super) fn spell_attributes(&self, attributes: &Attributes) -> Vec<String> {
        let mut ranges: Vec<_> = attributes.of_kernel.into_iter().flatten().collect();
        ranges.sort();
        let spell = |(start, end): (u32, u32)| {
            let (mut text, mut after_name) = (String::new(), false);
            for token in &self.tokens[start as usize..end as usize] {
                let is_name = token.kind == Tok::Name;
                text += if after_name && is_name { " " } else { "" };
                text += self.text(token.text);
                after_name = is_name;
            }
            text
        };
        ranges.into_iter().map(spell).collect()
    }
}
