//! Conversions and bitcasts. Without `cl_khr_fp16`, halves go through `vload_half` and
//! `vstore_half`.

use refkern_ir::{Access, Conversion, Expr, Rounding, Scalar, Space, Type, Value};

use super::{Writer, expr::swizzle, memory::Lvalue};
use crate::emit::{code::Code, target::GENERIC_SPACE, types::qualifier};

/// The component count as built-ins' names have it.
fn components_suffix(ty: Type) -> String {
    if ty.components() == 1 { String::new() } else { ty.components().to_string() }
}

fn rounding_suffix(rounding: Option<Rounding>) -> String {
    rounding.map(|mode| format!("_{}", mode.name())).unwrap_or_default()
}

impl Writer<'_> {
    /// Whether it is made of halves that are converted by `vload_half` and `vstore_half`.
    fn converts_in_memory(&self, ty: Type) -> bool {
        let survey = &self.unit.survey;
        ty.scalar() == Some(Scalar::F16) && (survey.half_transfers || !survey.half_arithmetic)
    }

    pub(super) fn convert(&self, value: Value, to: Type, conversion: Conversion) -> Code {
        let from = self.ty(value);
        match (self.converts_in_memory(from), self.converts_in_memory(to)) {
            (true, true) => self.value(value),
            (true, false) => {
                self.convert_code(self.widen(value), from.with_scalar(Scalar::F32), to, conversion)
            }
            (false, true) => {
                let (wide, ty) = self.narrowable(value);
                Code::call(&self.narrowing_helper(ty, conversion.rounding), [wide])
            }
            (false, false) => self.convert_code(self.value(value), from, to, conversion),
        }
    }

    fn convert_code(&self, code: Code, from: Type, to: Type, conversion: Conversion) -> Code {
        let name = self.unit.type_name(to);
        if from == to {
            return code;
        }
        if to == Type::BOOL {
            return code.binary("!=", &self.unit.zero(from));
        }
        if from == Type::BOOL || (to.components() == 1 && conversion == Conversion::default()) {
            return code.cast(&name);
        }
        let saturation = if conversion.saturate { "_sat" } else { "" };
        let rounding = rounding_suffix(conversion.rounding);
        Code::call(&format!("convert_{name}{saturation}{rounding}"), [code])
    }

    /// Stored halves as floats.
    fn widen(&self, value: Value) -> Code {
        let ty = self.ty(value);
        let load = format!("vload_half{}", components_suffix(ty));
        if let Some(&Expr::Load { pointer, access }) = self.folded(value)
            && self.suits_half_access(ty, access)
        {
            return Code::call(&load, self.half_address(&self.target(pointer)));
        }
        let (bits, float) = (self.unit.type_name(ty), ty.with_scalar(Scalar::F32));
        let (name, float) =
            (format!("widen_half{}", components_suffix(ty)), self.unit.type_name(float));
        let body =
            format!("{} copy = bits;\nreturn {load}(0, (half *)&copy);", self.unit.aliasing(ty));
        Code::call(
            &self.unit.helper(&name, &float, &format!("{bits} bits"), &body),
            [self.value(value)],
        )
    }

    /// A number as what `vstore_half` takes. An integer that a float rounds is beyond every half.
    fn narrowable(&self, value: Value) -> (Code, Type) {
        let from = self.ty(value);
        let is_double = from.scalar() == Some(Scalar::F64);
        let to = if is_double { from } else { from.with_scalar(Scalar::F32) };
        (self.convert_code(self.value(value), from, to, Conversion::default()), to)
    }

    fn narrowing_helper(&self, from: Type, rounding: Option<Rounding>) -> String {
        let halves = from.with_scalar(Scalar::F16);
        let (wide, rounding) = (self.unit.type_name(from), rounding_suffix(rounding));
        let store =
            format!("vstore_half{}{rounding}(x, 0, (half *)&bits)", components_suffix(from));
        let body = format!("{} bits;\n{store};\nreturn bits;", self.unit.aliasing(halves));
        let (name, result) = (format!("narrow_{wide}{rounding}"), self.unit.type_name(halves));
        self.unit.helper(&name, &result, &format!("{wide} x"), &body)
    }

    /// The `vstore_half` that is this store, if it is one.
    pub(super) fn store_half(&self, lvalue: &Lvalue, value: Value, access: Access) -> Option<Code> {
        let &Expr::Convert(wide, conversion) = self.folded(value)? else { return None };
        let narrows = self.converts_in_memory(lvalue.ty) && !self.converts_in_memory(self.ty(wide));
        (narrows && self.suits_half_access(lvalue.ty, access)).then(|| {
            let (components, rounding) =
                (components_suffix(lvalue.ty), rounding_suffix(conversion.rounding));
            let args = [self.narrowable(wide).0].into_iter().chain(self.half_address(lvalue));
            Code::call(&format!("vstore_half{components}{rounding}"), args)
        })
    }

    fn suits_half_access(&self, ty: Type, access: Access) -> bool {
        !access.volatile && access.align != Some(1) && !self.components_are_punned(ty)
    }

    fn half_address(&self, lvalue: &Lvalue) -> [Code; 2] {
        let (offset, pointer) = self.component_address(lvalue);
        [offset, pointer.cast(&format!("{}half *", qualifier(lvalue.space)))]
    }

    pub(super) fn bitcast(&self, value: Value, to: Type) -> Code {
        let (from, mut code) = (self.ty(value), self.value(value));
        let name = self.unit.type_name(to);
        let (Some(from_component), Some(to_component)) = (from.scalar(), to.scalar()) else {
            // Where there is a generic space, private pointers are written as generic ones. So is
            // `&x` here, since the two may differ as numbers.
            let is_private = matches!(from, Type::Pointer(Space::Private, _));
            if is_private && to == Type::U64 && self.unit.target.has(GENERIC_SPACE) {
                code = code.cast(&self.unit.type_name(from));
            }
            return code.cast(&name);
        };
        if from.components() == to.components() {
            return Code::call(&format!("as_{name}"), [code]);
        }
        if from.components() == 3 {
            let whole = self.unit.type_name(Type::Vector(from_component, 4));
            code = Code::vector(&whole, [code, self.unit.literal(from_component, 0)]);
        }
        if to.components() != 3 {
            return Code::call(&format!("as_{name}"), [code]);
        }
        let whole = Type::Vector(to_component, 4);
        let four = Code::call(&format!("as_{}", self.unit.type_name(whole)), [code]);
        swizzle(&four, whole, &[0, 1, 2])
    }
}
