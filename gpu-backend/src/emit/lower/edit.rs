//! Ways to change a module, which the passes share.

use std::{collections::HashMap, mem};

use refkern_ir::{
    Block, Builder, Conversion, Expr, Function, FunctionId, Module, Space, Stmt, StmtKind, Type,
    Types, Value, with_stack,
};

/// Gives `write` a function's body, and a builder for the body that replaces it.
pub(super) fn edit<R>(
    module: &mut Module,
    id: FunctionId,
    write: impl FnOnce(&mut Builder, Block) -> R,
) -> R {
    let mut function = mem::replace(&mut module.functions[id], Function::new(""));
    let body = mem::take(&mut function.body);
    let mut b = Builder::new(module, function);
    let result = write(&mut b, body);
    let function = b.function;
    module.functions[id] = function;
    result
}

/// What becomes of a statement, after whatever was appended in front of it.
pub(super) enum Change {
    Keep,
    Remove,
    /// It is removed, and this value stands for its result from here on.
    Replace(Value),
}

/// Lets `change` alter or replace each statement of a function.
pub(super) fn rewrite(
    module: &mut Module,
    id: FunctionId,
    mut change: impl FnMut(&mut Builder, &mut StmtKind) -> Change,
) {
    edit(module, id, |b, body| rewrite_block(b, body, &mut HashMap::new(), &mut change));
}

fn rewrite_block(
    b: &mut Builder,
    block: Block,
    replacements: &mut HashMap<Value, Value>,
    change: &mut impl FnMut(&mut Builder, &mut StmtKind) -> Change,
) {
    for Stmt { mut kind, span } in block.0 {
        kind.change_operands(|value| *value = *replacements.get(value).unwrap_or(value));
        for inner in kind.blocks_mut() {
            *inner = b.capture(|b| rewrite_block(b, mem::take(inner), replacements, change)).0;
        }
        b.span = span;
        match change(b, &mut kind) {
            Change::Keep => b.function.body.0.push(Stmt { kind, span }),
            Change::Remove => {}
            Change::Replace(value) => replacements.extend(kind.result().map(|old| (old, value))),
        }
    }
}

/// Defines `result` as another number of its type.
pub(super) fn copy(b: &mut Builder, result: Value, value: Value) {
    b.push(StmtKind::Let(result, Expr::Convert(value, Conversion::default())));
}

/// Calls `change` on every statement, nested ones too.
pub(super) fn visit_mut(block: &mut Block, change: &mut impl FnMut(&mut StmtKind)) {
    for stmt in &mut block.0 {
        change(&mut stmt.kind);
        stmt.kind.blocks_mut().for_each(|inner| with_stack(|| visit_mut(inner, change)));
    }
}

/// Whether any type of the module's is or holds a pointer into this space.
pub(super) fn has_pointers(module: &Module, space: Space) -> bool {
    let types = &module.types;
    let inner = |&ty: &Type| types.pointee(ty).map(|(_, target)| target).or(types.element(ty));
    let own = module.functions.values().flat_map(|function| {
        let variables = function.variables.values().map(|variable| variable.ty);
        function.values.values().map(|value| value.ty).chain(variables).chain(function.result)
    });
    let fields = types.structs.values().flat_map(|layout| &layout.fields).map(|field| field.ty);
    let all = own.chain(fields).chain(module.globals.values().map(|global| global.ty));
    all.flat_map(|ty| std::iter::successors(Some(ty), inner))
        .any(|ty| matches!(ty, Type::Pointer(own, _) if own == space))
}

/// Makes every pointer into one space, and every global there, one of another.
pub(super) fn move_pointers(module: &mut Module, from: Space, to: Space) {
    change_types(module, &|ty| match ty {
        Type::Pointer(space, target) if space == from => Type::Pointer(to, target),
        _ => ty,
    });
    for global in module.globals.values_mut().filter(|global| global.space == from) {
        global.space = to;
    }
}

/// Replaces every type of the module's, and every part of one, by another of its size.
pub(super) fn change_types(module: &mut Module, new: &dyn Fn(Type) -> Type) {
    let Module { types, globals, functions, .. } = module;
    for id in types.structs.keys().collect::<Vec<_>>() {
        for at in 0..types[id].fields.len() {
            types.structs[id].fields[at].ty = changed(types, types[id].fields[at].ty, new);
        }
    }
    let mut change = |ty: &mut Type| *ty = changed(types, *ty, new);
    globals.values_mut().for_each(|global| change(&mut global.ty));
    for function in functions.values_mut() {
        function.values.values_mut().for_each(|value| change(&mut value.ty));
        function.variables.values_mut().for_each(|variable| change(&mut variable.ty));
        function.result.iter_mut().for_each(&mut change);
    }
}

fn changed(types: &mut Types, ty: Type, new: &dyn Fn(Type) -> Type) -> Type {
    new(match ty {
        Type::Pointer(space, target) => {
            let target = with_stack(|| changed(types, types[target], new));
            types.pointer(space, target)
        }
        Type::Array(element, len) => {
            let element = with_stack(|| changed(types, types[element], new));
            types.array(element, len)
        }
        _ => ty,
    })
}
