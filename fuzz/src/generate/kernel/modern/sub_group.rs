//! Sub-groups. Results may depend on their size, which the oracle asks of the device.

use refkern_ir::Space;

use super::super::{
    Generator, Num, Role, Ty, UINT,
    text::{self, operand},
    types::INT,
};

const OWN_ID: &str = "get_sub_group_local_id()";
const SIZE: &str = "get_sub_group_size()";

impl Generator<'_> {
    pub fn sub_group_query(&mut self, ty: Num) -> Option<String> {
        let count = if self.wants_uniform { 1 } else { 4 };
        let names = ["num_sub_groups", "sub_group_id", "sub_group_local_id", "sub_group_size"];
        let name = self.choices.pick(&names[..count]);
        Some(self.coerce(&format!("get_{name}()"), UINT, ty))
    }

    /// A collective that whole sub-groups come to: all of the work-group's, or only some.
    pub fn sub_group_collective(&mut self) -> Option<()> {
        if !self.may_synchronize() {
            return None;
        }
        let (ty, call) = self.whole_sub_group_call()?;
        if !self.choices.chance(30) {
            self.receive(&call, ty);
            return Some(());
        }
        let first = self.second_operand(ty, 0);
        let name = self.bind(Ty::Num(ty), Role::Mutable, &first);
        if self.choices.chance(50) && self.has_room_for(3) {
            let i = self.name("i");
            self.open(format!("for (uint {i} = 0; {i} < (get_sub_group_id() + group) % 3; {i}++)"));
        } else {
            self.open("if ((get_sub_group_id() + group) & 1)");
        }
        self.repeated(2, |this| this.merge(&name, ty, &call));
        self.close("");
        Some(())
    }

    fn whole_sub_group_call(&mut self) -> Option<(Num, String)> {
        let has_narrow_types = self.offers("cl_khr_subgroup_extended_types");
        let any = Num::scalar(
            self.any_component(|component| component.is_int() || component.size() >= 4)?,
        );
        Some(match self.choices.below(10) {
            0 => {
                let (name, test) = (self.choices.pick(&["all", "any"]), self.condition(0));
                (INT, format!("(sub_group_{name}({test}) != 0)"))
            }
            1 if has_narrow_types || any.component.size() >= 4 => {
                let (value, id) =
                    (self.expression(any, 1), self.uniformly(true, |this| this.index(8)));
                (any, format!("sub_group_broadcast({value}, {} % {SIZE})", operand(&id)))
            }
            2..=4 => (any, self.shuffle(any)?),
            5 if self.offers("cl_khr_subgroup_ballot") => (UINT, self.ballot()),
            _ => {
                let ((fold, ty), form) = (self.exact_fold(has_narrow_types, &[]), self.fold_form());
                (ty, format!("sub_group_{form}_{fold}({})", self.expression(ty, 1)))
            }
        })
    }

    /// What comes from beyond the sub-group is undefined, and so is dropped.
    fn shuffle(&mut self, ty: Num) -> Option<String> {
        let (value, step) = (self.name("t"), self.choices.between(1, 3));
        let id = format!("{} % {SIZE}", operand(&self.leaf(UINT)));
        let full = format!("{SIZE} == {}", self.launch.sub_group_size().unwrap_or(0));
        let forms = [
            ("cl_khr_subgroup_shuffle", "sub_group_shuffle", id.clone(), None),
            (
                "cl_khr_subgroup_shuffle",
                "sub_group_shuffle_xor",
                step.to_string(),
                Some(format!("({OWN_ID} ^ {step}) < {SIZE}")),
            ),
            (
                "cl_khr_subgroup_shuffle_relative",
                "sub_group_shuffle_up",
                step.to_string(),
                Some(format!("{OWN_ID} >= {step}")),
            ),
            (
                "cl_khr_subgroup_shuffle_relative",
                "sub_group_shuffle_down",
                step.to_string(),
                Some(format!("{OWN_ID} + {step} < {SIZE}")),
            ),
            ("cl_khr_subgroup_rotate", "sub_group_rotate", step.to_string(), Some(full)),
            ("cl_intel_subgroups", "intel_sub_group_shuffle", id, None),
        ];
        let suits = |name: &str| {
            self.offers(name) && (name != "cl_intel_subgroups" || ty.component.size() == 4)
        };
        let forms = Vec::from_iter(forms.into_iter().filter(|form| suits(form.0)));
        let (_, name, operand, is_inside) = self.choices.pick_any(forms)?;
        let call = format!("{name}({}, {operand})", self.expression(ty, 1));
        let Some(is_inside) = is_inside else { return Some(call) };
        self.line(format!("{ty} {value} = {call};"));
        let otherwise = self.literal(ty);
        Some(format!("({})", text::demoted(ty, text::choice(&is_inside, &value, &otherwise))))
    }

    fn ballot(&mut self) -> String {
        let votes = format!("sub_group_ballot({})", self.condition(0));
        match self.choices.below(5) {
            0 => format!("sub_group_ballot_bit_count({votes})"),
            1 => format!("sub_group_ballot_inclusive_scan({votes})"),
            2 => format!("sub_group_ballot_exclusive_scan({votes})"),
            3 => format!("(uint)(sub_group_inverse_ballot({votes}) != 0)"),
            _ => format!("{votes}.x"),
        }
    }

    /// A collective that only a part of a sub-group comes to. The sub-group has just met, so the one
    /// branch alone says who is active.
    pub fn partial_collective(&mut self) -> Option<()> {
        if !self.may_synchronize() {
            return None;
        }
        let (fold, mut ty) = self.exact_fold(true, &["mul", "and", "or", "xor"]);
        let (value, test, form) = (self.name("t"), self.name("active"), self.fold_form());
        let cluster =
            self.launch.sub_group_size().map_or(1, |size| size.min(self.choices.pick(&[2, 4])));
        let forms = [
            ("non_uniform_arithmetic", format!("sub_group_non_uniform_{form}_{fold}({value})")),
            ("non_uniform_arithmetic", format!("sub_group_non_uniform_{form}_{fold}({value})")),
            ("clustered_reduce", format!("sub_group_clustered_reduce_{fold}({value}, {cluster})")),
            ("ballot", format!("sub_group_broadcast_first({value})")),
            ("ballot", format!("sub_group_ballot({value} & 1).x")),
            ("non_uniform_vote", "sub_group_elect() != 0".to_owned()),
            ("non_uniform_vote", format!("sub_group_non_uniform_all_equal({value} & 1) != 0")),
        ];
        let forms = Vec::from_iter(
            forms.into_iter().filter(|form| self.offers(&format!("cl_khr_subgroup_{}", form.0))),
        );
        let (_, call) = self.choices.pick_any(forms)?;
        if !call.ends_with(')') {
            ty = UINT;
        }
        let (operand, condition, first) =
            (self.expression(ty, 1), self.condition(0), self.second_operand(ty, 0));
        self.line(format!("{ty} {value} = {operand};"));
        self.line(format!("int {test} = {condition};"));
        let name = self.bind(Ty::Num(ty), Role::Mutable, &first);
        self.line("sub_group_barrier(CLK_LOCAL_MEM_FENCE);");
        self.line(format!("if ({test}) {name} = {call};"));
        Some(())
    }

    /// Each work-item publishes a value, and reads that of another in its sub-group.
    pub fn sub_group_exchange(&mut self) -> Option<()> {
        // With more rows, devices differ on which sub-groups are full.
        let tile = (self.launch.dims() == 1).then(|| self.take_tile()).flatten()?;
        let (name, ty, first) = (&tile.name, tile.element, self.name("t"));
        let (value, step) = (self.expression(ty, 1), self.choices.between(1, 5));
        let fence = if tile.space == Space::Global { "GLOBAL" } else { "LOCAL" };
        self.line(format!("uint {first} = get_sub_group_id() * get_max_sub_group_size();"));
        self.line(format!("{name}[{first} + {OWN_ID}] = {value};"));
        self.line(format!("sub_group_barrier(CLK_{fence}_MEM_FENCE);"));
        self.receive(&format!("{name}[{first} + ({OWN_ID} + {step}) % {SIZE}]"), ty);
        self.barrier(tile.space);
        self.frame.tiles.push(tile);
        Some(())
    }
}
