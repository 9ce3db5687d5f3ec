//! Helper functions, each written when its first call is.

use std::mem;

use refkern_ir::Space;

use super::{
    Frame, Generator, Group, Num, Role, Ty, UINT, Variable,
    scope::Tile,
    text::{self, qualifier},
};

const MAX_CALL_DEPTH: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
enum Param {
    Value(Ty),
    /// A pointer to a variable of this type, or to its first element.
    Pointer(Ty, Space),
    /// Memory to share with the work-group; the helper then has barriers.
    Tile(Num, Space),
}

#[derive(Clone, Debug)]
pub struct Helper {
    name: String,
    params: Vec<Param>,
    result: Ty,
    is_restrict: bool,
}

impl Generator<'_> {
    /// A call with no effect, of a helper that exists.
    pub fn pure_call(&mut self, ty: Num) -> Option<String> {
        let is_pure = |helper: &&Helper| {
            matches!(helper.result, Ty::Num(_))
                && helper.params.iter().all(|param| matches!(param, Param::Value(Ty::Num(_))))
        };
        if self.wants_uniform || !self.frame.is_kernel || self.frame.trips > 4 {
            return None;
        }
        let helper = self.choices.pick_any(self.helpers.iter().filter(is_pure))?.clone();
        let (Ty::Num(result), args) = (&helper.result, self.arguments(&helper.params, false)?)
        else {
            return None;
        };
        Some(self.coerce(&format!("{}({args})", helper.name), *result, ty))
    }

    pub fn call(&mut self) -> Option<()> {
        if self.frame.calls >= MAX_CALL_DEPTH {
            return None;
        }
        let may_reuse = self.frame.is_kernel && self.frame.trips <= 4;
        let known = self.choices.pick_any(self.helpers.iter().filter(|_| may_reuse)).cloned();
        let (helper, args) = match known {
            Some(helper) if self.choices.chance(60) => {
                let args = self.arguments(&helper.params, helper.is_restrict)?;
                (helper, args)
            }
            _ => {
                let (params, is_restrict) = (self.params(), self.choices.chance(30));
                let args = self.arguments(&params, is_restrict)?;
                (self.define_helper(params, is_restrict), args)
            }
        };
        self.bind(helper.result, Role::Mutable, &format!("{}({args})", helper.name));
        Some(())
    }

    fn params(&mut self) -> Vec<Param> {
        let mut params = vec![Param::Value(Ty::Num(self.any_number()))];
        for _ in 0..self.choices.below(3) {
            let pointee = self.has(Group::Pointers).then(|| self.find(Variable::is_addressable));
            params.push(match (self.choices.pick_any(self.records.clone()), pointee.flatten()) {
                (Some(record), _) if self.choices.chance(50) => Param::Value(record),
                (_, Some(position)) => {
                    let Variable { ty, space, .. } = self.frame.variables[position].clone();
                    let is_generic = self.has(Group::GenericPointers) && self.choices.chance(60);
                    Param::Pointer(ty, if is_generic { Space::Generic } else { space })
                }
                _ => Param::Value(Ty::Num(self.any_number())),
            });
        }
        if self.may_synchronize()
            && self.choices.chance(70)
            && let Some(tile) = self.take_tile()
        {
            params.push(Param::Tile(tile.element, tile.space));
            self.frame.tiles.push(tile);
        }
        params
    }

    fn arguments(&mut self, params: &[Param], is_restrict: bool) -> Option<String> {
        // A call that is given up must not leave variables marked as read.
        let variables = self.frame.variables.clone();
        let mut lent = Vec::new();
        let args = params.iter().map(|param| self.argument(param, is_restrict, &mut lent));
        let Some(args) = args.collect::<Option<Vec<_>>>() else {
            self.frame.variables = variables;
            return None;
        };
        for variable in &mut self.frame.variables {
            variable.is_unread |= lent.contains(&variable.place) && variable.is_owner;
        }
        Some(args.join(", "))
    }

    fn argument(
        &mut self,
        param: &Param,
        is_restrict: bool,
        lent: &mut Vec<String>,
    ) -> Option<String> {
        match param {
            Param::Value(Ty::Num(ty)) => Some(self.expression(*ty, 0)),
            Param::Value(ty) => self.whole_record(ty).or_else(|| {
                Some(format!("({}){}", ty.declare("").trim_end(), self.initial_value(ty)))
            }),
            Param::Pointer(ty, space) => {
                let position = self.find(|variable| {
                    let is_alone = variable.is_owner && !lent.contains(&variable.place);
                    let fits =
                        variable.ty == *ty && [variable.space, Space::Generic].contains(space);
                    variable.is_addressable() && fits && (is_alone || !is_restrict)
                })?;
                let place = lent.push_mut(self.frame.variables[position].place.clone());
                Some(if matches!(ty, Ty::Array(..)) { place.clone() } else { text::address(place) })
            }
            Param::Tile(element, space) => {
                let mut free = self.frame.tiles.iter().filter(|_| self.may_synchronize());
                let tile = free.find(|tile| tile.element == *element && tile.space == *space)?;
                Some(tile.name.clone())
            }
        }
    }

    fn define_helper(&mut self, params: Vec<Param>, is_restrict: bool) -> Helper {
        let result = match self.choices.pick_any(self.records.clone()) {
            Some(record) if self.choices.chance(40) => record,
            _ => Ty::Num(self.any_number()),
        };
        let is_collective = params.iter().any(|param| matches!(param, Param::Tile(..)));
        let frame = Frame {
            result: Some(result.clone()),
            variables: self.tables.clone(),
            trips: self.frame.trips,
            calls: self.frame.calls + 1,
            ..Frame::function(is_collective)
        };
        let caller = mem::replace(&mut self.frame, frame);
        self.begin_function();
        let restrict = if is_restrict { "restrict " } else { "" };
        let declared =
            Vec::from_iter(params.iter().map(|param| self.declare_param(param, restrict)));
        if is_collective {
            self.exchange();
        }
        self.statements();
        self.leave_helper();
        let frame = mem::replace(&mut self.frame, caller);

        let name = self.file_scope_name("f");
        let prefix =
            self.choices.pick(&["", "", "static ", "static inline ", "__attribute__((noinline)) "]);
        let (head, body) = (result.declare(&name), self.function_body(&frame));
        self.file_scope += &format!("{prefix}{head}({}) {body}", declared.join(", "));
        self.helpers.push_mut(Helper { name, params, result, is_restrict }).clone()
    }

    fn declare_param(&mut self, param: &Param, restrict: &str) -> String {
        let name = self.name("a");
        match param {
            Param::Value(ty) => {
                self.show(name.clone(), ty.clone(), Role::Mutable).is_unread = true;
                ty.declare(&name)
            }
            Param::Pointer(ty, space) => {
                let (place, declared) = match ty {
                    Ty::Array(row, _) if matches!(**row, Ty::Array(..)) => {
                        (name.clone(), ty.declare(&name))
                    }
                    Ty::Array(of, _) => (name.clone(), of.declare(&format!("*{restrict}{name}"))),
                    _ => (format!("*{name}"), ty.declare(&format!("*{restrict}{name}"))),
                };
                let seen = self.show(place, ty.clone(), Role::Mutable);
                (seen.space, seen.is_owner) = (*space, false);
                format!("{}{declared}", qualifier(*space))
            }
            &Param::Tile(element, space) => {
                self.frame.tiles.push(Tile { name: name.clone(), element, space });
                format!("{}{element} *{name}", qualifier(space))
            }
        }
    }

    /// Returns a value that depends on all that the helper did.
    pub fn leave_helper(&mut self) {
        let Some(ty) = self.frame.result.clone() else { return };
        let value = match &ty {
            Ty::Num(num) => self.expression(*num, 1),
            _ => self.initial_value(&ty),
        };
        for position in 0..self.frame.variables.len() {
            let variable = &self.frame.variables[position];
            if variable.is_unread && variable.is_owner && variable.place != "sum" {
                self.observe(position);
            }
        }
        let name = self.name("r");
        self.line(format!("{} = {value};", ty.declare(&name)));
        if self.frame.variables.iter().any(|variable| variable.place == "sum" && variable.is_unread)
        {
            let (place, part) = self.choices.pick(&ty.leaves(&name));
            let sum = self.coerce("sum", UINT, part);
            self.merge(&place, part, &sum);
        }
        self.line(format!("return {name};"));
    }
}
