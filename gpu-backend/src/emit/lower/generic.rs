//! Generic pointers as pointers into named spaces.
//!
//! One that always leads to the same space becomes a pointer into that space. Any other becomes a
//! global pointer, whose bits 60 and 61 hold a *tag* if it really is local or private, and each
//! access through it tests those bits. In memory and in numbers a generic pointer always has that
//! form, so a global address needs no change on its way to or from the host.

use std::collections::{HashMap, HashSet};

use refkern_ir::{Access, Builder, Expr, FunctionId, Module, Op, Space, StmtKind, Type, Value};

use super::{
    edit::{Change, move_pointers, rewrite},
    pointer_spaces::{PointerSpaces, Spaces, space_of},
};

/// No driver's addresses reach this high, and refkern's own use bit 62.
const TAG_SHIFT: u64 = 60;
const TAG_BITS: u64 = 3 << TAG_SHIFT;

fn tag(space: Space) -> Option<u64> {
    match space {
        Space::Local => Some(2 << TAG_SHIFT),
        Space::Private => Some(1 << TAG_SHIFT),
        Space::Global | Space::Constant | Space::Generic => None,
    }
}

/// No function may take or return a generic pointer.
pub(super) fn resolve(module: &mut Module, functions: &[FunctionId]) {
    let found =
        Vec::from_iter(functions.iter().map(|&id| PointerSpaces::of(&module.functions[id])));
    let tags_all_numbers = found.iter().any(|found| found.takes_numbers);
    let stored = found.iter().fold(Spaces::only(Space::Global), |all, found| {
        all | found.stored | if tags_all_numbers { found.numbered } else { Spaces::default() }
    });
    move_pointers(module, Space::Generic, Space::Global);
    for (&id, found) in functions.iter().zip(found) {
        let function = &mut module.functions[id];
        let mut resolver =
            Resolver { mixed: HashMap::new(), tagged_numbers: HashSet::new(), tags_all_numbers };
        function.body.visit(&mut |stmt| {
            if let StmtKind::Let(number, Expr::Bitcast(pointer)) = stmt.kind
                && (tags_all_numbers || found.values.contains_key(&pointer))
            {
                resolver.tagged_numbers.insert(number);
            }
        });
        for (value, spaces) in found.values {
            let spaces = spaces.given(stored).list();
            narrow(&mut function.values[value].ty, &spaces);
            if spaces.len() > 1 {
                resolver.mixed.insert(value, spaces);
            }
        }
        for (variable, spaces) in found.variables {
            narrow(&mut function.variables[variable].ty, &spaces.given(stored).list());
        }
        rewrite(module, id, |b, kind| resolver.resolve(b, kind));
    }
}

fn narrow(pointer: &mut Type, spaces: &[Space]) {
    if let (Type::Pointer(own, _), &[space]) = (pointer, spaces) {
        *own = space;
    }
}

struct Resolver {
    /// The pointers that may lead to several spaces.
    mixed: HashMap<Value, Vec<Space>>,
    /// The casts to numbers that must keep the pointer's space.
    tagged_numbers: HashSet<Value>,
    /// Any number may become a generic pointer, even one that was made from a local pointer.
    tags_all_numbers: bool,
}

impl Resolver {
    fn resolve(&self, b: &mut Builder, kind: &mut StmtKind) -> Change {
        let result = kind.result().map(|result| b.type_of(result));
        let result_space = result.and_then(space_of);
        match kind {
            StmtKind::Let(_, Expr::CastSpace { pointer, or_null }) => {
                let to = result_space.unwrap_or(Space::Global);
                return Change::Replace(self.cast(b, *pointer, to, *or_null));
            }
            StmtKind::Let(own, Expr::Bitcast(source)) => {
                match (space_of(b.type_of(*source)), result_space) {
                    (Some(_), None) if self.tagged_numbers.contains(own) => {
                        return Change::Replace(tagged_address(b, *source));
                    }
                    (None, Some(Space::Local | Space::Private)) => *source = untagged(b, *source),
                    _ => {}
                }
            }
            StmtKind::Let(_, Expr::Op(Op::Choose, operands)) => {
                operands[1..].iter_mut().for_each(|operand| coerce(b, operand, result_space));
            }
            StmtKind::Let(_, Expr::Op(_, operands)) => {
                if let [x, y] = &mut operands[..]
                    && space_of(b.type_of(*x)) != space_of(b.type_of(*y))
                {
                    [x, y].into_iter().for_each(|operand| coerce(b, operand, Some(Space::Global)));
                }
            }
            StmtKind::Set(id, value) => coerce(b, value, space_of(b.function.variables[*id].ty)),
            StmtKind::WaitEvents { events, .. } => coerce(b, events, Some(Space::Private)),
            StmtKind::Store { pointer, value, .. } => {
                let target = b.module.types.pointee(b.type_of(*pointer));
                coerce(b, value, target.and_then(|(_, ty)| space_of(ty)));
            }
            _ => {}
        }
        let Some(&mut pointer) = accessed_pointer(kind) else { return Change::Keep };
        let value = match self.mixed.get(&pointer) {
            Some(spaces) => dispatch(b, kind, pointer, spaces),
            None if self.may_load_tag(result) || !is_possible(b, kind, pointer) => {
                access(b, kind, pointer)
            }
            None => return Change::Keep,
        };
        match (value, result) {
            (Some(value), Some(ty)) if self.may_load_tag(result) => {
                let address = b.bitcast(value, Type::U64);
                let address = untagged(b, address);
                Change::Replace(b.bitcast(address, ty))
            }
            // The result keeps its name, since it may itself be a mixed pointer.
            (Some(value), _) if result_space.is_some() => {
                let own = kind.result().unwrap_or(value);
                *kind = StmtKind::Let(own, Expr::Bitcast(value));
                Change::Keep
            }
            _ => value.map_or(Change::Remove, Change::Replace),
        }
    }

    /// Whether a load of this type may find a pointer that was stored as a number, with its tag.
    fn may_load_tag(&self, loaded: Option<Type>) -> bool {
        self.tags_all_numbers && loaded.and_then(space_of).and_then(tag).is_some()
    }

    fn cast(&self, b: &mut Builder, pointer: Value, to: Space, or_null: bool) -> Value {
        let Type::Pointer(from, target) = b.type_of(pointer) else { return pointer };
        let Some(spaces) = self.mixed.get(&pointer) else {
            return if from == to { pointer } else { b.zero(Type::Pointer(to, target)) };
        };
        let cast = really_in(b, pointer, to);
        if !or_null {
            return cast;
        }
        let null = b.zero(Type::Pointer(to, target));
        if !spaces.contains(&to) {
            return null;
        }
        let is_there = is_in(b, pointer, to);
        b.op(Op::Choose, &[is_there, cast, null])
    }
}

/// The pointer through which a statement reaches memory.
fn accessed_pointer(kind: &mut StmtKind) -> Option<&mut Value> {
    match kind {
        StmtKind::Let(
            _,
            Expr::Load { pointer, .. }
            | Expr::Atomic { pointer, .. }
            | Expr::AtomicLoad { pointer, .. },
        )
        | StmtKind::Store { pointer, .. }
        | StmtKind::AtomicStore { pointer, .. } => Some(pointer),
        _ => None,
    }
}

/// An atomic on private memory is a fault, and OpenCL C has none.
fn is_possible(b: &Builder, kind: &StmtKind, pointer: Value) -> bool {
    let is_plain = matches!(kind, StmtKind::Let(_, Expr::Load { .. }) | StmtKind::Store { .. });
    is_plain || space_of(b.type_of(pointer)) != Some(Space::Private)
}

/// Makes the access through another pointer, and gives its result.
fn access(b: &mut Builder, kind: &StmtKind, pointer: Value) -> Option<Value> {
    let ty = kind.result().map(|result| b.type_of(result));
    if !is_possible(b, kind, pointer) {
        return ty.map(|ty| b.zero(ty));
    }
    let mut kind = kind.clone();
    accessed_pointer(&mut kind).into_iter().for_each(|own| *own = pointer);
    match (kind, ty) {
        (StmtKind::Let(_, expr), Some(ty)) => Some(b.typed(ty, expr)),
        (kind, _) => {
            b.push(kind);
            None
        }
    }
}

/// Makes the access in whichever of the `spaces` the pointer leads to.
fn dispatch(b: &mut Builder, kind: &StmtKind, pointer: Value, spaces: &[Space]) -> Option<Value> {
    let ty = kind.result().map(|result| b.type_of(result));
    let result = ty.map(|ty| b.declare("loaded", ty, Space::Private));
    each_space(b, pointer, spaces, &|b, pointer| {
        let value = access(b, kind, pointer);
        result.zip(value).into_iter().for_each(|(result, value)| b.set(result, value));
    });
    result.map(|result| b.get(result))
}

fn each_space(
    b: &mut Builder,
    pointer: Value,
    spaces: &[Space],
    act: &dyn Fn(&mut Builder, Value),
) {
    let [space, others @ ..] = spaces else { return };
    let act_there = |b: &mut Builder| {
        let pointer = really_in(b, pointer, *space);
        act(b, pointer);
    };
    if others.is_empty() {
        return act_there(b);
    }
    let is_there = is_in(b, pointer, *space);
    b.if_else(is_there, act_there, |b| each_space(b, pointer, others, act));
}

/// Whether a mixed pointer leads to this space.
fn is_in(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let Some(tag) = tag(space) else {
        let others = [Space::Local, Space::Private].map(|other| is_in(b, pointer, other));
        let is_other = b.op(Op::Or, &others);
        return b.op(Op::Not, &[is_other]);
    };
    let (address, mask, tag) =
        (b.bitcast(pointer, Type::U64), b.constant(TAG_BITS), b.constant(tag));
    let own = b.op(Op::And, &[address, mask]);
    b.op(Op::Eq, &[own, tag])
}

/// A mixed pointer as one into the space that it leads to.
fn really_in(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let Type::Pointer(_, target) = b.type_of(pointer) else { return pointer };
    let mut address = b.bitcast(pointer, Type::U64);
    if tag(space).is_some() {
        address = untagged(b, address);
    }
    b.bitcast(address, Type::Pointer(space, target))
}

fn untagged(b: &mut Builder, address: Value) -> Value {
    let mask = b.constant(!TAG_BITS);
    b.op(Op::And, &[address, mask])
}

/// The number that stands for a pointer. Null has no tag.
fn tagged_address(b: &mut Builder, pointer: Value) -> Value {
    if space_of(b.type_of(pointer)) == Some(Space::Local) {
        expose(b, pointer);
    }
    let address = b.bitcast(pointer, Type::U64);
    let Some(tag) = space_of(b.type_of(pointer)).and_then(tag) else { return address };
    let (zero, tag) = (b.constant(0u64), b.constant(tag));
    let (is_null, tagged) = (b.op(Op::Eq, &[address, zero]), b.op(Op::Or, &[address, tag]));
    b.op(Op::Choose, &[is_null, zero, tagged])
}

/// Stores a pointer where a compiler must take it to be seen. Intel's assumes that no number leads
/// to a local variable whose address was only cast.
fn expose(b: &mut Builder, pointer: Value) {
    let variable = b.declare("exposed", b.type_of(pointer), Space::Private);
    let (place, mut access) = (b.address(variable), Access::default());
    access.volatile = true;
    b.push(StmtKind::Store { pointer: place, value: pointer, access });
}

/// Changes a pointer to the form that it has where pointers into the space `to` are wanted.
fn coerce(b: &mut Builder, pointer: &mut Value, to: Option<Space>) {
    let (Type::Pointer(from, target), Some(to)) = (b.type_of(*pointer), to) else { return };
    if from == to {
        return;
    }
    *pointer = if tag(to).is_some() {
        really_in(b, *pointer, to)
    } else {
        let address = tagged_address(b, *pointer);
        b.bitcast(address, Type::Pointer(to, target))
    };
}
