//! Structs and unions, and their layout.

use refkern_ir::{Space, Span, limits};

use super::{
    Parser,
    attribute::Attributes,
    declarator::{Context, Declarator},
    specifier::Specifiers,
};
use crate::opencl::{
    lex::{Keyword, Symbol, Symbols, Tok, Token},
    report::{Result, fail, past_limit},
    types::{Kind, Layout, Member, Record, RecordId},
};

impl Parser<'_> {
    /// What follows `struct` or `union`.
    pub(super) fn record(&mut self, is_union: bool) -> Result<Kind> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let span = self.peek().span;
        let tag = if self.at(Tok::LBrace) { None } else { Some(self.identifier()?) };
        let id = self.tagged_record(tag, is_union)?;
        let packing =
            self.packing[..self.packing.partition_point(|&(from, _)| from <= self.position)].last();
        if self.eat(Tok::LBrace) {
            if std::mem::replace(&mut self.check.unit.types.records[id].is_defined, true) {
                return fail(
                    span,
                    format!("'{}' is already defined", self.check.describe(Kind::Record(id))),
                );
            }
            let members = self.nested(|this| this.members(id))?;
            self.note_members(&members, span);
            self.attributes(&mut attributes)?;
            self.lay_out(id, &members, attributes, packing.and_then(|&(_, bytes)| bytes), span)?;
            self.index_members(id, &members)?;
        }
        Ok(Kind::Record(id))
    }

    /// The record that a tag refers to here, which may be a new one.
    fn tagged_record(&mut self, tag: Option<Token>, is_union: bool) -> Result<RecordId> {
        let name = tag.map_or(Symbols::EMPTY, |tag| tag.text);
        let declares = self.at(Tok::LBrace) || self.at(Tok::Semicolon);
        let known =
            if declares { self.scopes.tags.get_here(name) } else { self.scopes.tags.get(name) };
        match (known, tag) {
            (Some(&Kind::Record(id)), _)
                if self.check.unit.types.records[id].is_union == is_union =>
            {
                Ok(id)
            }
            (Some(_), Some(tag)) => {
                fail(tag.span, format!("'{}' is the tag of another kind of type", self.text(name)))
            }
            _ => {
                let record = Record { name: self.text(name).into(), is_union, ..Record::default() };
                let id = self.check.unit.types.records.push(record);
                if tag.is_some() {
                    self.scopes.tags.set(name, Kind::Record(id));
                }
                Ok(id)
            }
        }
    }

    fn members(&mut self, id: RecordId) -> Result<Vec<Declarator>> {
        let mut members = Vec::new();
        while !self.eat(Tok::RBrace) {
            if self.keyword() == Some(Keyword::StaticAssert) {
                self.static_assertion()?;
            } else if !self.eat_stray_semicolon() {
                let earlier = members.len();
                let specifiers = self.member_declaration(&mut members)?;
                let found = members[earlier..]
                    .iter()
                    .find_map(|member| self.unpassable(&specifiers, member.ty));
                let record = &mut self.check.unit.types.records[id];
                record.unpassable = record.unpassable.or(found);
            }
        }
        Ok(members)
    }

    fn member_declaration(&mut self, members: &mut Vec<Declarator>) -> Result<Specifiers> {
        let (span, earlier_records) = (self.peek().span, self.check.unit.types.records.len());
        let specifiers = self.specifiers()?;
        if self.eat(Tok::Semicolon) {
            self.check.extension(span, "a member with no name");
            if let Kind::Record(id) = specifiers.ty.kind
                && id.as_u32() as usize >= earlier_records
                && self.check.unit.types.records[id].name.is_empty()
            {
                let name = Token::new(Tok::Name, Symbols::EMPTY, span);
                members.push(Declarator {
                    name,
                    ty: specifiers.ty,
                    params: None,
                    attributes: specifiers.attributes,
                });
            }
            return Ok(specifiers);
        }
        loop {
            members.push(self.member(&specifiers)?);
            if self.at(Tok::RBrace) {
                self.check.plain_extension(self.peek().span, "a last member with no ';'");
                return Ok(specifiers);
            } else if !self.eat(Tok::Comma) {
                return self.expect(Tok::Semicolon).and(Ok(specifiers));
            }
        }
    }

    fn member(&mut self, specifiers: &Specifiers) -> Result<Declarator> {
        let context = if self.at(Tok::Colon) { Context::TypeName } else { Context::Named };
        let member = self.declarator(specifiers, context)?;
        let problem = match member.ty.kind {
            _ if self.at(Tok::Colon) => "OpenCL C has no bit-fields",
            _ if member.params.is_some() => "a member cannot be a function",
            _ if specifiers.storage.is_some() => "a member cannot have a storage class",
            _ if member.ty.space() != Space::Private => {
                "a member cannot have an address space of its own"
            }
            Kind::Event => "a member cannot be an 'event_t'",
            Kind::Sampler => "a member cannot be a 'sampler_t'",
            _ => return Ok(member),
        };
        fail(member.name.span, problem)
    }

    fn index_members(&mut self, id: RecordId, members: &[Declarator]) -> Result<()> {
        for (index, member) in (0..).zip(members) {
            let records = &mut self.check.unit.types.records;
            let names: Vec<Symbol> = match (member.name.text, member.ty.kind) {
                (Symbols::EMPTY, Kind::Record(inner)) => {
                    records[inner].indices.keys().copied().collect()
                }
                (name, _) => vec![name],
            };
            if let Some(name) =
                names.into_iter().find(|&name| records[id].indices.insert(name, index).is_some())
            {
                return fail(
                    member.name.span,
                    format!("the member '{}' is repeated", self.text(name)),
                );
            }
        }
        Ok(())
    }

    fn lay_out(
        &mut self,
        id: RecordId,
        declared: &[Declarator],
        attributes: Attributes,
        packing: Option<u32>,
        span: Span,
    ) -> Result<()> {
        let types = &self.check.unit.types;
        let is_union = types.records[id].is_union;
        let (mut size, mut align, mut depth) = (0u64, attributes.aligned.unwrap_or(1), 0);
        let (mut members, mut field) = (Vec::with_capacity(declared.len()), 0);
        for (index, &Declarator { name, ty, attributes: own, .. }) in declared.iter().enumerate() {
            let may_be_flexible = !is_union && index > 0 && index + 1 == declared.len();
            let bytes = match ty.kind {
                Kind::Array(_, None) if may_be_flexible => 0,
                kind => self.check.size(kind, "this member", name.span)?,
            };
            let natural = if attributes.is_packed || own.is_packed { 1 } else { types.align(ty) };
            let placed = natural.max(own.aligned.unwrap_or(1)).min(packing.unwrap_or(u32::MAX));
            let offset = if is_union { 0 } else { size.next_multiple_of(placed.into()) };
            members.push(Member { name: name.text, ty, offset: offset as u32, field });
            field += u32::from(bytes > 0);
            (size, align) = (size.max(offset + bytes), align.max(placed));
            depth = depth.max(if ty.kind.is_pointer() { 0 } else { types.depth(ty.kind) });
        }
        let size = size.next_multiple_of(align.into());
        if size > limits::TYPE_BYTES {
            return past_limit(
                span,
                "the size of this type",
                format!("{} bytes", limits::TYPE_BYTES),
            );
        } else if depth >= limits::TYPE_NESTING {
            return past_limit(span, "the nesting of this type", limits::TYPE_NESTING);
        }
        let has_const_member = members.iter().any(|member| match member.ty.kind {
            Kind::Record(inner) if types.records[inner].has_const_member => true,
            _ => member.ty.qualifiers.is_const,
        });
        let record = &mut self.check.unit.types.records[id];
        (record.members, record.has_const_member) = (members, has_const_member);
        record.layout = Some(Layout { size: size as u32, align, depth: depth + 1 });
        Ok(())
    }
}
