//! The type of each expression.

use smallvec::SmallVec;

use super::{data::check_alignment, ensure};
use crate::{
    Access, AtomicOp, Expr, Function, MemoryOrder, Module, Ordering, Scalar, Space, Type, Types,
    Value,
};

impl Module {
    /// The type that `expr` gives in `function`, or the rule that it breaks. Constants, `Zero`,
    /// `Convert`, `Bitcast`, `CastSpace`, `Splat` and `ReadImage` need the `stated` type; the others
    /// must agree with it.
    pub fn result_type(
        &mut self,
        function: &Function,
        expr: &Expr,
        stated: Option<Type>,
    ) -> Result<Type, String> {
        let known = expr.operands().iter().all(|&value| function.values.is_valid(value));
        ensure!(known, "an operand belongs to another function");
        let ty = match *expr {
            Expr::Get(id) | Expr::Address(id) => {
                let variable = function.variables.get(id).ok_or("there is no such variable")?;
                match expr {
                    Expr::Get(_) => variable.ty,
                    _ => self.types.pointer(variable.space, variable.ty),
                }
            }
            Expr::GlobalAddress(id) => {
                let global = self.globals.get(id).ok_or("there is no such global")?;
                self.types.pointer(global.space, global.ty)
            }
            _ => Typing { types: &mut self.types, function }.of(expr, stated)?,
        };
        let describe = |ty| self.types.describe(ty);
        match stated {
            Some(stated) if stated != ty => {
                Err(format!("the result is {}, not {}", describe(ty), describe(stated)))
            }
            _ => Ok(ty),
        }
    }
}

/// Questions about operands that are known to belong to `function`.
pub(super) struct Typing<'a> {
    pub types: &'a mut Types,
    pub function: &'a Function,
}

impl Typing<'_> {
    pub fn ty(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    pub fn wrong(&self, value: Value, role: &str, wanted: &str) -> String {
        format!("{role} must be {wanted}, not {}", self.types.describe(self.ty(value)))
    }

    pub fn expect(&self, value: Value, wanted: Type, role: &str) -> Result<(), String> {
        if self.ty(value) == wanted {
            return Ok(());
        }
        Err(self.wrong(value, role, &self.types.describe(wanted)))
    }

    /// The space and the target of a pointer to something with a size.
    pub fn target(&self, pointer: Value) -> Result<(Space, Type), String> {
        let target = self.types.pointee(self.ty(pointer));
        let sized = target.filter(|&(_, ty)| self.types.size(ty) > 0);
        sized.ok_or_else(|| self.wrong(pointer, "the address", "a pointer to a complete type"))
    }

    /// The type that an atomic works on.
    pub fn atomic_target(&self, pointer: Value, ordering: Ordering) -> Result<Type, String> {
        let (space, ty) = self.target(pointer)?;
        let shared = matches!(space, Space::Global | Space::Local | Space::Generic);
        ensure!(shared, "atomics work on global and local memory only");
        let allowed = matches!(ty, Type::Scalar(scalar) if scalar.size() >= 4);
        ensure!(allowed, "no atomic takes {}", self.types.describe(ty));
        let is_stated = !ordering.is_implicit || ordering == Ordering::IMPLICIT_ATOMIC;
        ensure!(is_stated, "an implicit atomic is relaxed, at device scope");
        let can_fail = !matches!(ordering.failure, MemoryOrder::Release | MemoryOrder::AcqRel);
        ensure!(can_fail, "a compare-exchange that fails cannot release");
        Ok(ty)
    }

    pub fn access(&self, access: Access) -> Result<(), String> {
        access.align.map_or(Ok(()), check_alignment)
    }

    fn index(&self, index: Value) -> Result<(), String> {
        match self.ty(index) {
            Type::Scalar(scalar) if scalar.is_int() => Ok(()),
            _ => Err(self.wrong(index, "an index", "an integer")),
        }
    }

    pub fn numbers(&self, value: Value) -> Result<Scalar, String> {
        let scalar = self.ty(value).scalar();
        scalar.ok_or_else(|| self.wrong(value, "the operand", "a scalar or a vector"))
    }

    /// The type of the chosen components of a vector.
    fn components(&self, vector: Value, components: &[u8]) -> Result<Type, String> {
        let Type::Vector(scalar, count) = self.ty(vector) else {
            return Err(self.wrong(vector, "the operand", "a vector"));
        };
        ensure!(
            components.iter().all(|&component| component < count),
            "the vector has only {count} components"
        );
        vector_of(scalar, components.len())
    }

    fn of(&mut self, expr: &Expr, stated: Option<Type>) -> Result<Type, String> {
        let stated = stated.ok_or("the result type must be stated");
        Ok(match *expr {
            Expr::Const(bits) => {
                let fits = matches!(stated?, Type::Scalar(scalar) if bits & !scalar.mask() == 0);
                ensure!(fits, "{bits:#x} is no value of type {}", self.types.describe(stated?));
                stated?
            }
            Expr::Zero => stated?,
            Expr::Sampler(_) => Type::Sampler,
            Expr::ReadImage { image, sampler, coordinates } => {
                self.read_image(image, sampler, coordinates, stated?)?
            }
            Expr::QueryImage { image, query } => self.query_image(image, query)?,
            Expr::Op(op, ref operands) => {
                let types: SmallVec<[Type; 3]> = operands.iter().map(|&v| self.ty(v)).collect();
                if op == crate::Op::PtrDiff && !operands.is_empty() {
                    self.target(operands[0])?;
                }
                op.result_type(&types).ok_or_else(|| {
                    let names: Vec<_> = types.iter().map(|&ty| self.types.describe(ty)).collect();
                    format!("`{}` does not take ({})", op.name(), names.join(", "))
                })?
            }
            Expr::Convert(value, conversion) => {
                self.numbers(value)?;
                let to = stated?.scalar().ok_or("only numbers result from a conversion")?;
                ensure!(!conversion.saturate || to.is_int(), "only integers saturate");
                self.ty(value).with_scalar(to)
            }
            Expr::Bitcast(value) => self.bitcast(self.ty(value), stated?)?,
            Expr::CastSpace { pointer, or_null } => {
                self.cast_space(self.ty(pointer), stated?, or_null)?
            }
            Expr::Poison { value, when, .. } => {
                self.numbers(value)?;
                self.expect(when, Type::BOOL, "the condition")?;
                self.ty(value)
            }
            Expr::Collective { op, among, ref operands } => self.collective(op, among, operands)?,
            Expr::Splat(component) => match stated? {
                Type::Vector(scalar, _) => {
                    self.expect(component, scalar.into(), "the component").and(Ok(stated?))?
                }
                _ => return Err("a splat gives a vector".into()),
            },
            Expr::Compose(ref parts) => {
                ensure!(parts.len() > 1, "a vector is composed of at least two parts");
                let scalar = self.numbers(parts[0])?;
                for &part in parts {
                    self.expect(part, self.ty(part).with_scalar(scalar), "each part")?;
                }
                vector_of(
                    scalar,
                    parts.iter().map(|&p| usize::from(self.ty(p).components())).sum(),
                )?
            }
            Expr::Swizzle(vector, ref components) => self.components(vector, components)?,
            Expr::Insert { vector, ref components, part } => {
                self.expect(part, self.components(vector, components)?, "the part")?;
                let distinct =
                    (1..components.len()).all(|i| !components[..i].contains(&components[i]));
                ensure!(distinct, "a component is replaced twice");
                self.ty(vector)
            }
            Expr::Shuffle { first, second, mask } => {
                let (scalar, components) = (self.numbers(first)?, self.ty(mask).components());
                let even = components % 2 == 0 && self.ty(first).components().is_multiple_of(2);
                ensure!(even, "a shuffle takes vectors of 2, 4, 8 or 16 components");
                self.expect(second.unwrap_or(first), self.ty(first), "the second vector")?;
                self.expect(mask, Type::Vector(scalar.unsigned(), components), "the mask")?;
                Type::Vector(scalar, components)
            }
            Expr::Printf { ref args, .. } => {
                let printable = |ty: Type| !ty.is_aggregate() && !ty.is_opaque();
                if let Some(&bad) = args.iter().find(|&&arg| !printable(self.ty(arg))) {
                    return Err(self.wrong(bad, "what is printed", "a number or a pointer"));
                }
                Type::I32
            }
            _ => self.of_memory(expr)?,
        })
    }

    fn bitcast(&self, from: Type, to: Type) -> Result<Type, String> {
        let is_number = |ty: Type| ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool);
        let allowed = match (from, to) {
            (Type::Pointer(from, _), Type::Pointer(to, _)) => from == to,
            (Type::Pointer(..), other) | (other, Type::Pointer(..)) => other == Type::U64,
            _ => is_number(from) && is_number(to) && self.types.size(from) == self.types.size(to),
        };
        let describe = |ty| self.types.describe(ty);
        ensure!(allowed, "there is no bitcast from {} to {}", describe(from), describe(to));
        Ok(to)
    }

    fn cast_space(&self, from: Type, to: Type, or_null: bool) -> Result<Type, String> {
        let is_named = |space| matches!(space, Space::Private | Space::Local | Space::Global);
        let allowed = match (from, to) {
            (Type::Pointer(Space::Generic, a), Type::Pointer(to, b)) => is_named(to) && a == b,
            (Type::Pointer(from, a), Type::Pointer(Space::Generic, b)) => {
                is_named(from) && a == b && !or_null
            }
            _ => false,
        };
        let describe = |ty| self.types.describe(ty);
        ensure!(allowed, "there is no such cast from {} to {}", describe(from), describe(to));
        Ok(to)
    }

    fn of_memory(&mut self, expr: &Expr) -> Result<Type, String> {
        Ok(match *expr {
            Expr::Offset { pointer, index } => {
                self.target(pointer)?;
                self.index(index)?;
                self.ty(pointer)
            }
            Expr::Element { pointer, index } => {
                let (space, whole) = self.target(pointer)?;
                self.index(index)?;
                let wrong = || self.wrong(pointer, "the address", "that of an array or a vector");
                let element = self.types.element(whole).ok_or_else(wrong)?;
                self.types.pointer(space, element)
            }
            Expr::Field { pointer, field } => {
                let (space, whole) = self.target(pointer)?;
                let missing = || format!("{} has no field {field}", self.types.describe(whole));
                let ty = self.types.field(whole, field).ok_or_else(missing)?.ty;
                self.types.pointer(space, ty)
            }
            Expr::Load { pointer, access } => self.access(access).and(self.target(pointer))?.1,
            Expr::AtomicLoad { pointer, ordering } => {
                ensure!(ordering.order == ordering.order.of_read(), "a load cannot release");
                self.atomic_target(pointer, ordering)?
            }
            Expr::Atomic { op, pointer, value, compare, ordering } => {
                let ty = self.atomic_target(pointer, ordering)?;
                let is_bitwise = matches!(
                    op,
                    AtomicOp::And | AtomicOp::Or | AtomicOp::Xor | AtomicOp::CompareExchange
                );
                let allowed = !(is_bitwise && matches!(ty, Type::F32 | Type::F64));
                ensure!(allowed, "no atomic `{}` takes {}", op.name(), self.types.describe(ty));
                let compares = op == AtomicOp::CompareExchange;
                ensure!(compare.is_some() == compares, "only `cmpxchg` compares, and it must");
                self.expect(value, ty, "the operand")?;
                self.expect(compare.unwrap_or(value), ty, "the value to compare")?;
                ty
            }
            Expr::AsyncCopy { to, from, count, stride, event } => {
                let ((to, element), (from, source)) = (self.target(to)?, self.target(from)?);
                let crosses = matches!(
                    (to, from),
                    (Space::Global, Space::Local) | (Space::Local, Space::Global)
                );
                ensure!(crosses, "an asynchronous copy goes between global and local memory");
                let same = element == source && element.scalar().is_some();
                ensure!(same, "an asynchronous copy takes pointers to one scalar or vector type");
                self.expect(count, Type::U64, "the count")?;
                self.expect(stride, Type::U64, "the stride")?;
                self.expect(event, Type::Event, "the event")?;
                Type::Event
            }
            _ => return Err("the expression has no type".into()),
        })
    }
}

fn vector_of(scalar: Scalar, components: usize) -> Result<Type, String> {
    match u8::try_from(components) {
        Ok(1) => Ok(scalar.into()),
        Ok(n) if scalar != Scalar::Bool && Type::VECTOR_COMPONENTS.contains(&n) => {
            Ok(Type::Vector(scalar, n))
        }
        _ => Err(format!("there is no vector of {components} {scalar}")),
    }
}
