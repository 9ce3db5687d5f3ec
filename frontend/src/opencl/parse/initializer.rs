//! Initialisers, with designators and elided braces.

use std::collections::BTreeMap;

use refkern_ir::{Scalar, Span};

use super::Parser;
use crate::opencl::{
    check::Initial,
    lex::Tok,
    report::{Result, fail},
    tree::Expr,
    types::{Kind, Type},
};

/// The way from the braces' object to one of its parts: each aggregate, and the index within it.
type Path = Vec<(Kind, u32)>;

impl Parser<'_> {
    /// Reads an initialiser, and completes `ty` if it is an array of unknown length.
    pub(super) fn initializer(&mut self, ty: &mut Type) -> Result<Initial> {
        let span = self.peek().span;
        let initial = self.initial_value(ty.kind)?;
        if let (Kind::Array(_, None), Initial::Parts(parts)) = (ty.kind, &initial)
            && let Some(element) = self.check.unit.types.element(*ty)
        {
            let len = parts.last_key_value().map(|(last, _)| last.saturating_add(1));
            ty.kind = self.array(element, len, span)?.kind;
        }
        Ok(initial)
    }

    /// Reads the `=` and the value that give an `__auto_type` variable its type.
    pub(super) fn inferring_initializer(&mut self, ty: &mut Type) -> Result<Initial> {
        self.expect(Tok::Assign)?;
        let value = self.assignment()?;
        let value = self.check.operand(value)?;
        ty.kind = self.check.kind(value);
        Ok(Initial::Whole(value))
    }

    fn initial_value(&mut self, kind: Kind) -> Result<Initial> {
        if self.at(Tok::LBrace) {
            return self.nested(|this| this.braced(kind));
        } else if self.at_string_for(kind) {
            return self.string_initializer(kind);
        }
        let value = self.assignment()?;
        self.check.initial_item(value, kind)
    }

    fn braced(&mut self, kind: Kind) -> Result<Initial> {
        let open = self.next().span;
        if self.at(Tok::RBrace) {
            self.check.plain_extension(open, "an empty initialiser");
        }
        let initial = if self.at(Tok::RBrace) && !kind.is_aggregate() {
            Initial::Whole(self.check.zero(kind, open))
        } else if kind.is_vector() {
            Initial::Whole(self.vector_initializer(kind, open)?)
        } else if kind.is_aggregate() && !self.at_string_for(kind) {
            self.aggregate_initializer(kind)?
        } else {
            if self.at(Tok::LBrace) {
                self.check.plain_extension(open, "two pairs of braces around a scalar");
            }
            if matches!(kind, Kind::Atomic(_)) {
                self.check.plain_extension(open, "braces around the value of an atomic");
            }
            let only = self.initial_value(kind)?;
            while self.another_item()? {
                self.excess_item()?;
            }
            only
        };
        self.expect(Tok::RBrace)?;
        Ok(initial)
    }

    /// Passes the comma after an item, and says whether another follows.
    fn another_item(&mut self) -> Result<bool> {
        if !self.eat(Tok::Comma) && !self.at(Tok::RBrace) {
            return self.expected("',' or '}'");
        }
        Ok(!self.at(Tok::RBrace))
    }

    fn excess_item(&mut self) -> Result<()> {
        self.check.violation(self.peek().span, "the initialiser has more items than the object");
        if !self.eat(Tok::LBrace) {
            return self.assignment().map(drop);
        }
        while !self.eat(Tok::RBrace) {
            self.nested(Self::excess_item)?;
            self.another_item()?;
        }
        Ok(())
    }

    fn vector_initializer(&mut self, kind: Kind, open: Span) -> Result<Expr> {
        self.check.extension(open, "braces in place of a vector literal");
        let mut parts = Vec::new();
        loop {
            let braces = self.eat(Tok::LBrace);
            parts.push(self.assignment()?);
            if braces {
                self.expect(Tok::RBrace)?;
            }
            if !self.another_item()? {
                return self.check.vector(kind, &parts, self.since(open));
            }
        }
    }

    /// Whether `kind` is an array of characters, and the next item is a string and no more.
    fn at_string_for(&self, kind: Kind) -> bool {
        let Kind::Array(element, _) = kind else { return false };
        let is_text =
            matches!(self.check.unit.types[element].kind, Kind::Scalar(Scalar::I8 | Scalar::U8));
        let strings = (0..).take_while(|&ahead| self.peek_at(ahead).kind == Tok::String).count();
        is_text && strings > 0 && self.peek_at(strings).kind != Tok::LBracket
    }

    fn string_initializer(&mut self, kind: Kind) -> Result<Initial> {
        let span = self.peek().span;
        let bytes = self.string_literal()?;
        if matches!(kind, Kind::Array(_, Some(len)) if bytes.len() > len as usize) {
            self.check.violation(span, "the string is longer than the array");
        }
        let mut parts = BTreeMap::new();
        for (index, byte) in (0..).zip(bytes.into_iter().chain([0])) {
            let Some(Kind::Scalar(scalar)) = self.check.part_at(kind, index) else { break };
            parts.insert(index, Initial::Whole(self.check.literal(scalar, byte.into(), span)));
        }
        Ok(Initial::Parts(parts))
    }

    fn aggregate_initializer(&mut self, kind: Kind) -> Result<Initial> {
        if !kind.is_array() {
            self.check.size(kind, "what is initialised", self.peek().span)?;
        }
        let (mut whole, mut path) = (Initial::default(), vec![(kind, 0)]);
        while !self.at(Tok::RBrace) {
            let start = self.peek().span;
            let mut repeats = 0;
            if self.at(Tok::Dot) || self.at(Tok::LBracket) {
                (path, repeats) = self.designation(kind)?;
            }
            let designated = path.len() - 1;
            if self.part_of(&path).is_some() {
                let item = self.item(&mut path)?;
                if repeats > 0 {
                    self.check_repeatable(&path, &item, repeats, start)?;
                }
                for _ in 0..repeats {
                    self.place_item(&mut whole, &path, item.clone());
                    path[designated].1 += 1;
                }
                self.place_item(&mut whole, &path, item);
                self.advance(&mut path);
            } else {
                self.excess_item()?;
            }
            self.another_item()?;
        }
        Ok(whole)
    }

    fn check_repeatable(
        &mut self,
        path: &Path,
        item: &Initial,
        repeats: u32,
        span: Span,
    ) -> Result<()> {
        self.check.constant_data(self.part_of(path).unwrap_or(Kind::Void), item, span)?;
        self.check.imply_elements((item.count() + path.len() - 1) * repeats as usize, span)
    }

    fn part_of(&self, path: &Path) -> Option<Kind> {
        path.last().and_then(|&(whole, index)| self.check.part_at(whole, index))
    }

    /// Reads one item, and extends the path where its braces are elided.
    fn item(&mut self, path: &mut Path) -> Result<Initial> {
        let mut value = None;
        while let Some(kind) = self.part_of(path) {
            let takes_string = self.at_string_for(kind) || !kind.is_aggregate();
            if value.is_none() && (self.at(Tok::LBrace) || takes_string) {
                return self.initial_value(kind);
            } else if value.is_none() && !self.at(Tok::String) {
                value = Some(self.assignment()?);
            }
            match value {
                Some(value)
                    if !kind.is_aggregate()
                        || (!kind.is_array() && self.check.kind(value) == kind) =>
                {
                    return self.check.initial_item(value, kind);
                }
                _ => path.push((kind, 0)),
            }
        }
        fail(self.peek().span, "an empty struct or array needs braces of its own")
    }

    fn place_item(&mut self, mut slot: &mut Initial, path: &Path, item: Initial) {
        for &(whole, index) in path {
            let is_replaced = match slot {
                Initial::Parts(parts) => self.check.is_union(whole) && !parts.contains_key(&index),
                Initial::Whole(_) => true,
            };
            if is_replaced {
                self.note_overridden(&std::mem::take(slot));
            }
            let Initial::Parts(parts) = slot else { return };
            slot = parts.entry(index).or_default();
        }
        self.note_overridden(&std::mem::replace(slot, item));
    }

    /// C leaves it open whether an item that a later one overrides is evaluated.
    fn note_overridden(&mut self, item: &Initial) {
        match *item {
            Initial::Parts(ref parts) => parts.values().for_each(|part| self.note_overridden(part)),
            Initial::Whole(value) if self.check.constant(value).is_err() => {
                let span = self.check.span(value);
                self.check.report.unportable(span, "an overridden initialiser that is no constant");
            }
            Initial::Whole(_) => {}
        }
    }

    /// Moves to the next part, leaving each aggregate with elided braces that is now full.
    fn advance(&self, path: &mut Path) {
        while let Some((whole, index)) = path.last_mut() {
            *index = if self.check.is_union(*whole) { u32::MAX } else { index.saturating_add(1) };
            if path.len() == 1 || self.part_of(path).is_some() {
                return;
            }
            path.pop();
        }
    }

    /// The path that designators name, and how many more elements GNU's `[first ... last]` adds.
    fn designation(&mut self, kind: Kind) -> Result<(Path, u32)> {
        let (mut path, mut repeats) = (Path::new(), 0);
        while !self.eat(Tok::Assign) {
            let within = self.part_of(&path).unwrap_or(kind);
            let start = self.peek().span;
            if repeats > 0 {
                return fail(start, "a range must be the last designator");
            } else if self.eat(Tok::Dot) {
                let name = self.identifier()?;
                for index in self.check.member_path(within, name.text, name.span)? {
                    path.push((self.part_of(&path).unwrap_or(kind), index));
                }
            } else if self.eat(Tok::LBracket) {
                let first = self.designated_index(within)?;
                let mut last = first;
                if self.eat(Tok::Ellipsis) {
                    self.check.plain_extension(start, "a range in a designator");
                    last = self.designated_index(within)?;
                }
                self.expect(Tok::RBracket)?;
                repeats = last.saturating_sub(first);
                path.push((within, first));
            } else {
                return self.expected("'='");
            }
            if self.part_of(&path).is_none() {
                return fail(self.since(start), "a flexible array cannot be initialised");
            }
        }
        Ok((path, repeats))
    }

    fn designated_index(&mut self, array: Kind) -> Result<u32> {
        let (value, span) = self.constant_integer()?;
        let is_there =
            |&index: &u32| array.is_array() && self.check.part_at(array, index).is_some();
        match u32::try_from(value).ok().filter(is_there) {
            Some(index) => Ok(index),
            None => fail(span, format!("'{}' has no element {value}", self.check.describe(array))),
        }
    }
}
