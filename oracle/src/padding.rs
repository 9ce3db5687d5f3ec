//! The bytes of a type that hold nothing.

use std::ops::Range;

use refkern_ir::{Field, Type, Types, with_stack};

/// The gaps in structs and unions, and the fourth components of 3-vectors, in order.
pub(crate) fn padding(types: &Types, ty: Type) -> Vec<Range<u32>> {
    let mut used = Vec::new();
    add_used(types, ty, 0, &mut used);
    gaps(used, types.size(ty) as u32)
}

/// The gaps between a struct's own members, or a 3-vector's fourth component.
pub(crate) fn own_padding(types: &Types, ty: Type) -> Vec<Range<u32>> {
    let size = types.size(ty) as u32;
    match ty {
        Type::Struct(id) => {
            let fields = &types.structs[id].fields;
            let bytes = |field: &Field| field.offset..field.offset + types.size(field.ty) as u32;
            let mut used: Vec<_> = fields.iter().map(bytes).collect();
            // An array that is the last member may run on.
            if let Some(last) = fields.last().filter(|last| matches!(last.ty, Type::Array(..))) {
                used.push(last.offset..size);
            }
            gaps(used, size)
        }
        Type::Vector(..) => padding(types, ty),
        _ => Vec::new(),
    }
}

/// The bytes of a union that other members use, and this one does not.
pub(crate) fn beyond_member(types: &Types, union: Type, member: u32) -> Vec<Range<u32>> {
    let mut kept = padding(types, union);
    if let Some(field) = types.field(union, member) {
        add_used(types, field.ty, 0, &mut kept);
    }
    gaps(kept, types.size(union) as u32)
}

/// What these ranges leave of `size` bytes, in order.
fn gaps(mut used: Vec<Range<u32>>, size: u32) -> Vec<Range<u32>> {
    used.sort_by_key(|range| range.start);
    let (mut gaps, mut end) = (Vec::new(), 0);
    for range in used.into_iter().chain(std::iter::once(size..size)) {
        gaps.extend((range.start > end).then_some(end..range.start));
        end = end.max(range.end);
    }
    gaps
}

fn add_used(types: &Types, ty: Type, at: u32, used: &mut Vec<Range<u32>>) {
    with_stack(|| match (ty, types.element(ty)) {
        (Type::Struct(_), _) => {
            for field in (0..).map_while(|index| types.field(ty, index)) {
                add_used(types, field.ty, at + field.offset, used);
            }
        }
        (Type::Array(_, len), Some(element)) => {
            let (mut one, size) = (Vec::new(), types.size(element) as u32);
            add_used(types, element, 0, &mut one);
            if one.iter().eq([&(0..size)]) {
                return used.push(at..at + len * size);
            }
            for start in (0..len).map(|index| at + index * size) {
                used.extend(one.iter().map(|range| start + range.start..start + range.end));
            }
        }
        _ => used.push(at..at + types.access_size(ty) as u32),
    })
}
