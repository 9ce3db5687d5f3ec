//! Operations that give a value: `name.options<type>(operands)`.

use refkern_ir::{
    Access, Addressing, Among, AtomicOp, Conversion, Expr, Filter, ImageQuery, MemoryOrder,
    MemoryScope, Op, Ordering, Rounding, Sampler, Type, Value,
};
use smallvec::SmallVec;

use super::{
    Result,
    function::Body,
    lexer::{Kind, Token},
    refuse,
};

/// The parts after the dots in an operation's name, that nothing has taken yet.
pub(super) struct Options<'t> {
    pub word: Token<'t>,
    left: Vec<&'t str>,
}

impl<'t> Options<'t> {
    pub fn split(word: Token<'t>) -> (&'t str, Options<'t>) {
        let mut parts = word.text.split('.');
        (parts.next().unwrap_or_default(), Options { word, left: parts.collect() })
    }

    pub fn take_with<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let at = self.left.iter().position(|option| read(option).is_some())?;
        read(self.left.remove(at))
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_with(|option| (option == name).then_some(())).is_some()
    }

    pub fn access(&mut self) -> Access {
        let mut access = Access::default();
        access.volatile = self.take("volatile");
        access.raw = self.take("raw");
        access.align = self.take_with(|option| option.strip_prefix("align")?.parse().ok());
        access
    }

    pub fn scope(&mut self) -> Option<MemoryScope> {
        MemoryScope::ALL.into_iter().find(|scope| self.take(scope.name()))
    }

    /// An order and a scope, which come together or not at all.
    pub fn ordering(&mut self) -> Result<Option<Ordering>> {
        let named = |name: &str| MemoryOrder::ALL.into_iter().find(|order| order.name() == name);
        let mut ordering = match (self.take_with(named), self.scope()) {
            (Some(order), Some(scope)) => Ordering::new(order, scope),
            (None, None) => return Ok(None),
            _ => refuse!(self.word.span, "an order needs a scope, and a scope an order"),
        };
        let failure = self.take_with(|option| named(option.strip_prefix("else_")?));
        ordering.failure = failure.unwrap_or(ordering.failure);
        Ok(Some(ordering))
    }

    pub fn atomic_ordering(&mut self) -> Result<Ordering> {
        Ok(self.ordering()?.unwrap_or(Ordering::IMPLICIT_ATOMIC))
    }

    fn conversion(&mut self) -> Conversion {
        let rounding = Rounding::ALL.into_iter().find(|rounding| self.take(rounding.name()));
        Conversion { saturate: self.take("sat"), rounding }
    }

    fn sampler(&mut self) -> Sampler {
        let addressing = Addressing::ALL.into_iter().find(|mode| self.take(mode.name()));
        let filter = Filter::ALL.into_iter().find(|filter| self.take(filter.name()));
        let (addressing, filter) = (addressing.unwrap_or_default(), filter.unwrap_or_default());
        Sampler { normalized: self.take("normalized"), addressing, filter }
    }

    pub fn finish(self) -> Result<()> {
        if let Some(option) = self.left.first() {
            refuse!(self.word.span, "the option `.{option}` has no place here");
        }
        Ok(())
    }
}

impl<'t> Body<'_, 't, '_> {
    /// What follows an operation's name.
    pub(super) fn operation(&mut self, word: Token<'t>) -> Result<Value> {
        let (name, mut options) = Options::split(word);
        let mut stated = None;
        if matches!(name, "zero" | "convert" | "bitcast" | "splat" | "cast_space" | "read_image") {
            self.reader.cursor.expect("<")?;
            stated = Some(self.reader.ty()?);
            self.reader.cursor.expect(">")?;
        }
        if !self.reader.cursor.eat("(") {
            refuse!(word.span, "expected an operation and its operands, found {word}");
        }
        let among = Among::ALL.into_iter().find(|among| among.name() == name);
        let expr = match (Op::from_name(name), among, name) {
            (Some(op), ..) => Expr::Op(op, self.op_operands(op, word)?),
            (_, Some(among), _) => self.collective(among, &mut options)?,
            (.., "compose") => Expr::Compose(self.parts()?),
            (.., "printf") => {
                let format =
                    self.reader.cursor.kind(Kind::String, "a format in quotes")?.string()?;
                Expr::Printf { format: format.into(), args: self.typed_values(1)? }
            }
            _ => {
                let expr = self.fixed_form(name, &mut options, stated)?;
                self.reader.cursor.expect(")")?;
                expr
            }
        };
        options.finish()?;
        self.define(word.span, expr, stated)
    }

    /// The operands of an operation that has a grammar of its own.
    fn fixed_form(&mut self, name: &str, options: &mut Options, ty: Option<Type>) -> Result<Expr> {
        const INDEX: Option<Type> = Some(Type::I64);
        const COUNT: Option<Type> = Some(Type::U64);
        Ok(match name {
            "zero" => Expr::Zero,
            "convert" => Expr::Convert(self.value(None)?, options.conversion()),
            "bitcast" => Expr::Bitcast(self.value(None)?),
            "cast_space" => {
                Expr::CastSpace { pointer: self.value(None)?, or_null: options.take("or_null") }
            }
            "poison" => {
                let (value, when) = (self.value(None)?, self.next_value(Some(Type::BOOL))?);
                self.reader.cursor.expect(",")?;
                let why = self.reader.cursor.kind(Kind::String, "a reason in quotes")?.string()?;
                Expr::Poison { value, when, why: String::from_utf8_lossy(&why).into() }
            }
            "splat" => Expr::Splat(self.value(ty.and_then(Type::scalar).map(Type::Scalar))?),
            "swizzle" => Expr::Swizzle(self.value(None)?, self.components()?),
            "insert" => {
                let (vector, components) = (self.value(None)?, self.components()?);
                let scalar = self.function.type_of(vector).scalar();
                let part = self
                    .next_value(scalar.map(|s| Type::with_components(s, components.len() as u8)))?;
                Expr::Insert { vector, components, part }
            }
            "shuffle" => {
                let (first, next) = (self.value(None)?, self.next_value(None)?);
                match self.reader.cursor.eat(",") {
                    true => Expr::Shuffle { first, second: Some(next), mask: self.value(None)? },
                    false => Expr::Shuffle { first, second: None, mask: next },
                }
            }
            "offset" => Expr::Offset { pointer: self.value(None)?, index: self.next_value(INDEX)? },
            "element" => {
                Expr::Element { pointer: self.value(None)?, index: self.next_value(INDEX)? }
            }
            "field" => {
                let start = self.reader.cursor.here();
                let pointer = self.value(None)?;
                let Some(whole) = self.target(pointer) else {
                    refuse!(self.reader.cursor.since(start), "expected a pointer to a struct");
                };
                self.reader.cursor.expect(",")?;
                Expr::Field { pointer, field: self.reader.field(whole)?.0 }
            }
            "load" => Expr::Load { pointer: self.value(None)?, access: options.access() },
            "atomic" => self.atomic(options)?,
            "atomic_load" => Expr::AtomicLoad {
                pointer: self.value(None)?,
                ordering: options.atomic_ordering()?,
            },
            "async_copy" => Expr::AsyncCopy {
                to: self.value(None)?,
                from: self.next_value(None)?,
                count: self.next_value(COUNT)?,
                stride: self.next_value(COUNT)?,
                event: self.next_value(None)?,
            },
            "sampler" => Expr::Sampler(options.sampler()),
            "read_image" => {
                let (image, next) = (self.value(None)?, self.next_value(None)?);
                match self.reader.cursor.eat(",") {
                    true => Expr::ReadImage {
                        image,
                        sampler: Some(next),
                        coordinates: self.value(None)?,
                    },
                    false => Expr::ReadImage { image, sampler: None, coordinates: next },
                }
            }
            "query_image" => {
                let Some(query) = ImageQuery::ALL.into_iter().find(|own| options.take(own.name()))
                else {
                    let names = ImageQuery::ALL.map(ImageQuery::name).join(" .");
                    refuse!(options.word.span, "`query_image` needs one of .{names}");
                };
                Expr::QueryImage { image: self.value(None)?, query }
            }
            _ => refuse!(options.word.span, "{} is no operation that gives a value", options.word),
        })
    }

    fn atomic(&mut self, options: &mut Options) -> Result<Expr> {
        let Some(op) = AtomicOp::ALL.into_iter().find(|op| options.take(op.name())) else {
            let names = AtomicOp::ALL.map(AtomicOp::name).join(" .");
            refuse!(options.word.span, "`atomic` needs one of .{names}");
        };
        let pointer = self.value(None)?;
        let ty = self.target(pointer);
        let compare = (op == AtomicOp::CompareExchange).then(|| self.next_value(ty)).transpose()?;
        let ordering = options.atomic_ordering()?;
        Ok(Expr::Atomic { op, pointer, compare, value: self.next_value(ty)?, ordering })
    }

    /// A comma and a list of components.
    fn components(&mut self) -> Result<SmallVec<[u8; 16]>> {
        let cursor = &mut self.reader.cursor;
        cursor.expect(",")?;
        cursor.expect("[")?;
        let mut components = SmallVec::new();
        while cursor.has_item("]", components.len())? {
            components.push(cursor.count("a component")?);
        }
        Ok(components)
    }
}
