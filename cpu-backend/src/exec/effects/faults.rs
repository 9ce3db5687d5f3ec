//! The words for the faults that generated code has found by itself.

use cranelift_entity::EntityRef;
use refkern_ir::{Op, Scalar};
use refkern_runtime::FindingKind;

use crate::{
    exec::{check::ITEMS_UNDER_WAY, objects::describe, operands::Operands, turn::Turn},
    lanes::{Action, Fault, Origin, PointerFault, SiteId, Use},
};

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

fn effect_of(usage: Use) -> &'static str {
    match usage {
        Use::Branch => "decides a branch",
        Use::Address => "decides an address",
        Use::Output => "is stored to global memory",
        Use::Print => "is printed",
        Use::Synchronisation => "is given to a barrier, a wait or a copy",
        Use::Divisor => "is a divisor",
        Use::LocalAtomic => "is given to an atomic",
    }
}

fn stray_access(fault: PointerFault, bytes: u64, operand: impl Fn(usize) -> u64) -> String {
    match fault {
        PointerFault::Wrapped => "at an index so large that its byte offset wraps".to_owned(),
        PointerFault::Stale => {
            "through a pointer to a variable of an earlier iteration or call".to_owned()
        }
        PointerFault::LeftMember => {
            let (at, size, unit) = (operand(0) as i64, operand(1) as i64, bytes.max(1) as i64);
            let fault = match at {
                _ if at.unsigned_abs() >> 62 != 0 => {
                    return "at an index that has run out of a struct's array member".to_owned();
                }
                ..0 => "before its start".to_owned(),
                _ if at % unit == 0 && size % unit == 0 => {
                    format!("which has {size} bytes (index {} of {})", at / unit, size / unit)
                }
                _ => format!("which has {size} bytes"),
            };
            format!("at byte {at} of a struct's array member, {fault}")
        }
    }
}

impl Turn<'_, '_> {
    /// Counts faults at a site. Gives whether this lane's must be reported too.
    fn tally(&mut self, site: SiteId, faults: u32) -> bool {
        let rank = self.rank();
        self.state.checker.as_mut().is_some_and(|own| own.tallies.count(site, rank, faults))
    }

    /// Unless the fault [differs by lane](Fault::differs_by_lane), only the first lane gets here.
    pub(super) fn handle_fault(&mut self, fault: &Fault, operands: &Operands<'_>) {
        if fault.differs_by_lane() || self.tally(self.site, self.mask.count_ones()) {
            self.report_fault(fault, operands);
        }
    }

    /// Blames the conversion that this cause stands for.
    pub(super) fn report_conversion(&mut self, cause: u64, usage: Use) {
        let run = self.state.run;
        let tables = &run.compiled.tables;
        let conversion = tables.conversions[cause as usize - 1];
        let Action::Check(Fault::Conversion(from, to)) = tables.sites[conversion].action else {
            unreachable!("only conversions are listed")
        };
        if !self.tally(conversion, 1) {
            return;
        }
        let (id, item) = (self.own_id(), self.work_item());
        let Some(checker) = &self.state.checker else { return };
        // The value may have come from another work-item, through local memory.
        let noted = checker.misfits.get(&(conversion, id % ITEMS_UNDER_WAY));
        let float = match noted {
            Some(&(converter, bits)) if converter == id => number(from, bits),
            _ => "a float".to_owned(),
        };
        let used = run.sources.locate(tables.sites[self.site].span);
        self.state.log.report(
            &tables.sites[conversion],
            FindingKind::InvalidConversion,
            item,
            || {
                let line = used.map(|at| format!(" on line {}", at.line)).unwrap_or_default();
                let (range, effect) = (range_of(to), effect_of(usage));
                format!("{float} is out of range for {range}, and the result {effect}{line}")
            },
        );
    }

    pub(super) fn report_fault(&mut self, fault: &Fault, operands: &Operands<'_>) {
        let lane = self.lane;
        match *fault {
            Fault::Overflow(op, scalar) => self.report(fault.kind(), || {
                format!("{} overflows {}", expression(op, scalar, operands, lane), range_of(scalar))
            }),
            Fault::DivideByZero(op, scalar) => self.report(fault.kind(), || {
                format!("{} divides by zero", expression(op, scalar, operands, lane))
            }),
            Fault::Conversion(..) => {
                let (site, id) = (self.site, self.own_id());
                if let Some(checker) = &mut self.state.checker {
                    checker
                        .misfits
                        .insert((site, id % ITEMS_UNDER_WAY), (id, operands.get(0, lane)));
                }
            }
            Fault::Converted(usage) => self.report_conversion(operands.get(0, lane), usage),
            Fault::Pointer { fault: what, bytes, purpose } => self.report(fault.kind(), || {
                let how = stray_access(what, bytes, |position| operands.get(position, lane));
                format!("{bytes}-byte {} {how}", purpose.name())
            }),
            Fault::ZeroStride => self.report(fault.kind(), || {
                "the copy's stride is 0, for which OpenCL defines no behaviour".to_owned()
            }),
            Fault::Undefined(usage, ref origins) => self.report_undefined(usage, origins),
        }
    }

    /// The code shows which variables and loads may be to blame; of the loads, only those count
    /// at which this work-item has met undefined bits.
    fn report_undefined(&mut self, usage: Use, origins: &[Origin]) {
        let (run, item) = (self.state.run, self.work_item());
        let Some(checker) = &self.state.checker else { return };
        let (id, sites) = (self.own_id(), &run.compiled.tables.sites);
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
                _ => effect_of(usage),
            };
            let mut sources: Vec<String> = origins.iter().filter_map(source).collect();
            sources.dedup();
            let from = if sources.is_empty() { "" } else { "; it comes from " };
            format!("an uninitialised value {effect}{from}{}", sources.join(" or "))
        });
    }

    /// The group has just met at a barrier, and its first work-item comes first.
    pub(super) fn compare_flags(&mut self, flags: u64) {
        let is_first = self.work_item().local == [0; 3];
        let Some(checker) = &mut self.state.checker else { return };
        if is_first {
            checker.barrier_flags = flags;
        }
        let expected = checker.barrier_flags;
        if flags != expected {
            self.report(FindingKind::BarrierDivergence, || {
                format!("this work-item's flags are {flags}, and those of its group's first are {expected}")
            });
        }
    }
}
