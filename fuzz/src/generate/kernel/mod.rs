//! Writes one kernel, as text, offering at each point only what is valid there.
//!
//! Four rules keep it free of faults and its answer unique:
//!
//! - Expressions have no side effects, so their order of evaluation does not matter.
//! - An operation's operands are first brought into its defined domain.
//! - A barrier stands only where the whole work-group arrives: see [`scope::Frame::is_divergent`].
//! - A float that a device may round otherwise is *loose*, and reaches only float outputs.
//!
//! The extra groups break these rules on purpose: see `effects`, `faulty`, `open` and `shapes`.
//! They draw nothing unless they are asked for, so they change no other kernel.

mod aggregate;
mod atomic;
mod builtin;
mod collective;
mod control;
mod effects;
mod expression;
mod faulty;
mod float;
mod helper;
mod image;
mod integer;
mod interface;
mod launch;
mod modern;
mod observe;
mod open;
mod scope;
mod shapes;
mod statement;
mod tangle;
mod text;
mod types;
mod values;

use std::mem;

use refkern_case::{Case, Source};
use refkern_ir::Scalar;

use super::{
    Choices, Features,
    features::{EXTRAS, GROUPS, Group},
};
pub(super) use builtin::opencl_name;
use scope::{Frame, Role, Variable};
use types::{Num, Ty, UINT};

/// A generated case.
pub(super) struct Drawn {
    pub case: Case,
    /// Whether its results depend on the local size.
    pub sees_groups: bool,
}

/// Draws a case whose names end in `tag`. With `dead_code`, the case is the same but for added
/// statements, drawn from there, that never run.
pub(super) fn draw<'a>(
    choices: &mut Choices<'a>,
    tag: u64,
    features: &'a Features,
    dead_code: Option<Choices<'a>>,
) -> Drawn {
    // Guards use a few built-ins by name, and it is simplest to try again if one is left out.
    loop {
        let mut generator = Generator::new(choices.clone(), tag, features, dead_code.clone());
        let (source, sees_groups) = (generator.program(), generator.has(Group::WorkGroups));
        *choices = generator.choices.clone();
        if features.allows_source(&source) {
            let source = Source::Inline(source);
            let standard = features.language().standard.filter(|_| generator.has(Group::Modern));
            let mut case = generator.launch.case(format!("seed-{tag}.toml"), source);
            case.options = standard.map(|name| format!("-cl-std={name}")).unwrap_or_default();
            case.kernel = Some(format!("k_{tag}"));
            case.args = generator.interface.into_args();
            return Drawn { case, sees_groups };
        }
    }
}

/// One way to make something: how likely it is, what it needs, and the function, which gives
/// `None` where it does not apply.
type Rule<F> = (u32, Group, F);

/// How strongly a kernel favours each group; 0 is off.
type Mix = [u32; 1 + GROUPS.len() + EXTRAS.len()];

fn draw_mix(choices: &mut Choices, features: &Features) -> Mix {
    let mut mix: Mix = [2; _];
    for &(group, name) in EXTRAS {
        mix[group as usize] = if features.has_extra(name) { 2 } else { 0 };
    }
    for &(group, name, percent) in GROUPS {
        let is_needed = match group {
            Group::Floats | Group::InexactMath => mix[Group::InexactFlow as usize] > 0,
            Group::WorkGroups => {
                mix[Group::Shortcuts as usize] + mix[Group::DivergentBarriers as usize] > 0
            }
            Group::Structs => mix[Group::LargeStructs as usize] > 0,
            _ => false,
        };
        let is_on = (choices.chance(percent) || is_needed) && features.allows_group(name);
        mix[group as usize] = u32::from(is_on) * choices.pick(&[2, 1, 2, 5]);
    }
    for (group, needed) in [
        (Group::Doubles, Group::Floats),
        (Group::Halves, Group::Floats),
        (Group::InexactMath, Group::Floats),
        (Group::HalfStorage, Group::Floats),
        (Group::Barriers, Group::WorkGroups),
        (Group::RaggedBarriers, Group::Barriers),
        (Group::AsyncCopies, Group::Barriers),
        (Group::WideAtomics, Group::Atomics),
        (Group::LinearIds, Group::Modern),
        (Group::GenericPointers, Group::Modern),
        (Group::SubGroups, Group::Modern),
        (Group::SubGroups, Group::Barriers),
        (Group::Collectives, Group::Modern),
        (Group::Collectives, Group::Barriers),
        (Group::ScopedAtomics, Group::Modern),
        (Group::ScopedAtomics, Group::Atomics),
        (Group::ProgramVariables, Group::Modern),
        (Group::NonUniformGroups, Group::Modern),
        (Group::NonUniformGroups, Group::WorkGroups),
    ] {
        mix[group as usize] *= mix[needed as usize].min(1);
    }
    mix
}

struct Generator<'a> {
    choices: Choices<'a>,
    dead_code: Option<Choices<'a>>,
    is_dead: bool,
    features: &'a Features,
    tag: u64,
    mix: Mix,
    /// The scalar types and the vector widths that this kernel mostly uses.
    components: Vec<Scalar>,
    widths: Vec<u32>,
    launch: launch::Launch,
    interface: interface::Interface,
    images: image::Images,
    /// Types, tables and helpers, as text.
    file_scope: String,
    records: Vec<Ty>,
    tables: Vec<Variable>,
    helpers: Vec<helper::Helper>,
    frame: Frame,
    /// Whether the expression being written must be equal throughout a work-group.
    wants_uniform: bool,
    /// How many more statements the present outermost one may hold.
    budget: u32,
    /// The bytes of live statements so far.
    written: u32,
    /// How many names have been made, in live code and in dead code.
    names: [u32; 2],
}

impl<'a> Generator<'a> {
    fn new(
        mut choices: Choices<'a>,
        tag: u64,
        features: &'a Features,
        dead_code: Option<Choices<'a>>,
    ) -> Generator<'a> {
        let mix = draw_mix(&mut choices, features);
        let launch = launch::Launch::draw(&mut choices, features, |group| mix[group as usize] > 0);
        Generator {
            choices,
            dead_code,
            is_dead: false,
            features,
            tag,
            mix,
            components: vec![Scalar::U32],
            widths: Vec::new(),
            launch,
            interface: interface::Interface::default(),
            images: image::Images::default(),
            file_scope: String::new(),
            records: Vec::new(),
            tables: Vec::new(),
            helpers: Vec::new(),
            frame: Frame::kernel(),
            wants_uniform: false,
            budget: 0,
            written: 0,
            names: [0; 2],
        }
    }

    fn program(&mut self) -> String {
        self.choose_types();
        self.define_records();
        self.define_table();
        if self.has(Group::ProgramVariables) {
            self.define_shared_variable();
        }
        self.frame.variables.clone_from(&self.tables);
        self.declare_inputs();
        self.begin_function();
        self.declare_number();
        let length =
            self.choices.pick(&[40, 400, 450, 500, 500, 550, 550, 550, 600, 600, 650, 800]);
        let length = length * self.features.scale();
        // Work-items may leave early only where no barrier follows.
        let tail = if self.has(Group::Barriers) { self.choices.below(3) * 60 } else { u32::MAX };
        while self.written < length {
            if length - self.written < tail {
                self.frame.diverge_for_good();
            }
            self.budget = self.choices.between(2, 7);
            self.statement();
        }
        self.observe_from(0);

        let mut source = String::new();
        if self.has(Group::InexactFlow) && self.choices.chance(12) {
            source += "#pragma OPENCL FP_CONTRACT OFF\n";
        }
        for (group, extension) in [
            (Group::Doubles, "fp64"),
            (Group::Halves, "fp16"),
            (Group::WideAtomics, "int64_base_atomics"),
            (Group::WideAtomics, "int64_extended_atomics"),
        ] {
            if self.has(group) {
                source += &format!("#pragma OPENCL EXTENSION cl_khr_{extension} : enable\n");
            }
        }
        let frame = mem::take(&mut self.frame);
        let (attribute, body) = (self.launch.attribute(), self.function_body(&frame));
        let (file_scope, params) = (&self.file_scope, self.interface.params());
        source + &format!("{file_scope}{attribute}kernel void k_{}({params}) {body}", self.tag)
    }

    fn choose_types(&mut self) {
        use Scalar::*;
        for _ in 0..self.choices.between(1, 2) {
            self.components.push(self.choices.pick(&[I32, I32, I8, U8, I16, U16, I64, U64]));
        }
        if self.has(Group::Floats) {
            let others = [(Group::Doubles, F64), (Group::Halves, F16)];
            let others = others.iter().filter(|row| self.mix[row.0 as usize] > 0).map(|row| row.1);
            let floats = Vec::from_iter([F32, F32].into_iter().chain(others));
            let count = if self.has(Group::InexactFlow) { 6 } else { 2 };
            let chosen = [(); 2].map(|()| self.choices.pick(&floats));
            self.components.extend(chosen.into_iter().cycle().take(count));
        }
        if self.has(Group::Vectors) {
            let first = [2, 3, 4, 8, 16][self.choices.weighted([10, 7, 7, 2, 1].into_iter())];
            self.widths = vec![first, self.choices.pick(&[2, 2, 3, 4])];
        }
    }

    fn has(&self, group: Group) -> bool {
        self.mix[group as usize] > 0
    }

    /// Picks one of `rules`, by their weights and this kernel's mix.
    fn rule<F: Copy>(&mut self, rules: &[Rule<F>]) -> F {
        let weights = rules.iter().map(|rule| rule.0 * self.mix[rule.1 as usize]);
        rules[self.choices.weighted(weights)].2
    }

    fn name(&mut self, stem: &str) -> String {
        let count = &mut self.names[usize::from(self.is_dead)];
        *count += 1;
        format!("{}{stem}{count}", if self.is_dead { "dead_" } else { "" })
    }

    fn file_scope_name(&mut self, stem: &str) -> String {
        format!("{}_{}", self.name(stem), self.tag)
    }

    fn any_width(&mut self) -> u32 {
        if self.widths.is_empty() || !self.choices.chance(55) {
            return 1;
        }
        self.choices.pick(&self.widths)
    }

    fn any_component(&mut self, is_wanted: impl Fn(Scalar) -> bool) -> Option<Scalar> {
        self.choices
            .pick_any(self.components.iter().copied().filter(|&component| is_wanted(component)))
    }

    fn any_integer(&mut self) -> Num {
        self.any_component(Scalar::is_int).map_or(UINT, Num::scalar)
    }

    fn any_number(&mut self) -> Num {
        Num { component: self.choices.pick(&self.components), components: self.any_width() }
    }

    /// Runs `write` with only values in sight that are equal throughout a work-group, if `uniform`.
    fn uniformly<T>(&mut self, uniform: bool, write: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.wants_uniform;
        self.wants_uniform |= uniform;
        let written = write(self);
        self.wants_uniform = before;
        written
    }

    /// Perhaps writes statements under a condition that the inputs make false. They leave no trace
    /// on the live code.
    fn perhaps_dead_code(&mut self) {
        let Some(mut choices) = self.dead_code.take() else { return };
        if choices.chance(35) {
            mem::swap(&mut self.choices, &mut choices);
            let (frame, helpers, budget) = (self.frame.clone(), self.helpers.len(), self.budget);
            let (body_end, file_end) = (frame.body.len(), self.file_scope.len());
            (self.is_dead, self.budget) = (true, 4);
            let condition = self.false_condition();
            self.open(format!("if ({condition})"));
            self.block();
            self.jump_anywhere();
            self.close("");
            let body = mem::replace(&mut self.frame, frame).body;
            let added = [&body[body_end..], &self.file_scope[file_end..]];
            if added.iter().all(|text| self.features.allows_source(text)) {
                self.frame.body = body;
            } else {
                self.file_scope.truncate(file_end);
            }
            self.helpers.truncate(helpers);
            (self.is_dead, self.budget) = (false, budget);
            mem::swap(&mut self.choices, &mut choices);
        }
        self.dead_code = Some(choices);
    }
}
