//! The words for the faults that generated code has found by itself.

use cranelift_entity::EntityRef;
use refkern_ir::{Op, Scalar};
use refkern_runtime::FindingKind;

use crate::{
    exec::{objects::describe, operands::Operands, services::Turn},
    lanes::{Fault, Origin, Use},
};

/// No more work-items than a group's are under way on one thread.
pub const ITEMS_UNDER_WAY: u64 = 4096;

fn number(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
        _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
        _ => (bits & scalar.mask()).to_string(),
    }
}

fn expression(op: Op, scalar: Scalar, operands: &Operands<'_>, lane: usize) -> String {
    let operand = |position| number(scalar, operands.get(position, lane));
    let symbol = match op {
        Op::NegNowrap => return format!("-({})", operand(0)),
        Op::AddNowrap => '+',
        Op::SubNowrap => '-',
        Op::MulNowrap => '*',
        Op::Div => '/',
        _ => '%',
    };
    format!("{} {symbol} {}", operand(0), operand(1))
}

fn range_of(scalar: Scalar) -> String {
    format!(
        "{} {}-bit integer",
        if scalar.is_signed() { "a signed" } else { "an unsigned" },
        scalar.bits()
    )
}

impl Turn<'_, '_> {
    pub(in crate::exec) fn report_fault(&mut self, fault: &Fault, operands: &Operands<'_>) {
        let lane = self.lane;
        match *fault {
            Fault::Overflow(op, scalar) => self.report(fault.kind(), || {
                format!("{} overflows {}", expression(op, scalar, operands, lane), range_of(scalar))
            }),
            Fault::DivideByZero(op, scalar) => self.report(fault.kind(), || {
                format!("{} divides by zero", expression(op, scalar, operands, lane))
            }),
            Fault::Conversion(from, to) => self.report(fault.kind(), || {
                format!(
                    "{} is out of range for {}",
                    number(from, operands.get(0, lane)),
                    range_of(to)
                )
            }),
            Fault::Undefined(usage, ref origins) => self.report_undefined(usage, origins),
        }
    }

    /// The code shows which variables and loads may be to blame; of the loads, only those count
    /// at which this work-item has met undefined bits.
    fn report_undefined(&mut self, usage: Use, origins: &[Origin]) {
        let (run, item) = (self.state.run, self.work_item());
        let Some(checker) = &self.state.checker else { return };
        let (id, sites) =
            (checker.first_id(run, self.record) + self.lane as u64, &run.compiled.tables.sites);
        let source = |&origin: &Origin| match origin {
            Origin::Variable(variable) => Some(describe(run.compiled, variable.index())),
            Origin::Load(site) => {
                let &(loader, object, offset) =
                    checker.undefined_loads.get(&(site, id % ITEMS_UNDER_WAY))?;
                let at = offset - run.objects.placed[object].window.start;
                let line = run
                    .sources
                    .locate(sites[site].span)
                    .map(|at| format!(", read on line {}", at.line));
                (loader == id).then(|| {
                    format!(
                        "byte {at} of {}{}",
                        describe(run.compiled, object),
                        line.unwrap_or_default()
                    )
                })
            }
        };
        self.state.log.report(&sites[self.site], FindingKind::Uninitialized, item, || {
            let effect = match usage {
                Use::Branch => "decides this branch",
                Use::Address => "decides this address",
                Use::Output => "is stored to global memory",
            };
            let mut sources: Vec<String> = origins.iter().filter_map(source).collect();
            sources.dedup();
            let from = if sources.is_empty() { "" } else { "; it comes from " };
            format!("an uninitialised value {effect}{from}{}", sources.join(" or "))
        });
    }
}
