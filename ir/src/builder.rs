//! Writing functions from Rust.

use std::{mem, panic};

use half::f16;

use crate::{
    Access, Among, AtomicOp, Block, Collective, Conversion, Expr, Function, FunctionId, GlobalId,
    Kernel, Label, MemoryScope, Module, Op, Ordering, Param, Scalar, Space, Span, Stmt, StmtKind,
    Type, Types, Value, Variable, VariableId, with_stack,
};

/// A Rust number that can be an IR constant.
pub trait Literal: Copy {
    /// The IR's name for this type.
    const SCALAR: Scalar;

    /// The bytes in memory, zero-extended.
    fn bits(self) -> u64;
}

macro_rules! literals {
    ($($rust:ty => $scalar:ident, $bits:expr;)*) => {$(
        impl Literal for $rust {
            const SCALAR: Scalar = Scalar::$scalar;

            fn bits(self) -> u64 {
                $bits(self).into()
            }
        }
    )*};
}

literals! {
    bool => Bool, u8::from;
    i8 => I8, i8::cast_unsigned;
    u8 => U8, u8::from;
    i16 => I16, i16::cast_unsigned;
    u16 => U16, u16::from;
    i32 => I32, i32::cast_unsigned;
    u32 => U32, u32::from;
    i64 => I64, i64::cast_unsigned;
    u64 => U64, u64::from;
    f16 => F16, f16::to_bits;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

/// Appends statements to one function. No method fails: [`Module::verify`] reports mistakes.
/// Its errors, and a launch's findings, name the line of Rust that added the statement.
///
/// ```
/// use refkern_ir::{Builder, Module, Op, Space, Type};
///
/// let mut module = Module::default();
/// let mut b = Builder::kernel(&mut module, "square");
/// let data = b.pointer_param("data", Space::Global, Type::F32);
/// let n = b.param("n", Type::U64);
/// let i = b.global_id(0);
/// let inside = b.op(Op::Lt, &[i, n]);
/// b.if_then(inside, |b| {
///     let x = b.load_at(data, i);
///     let square = b.op(Op::Mul, &[x, x]);
///     b.store_at(data, i, square);
/// });
/// b.finish();
/// let verified = module.verify()?;
/// # Ok::<(), refkern_ir::VerifyError>(())
/// ```
pub struct Builder<'m> {
    /// The module that the function will join.
    pub module: &'m mut Module,
    /// The function so far. Its `body` is the block being written.
    pub function: Function,
    /// The span of the statements that follow. While it is `Span::NONE`, each gets its caller's
    /// place.
    pub span: Span,
}

/// Functions and their parameters.
impl<'m> Builder<'m> {
    /// Goes on at the end of `function`.
    pub fn new(module: &'m mut Module, function: Function) -> Self {
        Builder { module, span: function.span, function }
    }

    /// Starts a kernel.
    #[track_caller]
    pub fn kernel(module: &'m mut Module, name: &str) -> Self {
        Self::start(module, Function { kernel: Some(Kernel::default()), ..Function::new(name) })
    }

    /// Starts a helper function.
    #[track_caller]
    pub fn helper(module: &'m mut Module, name: &str, result: Option<Type>) -> Self {
        Self::start(module, Function { result, ..Function::new(name) })
    }

    #[track_caller]
    fn start(module: &'m mut Module, function: Function) -> Self {
        let mut builder = Self::new(module, function);
        builder.function.span = builder.here();
        builder
    }

    /// The span of the next statement.
    #[track_caller]
    fn here(&mut self) -> Span {
        if self.span == Span::NONE {
            self.module.sources.caller(panic::Location::caller())
        } else {
            self.span
        }
    }

    /// Adds the function to the module.
    pub fn finish(self) -> FunctionId {
        self.module.functions.push(self.function)
    }

    /// The module's types.
    pub fn types(&mut self) -> &mut Types {
        &mut self.module.types
    }

    /// Adds a parameter.
    pub fn param(&mut self, name: &str, ty: Type) -> Value {
        let value = self.function.new_value(ty);
        self.function.params.push(Param::new(value));
        self.named(name, value)
    }

    /// Adds a pointer parameter.
    pub fn pointer_param(&mut self, name: &str, space: Space, pointee: Type) -> Value {
        let ty = self.types().pointer(space, pointee);
        self.param(name, ty)
    }

    /// Names a value, for people who read the printed or emitted code.
    pub fn named(&mut self, name: &str, value: Value) -> Value {
        if let Some(info) = self.function.values.get_mut(value) {
            info.name = Some(name.into());
        }
        value
    }

    /// A value's type.
    pub fn type_of(&self, value: Value) -> Type {
        self.function.values.get(value).map_or(Type::BOOL, |info| info.ty)
    }
}

/// Values.
impl Builder<'_> {
    /// Appends any statement.
    #[track_caller]
    pub fn push(&mut self, kind: StmtKind) {
        let span = self.here();
        self.function.body.0.push(Stmt { kind, span });
    }

    /// Appends an expression with a stated result type.
    #[track_caller]
    pub fn typed(&mut self, ty: Type, expr: Expr) -> Value {
        let value = self.function.new_value(ty);
        self.push(StmtKind::Let(value, expr));
        value
    }

    /// Appends an expression whose result type follows from its operands.
    #[track_caller]
    pub fn expr(&mut self, expr: Expr) -> Value {
        let ty = self.module.result_type(&self.function, &expr, None);
        self.typed(ty.unwrap_or(Type::BOOL), expr)
    }

    /// A scalar constant.
    #[track_caller]
    pub fn constant<T: Literal>(&mut self, value: T) -> Value {
        self.typed(T::SCALAR.into(), Expr::Const(value.bits()))
    }

    /// A scalar with the low `bits`, or a vector with them in every component.
    #[track_caller]
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = ty.scalar().unwrap_or(Scalar::U64);
        let component = self.typed(scalar.into(), Expr::Const(bits & scalar.mask()));
        self.splat(component, ty.components())
    }

    /// Zero of any type.
    #[track_caller]
    pub fn zero(&mut self, ty: Type) -> Value {
        self.typed(ty, Expr::Zero)
    }

    /// An op of the table.
    #[track_caller]
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.expr(Expr::Op(op, operands.into()))
    }

    /// An indexer such as [`Op::LocalId`], in a fixed dimension.
    #[track_caller]
    pub fn indexer(&mut self, op: Op, dimension: u32) -> Value {
        let dimension = self.constant(dimension);
        self.op(op, &[dimension])
    }

    /// `get_global_id`.
    #[track_caller]
    pub fn global_id(&mut self, dimension: u32) -> Value {
        self.indexer(Op::GlobalId, dimension)
    }

    /// Each component as another scalar type, as a C cast does it.
    #[track_caller]
    pub fn convert(&mut self, value: Value, to: Scalar) -> Value {
        let from = self.type_of(value);
        if from.scalar() == Some(to) {
            return value;
        }
        self.typed(from.with_scalar(to), Expr::Convert(value, Conversion::default()))
    }

    /// The same bytes as another type.
    #[track_caller]
    pub fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.typed(to, Expr::Bitcast(value)) }
    }

    /// A scalar in each of `components` components; for one component, the scalar itself.
    #[track_caller]
    pub fn splat(&mut self, component: Value, components: u8) -> Value {
        if components == 1 {
            return component;
        }
        let scalar = self.type_of(component).scalar().unwrap_or(Scalar::Bool);
        self.typed(Type::Vector(scalar, components), Expr::Splat(component))
    }

    /// A vector of these scalars and vectors.
    #[track_caller]
    pub fn compose(&mut self, parts: &[Value]) -> Value {
        self.expr(Expr::Compose(parts.into()))
    }

    /// The chosen components of a vector.
    #[track_caller]
    pub fn swizzle(&mut self, vector: Value, components: &[u8]) -> Value {
        self.expr(Expr::Swizzle(vector, components.into()))
    }

    /// A vector with some components replaced.
    #[track_caller]
    pub fn insert(&mut self, vector: Value, components: &[u8], part: Value) -> Value {
        self.expr(Expr::Insert { vector, components: components.into(), part })
    }
}

/// Variables and memory.
impl Builder<'_> {
    /// Declares an uninitialised private or local variable.
    #[track_caller]
    pub fn declare(&mut self, name: &str, ty: Type, space: Space) -> VariableId {
        let variable = Variable { span: self.here(), ..Variable::new(name, ty, space) };
        let id = self.function.variables.push(variable);
        self.push(StmtKind::Declare(id));
        id
    }

    /// Declares a private variable with a first value.
    #[track_caller]
    pub fn variable(&mut self, name: &str, first: Value) -> VariableId {
        let variable = self.declare(name, self.type_of(first), Space::Private);
        self.set(variable, first);
        variable
    }

    /// A variable's contents.
    #[track_caller]
    pub fn get(&mut self, variable: VariableId) -> Value {
        self.expr(Expr::Get(variable))
    }

    /// Stores to a variable.
    #[track_caller]
    pub fn set(&mut self, variable: VariableId, value: Value) {
        self.push(StmtKind::Set(variable, value));
    }

    /// A pointer to a variable.
    #[track_caller]
    pub fn address(&mut self, variable: VariableId) -> Value {
        self.expr(Expr::Address(variable))
    }

    /// A pointer to a constant or a program-scope variable.
    #[track_caller]
    pub fn global_address(&mut self, global: GlobalId) -> Value {
        self.expr(Expr::GlobalAddress(global))
    }

    /// The pointer in another space, as a C cast does it. One of the two spaces is generic.
    #[track_caller]
    pub fn cast_space(&mut self, pointer: Value, to: Space) -> Value {
        let ty = match self.type_of(pointer) {
            Type::Pointer(space, _) if space == to => return pointer,
            Type::Pointer(_, target) => Type::Pointer(to, target),
            other => other,
        };
        self.typed(ty, Expr::CastSpace { pointer, or_null: false })
    }

    /// `pointer + index`.
    #[track_caller]
    pub fn offset(&mut self, pointer: Value, index: Value) -> Value {
        self.expr(Expr::Offset { pointer, index })
    }

    /// `&(*pointer)[index]`.
    #[track_caller]
    pub fn element(&mut self, pointer: Value, index: Value) -> Value {
        self.expr(Expr::Element { pointer, index })
    }

    /// `&pointer->field`.
    #[track_caller]
    pub fn field(&mut self, pointer: Value, field: u32) -> Value {
        self.expr(Expr::Field { pointer, field })
    }

    /// `*pointer`.
    #[track_caller]
    pub fn load(&mut self, pointer: Value) -> Value {
        self.expr(Expr::Load { pointer, access: Access::default() })
    }

    /// `*pointer = value`.
    #[track_caller]
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.push(StmtKind::Store { pointer, value, access: Access::default() });
    }

    /// `pointer[index]`.
    #[track_caller]
    pub fn load_at(&mut self, pointer: Value, index: Value) -> Value {
        let place = self.offset(pointer, index);
        self.load(place)
    }

    /// `pointer[index] = value`.
    #[track_caller]
    pub fn store_at(&mut self, pointer: Value, index: Value, value: Value) {
        let place = self.offset(pointer, index);
        self.store(place, value);
    }

    /// An OpenCL C 1.x atomic with one operand; gives the old value.
    #[track_caller]
    pub fn atomic(&mut self, op: AtomicOp, pointer: Value, value: Value) -> Value {
        self.ordered_atomic(op, pointer, value, Ordering::IMPLICIT_ATOMIC)
    }

    /// An atomic with one operand, an order and a scope; gives the old value.
    #[track_caller]
    pub fn ordered_atomic(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
    ) -> Value {
        self.expr(Expr::Atomic { op, pointer, value, compare: None, ordering })
    }

    /// The colour of an image at some coordinates, as a value of type `colour`.
    #[track_caller]
    pub fn read_image(
        &mut self,
        colour: Type,
        image: Value,
        sampler: Option<Value>,
        coordinates: Value,
    ) -> Value {
        self.typed(colour, Expr::ReadImage { image, sampler, coordinates })
    }

    /// Stores a colour in an image.
    #[track_caller]
    pub fn write_image(&mut self, image: Value, coordinates: Value, colour: Value) {
        self.push(StmtKind::WriteImage { image, coordinates, colour });
    }

    /// An exchange of values among work-items.
    #[track_caller]
    pub fn collective(&mut self, among: Among, op: Collective, operands: &[Value]) -> Value {
        self.expr(Expr::Collective { op, among, operands: operands.into() })
    }

    /// A barrier for the sub-group, with fixed flags.
    #[track_caller]
    pub fn sub_group_barrier(&mut self, flags: u32) {
        let flags = self.constant(flags);
        self.push(StmtKind::SubGroupBarrier { flags, scope: MemoryScope::SubGroup });
    }

    /// A barrier with fixed flags, such as [`FENCE_LOCAL`](crate::FENCE_LOCAL).
    #[track_caller]
    pub fn barrier(&mut self, flags: u32) {
        let flags = self.constant(flags);
        self.push(StmtKind::Barrier { flags, scope: MemoryScope::WorkGroup });
    }
}

/// Control flow.
impl Builder<'_> {
    /// Takes what `write` appends as a block of its own, for a statement built by hand.
    pub fn capture<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> (Block, R) {
        let outer = mem::take(&mut self.function.body);
        let result = with_stack(|| write(self));
        (mem::replace(&mut self.function.body, outer), result)
    }

    /// A new label, for a statement built by hand.
    pub fn label(&mut self, name: &str) -> Label {
        self.function.labels.push(name.to_owned())
    }

    /// `if (condition) then`.
    #[track_caller]
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.if_else(condition, then, |_| {});
    }

    /// `if (condition) then else otherwise`.
    #[track_caller]
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let span = self.span;
        let (then, otherwise) = (self.capture(then).0, self.capture(otherwise).0);
        self.span = span;
        self.push(StmtKind::If { condition, then, otherwise });
    }

    /// A block that `body` can leave by its label.
    #[track_caller]
    pub fn block(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let (label, body) = self.labelled(body);
        self.push(StmtKind::Block { label, body });
    }

    /// A loop that runs until `body` leaves it by its label.
    #[track_caller]
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let (label, body) = self.labelled(body);
        self.push(StmtKind::Loop { label, body });
    }

    /// C's `for (i = start; i < end; i++)`, for two integers of one type. `body` is given `i`, and
    /// the loop's label.
    #[track_caller]
    pub fn for_range(
        &mut self,
        start: Value,
        end: Value,
        body: impl FnOnce(&mut Self, Value, Label),
    ) {
        let (own, given) = (self.here(), self.span);
        let (counter, one) = (self.variable("i", start), self.bits(self.type_of(start), 1));
        self.repeat(|b, label| {
            b.span = own;
            let i = b.get(counter);
            let is_done = b.op(Op::Ge, &[i, end]);
            b.break_if(is_done, label);
            let next = b.op(Op::Add, &[i, one]);
            b.set(counter, next);
            b.span = given;
            body(b, i, label);
        });
    }

    fn labelled(&mut self, body: impl FnOnce(&mut Self, Label)) -> (Label, Block) {
        let (span, label) = (self.span, self.label(""));
        let (body, ()) = self.capture(|b| body(b, label));
        self.span = span;
        (label, body)
    }

    /// Leaves a loop or a block.
    #[track_caller]
    pub fn break_to(&mut self, label: Label) {
        self.push(StmtKind::Break(label));
    }

    /// Leaves a loop or a block if `condition` holds.
    #[track_caller]
    pub fn break_if(&mut self, condition: Value, label: Label) {
        let then = Block(vec![Stmt { kind: StmtKind::Break(label), span: self.here() }]);
        self.push(StmtKind::If { condition, then, otherwise: Block::default() });
    }

    /// Leaves the function.
    #[track_caller]
    pub fn ret(&mut self, value: Option<Value>) {
        self.push(StmtKind::Return(value));
    }

    /// Calls a function of the module, and gives its result if it has one.
    #[track_caller]
    pub fn call(&mut self, function: FunctionId, args: &[Value]) -> Option<Value> {
        let ty = self.module.functions.get(function).and_then(|callee| callee.result);
        let result = ty.map(|ty| self.function.new_value(ty));
        self.push(StmtKind::Call { result, function, args: args.into() });
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_names_the_line_of_rust_that_made_it() {
        let mut module = Module::default();
        let mut b = Builder::kernel(&mut module, "k");
        let (zero, ten, real) = (b.constant(0u32), b.constant(10u32), b.constant(1.0f32));
        let line = line!() + 2;
        b.for_range(zero, ten, |b, i, _| {
            b.op(Op::Add, &[i, real]);
        });
        b.finish();
        let location = module.verify().unwrap_err().location.unwrap();
        assert_eq!((&*location.file, location.line), (file!(), line));
    }
}
