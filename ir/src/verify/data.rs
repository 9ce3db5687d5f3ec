//! Checks on types and globals.

use cranelift_entity::SecondaryMap;

use super::{Breach, ensure};
use crate::{Constant, Module, Scalar, Space, Span, StructId, Type, Types, limits, with_stack};

pub(super) fn check(module: &Module) -> Result<(), Breach> {
    check_types(&module.types).map_err(|message| (Span::NONE, message))?;
    let mut total = 0;
    for global in module.globals.values() {
        total = module.types.size(global.ty).saturating_add(total);
        check_global(module, global, total)
            .map_err(|message| (global.span, format!("in `{}`: {message}", global.name)))?;
    }
    Ok(())
}

fn check_global(module: &Module, global: &crate::Global, total: u64) -> Result<(), String> {
    check_object(&module.types, global.ty)?;
    check_alignment(global.align)?;
    let is_lasting = matches!(global.space, Space::Constant | Space::Global);
    ensure!(is_lasting, "a global lies in constant or global memory");
    let limit = limits::CONSTANT_BYTES;
    ensure!(total <= limit, "the globals are over the limit of {limit} bytes");
    check_constant(module, global.ty, &global.init)
}

pub(super) fn check_alignment(align: u32) -> Result<(), String> {
    let limit = limits::ALIGNMENT;
    ensure!(align.is_power_of_two(), "the alignment {align} is not a power of two");
    ensure!(align <= limit, "the alignment {align} is over the limit of {limit}");
    Ok(())
}

/// Checks the outermost level of a type; the inner ones are interned, and checked there.
fn check_form(types: &Types, ty: Type) -> Result<(), String> {
    match ty {
        Type::Vector(scalar, components) => ensure!(
            scalar != Scalar::Bool && Type::VECTOR_COMPONENTS.contains(&components),
            "there is no vector of {components} {scalar}"
        ),
        Type::Pointer(_, id) | Type::Array(id, _) => {
            ensure!(types.interned().is_valid(id), "a type belongs to another module");
        }
        Type::Struct(id) => ensure!(types.structs.is_valid(id), "a type belongs to another module"),
        Type::Image(image) => ensure!(image.exists(), "only images of two dimensions hold depths"),
        Type::Scalar(_) | Type::Event | Type::Sampler => {}
    }
    Ok(())
}

/// Checks a type that something is to have as its own, not just point to.
pub(super) fn check_object(types: &Types, ty: Type) -> Result<(), String> {
    check_form(types, ty)?;
    let (size, limit) = (types.size(ty), limits::TYPE_BYTES);
    ensure!(size > 0, "the type {} has no size", types.describe(ty));
    ensure!(size <= limit, "the type {} is over the limit of {limit} bytes", types.describe(ty));
    Ok(())
}

fn check_types(types: &Types) -> Result<(), String> {
    for (id, &ty) in types.interned() {
        check_form(types, ty)?;
        if let Type::Pointer(_, part) | Type::Array(part, _) = ty {
            ensure!(part < id, "a type belongs to another module");
        }
    }
    for layout in types.structs.values() {
        check_layout(types, layout)
            .map_err(|message| format!("in `{}`: {message}", layout.name))?;
    }
    let mut depths = SecondaryMap::new();
    let mut all = types.interned().values().copied().chain(types.structs.keys().map(Type::Struct));
    all.try_for_each(|ty| depth(types, ty, 0, &mut depths).map(drop))
}

fn check_layout(types: &Types, layout: &crate::Struct) -> Result<(), String> {
    check_alignment(layout.align)?;
    ensure!(layout.size.is_multiple_of(layout.align), "the size is no multiple of the alignment");
    let mut free = 0;
    for field in &layout.fields {
        check_object(types, field.ty)?;
        let (name, offset) = (&field.name, u64::from(field.offset));
        let placed = if layout.is_union { offset == 0 } else { offset >= free };
        ensure!(placed, "the field `{name}` cannot start at byte {offset}");
        free = offset + types.size(field.ty);
        ensure!(free <= layout.size.into(), "the field `{name}` runs past the end");
    }
    Ok(())
}

/// How deep `ty` nests. A struct that holds itself has no end, and so meets the limit.
fn depth(
    types: &Types,
    ty: Type,
    above: u32,
    known: &mut SecondaryMap<StructId, Option<u32>>,
) -> Result<u32, String> {
    let limit = limits::TYPE_NESTING;
    let too_deep = || format!("a type holds itself, or nests deeper than the limit of {limit}");
    if above > limit {
        return Err(too_deep());
    }
    let own = match ty {
        Type::Array(part, _) => 1 + depth(types, types[part], above + 1, known)?,
        Type::Pointer(..) => {
            // Structs may point to one another in a ring, so the count ends at one.
            let step = |&ty: &Type| types.pointee(ty).map(|p| p.1).or_else(|| types.element(ty));
            std::iter::successors(Some(ty), step).take(limit as usize + 2).count() as u32 - 1
        }
        Type::Struct(id) => match known[id] {
            Some(own) => own,
            None => {
                let mut deepest = 0;
                for field in &types[id].fields {
                    deepest = deepest.max(depth(types, field.ty, above + 1, known)?);
                }
                *known[id].insert(deepest + 1)
            }
        },
        _ => 0,
    };
    if own > limit { Err(too_deep()) } else { Ok(own) }
}

fn check_constant(module: &Module, ty: Type, constant: &Constant) -> Result<(), String> {
    let types = &module.types;
    let is_union = matches!(ty, Type::Struct(id) if types[id].is_union);
    let part = |index: usize, item: &Constant| {
        let part = match ty {
            Type::Array(element, len) => (index < len as usize).then(|| types[element]),
            Type::Vector(scalar, components) => (index < components.into()).then(|| scalar.into()),
            _ => types.field(ty, index as u32).map(|field| field.ty),
        };
        let part = part.ok_or_else(|| format!("{} has no part {index}", types.describe(ty)))?;
        with_stack(|| check_constant(module, part, item))
    };
    match (constant, ty) {
        (Constant::Zero, _) => Ok(()),
        (Constant::Bits(bits), Type::Scalar(scalar)) if bits & !scalar.mask() == 0 => Ok(()),
        (Constant::Address(global, _), Type::Pointer(space, _))
            if module.globals.get(*global).is_some_and(|target| {
                space == target.space || (space, target.space) == (Space::Generic, Space::Global)
            }) =>
        {
            Ok(())
        }
        (Constant::Member(index, item), _) if is_union => part(*index as usize, item),
        (Constant::List(items), _) if !is_union => {
            items.iter().enumerate().try_for_each(|(index, item)| part(index, item))
        }
        _ => Err(format!("the initial value is not of type {}", types.describe(ty))),
    }
}
