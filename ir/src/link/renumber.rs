//! Rewrites the ids in code and data that move to another module.

use std::mem;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{
    Block, Constant, Expr, Function, FunctionId, Global, GlobalId, Module, Stmt, StmtKind,
    StructId, Type, TypeId, Types, Value, ValueInfo, with_stack,
};

/// The new id of each function and global, by its old one.
pub struct Renumbering<'a> {
    pub functions: &'a [FunctionId],
    pub globals: &'a [GlobalId],
}

impl Renumbering<'_> {
    pub fn function(&self, function: &mut Function) {
        self.block(&mut function.body);
    }

    fn block(&self, block: &mut Block) {
        for stmt in &mut block.0 {
            match &mut stmt.kind {
                StmtKind::Call { function, .. } => *function = self.functions[function.index()],
                StmtKind::Let(_, Expr::GlobalAddress(id)) => *id = self.globals[id.index()],
                other => other.blocks_mut().for_each(|inner| with_stack(|| self.block(inner))),
            }
        }
    }

    pub fn constant(&self, constant: &mut Constant) {
        match constant {
            Constant::Zero | Constant::Bits(_) => {}
            Constant::List(items) => items.iter_mut().for_each(|item| self.constant(item)),
            Constant::Member(_, item) => self.constant(item),
            Constant::Address(id, _) => *id = self.globals[id.index()],
        }
    }
}

/// What one module's types are in another.
pub struct TypeMap {
    structs: PrimaryMap<StructId, StructId>,
    interned: PrimaryMap<TypeId, TypeId>,
}

impl TypeMap {
    pub fn new(old: &Types, structs: PrimaryMap<StructId, StructId>, new: &mut Types) -> TypeMap {
        let mut map = TypeMap { structs, interned: PrimaryMap::new() };
        // A type is interned before any that refers to it.
        for &ty in old.interned().values() {
            let id = new.intern(map.ty(ty));
            map.interned.push(id);
        }
        map
    }

    pub fn ty(&self, ty: Type) -> Type {
        match ty {
            Type::Scalar(_) | Type::Vector(..) | Type::Event | Type::Image(_) | Type::Sampler => ty,
            Type::Pointer(space, id) => Type::Pointer(space, self.interned[id]),
            Type::Array(id, len) => Type::Array(self.interned[id], len),
            Type::Struct(id) => Type::Struct(self.structs[id]),
        }
    }

    pub fn function(&self, function: &mut Function) {
        function.result = function.result.map(|ty| self.ty(ty));
        function.values.values_mut().for_each(|value| value.ty = self.ty(value.ty));
        function.variables.values_mut().for_each(|variable| variable.ty = self.ty(variable.ty));
    }
}

/// Casts the address of each array whose definition has another length than its import had.
pub fn cast_addresses(module: &mut Module) {
    for function in module.functions.values_mut() {
        cast_in_block(&mut function.body, &mut function.values, &module.globals, &mut module.types);
    }
}

fn cast_in_block(
    block: &mut Block,
    values: &mut PrimaryMap<Value, ValueInfo>,
    globals: &PrimaryMap<GlobalId, Global>,
    types: &mut Types,
) {
    for mut stmt in mem::take(&mut block.0) {
        if let StmtKind::Let(value, ref mut expr @ Expr::GlobalAddress(id)) = stmt.kind
            && let ty = types.pointer(globals[id].space, globals[id].ty)
            && ty != values[value].ty
        {
            let whole = values.push(ValueInfo { ty, name: None });
            let address = mem::replace(expr, Expr::Bitcast(whole));
            block.0.push(Stmt { kind: StmtKind::Let(whole, address), span: stmt.span });
        }
        for inner in stmt.kind.blocks_mut() {
            with_stack(|| cast_in_block(inner, values, globals, types));
        }
        block.0.push(stmt);
    }
}
