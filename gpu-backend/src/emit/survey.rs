//! What must be known of a whole module before any of it is written.

use std::collections::{BTreeSet, HashMap, HashSet};

use refkern_ir::{
    Access, Expr, Function, FunctionId, ImageAccess, Module, Space, StmtKind, Type, Types,
    VariableId, with_stack,
};

use super::Pointers;

/// A kernel's variable in local memory.
pub(super) type LocalVariable = (FunctionId, VariableId);

#[derive(Default)]
pub(super) struct Survey {
    /// The functions to write.
    pub callees_first: Vec<FunctionId>,
    /// Whether `half` is computed with, which needs `cl_khr_fp16`. Otherwise it is kept as its
    /// bits.
    pub half_arithmetic: bool,
    /// Whether the source has a `vload_half` or a `vstore_half`, which is stricter than a cast.
    pub half_transfers: bool,
    /// Without one, no fence need order images.
    pub has_read_write_image: bool,
    /// Types by which memory of another type may be reached, against C's aliasing rule.
    punned: HashSet<Type>,
    /// Kernels that are written as a helper and an entry point that calls it.
    split: HashSet<FunctionId>,
    /// The local variables that each helper gets as extra parameters.
    borrowed: HashMap<FunctionId, BTreeSet<LocalVariable>>,
    callees: HashMap<FunctionId, BTreeSet<FunctionId>>,
}

impl Survey {
    pub fn new(module: &Module, kernels: &[FunctionId], pointers: Pointers) -> Survey {
        let mut survey = Survey::default();
        kernels.iter().for_each(|&kernel| survey.visit(module, kernel));
        let called: HashSet<_> = survey.callees.values().flatten().copied().collect();
        for id in survey.callees_first.clone() {
            let must_split = called.contains(&id) || pointers == Pointers::WithOffsets;
            survey.lend_locals(module, id, must_split);
        }
        let mut seen = HashSet::new();
        for global in module.globals.values() {
            survey.pun_constant_pointers(&module.types, global.ty, &mut seen);
        }
        survey
    }

    pub fn is_punned(&self, ty: Type) -> bool {
        self.punned.contains(&ty)
    }

    pub fn is_split(&self, function: FunctionId) -> bool {
        self.split.contains(&function)
    }

    pub fn borrowed(&self, function: FunctionId) -> &BTreeSet<LocalVariable> {
        &self.borrowed[&function]
    }

    fn visit(&mut self, module: &Module, id: FunctionId) {
        if self.callees.contains_key(&id) {
            return;
        }
        let function = &module.functions[id];
        let mut callees = BTreeSet::new();
        function.body.visit(&mut |stmt| match &stmt.kind {
            StmtKind::Call { function, .. } => callees.extend([*function]),
            StmtKind::Let(_, Expr::Load { access, .. }) | StmtKind::Store { access, .. } => {
                self.half_transfers |= access.converts_half;
            }
            _ => {}
        });
        self.half_arithmetic |= function.computes_with_half();
        self.has_read_write_image |= function.params.iter().any(|param| {
            let ty = function.type_of(param.value);
            matches!(ty, Type::Image(image) if image.access == ImageAccess::ReadWrite)
        });
        self.find_puns(&module.types, function);
        callees.iter().for_each(|&callee| with_stack(|| self.visit(module, callee)));
        self.callees.insert(id, callees);
        self.callees_first.push(id);
    }

    /// OpenCL leaves open what a called kernel's local variables are, so entry points own them all.
    fn lend_locals(&mut self, module: &Module, id: FunctionId, must_split: bool) {
        let (function, types) = (&module.functions[id], &module.types);
        let callees = self.callees[&id].iter();
        let mut borrowed: BTreeSet<_> = callees.flat_map(|c| &self.borrowed[c]).copied().collect();
        if function.kernel.is_some() {
            let params = function.params.iter().map(|param| function.type_of(param.value));
            let disguised: Vec<_> = params.filter(|&ty| needs_disguise(types, ty)).collect();
            if must_split || !borrowed.is_empty() || !disguised.is_empty() {
                self.split.insert(id);
                let locals = function.variables.iter().filter(|(_, v)| v.space == Space::Local);
                borrowed.extend(locals.map(|(variable, _)| (id, variable)));
            }
            disguised.into_iter().filter(|ty| ty.is_aggregate()).for_each(|ty| self.pun(types, ty));
        }
        self.borrowed.insert(id, borrowed);
    }

    fn find_puns(&mut self, types: &Types, function: &Function) {
        let target = |value| types.pointee(function.type_of(value)).map(|(_, target)| target);
        // Casts of a pointer to components, which are no puns while only `vloadN` and `vstoreN` use
        // them.
        let mut to_vectors = HashMap::new();
        function.body.visit(&mut |stmt| {
            let by_components = match stmt.kind {
                StmtKind::Let(_, Expr::Load { pointer, access })
                | StmtKind::Store { pointer, access, .. } => {
                    target(pointer).is_some_and(|ty| suits_vload(types, ty, access))
                }
                _ => false,
            };
            match stmt.kind {
                _ if by_components => return,
                StmtKind::Let(value, Expr::Offset { pointer, .. }) => {
                    to_vectors.extend(to_vectors.get(&pointer).map(|&ty| (value, ty)));
                    return;
                }
                StmtKind::Let(value, Expr::Bitcast(source)) => {
                    match (target(source), target(value)) {
                        (Some(Type::Scalar(component)), Some(to @ Type::Vector(scalar, _)))
                            if component == scalar =>
                        {
                            to_vectors.insert(value, to);
                        }
                        (from, Some(to)) if !may_alias(from, to) => self.pun(types, to),
                        _ => {}
                    }
                }
                StmtKind::Let(value, Expr::Field { pointer, .. }) => {
                    if let (Some(Type::Struct(id)), Some(member)) = (target(pointer), target(value))
                        && types[id].is_union
                    {
                        self.pun(types, member);
                    }
                }
                _ => {}
            }
            for operand in stmt.kind.operands() {
                to_vectors.get(&operand).into_iter().for_each(|&ty| self.pun(types, ty));
            }
        });
    }

    /// A pointer in constant data may have any type, whatever it points into.
    fn pun_constant_pointers(&mut self, types: &Types, ty: Type, seen: &mut HashSet<Type>) {
        if let Some((_, target)) = types.pointee(ty) {
            self.pun(types, target);
        }
        if seen.insert(ty) {
            for part in parts(types, ty) {
                with_stack(|| self.pun_constant_pointers(types, part, seen));
            }
        }
    }

    fn pun(&mut self, types: &Types, ty: Type) {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if !is_byte(ty) && self.punned.insert(ty) {
                pending.extend(parts(types, ty));
            }
        }
    }
}

/// Whether this is an access that `vloadN` or `vstoreN` is made for.
pub(super) fn suits_vload(types: &Types, ty: Type, access: Access) -> bool {
    let (Type::Vector(component, _), Some(align)) = (ty, access.align) else { return false };
    !access.volatile && (component.size()..types.align(ty)).contains(&align)
}

/// Whether OpenCL C 1.2 forbids a kernel this parameter: one that holds or points to a pointer.
pub(super) fn needs_disguise(types: &Types, param: Type) -> bool {
    if let Some((_, target)) = types.pointee(param) {
        return matches!(target, Type::Pointer(..));
    }
    let (mut pending, mut seen) = (vec![param], HashSet::new());
    while let Some(ty) = pending.pop() {
        pending.extend(parts(types, ty).into_iter().filter(|&part| seen.insert(part)));
    }
    seen.iter().any(|ty| matches!(ty, Type::Pointer(..)))
}

/// The types of an aggregate's members.
fn parts(types: &Types, ty: Type) -> Vec<Type> {
    match ty {
        Type::Array(element, _) => vec![types[element]],
        Type::Struct(id) => types[id].fields.iter().map(|field| field.ty).collect(),
        _ => Vec::new(),
    }
}

fn is_byte(ty: Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.size() == 1)
}

fn may_alias(from: Option<Type>, to: Type) -> bool {
    // Only the very same type will do, since `from` may itself be a pun.
    from == Some(to) || is_byte(to)
}
