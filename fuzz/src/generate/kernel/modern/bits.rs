//! The integer built-ins that came after OpenCL C 1.2.

use refkern_ir::Scalar;

use super::super::{Generator, Num, UINT, text};

impl Generator<'_> {
    pub fn later_builtin(&mut self, ty: Num, depth: u32) -> Option<String> {
        if ty.is_float() {
            return None;
        }
        let value = self.expression(ty, depth);
        let form = self.choices.below(7);
        if form == 0 && self.offers("__opencl_c_integer_dot_product_input_4x8bit") {
            return Some(self.byte_product(&value, ty));
        }
        if form < 3 || !self.offers("cl_khr_extended_bit_ops") {
            return Some(format!("ctz({value})"));
        }
        // The field must end within its integer.
        let half = ty.component.bits() / 2;
        let field = [(); 2].map(|()| text::cast(UINT, &self.index(half + 1))).join(", ");
        Some(match form {
            3 => format!("bit_reverse({value})"),
            4 => format!("bitfield_insert({value}, {}, {field})", self.leaf(ty)),
            5 => text::resized(
                ty.signed(),
                ty,
                &format!("bitfield_extract_signed({value}, {field})"),
            ),
            _ => text::resized(
                ty.unsigned(),
                ty,
                &format!("bitfield_extract_unsigned({value}, {field})"),
            ),
        })
    }

    fn byte_product(&mut self, value: &str, ty: Num) -> String {
        let bytes = |component| Num { component, components: 4 };
        let [left, right] = [(); 2].map(|()| bytes(self.choices.pick(&[Scalar::U8, Scalar::I8])));
        let is_signed = left.component.is_signed() || right.component.is_signed();
        let result = if is_signed { UINT.signed() } else { UINT };
        let operands = format!("{}, {}", self.coerce(value, ty, left), self.leaf(right));
        let product = match self.choices.chance(50) {
            true => format!("dot_acc_sat({operands}, {})", self.second_operand(result, 0)),
            false => format!("dot({operands})"),
        };
        self.coerce(&product, result, ty)
    }
}
