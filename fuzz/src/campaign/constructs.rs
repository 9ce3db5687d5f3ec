//! Names for what a kernel is made of. Those that a reduced kernel still has tell its cause.

use std::collections::BTreeSet;

use refkern_ir::{Expr, Form, Function, Global, Module, Op, Space, StmtKind, Type};

const SHAPES: [&str; 4] = ["struct", "table", "variable", "vector3"];

/// Whether few kernels have all of these, so that a cause can be recognised by them.
pub(super) fn are_rare(names: &BTreeSet<String>) -> bool {
    names.iter().any(|name| is_rare(name))
        || SHAPES.iter().filter(|&&shape| names.contains(shape)).count() > 1
}

/// Conversions, `any` and `all` are in a good part of all kernels.
fn is_rare(name: &str) -> bool {
    let is_family = ["atomic_", "shuffle", "async_copy", "collective_", "to_space"]
        .map(|f| name.starts_with(f));
    let is_rare = |op| is_called_by_name(op) && !matches!(op, Op::Any | Op::All);
    is_family.contains(&true) || Op::from_name(name).is_some_and(is_rare)
}

fn is_called_by_name(op: Op) -> bool {
    use Op::*;
    let is_named_primitive = matches!(
        op,
        MulHi
            | Rotate
            | Clz
            | Popcount
            | Fabs
            | Copysign
            | Fmin
            | Fmax
            | Sqrt
            | Fma
            | Floor
            | Ceil
            | Trunc
            | Rint
    );
    // `?:` on vectors becomes `select`.
    is_named_primitive
        || (op != Select && matches!(op.info().form, Form::Library | Form::Composite))
}

/// The module's built-ins, its control flow and the shapes of its data. Its operators count only if
/// it has none of those: beside them, an operator is just what kept the value alive.
pub(super) fn of(module: &Module) -> BTreeSet<String> {
    let (mut notable, mut operators) = (BTreeSet::new(), BTreeSet::new());
    let global =
        |global: &Global| if global.space == Space::Constant { "table" } else { "variable" };
    notable.extend(
        module
            .globals
            .values()
            .filter(|own| own.ty != Type::Sampler)
            .map(global)
            .map(str::to_owned),
    );
    let mut has_3_vectors = false;
    for function in module.functions.values() {
        for ty in function.values.values().map(|value| value.ty) {
            notable.extend(shape(module, ty).map(str::to_owned));
            has_3_vectors |= has_3_vector(module, module.types.pointee(ty).map_or(ty, |own| own.1));
        }
        function.body.visit(&mut |stmt| match (name(function, &stmt.kind), &stmt.kind) {
            (Some(name), _) => _ = notable.insert(name),
            (None, StmtKind::Let(_, Expr::Op(op, _))) if op.info().form != Form::Indexer => {
                operators.insert(op.name().trim_end_matches("_nowrap").to_owned());
            }
            _ => {}
        });
    }
    // Every loop has a test.
    if notable.contains("loop") {
        notable.remove("if");
    }
    let mut all = if notable.is_empty() { operators } else { notable };
    all.extend(has_3_vectors.then(|| "vector3".to_owned()));
    all
}

fn has_3_vector(module: &Module, ty: Type) -> bool {
    let mut fields = (0..).map_while(|index| module.types.field(ty, index));
    match ty {
        Type::Vector(_, components) => components == 3,
        Type::Array(..) => module.types.element(ty).is_some_and(|own| has_3_vector(module, own)),
        _ => fields.any(|field| has_3_vector(module, field.ty)),
    }
}

fn shape(module: &Module, ty: Type) -> Option<&'static str> {
    match module.types.pointee(ty) {
        Some((Space::Local, _)) => Some("local"),
        Some((_, Type::Struct(_))) => Some("struct"),
        _ => None,
    }
}

fn name(function: &Function, stmt: &StmtKind) -> Option<String> {
    let plain = match stmt {
        StmtKind::Call { .. } => "call",
        StmtKind::If { .. } => "if",
        StmtKind::Loop { .. } => "loop",
        StmtKind::Barrier { .. } => "barrier",
        StmtKind::Let(_, Expr::Op(op, _)) if is_called_by_name(*op) => op.name(),
        StmtKind::SubGroupBarrier { .. } => "sub_group_barrier",
        StmtKind::Let(_, Expr::Collective { op, .. }) => {
            return Some(format!("collective_{}", op.name()));
        }
        StmtKind::Let(_, Expr::CastSpace { or_null: true, .. }) => "to_space",
        StmtKind::Let(_, Expr::ReadImage { .. }) => "read_image",
        StmtKind::Let(_, Expr::QueryImage { .. }) => "query_image",
        StmtKind::WriteImage { .. } => "write_image",
        StmtKind::Let(_, Expr::Shuffle { .. }) => "shuffle",
        StmtKind::Let(_, Expr::AsyncCopy { .. }) => "async_copy",
        StmtKind::Let(_, Expr::Atomic { op, .. }) => return Some(format!("atomic_{}", op.name())),
        StmtKind::Let(value, Expr::Convert(_, how)) if *how != Default::default() => {
            let to_float = function.type_of(*value).scalar().is_some_and(|to| to.is_float());
            match (how.saturate, to_float) {
                (true, _) => "convert_sat",
                (false, true) => "convert_rounded",
                (false, false) => "convert_to_integer",
            }
        }
        _ => return None,
    };
    Some(plain.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(body: &str) -> BTreeSet<String> {
        let source =
            format!("constant long3 t[2] = {{1, 2}}; kernel void k(global long *p) {{ {body} }}");
        of(refkern_case::compile("k.cl", &source, "").unwrap().module())
    }

    #[test]
    fn a_table_of_3_vectors_is_one_cause_whatever_is_done_with_it() {
        let product = names("p[0] = t[p[0]].y * 3;");
        assert_eq!(Vec::from_iter(&product), ["table", "vector3"]);
        assert_eq!(names("p[0] = t[p[0]].y * 3 - p[1];"), product);
        assert!(are_rare(&product));
    }
}
