//! An expression's value where the launch stands.

use refkern_ir::{Form, Op, Scalar, Types};

use super::{Expression, Number, Place, Tree, Value};
use crate::{
    Result,
    scope::Scope,
    shape::{Shape, Ty},
};

impl Expression {
    pub fn evaluate(&self, scope: &Scope) -> Result<Value> {
        scope.value(&self.tree)
    }

    pub fn holds(&self, scope: &Scope) -> Result<bool> {
        Ok(scope.number(&self.tree)?.is_true())
    }
}

impl Scope<'_> {
    fn types(&self) -> &Types {
        &self.view.module().types
    }

    /// A C++ reference stands for what it refers to.
    fn value(&self, tree: &Tree) -> Result<Value> {
        match self.value_or_reference(tree)? {
            Value::Place(place) if place.ty.is_reference() => {
                self.first_element(Value::Place(place)).map(Value::Place)
            }
            value => Ok(value),
        }
    }

    fn value_or_reference(&self, tree: &Tree) -> Result<Value> {
        Ok(match tree {
            Tree::Number(number) => Value::Number(*number),
            Tree::Name(name) => Value::Place(self.find(name).ok_or_else(|| self.lacks(name))?),
            Tree::Call(name, dimension) => Value::Number(self.call(name, dimension.as_deref())?),
            Tree::Member(whole, name) => self.member(self.value(whole)?, name)?,
            Tree::Index(array, index) => {
                Value::Place(self.element(self.value(array)?, self.number(index)?.integer()?)?)
            }
            Tree::Slice(array, ends) => {
                let [start, end] =
                    [self.number(&ends[0])?.integer()?, self.number(&ends[1])?.integer()?];
                let first = self.element(self.value(array)?, start)?;
                let len = end.checked_sub(start).and_then(|len| u64::try_from(len).ok());
                let ty =
                    Ty::Slice(Box::new(first.ty), len.ok_or("the slice ends before it starts")?);
                Value::Place(Place { ty, ..first })
            }
            Tree::Unary("*", pointer) => Value::Place(self.first_element(self.value(pointer)?)?),
            Tree::Unary("&", operand) => match self.value(operand)? {
                Value::Place(place) => Value::Pointer(place),
                _ => return Err("`&` takes a variable or a part of one".to_owned()),
            },
            Tree::Unary(operator, operand) => Value::Number(self.number(operand)?.unary(operator)?),
            Tree::Binary(operator @ ("&&" | "||"), operands) => {
                let first = self.number(&operands[0])?;
                let is_settled = first.undefined != 0 || first.is_true() == (*operator == "||");
                let last = if is_settled { first } else { self.number(&operands[1])? };
                Value::Number(last.unary("!")?.unary("!")?)
            }
            Tree::Binary(operator, operands) => {
                self.binary(operator, self.value(&operands[0])?, self.value(&operands[1])?)?
            }
        })
    }

    fn binary(&self, operator: &str, x: Value, y: Value) -> Result<Value> {
        let is_comparison = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
        match (operator, self.is_indexable(&x), self.is_indexable(&y)) {
            ("+", false, true) => self.binary(operator, y, x),
            ("+" | "-", true, false) => {
                let count = self.read(y)?.integer()?;
                let count = if operator == "-" { count.saturating_neg() } else { count };
                self.element(x, count).map(Value::Pointer)
            }
            (_, true, true) if is_comparison || operator == "-" => self.relate(operator, x, y),
            (_, false, false) => self.read(x)?.binary(operator, self.read(y)?).map(Value::Number),
            // As in `p != 0`.
            _ if is_comparison => self.read(x)?.binary(operator, self.read(y)?).map(Value::Number),
            _ => Err(format!("`{operator}` does not take a pointer")),
        }
    }

    /// Subtracts or compares two pointers.
    fn relate(&self, operator: &str, x: Value, y: Value) -> Result<Value> {
        let [x, y] = [self.first_element(x)?, self.first_element(y)?];
        let bytes = x.address.offset().saturating_sub(y.address.offset());
        let [distance, zero] = [bytes, 0].map(|bytes| Number::new(Scalar::I64, bytes as u64));
        Ok(Value::Number(match operator {
            "==" | "!=" => Number::truth((x.address == y.address) == (operator == "==")),
            _ if y.address.plus(bytes) != x.address => {
                return Err("the pointers are into different objects".to_owned());
            }
            "-" => {
                distance.binary("/", Number::new(Scalar::I64, x.ty.size(self.types()).max(1)))?
            }
            _ => distance.binary(operator, zero)?,
        }))
    }

    fn lacks(&self, name: &str) -> String {
        let hint = match self.may_lack_variables() {
            true => "; if it was optimised out, compile with -O0 -g",
            false => "",
        };
        format!("there is no `{name}` here{hint}")
    }

    fn number(&self, tree: &Tree) -> Result<Number> {
        self.read(self.value(tree)?)
    }

    fn read(&self, value: Value) -> Result<Number> {
        let (address, scalar) = match value {
            Value::Number(number) => return Ok(number),
            Value::Place(Place { address, ty }) => match ty.shape(self.types()) {
                Shape::Scalar(scalar) => (address, scalar),
                Shape::Pointer(_) => (address, Scalar::U64),
                _ => return Err("expected a number; name one element or member".to_owned()),
            },
            _ => return Err("expected a number".to_owned()),
        };
        let contents = self.view.read(address, scalar.size().into());
        Ok(Number::of(scalar, &contents.ok_or("that is out of bounds")?))
    }

    fn call(&self, name: &str, dimension: Option<&Tree>) -> Result<Number> {
        let op = name.strip_prefix("get_").and_then(Op::from_name);
        let Some(op) = op.filter(|op| op.info().form == Form::Indexer) else {
            return Err(format!(
                "only work-item functions such as get_global_id can be called, not `{name}`"
            ));
        };
        if op.info().operands.is_empty() != dimension.is_none() {
            return Err(format!(
                "`{name}` takes {} dimension",
                if dimension.is_none() { "a" } else { "no" }
            ));
        }
        let dimension = dimension.map_or(Ok(0), |own| self.number(own)?.integer())?;
        let bits = self.view.indexer(op, dimension as u64).ok_or("no work-item is running")?;
        Ok(Number::new(Scalar::U64, bits))
    }

    fn is_indexable(&self, value: &Value) -> bool {
        match value {
            Value::Place(place) => {
                matches!(place.ty.shape(self.types()), Shape::Pointer(_) | Shape::Array(..))
            }
            other => matches!(other, Value::Pointer(_)),
        }
    }

    /// What `*` gives.
    fn first_element(&self, value: Value) -> Result<Place> {
        let Place { address, ty } = match value {
            Value::Pointer(target) => return Ok(target),
            Value::Place(place) => place,
            _ => return Err("expected a pointer or an array".to_owned()),
        };
        match ty.shape(self.types()) {
            Shape::Array(ty, _) => Ok(Place { address, ty }),
            Shape::Vector(scalar, _) => Ok(Place::new(address, scalar.into())),
            Shape::Pointer(target) => {
                if self.read(Value::Place(Place { address, ty }))?.undefined != 0 {
                    return Err("the pointer is undefined".to_owned());
                }
                let address = self.view.follow(address).ok_or("the pointer leads to no object")?;
                Ok(Place { address, ty: target })
            }
            _ => {
                let (offset, ty) =
                    ty.indexed_member(self.types()).ok_or("expected a pointer or an array")?;
                self.first_element(Value::Place(Place { address: address.plus(offset as i64), ty }))
            }
        }
    }

    fn element(&self, array: Value, index: i64) -> Result<Place> {
        let Place { address, ty } = self.first_element(array)?;
        let bytes = index.saturating_mul(ty.size(self.types()) as i64);
        Ok(Place { address: address.plus(bytes), ty })
    }

    /// `.` and `->` are alike.
    fn member(&self, whole: Value, name: &str) -> Result<Value> {
        let whole = if self.is_indexable(&whole) {
            Value::Place(self.first_element(whole)?)
        } else {
            whole
        };
        let lacking = || format!("there is no member `{name}`");
        let Value::Place(Place { address, ty }) = whole else { return Err(lacking()) };
        let Shape::Vector(scalar, count) = ty.shape(self.types()) else {
            let (offset, ty) = ty.member(self.types(), name).ok_or_else(lacking)?;
            return Ok(Value::Place(Place { address: address.plus(offset as i64), ty }));
        };
        let place =
            |index: u32| Place::new(address.plus((index * scalar.size()).into()), scalar.into());
        let indices = components(name, count.into()).ok_or_else(lacking)?;
        Ok(match indices[..] {
            [only] => Value::Place(place(only)),
            _ => Value::Components(indices.into_iter().map(place).collect()),
        })
    }
}

fn components(name: &str, count: u32) -> Option<Vec<u32>> {
    let (all, half) = (0..count, count.next_power_of_two() / 2);
    let indices: Option<Vec<u32>> = match name {
        "lo" => Some((0..half).collect()),
        "hi" => Some((half..count).collect()),
        "even" => Some(all.step_by(2).collect()),
        "odd" => Some(all.skip(1).step_by(2).collect()),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            digits.chars().map(|c| c.to_digit(16)).collect()
        }
        _ => name.chars().map(|c| Some("xyzwrgba".find(c)? as u32 % 4)).collect(),
    };
    indices.filter(|own| !own.is_empty() && own.iter().all(|&index| index < count))
}
