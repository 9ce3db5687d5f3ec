//! Faults that refkern's engines must all report and survive in the same way. None of them races.

use refkern_ir::Space;

use super::{Generator, Group, Num, Role, Ty, Variable, text, types::INT};

/// Where adding an id wraps, in a type of some width.
const EDGES: &[&str] = &[
    "250",
    "65530",
    "0x7ffffff9",
    "0x80000000u",
    "0xfffffffdu",
    "0x100000000",
    "-0x100000002",
    "0x4000000000000000",
    "0xfffffffffffffffcul",
];

impl Generator<'_> {
    /// As [`index`](Self::index), for an access, which may then miss its array.
    pub fn element_index(&mut self, len: u32) -> String {
        if !self.has(Group::OutOfBounds) || self.wants_uniform || !self.choices.chance(20) {
            return self.index(len);
        }
        let id = self.choices.pick(&["gid", "(int)gid", "get_global_id(0)", "get_local_id(0)"]);
        let (inside, edge) = (text::operand(&self.index(len)), self.choices.pick(EDGES));
        let ty = self.choices.pick(&["int", "uint", "long", "ulong", "char", "uchar", "short"]);
        let small = self.choices.between(1, 5);
        match self.choices.below(9) {
            0 => format!("{inside} + {small}"),
            1 => format!("(int){inside} - {small}"),
            2 => format!("{id} * {small} + {inside}"),
            3 => format!("{len} - {id}"),
            4 => format!("{id} / {small} - 1"),
            5 => format!("({ty})({id} + {edge})"),
            6 => format!("({ty})({id} + {edge}) - {edge}"),
            7 => format!("({ty})({id} * {edge})"),
            _ => id.to_owned(),
        }
    }

    /// A pointer that moves about one of two arrays and past its ends, perhaps as another type.
    pub fn wandering_pointer(&mut self) -> Option<()> {
        let first = self.find(|variable| integers_of(variable).is_some())?;
        let first = self.frame.variables[first].clone();
        let (element, len) = integers_of(&first)?;
        let second = self.find(|other| {
            integers_of(other).is_some_and(|of| of.0 == element)
                && (other.space, other.role) == (first.space, first.role)
        })?;
        let second = self.frame.variables[second].place.clone();
        let is_writable = first.role == Role::Mutable;
        let pointee = if self.choices.chance(30) { self.any_integer() } else { element };
        let constness = if is_writable { "" } else { "const " };
        let ty = format!("{}{constness}{pointee} *", text::qualifier(first.space));

        let (p, i) = (self.name("p"), self.name("i"));
        let start = text::choice(&self.condition(0), &first.place, &second);
        self.line(format!("{ty}{p} = ({ty})({start});"));
        let rounds = text::cast(INT, &self.index(3));
        self.open(format!("for (int {i} = 0; {i} <= {rounds}; {i}++)"));
        let (at, step) = (self.element_index(len), self.element_index(2));
        self.add_to_sum(&format!("{p}[{at}]"), pointee);
        if is_writable {
            self.line(format!("*{p} = sum;"));
        }
        self.line(format!("{p} += {step};"));
        self.close("");
        self.add_to_sum(&format!("({p} == ({ty}){} + 1)", first.place), INT);
        self.add_to_sum(&format!("*{p}"), pointee);
        for variable in &mut self.frame.variables {
            variable.is_unread |= is_writable && [&first.place, &second].contains(&&variable.place);
        }
        Some(())
    }

    /// A barrier that some work-items may miss, or reach in another round of its loop.
    pub fn divergent_barrier(&mut self) -> Option<()> {
        if !self.frame.is_kernel {
            return None;
        }
        let (condition, i) = (self.condition(0), self.name("i"));
        match self.choices.below(4) {
            0 => self.open(format!("if ({condition})")),
            1 => {
                self.line(format!("if ({condition}) return;"));
                self.open("");
            }
            _ => {
                let (jump, round) = (self.choices.pick(&["break", "continue"]), self.index(3));
                self.open(format!("for (uint {i} = 0; {i} < 3; {i}++)"));
                self.line(format!("if (({condition}) && {i} == ({round})) {jump};"));
            }
        }
        self.barrier(Space::Local);
        self.close("");
        Some(())
    }
}

/// The element and the length of an array of integers.
fn integers_of(variable: &Variable) -> Option<(Num, u32)> {
    match &variable.ty {
        Ty::Array(element, len) => match **element {
            Ty::Num(num) if !num.is_float() => Some((num, *len)),
            _ => None,
        },
        _ => None,
    }
}
