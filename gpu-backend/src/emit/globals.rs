//! Constants and program-scope variables.

use std::collections::{BTreeMap, BTreeSet};

use refkern_ir::{Constant, GlobalId, Scalar, Space, Type, with_stack};

use super::{
    Unit,
    code::{Code, list},
    literal,
    types::{Role, over_aligned, qualifier},
};

/// Where an array's initialiser is broken into lines.
const LINE_WIDTH: usize = 92;

impl Unit<'_> {
    /// The name of a global, which will then be defined.
    pub(super) fn global(&self, id: GlobalId) -> Code {
        self.needs.borrow_mut().globals.insert(id);
        Code::atom(&self.names.globals[&id])
    }

    /// The globals that code has named, and those that they point to.
    pub(super) fn define_globals(&self) -> String {
        let take_named = || std::mem::take(&mut self.needs.borrow_mut().globals);
        let (mut pending, mut named_early) = (take_named(), BTreeSet::new());
        let mut definitions = BTreeMap::new();
        while let Some(id) = pending.pop_first() {
            let global = &self.module.globals[id];
            let contents = self.initializer(global.ty, &global.init);
            definitions.insert(id, format!("{} = {contents};\n", self.global_declaration(id)));
            let named = take_named();
            named_early.extend(named.iter().copied().filter(|&other| other > id));
            pending.extend(named.into_iter().filter(|other| !definitions.contains_key(other)));
        }
        let declare = |id| format!("extern {};\n", self.global_declaration(id));
        named_early.into_iter().map(declare).chain(definitions.into_values()).collect()
    }

    fn global_declaration(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id];
        self.span.set(global.span);
        if global.space == Space::Global {
            self.leave_1_2();
        }
        self.declare(global.ty, Role::Object, qualifier(global.space), &self.names.globals[&id])
            + &over_aligned(global.align, self.module.types.align(global.ty))
    }

    fn initializer(&self, ty: Type, constant: &Constant) -> String {
        let types = &self.module.types;
        let part = |ty, constant| with_stack(|| self.initializer(ty, constant));
        let given = match constant {
            Constant::List(items) if !items.is_empty() => items.as_slice(),
            // C has no empty braces, and zeroes whatever follows the first item.
            _ => &[Constant::Zero],
        };
        match (ty, constant) {
            (Type::Scalar(scalar), &Constant::Bits(bits)) => self.constant_component(scalar, bits),
            (Type::Scalar(scalar), _) => self.constant_component(scalar, 0),
            (Type::Vector(scalar, components), _) => {
                let components =
                    (0..components.into()).map(|component: usize| match given.get(component) {
                        Some(&Constant::Bits(bits)) => self.literal(scalar, bits),
                        _ => self.literal(scalar, 0),
                    });
                Code::vector(&self.type_name(ty), components).to_string()
            }
            (Type::Array(element, _), _) => {
                braces(given.iter().map(|item| part(types[element], item)).collect())
            }
            (Type::Struct(id), _) if types[id].fields.is_empty() => "{{0}}".to_owned(),
            (Type::Struct(id), _) => {
                let member = |index: u32, item| {
                    let contents = part(types[id].fields[index as usize].ty, item);
                    format!(".{} = {contents}", self.field_name(id, index))
                };
                match constant {
                    Constant::Member(index, item) => format!("{{{}}}", member(*index, item)),
                    _ => format!("{{{}}}", list((0..).zip(given).map(|(i, item)| member(i, item)))),
                }
            }
            (_, &Constant::Address(global, offset)) => {
                let mut address = self.global(global).prefix("&");
                if offset != 0 {
                    let offset = literal::integer(Scalar::I64, offset);
                    let bytes = format!("{}uchar *", qualifier(self.module.globals[global].space));
                    address = address.cast(&bytes).binary("+", &offset);
                }
                address.cast(&self.type_name(ty)).to_string()
            }
            _ => self.zero(ty).to_string(),
        }
    }

    /// A scalar where the declaration already gives its type.
    fn constant_component(&self, scalar: Scalar, bits: u64) -> String {
        match scalar.is_float() {
            // PoCL's `NAN` is no constant expression.
            true => self.literal(scalar, bits).to_string().replace("NAN", "(0.0f / 0.0f)"),
            false => literal::integer(scalar, bits).to_string(),
        }
    }
}

fn braces(items: Vec<String>) -> String {
    if items.len() == 1 || items.iter().map(|item| item.len() + 2).sum::<usize>() <= LINE_WIDTH {
        return format!("{{{}}}", items.join(", "));
    }
    let (mut text, mut width) = (String::from("{"), LINE_WIDTH);
    for item in items {
        if width + item.len() > LINE_WIDTH {
            text += "\n   ";
            width = 0;
        }
        text += &format!(" {item},");
        width += item.len() + 2;
    }
    text + "\n}"
}
