//! Types, and the layout of structs.

use std::iter::successors;

use cranelift_entity::EntityRef;
use refkern_ir::{Field, Module, Scalar, Space, Span, StructId, Type, Types, limits, with_stack};

use super::{Error, Result, items::Reader, lexer::Kind, refuse};

/// A struct as it is written; what is left out follows C's default layout.
pub(super) struct Layout {
    id: StructId,
    span: Span,
    fields: Vec<(String, Type, Option<u32>)>,
    align: Option<u32>,
    size: Option<u32>,
}

impl Reader<'_, '_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: u32) -> Result<Type> {
        let limit = limits::TYPE_NESTING;
        if depth > limit {
            refuse!(self.cursor.here(), "the type nests deeper than the limit of {limit}");
        }
        if self.cursor.eat("*") {
            let space = Space::ALL.into_iter().find(|space| self.cursor.eat(space.name()));
            let spaces = "`global`, `local`, `constant`, `private` or `generic`";
            let space = space.ok_or_else(|| self.cursor.expected(spaces))?;
            let target = with_stack(|| self.nested_type(depth + 1))?;
            return Ok(self.module.types.pointer(space, target));
        }
        if self.cursor.eat("[") {
            let element = with_stack(|| self.nested_type(depth + 1))?;
            self.cursor.expect(";")?;
            let len: std::num::NonZeroU32 = self.cursor.count("the length of an array")?;
            self.cursor.expect("]")?;
            return Ok(self.module.types.array(element, len.get()));
        }
        if let Some(name) = self.cursor.next_if(|token| token.has_sigil('#')) {
            return self.structs.find(name).map(Type::Struct);
        }
        let word = self.cursor.kind(Kind::Word, "a type")?;
        named_type(word.text).ok_or_else(|| Error::new(word.span, format!("{word} is no type")))
    }

    /// What follows a struct's name.
    pub(super) fn layout(&mut self, id: StructId) -> Result<Layout> {
        let span = self.cursor.here();
        let mut fields = Vec::new();
        self.cursor.expect("{")?;
        while self.cursor.has_item("}", fields.len())? {
            let name = self.field_name()?;
            self.cursor.expect(":")?;
            fields.push((name, self.ty()?, self.cursor.count_after("at", "an offset")?));
        }
        let align = self.cursor.count_after("align", "an alignment")?;
        Ok(Layout { id, span, fields, align, size: self.cursor.count_after("size", "a size")? })
    }

    fn field_name(&mut self) -> Result<String> {
        let name = self.cursor.next_if(|token| matches!(token.kind, Kind::Word | Kind::String));
        name.ok_or_else(|| self.cursor.expected("a field's name"))?.plain_or_quoted()
    }

    /// A field of `ty`, by its name or its index.
    pub(super) fn field(&mut self, ty: Type) -> Result<(u32, Type)> {
        let (start, token) = (self.cursor.here(), self.cursor.peek_at(0));
        let Type::Struct(id) = ty else {
            refuse!(start, "{} has no fields", self.module.types.describe(ty));
        };
        let index = if token.is_some_and(|token| token.kind == Kind::Number) {
            Some(self.cursor.count("a field's index")?)
        } else {
            let name = self.field_name()?;
            let fields = self.module.types[id].fields.iter().enumerate();
            let mut matches = fields.filter(|(_, field)| field.name == name);
            let found = matches.next().map(|(index, _)| index as u32);
            if matches.next().is_some() {
                refuse!(start, "several fields have this name; give the index");
            }
            found
        };
        let types = &self.module.types;
        let field = index.and_then(|index| Some((index, types.field(ty, index)?.ty)));
        field.ok_or_else(|| Error::new(start, format!("`{}` has no such field", types[id].name)))
    }
}

fn named_type(word: &str) -> Option<Type> {
    let scalar = |name| Scalar::ALL.into_iter().find(|scalar| scalar.name() == name);
    match word.split_once('x') {
        _ if word == "event" => Some(Type::Event),
        _ if word == "sampler" => Some(Type::Sampler),
        _ if word.starts_with("image") => {
            refkern_ir::ImageType::all().find(|image| image.to_string() == word).map(Type::Image)
        }
        None => scalar(word).map(Type::Scalar),
        Some((component, count)) => Some(Type::Vector(
            scalar(component).filter(|&component| component != Scalar::Bool)?,
            count.parse().ok().filter(|count| Type::VECTOR_COMPONENTS.contains(count))?,
        )),
    }
}

/// Gives every struct its layout, and checks them all. `layouts` are in the order of their ids.
pub(super) fn lay_out(types: &mut Types, layouts: &[Layout]) -> Result<()> {
    let mut order = Order { types, layouts, states: vec![None; layouts.len()], list: Vec::new() };
    layouts.iter().try_for_each(|layout| order.add(layout))?;
    let order = order.list;
    let with_first = |count: usize| {
        let mut module = Module::default();
        module.types = types.clone();
        order[..count].iter().for_each(|layout| layout.apply(&mut module.types));
        module
    };
    let whole = with_first(order.len());
    if whole.clone().verify().is_ok() {
        *types = whole.types;
        return Ok(());
    }
    // A struct has no span for the verifier to give, so find the first one that it refuses.
    let counts: Vec<usize> = (1..order.len()).collect();
    let at = counts.partition_point(|&count| with_first(count).verify().is_ok());
    let message = with_first(at + 1).verify().err().map(|why| why.message).unwrap_or_default();
    Err(Error::new(order[at].span, message))
}

/// Puts each struct after those that it holds.
struct Order<'a, 'l> {
    types: &'a Types,
    layouts: &'l [Layout],
    /// Whether each struct that has been reached is listed yet.
    states: Vec<Option<bool>>,
    list: Vec<&'l Layout>,
}

impl<'l> Order<'_, 'l> {
    fn add(&mut self, layout: &'l Layout) -> Result<()> {
        match self.states[layout.id.index()] {
            Some(true) => return Ok(()),
            Some(false) => refuse!(layout.span, "`{}` holds itself", self.types[layout.id].name),
            None => self.states[layout.id.index()] = Some(false),
        }
        for &(_, ty, _) in &layout.fields {
            let innermost = successors(Some(ty), |&ty| self.types.element(ty)).last();
            if let Some(Type::Struct(held)) = innermost {
                with_stack(|| self.add(&self.layouts[held.index()]))?;
            }
        }
        self.states[layout.id.index()] = Some(true);
        self.list.push(layout);
        Ok(())
    }
}

impl Layout {
    /// A size that is too large becomes `u32::MAX`, for the verifier to refuse.
    fn apply(&self, types: &mut Types) {
        let round_up =
            |bytes: u32, align| bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        let mut laid = types[self.id].clone();
        let mut end = 0;
        for &(ref name, ty, offset) in &self.fields {
            let align = types.align(ty);
            let offset = offset.unwrap_or(if laid.is_union { 0 } else { round_up(end, align) });
            laid.fields.push(Field::new(name, ty, offset));
            laid.align = laid.align.max(align);
            end = end.max(offset.saturating_add(types.size(ty).try_into().unwrap_or(u32::MAX)));
        }
        laid.align = self.align.unwrap_or(laid.align);
        laid.size = self.size.unwrap_or(round_up(end, laid.align));
        types.structs[self.id] = laid;
    }
}
