//! The heads of functions, and entry points for the kernels that cannot be their own.

use refkern_ir::{FunctionId, Space, Type, Variable};

use super::{
    Pointers, Unit,
    code::{Code, list},
    survey::{LocalVariable, needs_disguise},
    types::{Role, over_aligned, qualifier},
};

impl Unit<'_> {
    /// The head of a function, given its parameters' declarations.
    pub(super) fn signature(&self, id: FunctionId, is_entry: bool, params: &[String]) -> String {
        let function = &self.module.functions[id];
        let params = if params.is_empty() { "void".to_owned() } else { list(params) };
        if is_entry {
            let kernel = function.kernel.clone().unwrap_or_default();
            if kernel.allows_non_uniform_groups {
                self.leave_1_2();
            }
            let sizes = [
                kernel
                    .required_local_size
                    .map(|size| format!("reqd_work_group_size({})", list(size))),
                kernel
                    .required_sub_group_size
                    .map(|size| format!("intel_reqd_sub_group_size({size})")),
            ];
            let attributes =
                sizes.iter().flatten().map(|size| format!("__attribute__(({size}))\n"));
            let attributes: String = attributes.collect();
            return format!("{attributes}kernel void {}({params})", self.names.entry(id));
        }
        let declarator = format!("{}({params})", self.names.helper(id));
        match function.result {
            Some(ty) => format!("static {}", self.declare(ty, Role::Value, "", &declarator)),
            None => format!("static void {declarator}"),
        }
    }

    pub(super) fn local_variable(&self, (function, variable): LocalVariable) -> &Variable {
        &self.module.functions[function].variables[variable]
    }

    pub(super) fn declare_variable(&self, variable: &Variable, role: Role, name: &str) -> String {
        self.declare(variable.ty, role, qualifier(variable.space), name)
            + &over_aligned(variable.align, self.module.types.align(variable.ty))
    }

    /// A kernel that owns the local variables, unmasks the arguments, and calls the real code.
    pub(super) fn entry_point(&self, id: FunctionId, pointers: Pointers) -> String {
        let (function, types) = (&self.module.functions[id], &self.module.types);
        let mut namer = self.names.function_scope();
        let (mut params, mut args, mut body) = (Vec::new(), Vec::new(), String::new());
        let mut offsets = Vec::new();
        for param in &function.params {
            let info = &function.values[param.value];
            let name = namer.fresh(info.name.as_deref().unwrap_or(""), "arg");
            let (ty, arg) = (info.ty, Code::atom(&name));
            let (declaration, arg) = match ty {
                Type::Pointer(space, _)
                    if pointers == Pointers::WithOffsets && space != Space::Local =>
                {
                    let offset = namer.fresh(&format!("{name}_offset"), "");
                    offsets.push(format!("ulong {offset}"));
                    let moved = arg.binary("+", &Code::atom(offset)).cast(&self.type_name(ty));
                    (format!("{}uchar *{name}", qualifier(space)), moved)
                }
                _ if !needs_disguise(types, ty) => (self.declare(ty, Role::Value, "", &name), arg),
                Type::Pointer(space, _) => {
                    (format!("{}void *{name}", qualifier(space)), arg.cast(&self.type_name(ty)))
                }
                _ => {
                    let pointer = self.pointer_to(ty, qualifier(Space::Private));
                    let unmasked = arg.prefix("&").cast(&pointer).prefix("*");
                    (format!("{} {name}", self.opaque(ty)), unmasked)
                }
            };
            params.push(declaration);
            args.push(arg);
        }
        params.extend(offsets);
        for &local in self.survey.borrowed(id) {
            let variable = self.local_variable(local);
            let name = namer.fresh(&variable.name, "shared");
            body += &format!("    {};\n", self.declare_variable(variable, Role::Object, &name));
            args.push(Code::atom(name).prefix("&"));
        }
        let call = Code::call(self.names.helper(id), args);
        format!("{} {{\n{body}    {call};\n}}\n", self.signature(id, true, &params))
    }
}
