//! Each part has its own copy of a struct that crosses between parts, but a module has only one.

use rustc_hash::FxHashMap;

use super::{Part, renumber::TypeMap};
use crate::{Struct, StructId, Type, Types};

/// Something of one part, with that part's index.
type InPart<T> = (usize, T);

pub struct Structs<'a> {
    parts: &'a [Part],
    /// The copy that stands for another. An incomplete one never stands for a complete one.
    replaced: FxHashMap<InPart<StructId>, InPart<StructId>>,
}

impl<'a> Structs<'a> {
    pub fn new(parts: &'a [Part]) -> Self {
        Structs { parts, replaced: FxHashMap::default() }
    }

    fn types(&self, part: usize) -> &'a Types {
        &self.parts[part].module.types
    }

    fn representative(&self, mut id: InPart<StructId>) -> InPart<StructId> {
        while let Some(&next) = self.replaced.get(&id) {
            id = next;
        }
        id
    }

    /// Whether each pair is one type. If all are, their structs are one from now on.
    pub fn unify(&mut self, mut pairs: Vec<(InPart<Type>, InPart<Type>)>) -> bool {
        let mut joined = Vec::new();
        while let Some(((p, a), (q, b))) = pairs.pop() {
            let mut compare = |a, b| pairs.push(((p, self.types(p)[a]), (q, self.types(q)[b])));
            let agrees = match (a, b) {
                (Type::Pointer(ours, a), Type::Pointer(theirs, b)) => {
                    compare(a, b);
                    ours == theirs
                }
                (Type::Array(a, ours), Type::Array(b, theirs)) => {
                    compare(a, b);
                    ours == theirs
                }
                (Type::Struct(a), Type::Struct(b)) => {
                    let (a, b) = (self.representative((p, a)), self.representative((q, b)));
                    let (from, to) = if self.types(b.0)[b.1].size > 0 { (a, b) } else { (b, a) };
                    from == to || {
                        // Joined before their fields are compared, which may lead back to them.
                        self.replaced.insert(from, to);
                        joined.push(from);
                        let (ours, theirs) = (&self.types(from.0)[from.1], &self.types(to.0)[to.1]);
                        let fields = ours.fields.iter().zip(&theirs.fields);
                        pairs.extend(fields.map(|(x, y)| ((from.0, x.ty), (to.0, y.ty))));
                        have_same_layout(ours, theirs)
                    }
                }
                _ => a == b,
            };
            if !agrees {
                joined.iter().for_each(|id| _ = self.replaced.remove(id));
                return false;
            }
        }
        true
    }

    /// Adds every part's types to `merged`, and gives what each part's have become.
    pub fn merge(&self, merged: &mut Types) -> Vec<TypeMap> {
        let of_part = |part: usize| self.types(part).structs.keys().map(move |id| (part, id));
        let all = (0..self.parts.len()).flat_map(of_part);
        let kept: Vec<_> = all.filter(|id| !self.replaced.contains_key(id)).collect();
        let copy = |&(part, id): &InPart<StructId>| {
            ((part, id), merged.structs.push(self.types(part)[id].clone()))
        };
        let ids: FxHashMap<_, _> = kept.iter().map(copy).collect();
        let map = |part| {
            let structs = of_part(part).map(|id| ids[&self.representative(id)]).collect();
            TypeMap::new(self.types(part), structs, merged)
        };
        let maps: Vec<TypeMap> = (0..self.parts.len()).map(map).collect();
        for id in kept {
            for field in &mut merged.structs[ids[&id]].fields {
                field.ty = maps[id.0].ty(field.ty);
            }
        }
        maps
    }
}

/// Whether two structs agree in all but their fields' types. An incomplete one has only a name.
fn have_same_layout(a: &Struct, b: &Struct) -> bool {
    if a.size == 0 && a.name == b.name {
        return a.is_union == b.is_union;
    }
    (a.is_union, a.size, a.align, a.fields.len()) == (b.is_union, b.size, b.align, b.fields.len())
        && a.size > 0
        && a.fields.iter().zip(&b.fields).all(|(a, b)| a.name == b.name && a.offset == b.offset)
}
