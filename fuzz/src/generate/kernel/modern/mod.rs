//! What OpenCL C has had since 2.0.

mod bits;
mod generic;
mod scoped;
mod sub_group;
mod variable;
mod work_group;

use refkern_ir::Scalar;

use super::{Generator, Num};

impl Generator<'_> {
    pub fn offers(&self, name: &str) -> bool {
        self.features.language().offers(name)
    }

    /// A fold of a collective, and a type on which its result is the same in any order.
    fn exact_fold(&mut self, has_narrow_types: bool, more: &[&'static str]) -> (&'static str, Num) {
        let fits =
            |component: Scalar| component.is_int() && (has_narrow_types || component.size() >= 4);
        let ty = Num::scalar(self.any_component(fits).unwrap_or(Scalar::U32));
        let fold = self.choices.pick(&[&["add", "add", "min", "max"], more].concat());
        // A signed sum or product could overflow.
        (fold, if matches!(fold, "add" | "mul") { ty.unsigned() } else { ty })
    }
}
