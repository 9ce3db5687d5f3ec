//! Atomics with orders and scopes. Some carry plain data from one work-item to another, but nobody
//! waits, and no result tells who came first.

use refkern_ir::{Scalar, Space};

use super::super::{Generator, Group, Num, Role, Ty, UINT, observe::offset, text};

const COMMUTING: [&str; 5] = ["add", "sub", "max", "or", "xor"];
const GROUP: &str = "memory_scope_work_group";
const DEVICE: &str = "memory_scope_device";

/// What an atomic does to its cell, which says what orders it takes.
#[derive(Clone, Copy)]
enum Use {
    Load,
    Store,
    Update,
}

impl Generator<'_> {
    pub fn scoped_atomic(&mut self) -> Option<()> {
        if !self.may_extend_kernel() {
            return None;
        }
        let size = if self.has(Group::WideAtomics) && self.choices.chance(50) { 8 } else { 4 };
        let ty = Num::scalar(Scalar::int(size, self.choices.chance(50))?);
        let synchronises = self.offers("__opencl_c_atomic_order_acq_rel") && self.frame.trips == 1;
        // Whether work-items may share what a `restrict` pointer reaches is in dispute.
        let spans_groups =
            self.offers("__opencl_c_atomic_scope_device") && !self.interface.is_restrict();
        match self.choices.below(6) {
            0 if synchronises && spans_groups => self.last_of_launch(),
            1 if synchronises && spans_groups => self.message(),
            2 if synchronises && self.may_synchronize() => self.last_of_group(),
            3 if spans_groups => self.shared_cell(ty),
            _ => self.own_cell(ty),
        }
        Some(())
    }

    fn any_order(&mut self, usage: Use) -> String {
        let ordering = match usage {
            Use::Load => "acquire",
            Use::Store => "release",
            Use::Update => self.choices.pick(&["acquire", "release", "acq_rel"]),
        };
        let order = match self.choices.below(3) {
            1 if self.offers("__opencl_c_atomic_order_acq_rel") => ordering,
            2 if self.offers("__opencl_c_atomic_order_seq_cst") => "seq_cst",
            _ => "relaxed",
        };
        format!("memory_order_{order}")
    }

    /// An order that is at least `least`.
    fn order_from(&mut self, least: &str) -> String {
        let is_total = self.offers("__opencl_c_atomic_order_seq_cst") && self.choices.chance(30);
        format!("memory_order_{}", if is_total { "seq_cst" } else { least })
    }

    /// Zeroed elements of output, as atomics.
    fn atomic_cells(&mut self, ty: Num, len: u32) -> String {
        let (buffer, start) = self.interface.reserve(ty.component, len, 1);
        format!("(global atomic_{ty} *){}", text::operand(&offset(&buffer, start)))
    }

    fn plain_cells(&mut self, len: u32) -> String {
        let (buffer, start) = self.interface.reserve(Scalar::U32, len, 1);
        text::operand(&offset(&buffer, start))
    }

    fn shared_cell(&mut self, ty: Num) {
        let has_floats =
            self.offers("__opencl_c_ext_fp32_global_atomic_add") && self.has(Group::Floats);
        let (ty, name, value) = match has_floats && self.choices.chance(40) {
            // Small whole numbers add up exactly, in any order.
            true => (
                ty.of(Scalar::F32),
                "add",
                format!("(float)({} & 15)", text::operand(&self.leaf(UINT))),
            ),
            false => (ty, self.choices.pick(&COMMUTING), self.expression(ty, 1)),
        };
        let len = self.choices.between(1, 3);
        let (cells, at) = (self.atomic_cells(ty, len), text::operand(&self.index(len)));
        let order = self.any_order(Use::Update);
        self.line(format!(
            "atomic_fetch_{name}_explicit({cells} + {at}, {value}, {order}, {DEVICE});"
        ));
    }

    /// No other work-item touches the cell, so any atomic will do, and its result may be used.
    fn own_cell(&mut self, ty: Num) {
        let (cell, cells) = (self.name("p"), self.atomic_cells(ty, self.launch.items()));
        self.line(format!("global atomic_{ty} *{cell} = {cells} + gid;"));
        let is_wide = self.offers("__opencl_c_atomic_scope_device") && self.choices.chance(50);
        let scope = if is_wide { DEVICE } else { GROUP };
        let (first, order) = (self.expression(ty, 1), self.any_order(Use::Store));
        self.line(format!("atomic_store_explicit({cell}, {first}, {order}, {scope});"));
        let (value, order) = (self.second_operand(ty, 1), self.any_order(Use::Update));
        let call = match self.choices.below(5) {
            0 => format!("atomic_load_explicit({cell}, {}, {scope})", self.any_order(Use::Load)),
            1 => format!("atomic_exchange_explicit({cell}, {value}, {order}, {scope})"),
            2 => {
                let guess = text::choice(&self.condition(0), &first, &self.literal(ty));
                let expected = self.bind(Ty::Num(ty), Role::Mutable, &guess);
                format!(
                    "atomic_compare_exchange_strong_explicit({cell}, &{expected}, {value}, {order}, \
                     memory_order_relaxed, {scope})"
                )
            }
            _ => {
                let name = self.choices.pick(&[&COMMUTING[..], &["min", "and"]].concat());
                format!("atomic_fetch_{name}_explicit({cell}, {value}, {order}, {scope})")
            }
        };
        self.bind(Ty::Num(ty), Role::Mutable, &call);
    }

    /// Each work-item leaves a value, and the last of all to come hashes them.
    fn last_of_launch(&mut self) {
        let total = self.launch.total();
        let (values, count, result) =
            (self.plain_cells(total), self.atomic_cells(UINT, 1), self.plain_cells(1));
        let value = self.expression(UINT, 1);
        self.line(format!("{values}[gid] = {value};"));
        self.as_last((&count, DEVICE), (&values, &total.to_string()), &format!("{result}[0]"));
    }

    fn last_of_group(&mut self) {
        let (count, values) =
            (self.name("count"), self.local_array("values", UINT, self.launch.group_size()));
        self.frame.prologue += &format!("  local atomic_uint {count};\n");
        self.line(format!("if (lid == 0) atomic_init(&{count}, 0);"));
        self.barrier(Space::Local);
        let (value, results) =
            (self.expression(UINT, 1), self.plain_cells(self.launch.group_count()));
        self.line(format!("{values}[lid] = {value};"));
        self.as_last(
            (&format!("&{count}"), GROUP),
            (&values, "lsize"),
            &format!("{results}[group]"),
        );
    }

    fn as_last(&mut self, (count, scope): (&str, &str), (values, len): (&str, &str), result: &str) {
        let (order, hash, i) = (self.order_from("acq_rel"), self.name("t"), self.name("i"));
        self.open(format!(
            "if (atomic_fetch_add_explicit({count}, 1u, {order}, {scope}) == {len} - 1)"
        ));
        self.line(format!("uint {hash} = 0;"));
        self.line(format!(
            "for (uint {i} = 0; {i} < {len}; {i}++) {hash} = {hash} * 31 + {values}[{i}];"
        ));
        self.line(format!("{result} = {hash};"));
        self.close("");
    }

    /// A work-item reads its neighbour's message if the flag is up, and otherwise works it out.
    fn message(&mut self) {
        let (total, other, factor) = (self.launch.total(), self.name("t"), self.literal(UINT));
        let (messages, flags) = (self.plain_cells(total), self.atomic_cells(UINT, total));
        let fence = |order| {
            format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_{order}, {DEVICE});")
        };
        let has_fences = self.choices.chance(40);
        let [release, acquire] = ["release", "acquire"].map(|least| match has_fences {
            true => "memory_order_relaxed".to_owned(),
            false => self.order_from(least),
        });
        self.line(format!("{messages}[gid] = in_uint[gid] * {factor};"));
        has_fences.then(|| self.line(fence("release")));
        self.line(format!("atomic_store_explicit({flags} + gid, 1u, {release}, {DEVICE});"));
        let step = self.choices.between(1, total);
        self.line(format!("uint {other} = (gid + {step}) % {total};"));
        let name = self.bind(Ty::Num(UINT), Role::Mutable, &format!("in_uint[{other}] * {factor}"));
        self.open(format!("if (atomic_load_explicit({flags} + {other}, {acquire}, {DEVICE}))"));
        has_fences.then(|| self.line(fence("acquire")));
        self.line(format!("{name} = {messages}[{other}];"));
        self.close("");
    }
}
