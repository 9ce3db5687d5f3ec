//! Lowering a module's globals.

use std::ops::Range;

use refkern_ir::{self as ir, Space, Span, Type, Types, with_stack};

use super::{
    Home, Step,
    lower::{Lowering, Owner},
};
use crate::{
    padding::beyond_member,
    sets::{
        Cause,
        memory::{Constant, Contents},
        value::ObjectId,
    },
};

impl Lowering<'_> {
    pub(super) fn add_globals(&mut self) {
        let (module, first) = (self.module, self.code.objects.len() as ObjectId);
        for (id, global) in &module.globals {
            let home = Home::Constant(Constant::of_global(&module.types, global, first));
            let align = module.types.align(global.ty).max(global.align);
            let object = self.add_object(module.types.size(global.ty), align.into(), home);
            self.owners.insert(Owner::Global(id), object);
        }
    }

    /// Comes after the kernel's last step, since each doubt needs a step to give it a place.
    pub(super) fn add_unspecified_bytes(&mut self) {
        let module = self.module;
        for (id, global) in &module.globals {
            let (object, mut unset) = (self.owners[&Owner::Global(id)], Vec::new());
            add_unset_bytes(&module.types, global.ty, &global.init, 0, &mut unset);
            self.unspecify(object, &unset, Cause::Union, global.span);
            if self.rules.reads_source {
                for (bytes, span) in &global.unspecified {
                    self.unspecify(object, std::slice::from_ref(bytes), Cause::Initialiser, *span);
                }
            }
        }
    }

    /// Makes buffers of the globals that are variables.
    pub(super) fn add_variables(&mut self, first: ObjectId) {
        self.code.variables.first = first;
        let objects = &mut self.code.objects[first as usize..];
        for (global, object) in self.module.globals.values().zip(objects) {
            let is_variable = global.space == Space::Global;
            let home = is_variable.then(|| std::mem::replace(&mut object.home, Home::Buffer));
            self.code.variables.contents.push(match home {
                Some(Home::Constant(initial)) => initial.into_contents(),
                _ => Contents::default(),
            });
        }
    }

    fn unspecify(&mut self, object: ObjectId, bytes: &[Range<u64>], cause: Cause, span: Span) {
        self.span = span;
        let site = self.emit(Step::End);
        let object = &mut self.code.objects[object as usize];
        if let Home::Constant(constant) = &mut object.home {
            let bytes = bytes.iter().flat_map(|range| range.start..range.end.min(object.size));
            constant.unspecified.extend(bytes.map(|byte| (byte, (cause, site))));
        }
    }
}

/// The bytes of the unions in `init` that belong only to members that it does not name.
fn add_unset_bytes(
    types: &Types,
    ty: Type,
    init: &ir::Constant,
    at: u64,
    unset: &mut Vec<Range<u64>>,
) {
    let parts: Vec<(u32, &ir::Constant)> = match init {
        ir::Constant::List(items) => (0..).zip(items).collect(),
        ir::Constant::Member(member, item) => {
            let others = beyond_member(types, ty, *member).into_iter();
            unset
                .extend(others.map(|bytes| at + u64::from(bytes.start)..at + u64::from(bytes.end)));
            vec![(*member, item)]
        }
        _ => return,
    };
    for (index, item) in parts {
        let element = types.element(ty).map(|each| (each, types.size(each) * u64::from(index)));
        let field = types.field(ty, index).map(|field| (field.ty, field.offset.into()));
        if let Some((part, offset)) = element.or(field) {
            with_stack(|| add_unset_bytes(types, part, item, at + offset, unset));
        }
    }
}
