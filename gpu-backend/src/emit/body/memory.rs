//! Lvalues, and loads and stores that touch exactly the IR's bytes.

use refkern_ir::{Access, Expr, Scalar, Space, Type, Value, VariableId, with_stack};

use super::{Writer, expr::swizzle};
use crate::emit::{code::Code, survey::suits_vload, types::qualifier};

/// What a pointer points to.
pub(super) struct Lvalue {
    /// The C expression that names it.
    pub code: Code,
    pub address: Code,
    pub space: Space,
    pub ty: Type,
    /// The alignment that a compiler takes `code` to have.
    assumed_align: u32,
    /// Whether `code` is `*address`.
    is_dereference: bool,
    /// The vector that this is a component of, for `v.x`, which compilers reach by way of the
    /// whole.
    component: Option<(Code, Type, u8)>,
    /// The pointer value that this is the target of.
    pointer: Option<Value>,
}

impl Writer<'_> {
    fn object(&self, code: Code, space: Space, ty: Type) -> Lvalue {
        Lvalue {
            address: code.prefix("&"),
            code,
            space,
            ty,
            assumed_align: self.unit.module.types.align(ty),
            is_dereference: false,
            component: None,
            pointer: None,
        }
    }

    fn dereference(&self, address: Code, space: Space, ty: Type) -> Lvalue {
        let object = self.object(address.prefix("*"), space, ty);
        Lvalue { address, is_dereference: true, ..object }
    }

    pub(super) fn variable(&self, id: VariableId) -> Lvalue {
        let variable = &self.function.variables[id];
        match self.borrowed_names.get(&(self.id, id)) {
            Some(pointer) => self.dereference(Code::atom(pointer), variable.space, variable.ty),
            None => self.object(Code::atom(&self.variable_names[id]), variable.space, variable.ty),
        }
    }

    pub(super) fn target(&self, pointer: Value) -> Lvalue {
        let ty = self.ty(pointer);
        let derived = self.folded(pointer).and_then(|expr| with_stack(|| self.target_of(ty, expr)));
        let lvalue = derived.unwrap_or_else(|| {
            let pointee = self.unit.module.types.pointee(ty);
            let (space, target) = pointee.unwrap_or((Space::Private, Type::U8));
            self.dereference(self.value(pointer), space, target)
        });
        Lvalue { pointer: Some(pointer), ..lvalue }
    }

    /// The place that an address computation of type `pointer_type` names.
    pub(super) fn target_of(&self, pointer_type: Type, expr: &Expr) -> Option<Lvalue> {
        let types = &self.unit.module.types;
        let (space, ty) = types.pointee(pointer_type)?;
        // A part is aligned as its whole is, as far as its offset permits.
        let part = |whole: &Lvalue, code, offset: u64| Lvalue {
            assumed_align: 1 << (offset | u64::from(whole.assumed_align)).trailing_zeros(),
            ..self.object(code, space, ty)
        };
        let indexed = |base: Code, index: Code| Lvalue {
            address: base.binary("+", &index),
            ..self.object(base.index(&index), space, ty)
        };
        Some(match *expr {
            Expr::Address(id) => self.variable(id),
            Expr::GlobalAddress(id) => self.object(self.unit.global(id), space, ty),
            Expr::Offset { pointer, index } => indexed(self.value(pointer), self.count(index)),
            Expr::Element { pointer, index } => {
                let (whole, constant) = (self.target(pointer), self.constant(index));
                let Type::Vector(_, components) = whole.ty else {
                    let element =
                        part(&whole, whole.code.index(&self.count(index)), types.size(ty));
                    let decays = constant == Some(0);
                    return Some(if decays {
                        Lvalue { address: whole.code, ..element }
                    } else {
                        element
                    });
                };
                let component = constant.filter(|&component| component < components.into());
                let component = component.map(|component| (whole.code, whole.ty, component as u8));
                let component_type = match self.unit.survey.is_punned(whole.ty) {
                    true => format!("{}{} *", qualifier(space), self.unit.aliasing(ty)),
                    false => self.unit.pointer_to(ty, qualifier(space)),
                };
                Lvalue {
                    component,
                    ..indexed(whole.address.cast(&component_type), self.count(index))
                }
            }
            Expr::Field { pointer, field } => {
                let whole = self.target(pointer);
                let Type::Struct(id) = whole.ty else { return None };
                let name = self.unit.field_name(id, field);
                let code = match whole.is_dereference {
                    true => whole.address.postfix(format_args!("->{name}")),
                    false => whole.code.postfix(format_args!(".{name}")),
                };
                part(&whole, code, types.field(whole.ty, field)?.offset.into())
            }
            _ => return None,
        })
    }

    fn is_underaligned(&self, lvalue: &Lvalue, access: Access) -> bool {
        let natural = self.unit.module.types.align(lvalue.ty);
        access.align.is_some_and(|align| align < natural.min(lvalue.assumed_align))
    }

    /// A library's `vloadN` knows nothing of our puns.
    pub(super) fn components_are_punned(&self, ty: Type) -> bool {
        let is_punned = |ty| self.unit.survey.is_punned(ty);
        is_punned(ty) || ty.scalar().is_some_and(|component| is_punned(component.into()))
    }

    /// The offset and the pointer to components by which `vloadN` finds a place.
    pub(super) fn component_address(&self, lvalue: &Lvalue) -> (Code, Code) {
        let component = Type::Scalar(lvalue.ty.scalar().unwrap_or(Scalar::U8));
        let types = &self.unit.module.types;
        let is_components =
            |value| types.pointee(self.ty(value)) == Some((lvalue.space, component));
        let uncast = |value| match self.folded(value) {
            Some(&Expr::Bitcast(source)) if is_components(source) => Some(source),
            _ => is_components(value).then_some(value),
        };
        let pointer = lvalue.pointer;
        if let Some(&Expr::Offset { pointer, index }) = pointer.and_then(|p| self.folded(p))
            && let Some(base) = uncast(pointer)
            && (lvalue.ty.components() != 3 && self.ty(index) == Type::U64)
        {
            return (self.count(index), self.value(base));
        }
        let cast =
            || lvalue.address.cast(&self.unit.pointer_to(component, qualifier(lvalue.space)));
        (Code::atom("0"), pointer.and_then(uncast).map_or_else(cast, |base| self.value(base)))
    }

    /// The lvalue of a value's own type that has the access's alignment and volatility.
    fn accessed(&self, lvalue: &Lvalue, access: Access) -> Code {
        let volatile = if access.volatile { "volatile " } else { "" };
        let qualifiers = format!("{volatile}{}", qualifier(lvalue.space));
        let through = |target: &str| lvalue.address.cast(&format!("{qualifiers}{target} *"));
        if self.is_underaligned(lvalue, access) {
            through(&self.unit.unaligned(lvalue.ty)).postfix("->value")
        } else if let Type::Array(..) = lvalue.ty {
            let array = through(&self.unit.type_name(lvalue.ty));
            match lvalue.assumed_align < self.unit.module.types.align(lvalue.ty) {
                true => through(&self.unit.unaligned(lvalue.ty)).postfix("->value"),
                false => array.prefix("*"),
            }
        } else if access.volatile && access.align.is_some() && lvalue.ty != Type::BOOL {
            through(&self.unit.unaligned(lvalue.ty)).postfix("->value")
        } else if access.volatile && lvalue.ty != Type::Event {
            lvalue.address.cast(&self.unit.pointer_to(lvalue.ty, &qualifiers)).prefix("*")
        } else {
            lvalue.code.clone()
        }
    }

    pub(super) fn load(&self, lvalue: &Lvalue, access: Access) -> Code {
        let is_underaligned = self.is_underaligned(lvalue, access);
        let by_library = suits_vload(&self.unit.module.types, lvalue.ty, access);
        match (lvalue.ty, &lvalue.component) {
            (Type::Vector(_, components), _)
                if by_library && !self.components_are_punned(lvalue.ty) =>
            {
                let (offset, pointer) = self.component_address(lvalue);
                Code::call(&format!("vload{components}"), [offset, pointer])
            }
            (Type::Vector(component, 3), _) if is_underaligned => {
                self.three_components(lvalue, component, access, None)
            }
            (Type::BOOL, _) => self.accessed(lvalue, access).binary("!=", &Code::atom("0")),
            (_, Some((vector, ty, component))) if access == Access::default() => {
                swizzle(vector, *ty, &[*component])
            }
            _ => self.accessed(lvalue, access),
        }
    }

    /// The swizzle that these values make up, if each is a load of a component of one vector.
    pub(super) fn loaded_swizzle(&self, parts: &[Value]) -> Option<Code> {
        let addresses = parts.iter().map(|&part| match self.folded(part)? {
            &Expr::Load { pointer, access } if access == Access::default() => Some(pointer),
            _ => None,
        });
        let addresses = addresses.collect::<Option<Vec<_>>>()?;
        let whole = |&component: &Value| match self.folded(component)? {
            &Expr::Element { pointer, index } => Some((pointer, self.constant(index)?)),
            _ => None,
        };
        let components = addresses.iter().map(whole).collect::<Option<Vec<_>>>()?;
        let (vector, _) = components[0];
        let (_, ty) = self.unit.module.types.pointee(self.ty(vector))?;
        let is_component =
            |&(of, component): &(Value, u64)| of == vector && component < ty.components().into();
        (ty.components() > 1 && components.iter().all(is_component)).then(|| {
            let components: Vec<u8> =
                components.iter().map(|&(_, component)| component as u8).collect();
            swizzle(&self.target(vector).code, ty, &components)
        })
    }

    pub(super) fn store(&self, lvalue: &Lvalue, value: Value, access: Access) -> String {
        if self.is_zero_aggregate(value) {
            return self.clear(&lvalue.address, lvalue.space, lvalue.ty);
        }
        if let Some(call) = self.store_half(lvalue, value, access) {
            return call.to_string();
        }
        let value = self.value(value);
        let is_own_vector = lvalue.space == Space::Private && access == Access::default();
        let by_library = suits_vload(&self.unit.module.types, lvalue.ty, access)
            || (lvalue.ty.components() == 3 && access == Access::default());
        match (lvalue.ty, &lvalue.component) {
            (Type::Vector(_, components), _)
                if by_library && !self.components_are_punned(lvalue.ty) =>
            {
                let (offset, pointer) = self.component_address(lvalue);
                Code::call(&format!("vstore{components}"), [value, offset, pointer]).to_string()
            }
            (Type::Vector(component, 3), _) => {
                self.three_components(lvalue, component, access, Some(value)).to_string()
            }
            (_, Some((vector, ty, component))) if is_own_vector => {
                swizzle(vector, *ty, &[*component]).assign(&value)
            }
            _ => self.accessed(lvalue, access).assign(&value),
        }
    }

    /// Loads or stores a 3-vector component by component, since C's own access may touch a fourth.
    fn three_components(
        &self,
        lvalue: &Lvalue,
        component: Scalar,
        access: Access,
        stored: Option<Code>,
    ) -> Code {
        let volatile = if access.volatile { "volatile " } else { "" };
        let unaligned = self.unit.unaligned(component.into());
        let pointer = format!("{volatile}{}{unaligned} *", qualifier(lvalue.space));
        let vector = self.unit.type_name(lvalue.ty);
        let name = format!("{}{}_{vector}", volatile.replace(' ', "_"), lvalue.space.name());
        let helper = if stored.is_some() {
            let body = "p[0].value = v.x;\np[1].value = v.y;\np[2].value = v.z;";
            let params = format!("{pointer}p, {vector} v");
            self.unit.helper(&format!("store_{name}"), "void", &params, body)
        } else {
            let body = format!("return ({vector})(p[0].value, p[1].value, p[2].value);");
            self.unit.helper(&format!("load_{name}"), &vector, &format!("{pointer}p"), &body)
        };
        Code::call(&helper, [lvalue.address.cast(&pointer)].into_iter().chain(stored))
    }

    pub(super) fn is_zero_aggregate(&self, value: Value) -> bool {
        self.ty(value).is_aggregate() && matches!(self.folded(value), Some(Expr::Zero))
    }

    /// Zeroes every byte of an aggregate; an initialiser need not reach padding or all of a union.
    pub(super) fn clear(&self, address: &Code, space: Space, ty: Type) -> String {
        let bytes = format!("{}uchar *", qualifier(space));
        let params = format!("{bytes}bytes, uint count");
        let body = "for (uint i = 0; i < count; i++) bytes[i] = 0;";
        let helper = self.unit.helper(&format!("clear_{}", space.name()), "void", &params, body);
        let size = Code::atom(self.unit.module.types.size(ty).to_string());
        Code::call(&helper, [address.cast(&bytes), size]).to_string()
    }
}
