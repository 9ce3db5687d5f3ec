//! The collectives of a work-group.

use refkern_ir::Scalar;

use super::super::{Generator, Num, Role, Ty, text::operand, types::INT};

impl Generator<'_> {
    pub fn work_group_collective(&mut self) -> Option<()> {
        if !self.may_synchronize() {
            return None;
        }
        let (ty, role, call) = match self.choices.below(8) {
            0 => {
                let (name, test) = (self.choices.pick(&["all", "any"]), self.condition(0));
                (INT, Role::Uniform, format!("work_group_{name}({test}) != 0"))
            }
            1 | 2 => {
                let ty = Num::scalar(self.any_component(|component| component.size() >= 4)?);
                let value = self.expression(ty, 1);
                let ids = (0..self.launch.dims()).map(|dim| {
                    let id = self.uniformly(true, |this| this.index(8));
                    format!("{} % get_local_size({dim})", operand(&id))
                });
                let ids = Vec::from_iter(ids).join(", ");
                (ty, Role::Uniform, format!("work_group_broadcast({value}, {ids})"))
            }
            3 if self.frame.is_kernel && self.components.contains(&Scalar::F32) => {
                let (ty, form) = (Num::scalar(Scalar::F32), self.fold_form());
                (ty, Role::Loose, format!("work_group_{form}_add({})", self.expression(ty, 1)))
            }
            _ => {
                let has_more = self.offers("cl_khr_work_group_uniform_arithmetic");
                let more: &[_] = if has_more { &["mul", "and", "or", "xor"] } else { &[] };
                let ((fold, ty), form) = (self.exact_fold(false, more), self.fold_form());
                let role = if form == "reduce" { Role::Uniform } else { Role::Mutable };
                (ty, role, format!("work_group_{form}_{fold}({})", self.expression(ty, 1)))
            }
        };
        match role {
            Role::Mutable => self.receive(&call, ty),
            _ => drop(self.bind(Ty::Num(ty), role, &call)),
        }
        Some(())
    }

    pub(super) fn fold_form(&mut self) -> &'static str {
        self.choices.pick(&["reduce", "reduce", "scan_inclusive", "scan_exclusive"])
    }
}
