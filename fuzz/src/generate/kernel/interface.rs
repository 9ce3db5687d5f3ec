//! The kernel's parameters, and the arguments that go with them.

use refkern_case::{Arg, Buffer, Contents, Elements};
use refkern_ir::{Scalar, Space};

use super::{Generator, Group, Num, Role, Ty, Variable, text};

#[derive(Default)]
pub struct Interface {
    inputs: Vec<(String, Arg)>,
    /// One buffer for each type, and its length so far.
    outputs: Vec<(Scalar, u32)>,
    restrict: &'static str,
}

impl Interface {
    pub fn add(&mut self, param: String, arg: Arg) {
        self.inputs.push((param, arg));
    }

    /// Sets aside `len` zeroed elements of output. Gives their buffer and the first one's index,
    /// which is a multiple of `align`.
    pub fn reserve(&mut self, component: Scalar, len: u32, align: u32) -> (String, u32) {
        let known = self.outputs.iter().position(|output| output.0 == component);
        let position = known.unwrap_or_else(|| {
            self.outputs.push((component, 0));
            self.outputs.len() - 1
        });
        let start = self.outputs[position].1.next_multiple_of(align);
        self.outputs[position].1 = start + len;
        (format!("out_{}", Num::scalar(component)), start)
    }

    pub fn samplers(&self) -> usize {
        self.inputs.iter().filter(|input| matches!(input.1, Arg::Sampler(_))).count()
    }

    pub fn is_restrict(&self) -> bool {
        !self.restrict.is_empty()
    }

    pub fn params(&self) -> String {
        let outputs = self.outputs.iter().map(|&(component, _)| {
            format!("global {0} *{1}out_{0}", Num::scalar(component), self.restrict)
        });
        let params = Vec::from_iter(outputs.chain(self.inputs.iter().map(|input| input.0.clone())));
        let lines = Vec::from_iter(params.chunks(3).map(|line| line.join(", ")));
        lines.join(",\n    ")
    }

    pub fn into_args(self) -> Vec<Arg> {
        let output = |(component, len): (Scalar, u32)| {
            Arg::Buffer(Buffer::new(component, len.into(), Contents::Fill(0)))
        };
        let inputs = self.inputs.into_iter().map(|input| input.1);
        self.outputs.into_iter().map(output).chain(inputs).collect()
    }
}

impl Generator<'_> {
    /// How many elements each `in_` buffer has.
    pub fn input_len(&self) -> u32 {
        self.launch.items().max(16)
    }

    pub fn declare_inputs(&mut self) {
        if self.choices.chance(30) {
            self.interface.restrict = "restrict ";
        }
        for (position, component) in self.components.clone().into_iter().enumerate() {
            if !self.components[..position].contains(&component) {
                let is_constant = self.choices.chance(12);
                let space = if is_constant { Space::Constant } else { Space::Global };
                let (ty, len) = (Num::scalar(component), self.input_len());
                self.input_buffer(&format!("in_{ty}"), Ty::Num(ty), space, component, len);
                self.show(format!("in_{ty}"), Ty::array(ty, len), Role::Constant).space = space;
            }
        }
        if self.has(Group::HalfStorage) {
            let half = Ty::Num(Num::scalar(Scalar::F16));
            self.input_buffer("halves", half, Space::Global, Scalar::F16, self.input_len());
        }
        self.interface.add("int minus_one".to_owned(), Arg::Value(Scalar::I32, vec![0xffff_ffff]));
        for _ in 0..self.choices.between(1, 2) {
            let ty = self.any_number();
            // A `half` may not be passed by value.
            if ty.component != Scalar::F16 {
                let (name, data) =
                    (self.name("a"), self.data(ty.component, ty.size() / ty.component.size()));
                self.interface.add(format!("{ty} {name}"), Arg::Value(ty.component, data));
                self.show(name, Ty::Num(ty), Role::Constant);
            }
        }
        self.declare_record_input();
        if self.has(Group::Images) {
            self.declare_input_images();
        }
    }

    fn declare_record_input(&mut self) {
        let is_integral = |ty: &&Ty| ty.leaves("").iter().all(|leaf| !leaf.1.is_float());
        let Some(ty) = self.choices.pick_any(self.records.iter().filter(is_integral).cloned())
        else {
            return;
        };
        let name = self.name("a");
        if ty.size() <= 64 && self.choices.chance(50) {
            let raw = Arg::Value(Scalar::U8, self.data(Scalar::U8, ty.size()));
            self.interface.add(ty.declare(&name), raw);
            self.show(name, ty, Role::Mutable);
        } else if ty.size() <= 64 {
            self.input_buffer(&name, ty.clone(), Space::Global, Scalar::U8, ty.size() * 2);
            let records = Variable::new(name, Ty::Array(ty.into(), 2), Role::Constant);
            self.frame.variables.push(Variable { space: Space::Global, ..records });
        }
    }

    fn input_buffer(&mut self, name: &str, element: Ty, space: Space, component: Scalar, len: u32) {
        let pointer = element.declare(&format!("*{}{name}", self.interface.restrict));
        let data = Contents::Elements(Elements::List(self.data(component, len)));
        let buffer = Arg::Buffer(Buffer::new(component, len.into(), data));
        self.interface.add(format!("{}const {pointer}", text::qualifier(space)), buffer);
    }
}
