//! Side effects in the middle of expressions. C leaves their order open, but the IR has one, which
//! the JIT and the emitter must keep.

use refkern_ir::Scalar;

use super::{Generator, Role, Ty, UINT, observe, text};

impl Generator<'_> {
    /// `before ^ ({ statements })`: a value is held while the statements change its source.
    pub fn held_value(&mut self) -> Option<()> {
        let position = self.find(|variable| variable.role == Role::Mutable)?;
        let (mut place, mut ty) = self.part_of(position);
        if ty.is_float() || ty.is_vector() {
            return None;
        }
        self.frame.variables[position].is_unread = true;
        let held = match self.choices.below(4) {
            0 if self.may_extend_kernel() => {
                let (buffer, start) = self.interface.reserve(Scalar::U32, self.launch.items(), 1);
                (place, ty) = (format!("{buffer}[{}]", observe::offset("gid", start)), UINT);
                self.choices.pick(&[format!("atomic_add(&{place}, gid + 3)"), place.clone()])
            }
            1 if !ty.component.is_signed() => format!("{}++", text::primary(&place)),
            2 => text::binary(&place, "^", &self.expression(ty, 1)),
            _ => place.clone(),
        };
        let name = self.name("v");
        self.open(format!("uint {name} = {} - (", text::cast(UINT, &held)));
        let targets = std::mem::take(&mut self.frame.targets);
        self.diverging(true, |this| {
            if this.choices.chance(60) {
                this.block();
            }
            if this.choices.chance(70) {
                let (condition, value) = (this.condition(0), this.expression(ty, 1));
                let is_guarded = this.choices.chance(50);
                this.open(if is_guarded { format!("if ({condition})") } else { String::new() });
                this.merge(&place, ty, &value);
                this.close("");
            }
        });
        self.frame.targets = targets;
        let last = self.expression(UINT, 1);
        self.line(format!("{last};"));
        self.close(");");
        self.show(name, Ty::Num(UINT), Role::Mutable).is_unread = true;
        Some(())
    }

    pub fn print(&mut self) -> Option<()> {
        let value = self.expression(UINT, 1);
        self.line(format!("printf(\"%u %u\\n\", gid, {value});"));
        Some(())
    }
}
