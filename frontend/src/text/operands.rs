//! Operands: names, numbers, variables, addresses, calls and nested operations.

use refkern_ir::{Expr, Op, Shape, Span, StmtKind, Type, Value, Values, limits, with_stack};

use super::{
    Error, Result,
    constant::scalar_bits,
    function::Body,
    lexer::{Kind, Token},
    number, refuse,
};

#[derive(Clone, Copy)]
enum Operand<'t> {
    Value(Value),
    /// A number with no suffix, which takes the type that its place calls for.
    Untyped(Token<'t>),
}

impl<'t> Body<'_, 't, '_> {
    /// Appends an expression whose text starts at `start`, if it is well typed.
    pub(super) fn define(
        &mut self,
        start: Span,
        expr: Expr,
        stated: Option<Type>,
    ) -> Result<Value> {
        let ty = self.reader.module.result_type(&self.function, &expr, stated);
        let ty = ty.map_err(|message| Error::new(self.reader.cursor.since(start), message))?;
        let value = self.function.new_value(ty);
        self.push(start, StmtKind::Let(value, expr));
        Ok(value)
    }

    pub(super) fn constant(&mut self, start: Span, ty: Type, bits: u64) -> Result<Value> {
        self.define(start, Expr::Const(bits), Some(ty))
    }

    /// What a pointer points to.
    pub(super) fn target(&self, pointer: Value) -> Option<Type> {
        self.reader.module.types.pointee(self.function.type_of(pointer)).map(|(_, target)| target)
    }

    /// An operand. `wanted` only gives a bare number its type; the verifier checks the rest.
    pub(super) fn value(&mut self, wanted: Option<Type>) -> Result<Value> {
        let operand = self.operand()?;
        self.settle(operand, wanted)
    }

    /// A comma and an operand.
    pub(super) fn next_value(&mut self, wanted: Option<Type>) -> Result<Value> {
        self.reader.cursor.expect(",")?;
        self.value(wanted)
    }

    fn settle(&mut self, operand: Operand, wanted: Option<Type>) -> Result<Value> {
        let token = match operand {
            Operand::Value(value) => return Ok(value),
            Operand::Untyped(token) => token,
        };
        let Some(scalar) = wanted.and_then(Type::scalar) else {
            refuse!(token.span, "{token} needs a type here, as in `1i32` or `0.5f32`");
        };
        let component = self.constant(token.span, scalar.into(), scalar_bits(token, scalar)?)?;
        match wanted {
            Some(Type::Vector(..)) => self.define(token.span, Expr::Splat(component), wanted),
            _ => Ok(component),
        }
    }

    fn operand(&mut self) -> Result<Operand<'t>> {
        let cursor = &mut self.reader.cursor;
        let first = cursor.next_if(|token| match token.kind {
            Kind::Word | Kind::Number => true,
            _ => token.text.starts_with(['%', '$', '@', '&']),
        });
        let first = first.ok_or_else(|| cursor.expected("a value"))?;
        let limit = limits::NESTING;
        if self.operand_depth > limit {
            refuse!(first.span, "operands nest deeper than the limit of {limit}");
        }
        self.operand_depth += 1;
        let operand = with_stack(|| self.operand_from(first));
        self.operand_depth -= 1;
        operand
    }

    fn operand_from(&mut self, first: Token<'t>) -> Result<Operand<'t>> {
        let start = first.span;
        let value = match first.text {
            _ if first.kind == Kind::Number => match number::split_type(first.text).1 {
                Some(scalar) => self.settle(Operand::Untyped(first), Some(scalar.into())),
                None => return Ok(Operand::Untyped(first)),
            },
            _ if first.has_sigil('%') => self.values.find(first),
            _ if first.has_sigil('$') => {
                self.define(start, Expr::Get(self.variables.find(first)?), None)
            }
            _ if first.has_sigil('@') => self
                .call(first)?
                .ok_or_else(|| Error::new(start, format!("{first} gives no value"))),
            "&" => {
                let expr = match self.reader.cursor.next_if(|token| token.has_sigil('@')) {
                    Some(name) => Expr::GlobalAddress(self.reader.globals.find(name)?),
                    None => Expr::Address(self.variables.find(self.reader.cursor.name('$')?)?),
                };
                self.define(start, expr, None)
            }
            "true" => self.constant(start, Type::BOOL, 1),
            "false" => self.constant(start, Type::BOOL, 0),
            _ => self.operation(first),
        };
        value.map(Operand::Value)
    }

    /// The operands up to and with the `)`, where `read` items have come before them.
    fn operands(&mut self, read: usize) -> Result<Vec<Operand<'t>>> {
        let mut operands = Vec::new();
        while self.reader.cursor.has_item(")", read + operands.len())? {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn settle_all(
        &mut self,
        operands: &[Operand],
        wanted: impl Fn(usize) -> Option<Type>,
    ) -> Result<Values> {
        operands.iter().enumerate().map(|(at, &operand)| self.settle(operand, wanted(at))).collect()
    }

    fn type_so_far(&self, operand: Operand) -> Option<Type> {
        let Operand::Value(value) = operand else { return None };
        Some(self.function.type_of(value))
    }

    /// The rest of a list in which every number names its type.
    pub(super) fn typed_values(&mut self, read: usize) -> Result<Values> {
        let operands = self.operands(read)?;
        self.settle_all(&operands, |_| None)
    }

    /// A collective's operands. A bare number that ends a longer list has the type `last`.
    pub(super) fn values_ending_in(&mut self, last: Type) -> Result<Values> {
        let operands = self.operands(0)?;
        self.settle_all(&operands, |at| (at > 0 && at + 1 == operands.len()).then_some(last))
    }

    /// The parts of a vector; a bare number is a component like the others.
    pub(super) fn parts(&mut self) -> Result<Values> {
        let operands = self.operands(0)?;
        let component = operands.iter().find_map(|&part| self.type_so_far(part)?.scalar());
        self.settle_all(&operands, |_| component.map(Type::Scalar))
    }

    /// An op's operands; a bare number's type follows from the op's `T`.
    pub(super) fn op_operands(&mut self, op: Op, word: Token) -> Result<Values> {
        let (shapes, operands) = (op.info().operands, self.operands(0)?);
        check_count(word, shapes.len(), operands.len())?;
        let mut generic = shapes.iter().zip(&operands).filter(|(shape, _)| **shape == Shape::T);
        let t = generic.find_map(|(_, &operand)| self.type_so_far(operand));
        self.settle_all(&operands, |at| match shapes[at] {
            Shape::U32 => Some(Type::U32),
            shape => shape.resolve(t?),
        })
    }

    /// What follows a function's name. Gives the result, if there is one.
    pub(super) fn call(&mut self, name: Token<'t>) -> Result<Option<Value>> {
        let function = self.reader.functions.find(name)?;
        self.reader.cursor.expect("(")?;
        let operands = self.operands(0)?;
        let callee = &self.reader.module.functions[function];
        check_count(name, callee.params.len(), operands.len())?;
        let params: Vec<Type> = callee.params.iter().map(|p| callee.type_of(p.value)).collect();
        let result = callee.result.map(|ty| self.function.new_value(ty));
        let args = self.settle_all(&operands, |at| Some(params[at]))?;
        self.push(name.span, StmtKind::Call { result, function, args });
        Ok(result)
    }
}

fn check_count(callee: Token, takes: usize, given: usize) -> Result<()> {
    if takes != given {
        let plural = if takes == 1 { "" } else { "s" };
        refuse!(callee.span, "{callee} takes {takes} operand{plural}, not {given}");
    }
    Ok(())
}
