//! The user's own calls under way, and what names mean in each.

use refkern_interpreter::{Address, Frame, View};
use refkern_ir::{Function, Module, Param, Span, Variable};

use crate::{
    expression::Place,
    lines::{Line, position_of},
    shape::{Shape, Ty},
};

/// One call of one work-item, or the launch as the host sees it.
pub struct Scope<'v> {
    pub view: &'v View<'v>,
    frame: Option<Frame>,
}

/// The calls that have lines of the user's, innermost first.
pub fn users_frames(view: &View) -> Vec<Frame> {
    let mut frames = view.frames();
    // A library's statements have the place of the user's call.
    frames.dedup_by_key(|frame| frame.span);
    frames.retain(|frame| position_of(view.module(), frame.span).is_some());
    frames.reverse();
    frames
}

/// The line that the work-item is at.
pub fn current_line(view: &View) -> Option<Line> {
    Some(position_of(view.module(), users_frames(view).first()?.span)?.line)
}

/// Whether any function or the program has something of this name.
pub fn is_declared_anywhere(module: &Module, name: &str) -> bool {
    let declares = |function: &Function| {
        let is_captured = |variable: &Variable| {
            let this =
                variable.source.as_ref().map(|own| Ty::Source(own.ty.clone()).shape(&module.types));
            matches!(this, Some(Shape::Pointer(ty)) if ty.member(&module.types, name).is_some())
        };
        let mut params = function.params.iter().map(|param| &function.values[param.value]);
        function.variables.values().any(|own| name_of(own) == name || is_captured(own))
            || function
                .params
                .iter()
                .filter_map(|own| own.source.as_ref())
                .any(|own| own.name == name)
            || params.any(|value| value.name.as_deref() == Some(name))
    };
    module.functions.values().any(declares) || module.globals.values().any(|own| own.name == name)
}

fn name_of(variable: &Variable) -> &str {
    variable.source.as_ref().map_or(&variable.name, |source| &source.name)
}

impl<'v> Scope<'v> {
    /// `depth` counts the user's calls from the innermost.
    pub fn new(view: &'v View<'v>, depth: usize) -> Scope<'v> {
        Scope { view, frame: users_frames(view).into_iter().nth(depth) }
    }

    /// Whether the call's code comes from a compiler that may keep variables in registers only.
    pub fn may_lack_variables(&self) -> bool {
        self.frame
            .as_ref()
            .is_some_and(|own| self.view.module().functions[own.function].is_speculative)
    }

    /// The call's parameters and variables, with what a lambda captures. Later ones hide earlier.
    pub fn locals(&self) -> Vec<(String, Place)> {
        let (view, module) = (self.view, self.view.module());
        let Some(frame) = &self.frame else { return self.arguments() };
        let function = &module.functions[frame.function];
        let mut all = Vec::new();
        // An optimiser's parameters need not hold the source's present values.
        for param in
            function.params.iter().filter(|own| !function.is_speculative || own.source.is_some())
        {
            all.extend(self.parameter(function, param, view.value(frame.function, param.value)));
        }
        let mut variables =
            Vec::from_iter(frame.variables.iter().map(|&id| (id, &function.variables[id])));
        variables.retain(|(_, variable)| is_in_scope(module, function, variable, frame.span));
        variables
            .sort_by_key(|(_, variable)| variable.source.as_ref().map(|own| *own.lines.start()));
        for (id, variable) in variables {
            let ty = variable
                .source
                .as_ref()
                .map_or(Ty::Ir(variable.ty), |own| Ty::Source(own.ty.clone()));
            let place = Place { address: view.variable(frame.function, id), ty };
            if name_of(variable) == "this" && variable.source.is_some() {
                all.splice(0..0, self.members_of(&place));
            }
            all.push((name_of(variable).to_owned(), place));
        }
        all
    }

    pub fn find(&self, name: &str) -> Option<Place> {
        let named =
            |all: Vec<(String, Place)>| all.into_iter().rfind(|own| own.0 == name).map(|own| own.1);
        let global = || {
            let mut globals = self.view.module().globals.iter();
            let (id, global) = globals.find(|(_, global)| global.name == name)?;
            Some(Place::new(self.view.global(id)?, global.ty))
        };
        named(self.locals()).or_else(global).or_else(|| named(self.arguments()))
    }

    fn arguments(&self) -> Vec<(String, Place)> {
        let kernel = &self.view.module().functions[self.view.kernel()];
        let argument =
            |(position, param)| self.parameter(kernel, param, self.view.argument(position));
        kernel.params.iter().enumerate().filter_map(argument).collect()
    }

    fn parameter(
        &self,
        function: &Function,
        param: &Param,
        address: Address,
    ) -> Option<(String, Place)> {
        let info = &function.values[param.value];
        let Some(source) = &param.source else {
            return Some((info.name.as_deref()?.to_owned(), Place::new(address, info.ty)));
        };
        let address = if source.is_pointed_to { self.view.follow(address)? } else { address };
        Some((source.name.clone(), Place { address, ty: Ty::Source(source.ty.clone()) }))
    }

    fn members_of(&self, this: &Place) -> Vec<(String, Place)> {
        let types = &self.view.module().types;
        let (Shape::Pointer(class), Some(start)) =
            (this.ty.shape(types), self.view.follow(this.address))
        else {
            return Vec::new();
        };
        let Shape::Struct(members) = class.shape(types) else { return Vec::new() };
        let named = members.into_iter().filter(|(name, ..)| !name.is_empty());
        let at = |offset: u64| -> Address { start.plus(offset as i64) };
        named.map(|(name, offset, ty)| (name, Place { address: at(offset), ty })).collect()
    }
}

/// The IR merges blocks and hoists declarations, so the source's places decide.
fn is_in_scope(module: &Module, function: &Function, variable: &Variable, here: Span) -> bool {
    match &variable.source {
        Some(source) => {
            position_of(module, here).is_some_and(|at| source.lines.contains(&at.line.number))
        }
        None if function.is_speculative || variable.name.is_empty() => false,
        // Only OpenCL C's own variables have an end. The compiler's have the span of a statement.
        None if variable.scope_end == Span::NONE => {
            function.variables.values().all(|other| other.scope_end == Span::NONE)
        }
        None => {
            let is_after =
                variable.scope_end.file == here.file && variable.scope_end.end <= here.start;
            let is_before = variable.span.file == here.file && here.end <= variable.span.start;
            !is_after && !is_before
        }
    }
}
