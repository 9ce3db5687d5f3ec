//! C's typing rules. The parser builds every expression through them.

mod access;
mod assign;
mod call;
mod constant;
mod convert;
mod initial;
mod operators;
mod pointers;
mod portability;

pub use call::{Rank, best_candidate};
pub use constant::Unspecified;
pub use initial::Initial;
use refkern_ir::{Constant, Op, Scalar, Space, Span};

use super::{
    language::{GENERIC_SPACE, Language},
    lex::{Symbol, Symbols},
    limits,
    report::{Report, Result, fail, past_limit},
    tree::{Expr, ExprKind, Exprs, Global, Local, LocalId, Node, Unit},
    types::{Kind, Type},
};

pub struct Checker<'a> {
    pub unit: Unit,
    pub symbols: &'a Symbols,
    pub report: &'a mut Report,
    /// Whether float operations may be fused in the declaration being read.
    pub contracts: bool,
    pub language: Language<'a>,
    pub dialect: portability::Dialect<'a>,
    pub folding: portability::Folding,
    evaluation: constant::Evaluation,
    implied_elements: usize,
}

impl<'a> Checker<'a> {
    pub fn new(language: Language<'a>, symbols: &'a Symbols, report: &'a mut Report) -> Self {
        let mut unit = Unit::default();
        unit.types.has_generic = language.version >= 200 && language.meets(&[GENERIC_SPACE]);
        Checker {
            unit,
            symbols,
            report,
            contracts: true,
            language,
            dialect: Default::default(),
            folding: Default::default(),
            evaluation: Default::default(),
            implied_elements: 0,
        }
    }

    pub fn ty(&self, expr: Expr) -> Type {
        self.unit.nodes[expr].ty
    }

    pub fn kind(&self, expr: Expr) -> Kind {
        self.ty(expr).kind
    }

    pub fn span(&self, expr: Expr) -> Span {
        self.unit.nodes[expr].span
    }

    pub fn is_lvalue(&self, expr: Expr) -> bool {
        self.unit.nodes[expr].is_lvalue
    }

    pub fn describe(&self, kind: Kind) -> String {
        self.unit.types.describe(kind)
    }

    pub fn describe_type_of(&self, expr: Expr) -> String {
        self.describe(self.kind(expr))
    }

    fn push(&mut self, kind: ExprKind, ty: Type, is_lvalue: bool, span: Span) -> Expr {
        let below = kind.operands().iter().map(|&operand| self.unit.nodes[operand].depth).max();
        self.unit.nodes.push(Node { kind, ty, span, is_lvalue, depth: below.unwrap_or(0) + 1 })
    }

    /// Refuses a chain of operators that has grown too long.
    pub fn check_depth(&self, expr: Expr) -> Result<()> {
        if self.unit.nodes[expr].depth as usize > limits::OPERATOR_CHAIN {
            return past_limit(self.span(expr), "a chain of operators", limits::OPERATOR_CHAIN);
        }
        Ok(())
    }

    pub fn value(&mut self, kind: ExprKind, ty: Kind, span: Span) -> Expr {
        self.push(kind, ty.into(), false, span)
    }

    pub fn place(&mut self, kind: ExprKind, ty: Type, span: Span) -> Expr {
        self.push(kind, ty, true, span)
    }

    pub fn literal(&mut self, scalar: Scalar, bits: u64, span: Span) -> Expr {
        self.value(ExprKind::Literal(bits & scalar.mask()), Kind::Scalar(scalar), span)
    }

    /// An integer of any type, with the low `bits`.
    pub fn integer_literal(&mut self, kind: Kind, bits: u128, span: Span) -> Expr {
        if let Kind::Scalar(scalar) = kind {
            return self.literal(scalar, bits as u64, span);
        }
        let halves = [bits, bits >> 64].map(|half| self.literal(Scalar::U64, half as u64, span));
        self.value(ExprKind::Compose(halves[..].into()), kind, span)
    }

    pub fn zero(&mut self, ty: Kind, span: Span) -> Expr {
        let kind =
            if matches!(ty, Kind::Scalar(_)) { ExprKind::Literal(0) } else { ExprKind::Zero };
        self.value(kind, ty, span)
    }

    pub fn op(&mut self, op: Op, operands: &[Expr], ty: Kind, span: Span) -> Expr {
        self.value(ExprKind::Op(op, operands.into()), ty, span)
    }

    /// The effects, then `last`, whose value or place this is.
    pub fn sequence(&mut self, effects: &[Expr], last: Expr, span: Span) -> Expr {
        self.push(
            ExprKind::Sequence(effects.into(), last),
            self.ty(last),
            self.is_lvalue(last),
            span,
        )
    }

    /// Only the effects.
    pub fn effects(&mut self, effects: &[Expr], span: Span) -> Expr {
        let nothing = self.zero(Kind::Void, span);
        self.sequence(effects, nothing, span)
    }

    /// Only the effects, in an order that C leaves open.
    pub fn unsequenced(&mut self, effects: &[Expr], span: Span) -> Expr {
        self.value(ExprKind::Unsequenced(effects.into()), Kind::Void, span)
    }

    /// Evaluates operands in an order that C leaves open, and then `last`.
    pub fn after_operands(&mut self, operands: &[Expr], last: Expr, span: Span) -> Expr {
        let evaluated = self.unsequenced(operands, span);
        self.sequence(&[evaluated], last, span)
    }

    /// Makes a value, or an lvalue's place, fit to be used twice.
    pub fn once(&mut self, expr: Expr) -> Expr {
        match self.unit.nodes[expr].kind {
            ExprKind::Literal(_) | ExprKind::Local(_) => expr,
            _ => self.push(
                ExprKind::Once(expr),
                self.ty(expr),
                self.is_lvalue(expr),
                self.span(expr),
            ),
        }
    }

    /// The same value, but never an lvalue.
    pub fn read(&mut self, expr: Expr) -> Expr {
        match self.is_lvalue(expr) {
            true => self.value(ExprKind::Value(expr), self.kind(expr), self.span(expr)),
            false => expr,
        }
    }

    /// Makes a value fit to be used twice, whatever is stored meanwhile.
    pub fn read_once(&mut self, expr: Expr) -> Expr {
        let value = self.read(expr);
        self.once(value)
    }

    pub fn new_local(&mut self, name: Symbol, ty: Type, span: Span) -> LocalId {
        let align = ty.align.unwrap_or(1);
        self.unit.locals.push(Local {
            name,
            ty,
            align,
            span,
            scope_end: Span::NONE,
            may_change: false,
            value: None,
            unspecified: Vec::new(),
        })
    }

    pub fn local(&mut self, id: LocalId, span: Span) -> Expr {
        self.place(ExprKind::Local(id), self.unit.locals[id].ty, span)
    }

    /// An object that is as old as the program, and has no name.
    pub fn anonymous_global(
        &mut self,
        ty: Type,
        value: Constant,
        unspecified: Unspecified,
        span: Span,
    ) -> Expr {
        let global = Global {
            name: Symbols::EMPTY,
            ty,
            align: 1,
            span,
            is_external: false,
            value: Some(value),
            unspecified,
        };
        let id = self.unit.globals.push(global);
        self.place(ExprKind::Global(id), ty, span)
    }

    pub fn string(&mut self, bytes: &[u8], span: Span) -> Expr {
        let len = u32::try_from(bytes.len() + 1).unwrap_or(u32::MAX);
        let ty = self.unit.types.array_of(Kind::Scalar(Scalar::I8).into(), Some(len));
        let value = Constant::List(bytes.iter().map(|&byte| Constant::Bits(byte.into())).collect());
        self.anonymous_global(ty.in_space(Space::Constant), value, Vec::new(), span)
    }

    /// C's `sizeof`, or an error that says what `use_` needed it.
    pub fn size(&self, kind: Kind, use_: &str, span: Span) -> Result<u64> {
        match self.unit.types.size(kind) {
            Some(size) => Ok(size),
            None => fail(span, format!("{use_} has the incomplete type '{}'", self.describe(kind))),
        }
    }

    /// Counts elements that the source's length does not bound.
    pub fn imply_elements(&mut self, count: usize, span: Span) -> Result<()> {
        self.implied_elements += count;
        if self.implied_elements > limits::IMPLIED_ELEMENTS {
            let what = "the number of elements that initialisers and formats skip, repeat or copy";
            return past_limit(span, what, limits::IMPLIED_ELEMENTS);
        }
        Ok(())
    }

    /// A vector of the components of `parts`.
    pub fn vector(&mut self, ty: Kind, parts: &[Expr], span: Span) -> Result<Expr> {
        let component = ty.scalar().map_or(ty, Kind::Scalar);
        let mut converted = Exprs::new();
        for &part in parts {
            let wanted =
                component.scalar().map_or(component, |scalar| self.kind(part).with_scalar(scalar));
            converted.push(self.convert(part, wanted)?);
        }
        let count: usize =
            converted.iter().map(|&part| usize::from(self.kind(part).components())).sum();
        if count != usize::from(ty.components()) {
            let (name, components) = (self.describe(ty), ty.components());
            return fail(
                span,
                format!("'{name}' has {components} components, but {count} are given"),
            );
        }
        Ok(match converted[..] {
            [whole] => self.read(whole),
            _ => self.value(ExprKind::Compose(converted), ty, span),
        })
    }
}
