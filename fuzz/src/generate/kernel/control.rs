//! Branches, loops and jumps. Every loop counts toward a small bound.

use super::{
    Generator, Group, Role, Ty, UINT,
    scope::{Exit, Target},
    text::{self, operand},
    types::INT,
};

const MAX_DEPTH: usize = 6;
/// How often one work-item may reach a statement.
const MAX_TRIPS: u32 = 40;

impl Generator<'_> {
    /// Whether a barrier may stand here.
    pub fn may_synchronize(&self) -> bool {
        self.has(Group::Barriers) && !self.frame.is_divergent
    }

    /// Decides whether a new construct keeps the work-group together; `None` if none fits here.
    fn nest(&mut self) -> Option<bool> {
        (self.frame.depth < MAX_DEPTH).then(|| self.may_synchronize() && self.choices.chance(60))
    }

    fn within(&mut self, exit: Exit, is_collective: bool, write: impl FnOnce(&mut Self)) {
        self.frame.targets.push(Target { exit, is_collective });
        self.diverging(!is_collective, write);
        self.frame.targets.pop();
    }

    /// Runs `write` for the body of a loop with at most `trips` rounds.
    pub fn repeated(&mut self, trips: u32, write: impl FnOnce(&mut Self)) {
        let before = self.frame.trips;
        self.frame.trips *= trips.max(2);
        write(self);
        self.frame.trips = before;
    }

    pub fn has_room_for(&self, trips: u32) -> bool {
        self.frame.trips * trips <= MAX_TRIPS
    }

    pub fn branch(&mut self) -> Option<()> {
        let is_collective = self.nest()?;
        let is_uniform = is_collective || self.has(Group::WorkGroups) && self.choices.chance(15);
        let condition = self.uniformly(is_uniform, |this| this.condition(1));
        self.open(format!("if ({condition})"));
        self.diverging(!is_collective, |this| {
            this.block();
            if this.choices.chance(40) {
                this.frame.depth -= 1;
                this.open("} else");
                this.block();
            }
        });
        self.close("");
        Some(())
    }

    pub fn repeat(&mut self) -> Option<()> {
        let is_collective = self.nest()?;
        // A long loop is for the vectorisers and unrollers.
        let most = if self.choices.chance(6) { 19 } else { self.choices.between(2, 4) };
        if !self.has_room_for(most) {
            return None;
        }
        let (i, is_uniform) = (self.name("i"), is_collective || self.choices.chance(30));
        let mut ty = if self.choices.chance(40) { self.any_integer() } else { INT };
        let (bound, start, extra) = self.uniformly(is_uniform, |this| {
            let bound = match this.choices.below(4) {
                0 => most.to_string(),
                1 => format!("({} ? {most} : 1)", operand(&this.condition(0))),
                _ => format!("({} + 1)", text::cast(INT, &this.index(most))),
            };
            (bound, this.index(2), this.condition(0))
        });
        let mut tail = String::new();
        match self.choices.below(9) {
            0..=2 => {
                if self.choices.chance(10) {
                    let factor = self.choices.between(1, 4);
                    self.line(format!("#pragma unroll {factor}"));
                }
                self.open(format!("for ({ty} {i} = 0; {i} < {bound}; {i}++)"));
            }
            3 => self.open(format!("for ({ty} {i} = {bound}; {i} > 0; {i}--)")),
            4 => self.open(format!("for ({ty} {i} = {start}; {i} <= 2 * {bound}; {i} += 2)")),
            5 => {
                let condition = text::binary(&format!("{i} < {most}"), "&&", &extra);
                self.open(format!("for ({ty} {i} = 0; {condition}; ++{i})"));
            }
            6 => {
                ty = UINT;
                let bits = self.uniformly(is_uniform, |this| this.index(1 << most.min(4)));
                let step = self.choices.pick(&[format!("{i} >>= 1"), format!("{i} &= {i} - 1")]);
                self.open(format!("for (uint {i} = {bits}; {i} != 0; {step})"));
            }
            7 => {
                self.line(format!("{ty} {i} = {bound};"));
                self.open(format!("while ({i}-- > 0)"));
            }
            _ => {
                self.line(format!("{ty} {i} = 0;"));
                self.open("do");
                tail = format!(" while (++{i} < {bound});");
            }
        }
        self.within(Exit::Loop, is_collective, |this| {
            this.repeated(most, |this| this.scoped(|this| this.loop_body(i, ty, is_collective)));
        });
        self.close(&tail);
        Some(())
    }

    fn loop_body(&mut self, counter: String, ty: super::Num, is_collective: bool) {
        let role = if is_collective { Role::Constant } else { Role::Fixed };
        self.show(counter, Ty::Num(ty), role).is_unread = true;
        let position = self.frame.variables.len() - 1;
        let jump_at = self.has(Group::Jumps).then(|| self.choices.below(4));
        if jump_at == Some(1) {
            self.conditional_jump();
        }
        self.statements();
        if jump_at == Some(2) && self.conditional_jump().is_some() {
            self.assign();
        }
        self.frame.variables[position].is_unread = false;
    }

    pub fn switch(&mut self) -> Option<()> {
        let is_collective = self.nest()?;
        let (ty, count) = (self.any_integer(), self.choices.between(2, 4));
        let (value, id) =
            self.uniformly(is_collective, |this| (this.expression(ty, 1), this.varying_id()));
        let value = text::binary(&value, "^", id.unwrap_or("0"));
        let (selector, step) =
            self.choices.pick(&[("& 3", 1), ("& 3", 1), ("<< 4 & 0x30", 16), ("% 5u", 1)]);
        self.open(format!("switch ({} {selector})", operand(&value)));
        let (default_at, first) = (self.choices.below(count + 2), self.choices.below(4));
        self.within(Exit::Switch, is_collective, |this| {
            for position in 0..count {
                this.open(match position == default_at {
                    true => "default:".to_owned(),
                    false => format!("case {}:", (first + position) % 4 * step),
                });
                this.scoped(
                    |this| if this.budget > 0 { this.statement() } else { _ = this.assign() },
                );
                match this.choices.below(6) {
                    4 => {}
                    5 if this.has(Group::Jumps) => _ = this.jump(None, false),
                    _ => this.line("break;"),
                }
                this.close("");
            }
        });
        self.close("");
        Some(())
    }

    /// A block that `goto` leaves, or one that it repeats.
    pub fn labelled_block(&mut self) -> Option<()> {
        let (is_collective, label) = (self.nest()?, self.name("label"));
        if self.choices.chance(25) && self.has_room_for(3) {
            let (i, bound) = (self.name("i"), self.uniformly(is_collective, |this| this.index(4)));
            self.line(format!("int {i} = 0;"));
            self.open(format!("{label}:"));
            self.diverging(!is_collective, |this| this.repeated(3, Self::block));
            self.close("");
            self.line(format!("if (++{i} < {}) goto {label};", operand(&bound)));
            return Some(());
        }
        self.open("");
        self.within(Exit::Label(label.clone()), is_collective, |this| {
            this.scoped(|this| {
                this.statements();
                let condition = this.uniformly(is_collective, |this| this.condition(1));
                this.line(format!("if ({condition}) goto {label};"));
                this.assign();
            });
        });
        self.close("");
        self.line(format!("{label}:;"));
        Some(())
    }

    pub fn conditional_jump(&mut self) -> Option<()> {
        let is_uniform = self.may_synchronize();
        let condition = self.uniformly(is_uniform, |this| this.condition(1));
        let mut jumped = None;
        self.diverging(!is_uniform, |this| jumped = this.jump(Some(condition), false));
        jumped
    }

    /// A jump that a compiler must allow for, and that no work-item takes.
    pub fn untaken_jump(&mut self) -> Option<()> {
        let condition = self.false_condition();
        self.jump(Some(condition), true)
    }

    /// In code that never runs, perhaps a jump.
    pub fn jump_anywhere(&mut self) {
        if self.choices.chance(50) {
            self.jump(None, true);
        }
    }

    fn jump(&mut self, condition: Option<String>, is_untaken: bool) -> Option<()> {
        if !self.has(Group::Jumps) {
            return None;
        }
        let frame = &self.frame;
        let innermost =
            |exits: &[Exit]| frame.targets.iter().rposition(|t| exits.contains(&t.exit));
        let mut jumps = Vec::new();
        for (position, target) in frame.targets.iter().enumerate() {
            let is_allowed =
                position >= frame.sealed_targets && !(frame.is_divergent && target.is_collective);
            if !is_allowed && !is_untaken {
                continue;
            }
            if Some(position) == innermost(&[Exit::Loop, Exit::Switch]) {
                jumps.extend(["break".to_owned(), "break".to_owned()]);
            }
            match &target.exit {
                Exit::Loop if Some(position) == innermost(&[Exit::Loop]) => {
                    jumps.extend(["continue".to_owned(), "continue".to_owned()]);
                }
                Exit::Label(label) => jumps.extend([0; 2].map(|_| format!("goto {label}"))),
                Exit::Function => jumps.push("return".to_owned()),
                _ => {}
            }
        }
        let jump = self.choices.pick_any(jumps)?;
        let head = condition.map_or(String::new(), |condition| format!("if ({condition}) "));
        if jump != "return" || is_untaken && self.frame.is_kernel {
            self.line(format!("{head}{jump};"));
            return Some(());
        }
        // What was computed so far still counts for those that leave, and for those that stay.
        let variables = self.frame.variables.clone();
        self.open(head.trim_end());
        if !self.frame.is_kernel {
            self.leave_helper();
        } else {
            if let Some(position) =
                self.find(|variable| variable.is_unread && matches!(variable.ty, Ty::Num(_)))
            {
                self.observe(position);
            }
            self.line("return;");
        }
        self.close("");
        self.frame.variables = variables;
        Some(())
    }
}
