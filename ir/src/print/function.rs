//! Functions, their statements and their expressions.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::{
    Printer, alignment,
    literal::{Number, Quoted},
    names::Names,
};
use crate::{
    Access, Block, Collective, Expr, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, Function, FunctionId,
    Label, MemoryScope, Ordering, Sampler, Scalar, Space, StmtKind, Type, Value, VariableId,
    with_stack,
};

pub(super) fn print(
    printer: &Printer,
    f: &mut Formatter<'_>,
    id: FunctionId,
    function: &Function,
) -> fmt::Result {
    let body = Body::new(printer, function);
    body.signature(f, id)?;
    body.block(f, &function.body, 0)?;
    writeln!(f)
}

struct Body<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
    values: Names<'a, Value>,
    variables: Names<'a, VariableId>,
    labels: Names<'a, Label>,
    /// The nameless constants that have one use, and so are written there.
    in_place: FxHashMap<Value, (Scalar, u64)>,
}

impl<'a> Body<'a> {
    fn new(printer: &'a Printer<'a>, function: &'a Function) -> Self {
        let mut uses = FxHashMap::<Value, usize>::default();
        function.body.visit(&mut |stmt| {
            stmt.kind.operands().into_iter().for_each(|v| *uses.entry(v).or_default() += 1);
        });
        let name = |value| function.values.get(value).and_then(|v| v.name.as_deref()).unwrap_or("");
        let mut body = Body {
            printer,
            function,
            values: Names::new('%'),
            variables: Names::new('$'),
            labels: Names::new('^'),
            in_place: FxHashMap::default(),
        };
        function.params.iter().for_each(|param| body.values.add(param.value, name(param.value)));
        function.body.visit(&mut |stmt| match stmt.kind {
            StmtKind::Let(value, Expr::Const(bits))
                if name(value).is_empty()
                    && uses.get(&value) == Some(&1)
                    && let Some(Type::Scalar(scalar)) = body.type_of(value) =>
            {
                body.in_place.insert(value, (scalar, bits));
            }
            StmtKind::Let(value, _) | StmtKind::Call { result: Some(value), .. } => {
                body.values.add(value, name(value));
            }
            StmtKind::Declare(id) => {
                body.variables.add(id, function.variables.get(id).map_or("", |v| &v.name));
            }
            StmtKind::Block { label, .. } | StmtKind::Loop { label, .. } => {
                body.labels.add(label, function.labels.get(label).map_or("", String::as_str));
            }
            _ => {}
        });
        body
    }

    fn type_of(&self, value: Value) -> Option<Type> {
        self.function.values.get(value).map(|info| info.ty)
    }

    fn ty(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| self.printer.write_type(f, self.type_of(value), 0))
    }

    fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match self.in_place.get(&value) {
            Some(&(scalar, bits)) => Number::typed(scalar, bits).fmt(f),
            None => self.values.get(value).fmt(f),
        })
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value).to_string()).collect::<Vec<_>>().join(", ")
    }

    fn flags(&self, flags: Value) -> String {
        let names = [(FENCE_LOCAL, "local"), (FENCE_GLOBAL, "global"), (FENCE_IMAGE, "image")];
        match self.in_place.get(&flags).map(|&(scalar, bits)| (scalar, bits as u32)) {
            Some((Scalar::U32, bits @ 1..8)) => {
                let named = names.into_iter().filter(|(flag, _)| bits & flag != 0);
                named.map(|(_, name)| name).collect::<Vec<_>>().join(" | ")
            }
            _ => self.value(flags).to_string(),
        }
    }

    fn signature(&self, f: &mut Formatter<'_>, id: FunctionId) -> fmt::Result {
        let function = self.function;
        let keyword = if function.kernel.is_some() { "kernel" } else { "fn" };
        write!(f, "\n{keyword} {}(", self.printer.functions.get(id))?;
        for (index, param) in function.params.iter().enumerate() {
            f.write_str(when(index > 0, ", "))?;
            f.write_str(when(param.is_const, "const "))?;
            f.write_str(when(param.is_restrict, "restrict "))?;
            write!(f, "{}: {}", self.value(param.value), self.ty(param.value))?;
        }
        write!(f, ") ")?;
        if let Some(result) = function.result {
            write!(f, "-> {} ", self.printer.ty(result))?;
        }
        if let Some([x, y, z]) = function.kernel.as_ref().and_then(|k| k.required_local_size) {
            write!(f, "local_size({x}, {y}, {z}) ")?;
        }
        if let Some(kernel) = &function.kernel {
            if let Some(size) = kernel.required_sub_group_size {
                write!(f, "sub_group_size({size}) ")?;
            }
            f.write_str(when(kernel.allows_non_uniform_groups, "non_uniform "))?;
            f.write_str(when(kernel.shares_private_pointers, "shares_private_pointers "))?;
        }
        f.write_str(when(function.is_speculative, "speculative "))?;
        f.write_str(when(!function.contracts, "no_contract "))
    }

    fn block(&self, f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        writeln!(f, "{{")?;
        for kind in self.written(block) {
            indent(f, depth + 1)?;
            with_stack(|| self.stmt(f, kind, depth + 1))?;
            writeln!(f)?;
        }
        indent(f, depth)?;
        write!(f, "}}")
    }

    /// The statements that get a line.
    fn written<'b>(&self, block: &'b Block) -> impl Iterator<Item = &'b StmtKind> {
        let kinds = block.0.iter().map(|stmt| &stmt.kind);
        kinds.filter(|kind| match kind {
            StmtKind::Let(value, _) => !self.in_place.contains_key(value),
            StmtKind::Unsequenced(_) => false,
            _ => true,
        })
    }

    fn stmt(&self, f: &mut Formatter<'_>, kind: &StmtKind, depth: usize) -> fmt::Result {
        let operands = || self.list(&kind.operands());
        match *kind {
            StmtKind::Let(value, ref expr) => {
                write!(f, "{} = ", self.value(value))?;
                self.expr(f, value, expr)
            }
            StmtKind::Declare(id) => {
                let Some(variable) = self.function.variables.get(id) else { return write!(f, "?") };
                let space = variable.space;
                let keyword = if space == Space::Private { "var" } else { space.name() };
                let (name, ty) = (self.variables.get(id), self.printer.ty(variable.ty));
                write!(f, "{keyword} {name}: {ty}{}", alignment(variable.align))
            }
            StmtKind::Set(id, _) => write!(f, "{} = {}", self.variables.get(id), operands()),
            StmtKind::Store { access, .. } => write!(f, "store{}({})", options(access), operands()),
            StmtKind::Call { result, function, .. } => {
                if let Some(result) = result {
                    write!(f, "{} = ", self.value(result))?;
                }
                write!(f, "{}({})", self.printer.functions.get(function), operands())
            }
            StmtKind::If { ref then, ref otherwise, .. } => {
                write!(f, "if {} ", operands())?;
                self.block(f, then, depth)?;
                if self.written(otherwise).next().is_some() {
                    write!(f, " else ")?;
                    self.block(f, otherwise, depth)?;
                }
                Ok(())
            }
            StmtKind::Block { label, ref body } => {
                write!(f, "block {} ", self.labels.get(label))?;
                self.block(f, body, depth)
            }
            StmtKind::Loop { label, ref body } => {
                write!(f, "loop {} ", self.labels.get(label))?;
                self.block(f, body, depth)
            }
            StmtKind::Break(label) => write!(f, "break {}", self.labels.get(label)),
            StmtKind::Return(None) => write!(f, "return"),
            StmtKind::Return(Some(_)) => write!(f, "return {}", operands()),
            StmtKind::AtomicStore { ordering, .. } => {
                write!(f, "atomic_store{}({})", stated(ordering), operands())
            }
            StmtKind::Barrier { flags, scope } => {
                let scope = scope_unless(scope, MemoryScope::WorkGroup);
                write!(f, "barrier{scope}({})", self.flags(flags))
            }
            StmtKind::SubGroupBarrier { flags, scope } => {
                let scope = scope_unless(scope, MemoryScope::SubGroup);
                write!(f, "sub_group_barrier{scope}({})", self.flags(flags))
            }
            StmtKind::Fence { flags, ordering } => {
                let loads = when(ordering.is_implicit && ordering.order.acquires(), ".loads");
                let stores = when(ordering.is_implicit && ordering.order.releases(), ".stores");
                write!(f, "fence{loads}{stores}{}({})", stated(ordering), self.flags(flags))
            }
            StmtKind::WriteImage { .. } => write!(f, "write_image({})", operands()),
            StmtKind::WaitEvents { .. } => write!(f, "wait_events({})", operands()),
            StmtKind::Trap { ref message } => write!(f, "trap({})", Quoted(message.as_bytes())),
            StmtKind::Unsequenced(_) => Ok(()),
        }
    }

    fn expr(&self, f: &mut Formatter<'_>, result: Value, expr: &Expr) -> fmt::Result {
        let (ty, operands) = (self.ty(result), self.list(&expr.operands()));
        match *expr {
            Expr::Const(bits) => match self.type_of(result) {
                Some(Type::Scalar(scalar)) => Number::typed(scalar, bits).fmt(f),
                _ => write!(f, "{bits:#x}"),
            },
            Expr::Zero => write!(f, "zero<{ty}>()"),
            Expr::Op(op, _) => write!(f, "{}({operands})", op.name()),
            Expr::Convert(_, conversion) => {
                write!(f, "convert{}", when(conversion.saturate, ".sat"))?;
                if let Some(rounding) = conversion.rounding {
                    write!(f, ".{}", rounding.name())?;
                }
                write!(f, "<{ty}>({operands})")
            }
            Expr::Bitcast(_) => write!(f, "bitcast<{ty}>({operands})"),
            Expr::CastSpace { or_null, .. } => {
                write!(f, "cast_space{}<{ty}>({operands})", when(or_null, ".or_null"))
            }
            Expr::Poison { ref why, .. } => {
                write!(f, "poison({operands}, {})", Quoted(why.as_bytes()))
            }
            Expr::Collective { op, among, .. } => {
                write!(f, "{}.{}", among.name(), op.name())?;
                if let Collective::Fold(_, combine) = op {
                    write!(f, ".{}", combine.name())?;
                }
                if let Some(size) = op.cluster_size() {
                    write!(f, ".cluster{size}")?;
                }
                write!(f, "({operands})")
            }
            Expr::Splat(_) => write!(f, "splat<{ty}>({operands})"),
            Expr::Compose(_) => write!(f, "compose({operands})"),
            Expr::Swizzle(_, ref components) => {
                write!(f, "swizzle({operands}, {:?})", &components[..])
            }
            Expr::Insert { vector, ref components, part } => {
                write!(
                    f,
                    "insert({}, {:?}, {})",
                    self.value(vector),
                    &components[..],
                    self.value(part)
                )
            }
            Expr::Shuffle { .. } => write!(f, "shuffle({operands})"),
            Expr::Get(id) => write!(f, "{}", self.variables.get(id)),
            Expr::Address(id) => write!(f, "&{}", self.variables.get(id)),
            Expr::GlobalAddress(id) => write!(f, "&{}", self.printer.globals.get(id)),
            Expr::Offset { .. } => write!(f, "offset({operands})"),
            Expr::Element { .. } => write!(f, "element({operands})"),
            Expr::Field { pointer, field } => {
                let types = &self.printer.module.types;
                let whole = self.type_of(pointer).and_then(|ty| types.pointee(ty)).map(|p| p.1);
                write!(f, "field({operands}, {})", self.printer.field(whole, field))
            }
            Expr::Load { access, .. } => write!(f, "load{}({operands})", options(access)),
            Expr::Atomic { op, ordering, .. } => {
                write!(f, "atomic.{}{}({operands})", op.name(), stated(ordering))
            }
            Expr::AtomicLoad { ordering, .. } => {
                write!(f, "atomic_load{}({operands})", stated(ordering))
            }
            Expr::Sampler(Sampler { normalized, addressing, filter }) => {
                let normalized = when(normalized, ".normalized");
                write!(f, "sampler{normalized}.{}.{}()", addressing.name(), filter.name())
            }
            Expr::ReadImage { .. } => write!(f, "read_image<{ty}>({operands})"),
            Expr::QueryImage { query, .. } => write!(f, "query_image.{}({operands})", query.name()),
            Expr::AsyncCopy { .. } => write!(f, "async_copy({operands})"),
            Expr::Printf { ref format, ref args } => {
                write!(f, "printf({}{}{operands})", Quoted(format), when(!args.is_empty(), ", "))
            }
        }
    }
}

fn options(access: Access) -> String {
    let align = access.align.map(|align| format!(".align{align}")).unwrap_or_default();
    format!("{}{}{align}", when(access.volatile, ".volatile"), when(access.raw, ".raw"))
}

/// The options that name an order and a scope.
fn stated(Ordering { order, failure, scope, is_implicit }: Ordering) -> String {
    if is_implicit {
        return String::new();
    }
    let failure = if failure == order.of_read() {
        String::new()
    } else {
        format!(".else_{}", failure.name())
    };
    format!(".{}{failure}.{}", order.name(), scope.name())
}

fn scope_unless(scope: MemoryScope, default: MemoryScope) -> String {
    if scope == default { String::new() } else { format!(".{}", scope.name()) }
}

fn when(holds: bool, text: &str) -> &str {
    if holds { text } else { "" }
}

fn indent(f: &mut Formatter<'_>, depth: usize) -> fmt::Result {
    (0..depth).try_for_each(|_| f.write_str("    "))
}
