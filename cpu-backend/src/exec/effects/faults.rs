//! The words for the faults that generated code has found by itself.

use cranelift_entity::EntityRef;
use refkern_ir::{Op, Scalar, Space};
use refkern_runtime::FindingKind;

use super::images;
use crate::{
    exec::{
        check::ITEMS_UNDER_WAY,
        deal::lanes,
        operands::Operands,
        turn::{Turn, work_item},
    },
    lanes::{Action, Deferred, Fault, Origin, PointerFault, SiteId, SubGroupFault, Use},
};

fn number(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
        _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
        _ => (bits & scalar.mask()).to_string(),
    }
}

fn symbol(op: Op) -> char {
    match op {
        Op::AddNowrap => '+',
        Op::SubNowrap | Op::NegNowrap => '-',
        Op::MulNowrap => '*',
        Op::Div => '/',
        _ => '%',
    }
}

fn expression(op: Op, scalar: Scalar, operands: &Operands<'_>, lane: usize) -> String {
    let operand = |position| number(scalar, operands.get(position, lane));
    match op {
        Op::NegNowrap => format!("-({})", operand(0)),
        _ => format!("{} {} {}", operand(0), symbol(op), operand(1)),
    }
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
        Use::Collective => "is a collective's id or uniform operand",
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
        if self.state.checker.is_none() {
            // Fast mode checks only images, and keeps no tallies.
            for lane in lanes(self.mask) {
                self.lane = lane;
                self.report_fault(fault, operands);
            }
        } else if fault.differs_by_lane() || self.tally(self.site, self.mask.count_ones()) {
            self.report_fault(fault, operands);
        }
    }

    /// Blames the deferred fault that this cause stands for.
    pub(super) fn report_deferred(&mut self, cause: u64, usage: Use) {
        let run = self.state.run;
        let tables = &run.compiled.tables;
        let origin = tables.deferred[cause as usize - 1];
        let Action::Check(kind @ Fault::Deferred(fault)) = &tables.sites[origin].action else {
            unreachable!("only deferred faults are listed")
        };
        if !self.tally(origin, 1) {
            return;
        }
        let (id, item) = (self.own_id(), self.work_item());
        let Some(checker) = &self.state.checker else { return };
        let what = match *fault {
            Deferred::Conversion(from, to) => {
                // The value may have come from another work-item, through local memory.
                let float = match checker.misfits.get(&(origin, id % ITEMS_UNDER_WAY)) {
                    Some(&(converter, bits)) if converter == id => number(from, bits),
                    _ => "a float".to_owned(),
                };
                format!("{float} is out of range for {}", range_of(to))
            }
            Deferred::Overflow(op, scalar) => {
                format!("`{}` overflows {}", symbol(op), range_of(scalar))
            }
            Deferred::Argument(ref why) => why.to_string(),
        };
        let used = run.sources.locate(tables.sites[self.site].span);
        self.state.log.report(&tables.sites[origin], kind.kind(), item, || {
            let line = used.map(|at| format!(" on line {}", at.line)).unwrap_or_default();
            format!("{what}, and the result {}{line}", effect_of(usage))
        });
    }

    /// Missing a collective is no second fault of a work-item that has trapped.
    fn report_absent(&mut self, ids: u64) {
        let size = self.state.run.compiled.variant.sub_group_size as usize;
        let item = |id| {
            work_item(self.state.run, self.state.group, self.record, self.lane / size * size + id)
        };
        let Some(id) = lanes(ids).find(|&id| !self.state.trapped.contains(&item(id))) else {
            return;
        };
        self.report(FindingKind::BarrierDivergence, || {
            format!("the whole sub-group must meet here, but its work-item {id} is not active")
        });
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
            Fault::Deferred(_) => {
                let (site, id) = (self.site, self.own_id());
                if let Some(checker) = &mut self.state.checker {
                    checker
                        .misfits
                        .insert((site, id % ITEMS_UNDER_WAY), (id, operands.get(0, lane)));
                }
            }
            Fault::Poisoned(usage) => self.report_deferred(operands.get(0, lane), usage),
            Fault::WrongSpace(space) => self.report(fault.kind(), || {
                let actual = Space::ALL[operands.get(0, lane) as usize].name();
                format!("a generic pointer into {actual} memory is cast to a {} one", space.name())
            }),
            Fault::PrivateAtomic => self.report(fault.kind(), || "an atomic's generic pointer leads to private memory".to_owned()),
            Fault::SubGroup(SubGroupFault::Absent) => self.report_absent(operands.get(0, lane)),
            Fault::SubGroup(SubGroupFault::NotUniform(scalar)) => self.report(fault.kind(), || {
                let [own, first] = [0, 1].map(|position| number(scalar, operands.get(position, lane)));
                format!("an operand must be uniform, but it is {own} here and {first} in the sub-group's first active work-item")
            }),
            Fault::SubGroup(SubGroupFault::NoSuchId) => self.report(fault.kind(), || {
                let [id, size] = [0, 1].map(|position| operands.get(position, lane));
                format!("the id to broadcast from is {id}, beyond the sub-group's {size} work-items")
            }),
            Fault::SubGroup(SubGroupFault::LargeCluster(cluster)) => {
                let size = self.state.run.compiled.variant.sub_group_size;
                self.report(fault.kind(), || format!("a cluster of {cluster} is larger than the sub-group size, {size}"))
            }
            Fault::Pointer { fault: what, bytes, purpose } => self.report(fault.kind(), || {
                let how = stray_access(what, bytes, |position| operands.get(position, lane));
                format!("{bytes}-byte {} {how}", purpose.name())
            }),
            Fault::Image(what) => {
                let run = self.state.run;
                self.report(fault.kind(), || images::message(run, what, operands, lane));
            }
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
            Origin::Variable(variable) => Some(run.describe(variable.index())),
            Origin::Load(site) => {
                let &(loader, object, offset) =
                    checker.undefined_loads.get(&(site, id % ITEMS_UNDER_WAY))?;
                let at = offset - run.objects.placed[object].window.start;
                let line = run
                    .sources
                    .locate(sites[site].span)
                    .map(|at| format!(", read on line {}", at.line));
                (loader == id).then(|| {
                    format!("byte {at} of {}{}", run.describe(object), line.unwrap_or_default())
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
