//! The bytes of a type that hold nothing.

use std::ops::Range;

use refkern_ir::{Type, Types, with_stack};

/// The gaps in structs and unions, and the fourth lanes of 3-vectors, in order.
pub(crate) fn padding(types: &Types, ty: Type) -> Vec<Range<u32>> {
    let mut used = Vec::new();
    add_used(types, ty, 0, &mut used);
    used.sort_by_key(|range| range.start);
    let size = types.size(ty) as u32;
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
