//! What a host program can ask about a kernel, beyond what the IR keeps.

use refkern_ir::Space;

use super::{
    lex::Symbols,
    tree::{Function, Local, Unit},
    types::Kind,
};

/// A kernel as it was declared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// Its parameters, in order.
    pub params: Vec<ParamInfo>,
    /// As `CL_KERNEL_ATTRIBUTES` gives them: `reqd_work_group_size(8,1,1) vec_type_hint(int)`.
    pub attributes: String,
}

/// A kernel's parameter, as `clGetKernelArgInfo` describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParamInfo {
    /// Its name.
    pub name: String,
    /// Its type without qualifiers, and with the name of any typedef: `uint*`, `struct Node`.
    pub type_name: String,
    /// Where a pointer points; `Global` for an image, and `Private` for a value.
    pub space: Space,
    /// It points to `const`, or to the constant address space.
    pub is_const: bool,
    /// It is a `restrict` pointer.
    pub is_restrict: bool,
    /// It points to `volatile`.
    pub is_volatile: bool,
}

pub fn kernels(unit: &Unit, symbols: &Symbols) -> Vec<KernelInfo> {
    let param = |local: &Local, type_name: &String| {
        let target = unit.types.target(local.ty.kind).map(|to| to.qualifiers).unwrap_or_default();
        ParamInfo {
            name: symbols[local.name].into(),
            type_name: type_name.clone(),
            space: if matches!(local.ty.kind, Kind::Image(_)) {
                Space::Global
            } else {
                target.space()
            },
            is_const: target.is_const || target.space() == Space::Constant,
            is_restrict: local.ty.kind.is_pointer() && local.ty.qualifiers.is_restrict,
            is_volatile: target.is_volatile,
        }
    };
    let kernel = |function: &Function| {
        let body = function.body.as_ref().filter(|_| function.is_kernel)?;
        let params = body.params.iter().zip(&body.type_names);
        Some(KernelInfo {
            name: symbols[function.name].into(),
            params: params.map(|(&id, type_name)| param(&unit.locals[id], type_name)).collect(),
            attributes: function.attributes.join(" "),
        })
    };
    unit.functions.values().filter_map(kernel).collect()
}
