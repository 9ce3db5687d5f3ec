//! The lane IR as text, for people to read. Nothing parses it.
//!
//! Constants and objects stand in place, and other values are numbered in the order that they
//! appear. A type in brackets, such as `[f32]`, is wide: it has one scalar for each lane.

use std::fmt::{self, Write};

use cranelift_entity::SecondaryMap;
use refkern_ir::{Sources, with_stack};

use super::{
    action::Action,
    fault::Fault,
    func::{Construct, ConstructKind, Direct, Effect, Exit, Func, Inst, Region},
    ids::{ObjectId, Val},
    pure::{Pure, Routine, Ty},
    tables::{ObjectKind, Tables},
};

pub fn print(func: &Func, tables: &Tables, sources: &Sources) -> String {
    let (numbers, mentioned) = (SecondaryMap::new(), SecondaryMap::new());
    let mut printer = Printer {
        func,
        tables,
        sources,
        numbers,
        mentioned,
        count: 0,
        depth: 0,
        out: String::new(),
    };
    printer.function().expect("a string takes any text");
    printer.out
}

struct Printer<'a> {
    func: &'a Func,
    tables: &'a Tables,
    sources: &'a Sources,
    numbers: SecondaryMap<Val, Option<u32>>,
    mentioned: SecondaryMap<ObjectId, bool>,
    count: u32,
    depth: usize,
    out: String,
}

/// The name of an enum's variant, as `sign_extend` for `SignExtend`.
fn word(variant: &impl fmt::Debug) -> String {
    let mut word = String::new();
    let mut previous = '_';
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    word
}

/// Values.
impl Printer<'_> {
    fn object(&mut self, id: ObjectId) -> String {
        self.mentioned[id] = true;
        format!("@{}.{}", self.tables.objects[id].name.escape_default(), id.as_u32())
    }

    fn val(&mut self, val: Val) -> String {
        let values = &self.func.values;
        if let Some(id) = values.object(val) {
            return self.object(id);
        }
        let Some(bits) = values.constant(val) else {
            let count = &mut self.count;
            let number =
                self.numbers[val].get_or_insert_with(|| std::mem::replace(count, *count + 1));
            return format!("v{number}");
        };
        match values[val].ty {
            Ty::Bool => (bits != 0).to_string(),
            Ty::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Ty::F64 => format!("{:?}", f64::from_bits(bits)),
            ty => ty.signed(bits).to_string(),
        }
    }

    fn list(&mut self, vals: &[Val]) -> String {
        vals.iter().map(|&val| self.val(val)).collect::<Vec<_>>().join(", ")
    }

    fn typed(&mut self, val: Val) -> String {
        let (name, data) = (self.val(val), &self.func.values[val]);
        let ty = word(&data.ty);
        if data.wide { format!("{name}: [{ty}]") } else { format!("{name}: {ty}") }
    }

    /// The start of a line that defines these values.
    fn defines(&mut self, vals: &[Val]) -> String {
        let typed: Vec<_> = vals.iter().map(|&val| self.typed(val)).collect();
        if vals.is_empty() { String::new() } else { format!("{} = ", typed.join(", ")) }
    }

    fn op(&mut self, op: Pure) -> String {
        let name = word(&op);
        match op {
            Pure::Undefined(id) => format!("{name} {}", self.object(id)),
            Pure::Input { offset, .. } => format!("{name}.{offset}"),
            Pure::GangId { dim, .. } | Pure::LaneId { dim, .. } => format!("{name}.{dim}"),
            Pure::Permute(number) => {
                format!("{name}{:?}", self.tables.permutations[number as usize])
            }
            Pure::Packed { op, bits } => format!("{name}.{}{bits}", word(&op)),
            Pure::Exceeds { bits } => format!("{name}.{bits}"),
            Pure::Field(field) => format!("{name}.{}", word(&field)),
            Pure::Reload(cell) => format!("{name}.{}", word(&cell)),
            Pure::ICmp(cc) => format!("{name}.{cc}"),
            Pure::FCmp(cc) => format!("{name}.{cc}"),
            Pure::Call(Routine::Math(op, _)) => format!("{name}.{}", op.name()),
            Pure::Call(routine) => format!("{name}.{}", word(&routine)),
            _ => name,
        }
    }
}

/// Instructions.
impl Printer<'_> {
    fn line(&mut self, text: &str) -> fmt::Result {
        writeln!(self.out, "{:1$}{2}", "", 4 * self.depth, text.trim_end())
    }

    fn function(&mut self) -> fmt::Result {
        for (name, region) in [("prelude", &self.func.prelude), ("body", &self.func.body)] {
            self.line(&format!("{name} {{"))?;
            self.region(region)?;
            self.line("}")?;
        }
        let code = std::mem::take(&mut self.out);
        for (id, object) in &self.tables.objects {
            if !self.mentioned[id] || id == ObjectId::NULL {
                continue;
            }
            let mut text = format!("{}: {}", self.object(id), word(&object.kind));
            if let Some(size) = object.size {
                write!(text, ", {size} bytes")?;
            }
            if let ObjectKind::Private { offset, turn_bytes } = object.kind {
                write!(text, ", at {offset} in turns of {turn_bytes}")?;
            }
            text += if object.is_shadowed { ", shadowed" } else { "" };
            self.line(&text)?;
        }
        self.out.write_str(&code)
    }

    fn region(&mut self, region: &Region) -> fmt::Result {
        self.depth += 1;
        region.insts.iter().try_for_each(|inst| self.instruction(inst))?;
        let args = self.list(region.exit.args());
        match &region.exit {
            Exit::Yield(_) if args.is_empty() => {}
            Exit::Yield(_) => self.line(&format!("yield {args}"))?,
            Exit::Break(label, _) => self.line(&format!("break {label} {args}"))?,
            Exit::Never => self.line("never")?,
        }
        self.depth -= 1;
        Ok(())
    }

    fn instruction(&mut self, inst: &Inst) -> fmt::Result {
        let text = match *inst {
            Inst::Pure(val) => match self.func.values.def(val) {
                Some((op, args)) if self.func.values.constant(val).is_none() => {
                    format!("{}{} {}", self.defines(&[val]), self.op(op), self.list(args))
                }
                _ => return Ok(()),
            },
            Inst::Get(val, slot) => format!("{}get {slot}", self.defines(&[val])),
            Inst::Set(slot, val) => format!("set {slot}, {}", self.val(val)),
            Inst::Guard(val) => format!("guard {}", self.val(val)),
            Inst::Effect(ref effect) => self.effect(effect)?,
            Inst::Construct(ref construct) => return with_stack(|| self.construct(construct)),
        };
        self.line(&text)
    }

    fn effect(&mut self, effect: &Effect) -> Result<String, fmt::Error> {
        let site = &self.tables.sites[effect.site];
        let mut text = self.defines(&effect.results) + &word(&site.action);
        match &site.action {
            Action::Check(Fault::Pointer { fault, .. }) => write!(text, ".{}", word(fault))?,
            Action::Check(Fault::Deferred(fault)) => write!(text, ".{}", word(fault))?,
            Action::Check(fault) => write!(text, ".{}", word(fault))?,
            Action::Require(usage) => write!(text, ".{}", word(usage))?,
            Action::Atomic { op, .. } => write!(text, ".{}", op.name())?,
            action => {
                action.parts().iter().try_for_each(|part| write!(text, ".{}", word(&part.cell)))?
            }
        }
        if !effect.args.is_empty() {
            write!(text, " {}", self.list(&effect.args))?;
        }
        if let Some(direct) = &effect.direct {
            write!(text, " {}", self.direct(direct)?)?;
        }
        if let Some(suspicion) = effect.suspicion {
            write!(text, " suspected if {}", self.val(suspicion))?;
        }
        text += if site.is_filtered { " filtered" } else { "" };
        if let Some(location) = self.sources.locate(site.span) {
            write!(text, "  ; line {}", location.line)?;
        }
        Ok(text)
    }

    fn direct(&mut self, direct: &Direct) -> Result<String, fmt::Error> {
        let mut text =
            format!("at [{} + lane * {}", self.val(direct.address), self.val(direct.stride));
        if let Some((index, scale)) = direct.index {
            write!(text, " + {} * {scale}", self.val(index))?;
        }
        text += "]";
        if let Some(shadow) = direct.shadow {
            write!(text, " shadow {}", self.val(shadow))?;
        }
        if !direct.guards.is_empty() {
            write!(text, " if {}", self.list(&direct.guards))?;
        }
        Ok(text)
    }

    fn construct(&mut self, construct: &Construct) -> fmt::Result {
        let Construct { label, ref kind, flow, .. } = *construct;
        let head = match kind {
            ConstructKind::Block => format!("block {label}"),
            ConstructKind::If { condition, .. } => format!("if {}", self.val(*condition)),
            ConstructKind::Loop { params, inits, .. } => {
                let pair = |(&param, &init)| format!("{} = {}", self.typed(param), self.val(init));
                let pairs: Vec<_> = params.iter().zip(inits).map(pair).collect();
                format!("loop {label} ({})", pairs.join(", "))
            }
            ConstructKind::Attempt { .. } => "attempt".to_owned(),
        };
        let results = self.defines(&construct.results);
        self.line(&format!("{results}{head}{} {{", if flow.gathers { " divergent" } else { "" }))?;
        self.region(&construct.body)?;
        match kind {
            ConstructKind::If { otherwise, .. }
                if otherwise.insts.is_empty() && otherwise.yields() && results.is_empty() => {}
            ConstructKind::If { otherwise: second, .. }
            | ConstructKind::Attempt { fallback: second } => {
                self.line(if head == "attempt" { "} fallback {" } else { "} else {" })?;
                self.region(second)?;
            }
            ConstructKind::Block | ConstructKind::Loop { .. } => {}
        }
        self.line("}")
    }
}
