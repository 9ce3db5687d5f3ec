//! Statements and calls.

use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::{Block, Expr, FunctionId, Space, StmtKind, Type, VariableId, with_stack};

use super::{Activation, Lowering, Storage, speculation};
use crate::lanes::{
    Action, Construct, ConstructKind, Exit, Label, ObjectKind, Pure, Region, TexelEvent, Ty, Use,
    Vals,
};

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, id: FunctionId, args: Vec<Vals>) -> Vals {
        let function = &self.module.functions[id];
        let mut call = Activation {
            id,
            function,
            values: SecondaryMap::new(),
            variables: SecondaryMap::new(),
            address_taken: SecondaryMap::new(),
            stamps: SecondaryMap::new(),
            labels: SecondaryMap::new(),
            sure_to_matter: EntitySet::new(),
            lines: self.unbegun_lines(function),
            end: self.b.label(),
            result: function.result.map_or_else(Storage::default, |ty| {
                self.place(&format!("{}()", function.name), ty, false)
            }),
        };
        function.body.visit(&mut |stmt| {
            if let StmtKind::Let(_, Expr::Address(variable)) = stmt.kind {
                call.address_taken[variable] = true;
            }
        });
        if self.checked && function.is_speculative {
            call.sure_to_matter = speculation::sure_to_matter(function, &call.address_taken);
        }
        for (param, arg) in function.params.iter().zip(args) {
            call.values[param.value] = arg;
        }
        self.kernel_end.get_or_insert(call.end);
        let span = self.span;
        let body = self.region(&mut call, &function.body);
        self.span = span;
        self.construct(call.end, ConstructKind::Block, body);
        function.result.map_or_else(Vals::new, |ty| self.read(&call.result, ty))
    }

    pub(super) fn construct(&mut self, label: Label, kind: ConstructKind, body: Region) {
        self.probing.end_straight_code();
        self.b.construct(Construct::new(label, kind, body, Vals::new()));
    }

    fn region(&mut self, call: &mut Activation<'a>, block: &Block) -> Region {
        self.b.open();
        self.finish_region(call, block, false)
    }

    fn loop_body(&mut self, call: &mut Activation<'a>, block: &Block) -> Region {
        self.b.open();
        if !self.tracked.stamps {
            return self.finish_region(call, block, true);
        }
        let clock = self.clock.clone();
        let latest = self.read(&clock, Type::U32)[0];
        let stamp = self.b.with(Pure::Add, latest, 1);
        self.write(&clock, Type::U32, &[stamp]);
        self.stamps.push(stamp);
        let body = self.finish_region(call, block, true);
        self.stamps.pop();
        body
    }

    pub(super) fn start_clock(&mut self) {
        let (clock, zero) = (self.place("", Type::U32, false), self.b.constant(Ty::I32, 0));
        self.write(&clock, Type::U32, &[zero]);
        self.clock = clock;
    }

    /// Lowers a block into the open region, and closes that.
    fn finish_region(&mut self, call: &mut Activation<'a>, block: &Block, repeats: bool) -> Region {
        self.probing.end_straight_code();
        let left_for = with_stack(|| {
            block.0.iter().enumerate().find_map(|(position, stmt)| {
                self.span = stmt.span;
                if self.variant.is_probed {
                    self.probe(call, stmt);
                }
                if let StmtKind::Store { pointer, .. } = stmt.kind
                    && let Some(vector) = block.scattered_vector(position)
                {
                    let space = self.target(call, pointer).0;
                    self.require_output(&call.values[pointer], space, &call.values[vector]);
                }
                if self.is_too_large() { Some(call.end) } else { self.statement(call, &stmt.kind) }
            })
        });
        if self.variant.is_probed && repeats && left_for.is_none() {
            self.forget_lines(call, block);
        }
        let ended = block.0.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Declare(id)
                if self.checked && call.function.variables[id].space == Space::Private =>
            {
                Some(id)
            }
            _ => None,
        });
        for id in ended {
            if let Storage::Object(object) = call.variables[id]
                && let Some(id) = self.b.values.object(object)
            {
                self.tables.objects[id].lifetime.end = self.tables.sites.len() as u32;
            }
        }
        self.b.close(left_for.map_or(Exit::Yield(Vals::new()), |to| Exit::Break(to, Vals::new())))
    }

    /// Gives the label that the statement leaves its block for, if it does.
    fn statement(&mut self, call: &mut Activation<'a>, kind: &StmtKind) -> Option<Label> {
        let function = call.function;
        match *kind {
            StmtKind::Let(value, ref expr) => {
                self.defers_overflow =
                    function.is_speculative && !call.sure_to_matter.contains(value);
                call.values[value] = self.expr(call, expr, function.type_of(value));
            }
            StmtKind::Declare(id) => {
                call.variables[id] = self.declare(call, id);
                if function.variables[id].space == Space::Private {
                    call.stamps[id] = self.stamps.last().copied();
                }
            }
            StmtKind::Set(id, value) => {
                self.write(&call.variables[id], function.variables[id].ty, &call.values[value]);
            }
            StmtKind::Store { pointer, value, access } => {
                let (space, ty) = self.target(call, pointer);
                let to = self.pointer_of(&call.values[pointer]);
                self.store(to, space, ty, &call.values[value], access);
            }
            StmtKind::AtomicStore { pointer, value, ordering } => {
                self.atomic(call, None, ordering, pointer, value, None);
            }
            StmtKind::Call { result, function: callee, ref args } => {
                let args = args.iter().map(|&arg| call.values[arg].clone()).collect();
                let calls = [&[self.span], &self.calls[..]].concat().into();
                let calls = std::mem::replace(&mut self.calls, calls);
                let returned = with_stack(|| self.call(callee, args));
                self.calls = calls;
                if let Some(result) = result {
                    call.values[result] = returned;
                }
            }
            StmtKind::If { condition, ref then, ref otherwise } => {
                self.require_defined(Use::Branch, &call.values[condition]);
                let (then, otherwise) = (self.region(call, then), self.region(call, otherwise));
                let (label, condition) = (self.b.label(), call.values[condition][0]);
                self.construct(label, ConstructKind::If { condition, otherwise }, then);
            }
            StmtKind::Block { label, ref body } => {
                let label = *call.labels[label].insert(self.b.label());
                let body = self.region(call, body);
                self.construct(label, ConstructKind::Block, body);
            }
            StmtKind::Loop { label, ref body } => {
                let label = *call.labels[label].insert(self.b.label());
                let site = self.site(Action::Repeat);
                let kind = ConstructKind::Loop { params: Vals::new(), inits: Vals::new(), site };
                let body = self.loop_body(call, body);
                self.tables.loops.push(site.as_u32()..self.tables.sites.len() as u32);
                self.construct(label, kind, body);
            }
            StmtKind::Break(label) => return call.labels[label],
            StmtKind::Return(value) => {
                if let Some(value) = value {
                    self.write(&call.result, function.type_of(value), &call.values[value]);
                }
                return Some(call.end);
            }
            StmtKind::Barrier { flags, scope } => {
                self.meet(Action::Order(scope), call.values[flags].clone());
                self.fence_images(TexelEvent::Barrier, call.values[flags][0]);
            }
            StmtKind::SubGroupBarrier { flags, scope } => {
                self.sub_group_barrier(call.values[flags][0], scope);
                self.fence_images(TexelEvent::SubGroupBarrier, call.values[flags][0]);
            }
            StmtKind::WaitEvents { count, events } => {
                let [object, offset] = self.pointer_of(&call.values[events]).place();
                self.meet(Action::Await, [object, offset, call.values[count][0]][..].into());
            }
            StmtKind::Trap { ref message } => {
                self.effect(Action::Trap { message: message.clone() }, Vals::new(), Vals::new());
                return self.kernel_end;
            }
            StmtKind::Fence { flags, ordering } => {
                self.effect(Action::Fence(ordering), call.values[flags].clone(), Vals::new());
                if ordering.order.acquires() && ordering.order.releases() {
                    self.fence_images(TexelEvent::Fence, call.values[flags][0]);
                }
            }
            StmtKind::Unsequenced(_) => {}
            StmtKind::WriteImage { image, coordinates, colour } => {
                self.write_image(call, image, coordinates, colour)
            }
        }
        None
    }

    fn declare(&mut self, call: &Activation<'a>, id: VariableId) -> Storage {
        let variable = &call.function.variables[id];
        if variable.space == Space::Private {
            return self.place(&variable.name, variable.ty, call.address_taken[id]);
        }
        if !self.locals.contains_key(&(call.id, id)) {
            let size = Some(self.module.types.size(variable.ty));
            let object = self.object(&variable.name, ObjectKind::Local, size);
            self.locals.insert((call.id, id), object);
        }
        Storage::Object(self.locals[&(call.id, id)])
    }
}
