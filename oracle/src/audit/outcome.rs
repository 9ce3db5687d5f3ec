//! What an audit found, and how it is gathered.

use std::collections::{HashMap, hash_map::Entry};

use refkern_ir::{Accuracy, Scalar};
use serde::Serialize;

use super::{
    Builtin,
    builtin::c_name,
    judge::{Judge, Judgement, Promises, Verdict},
    number::{Class, Number, Operands},
    worst_errors::WorstErrors,
};

/// The audit of one built-in at one type.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The built-in's name.
    pub function: &'static str,
    /// `half`, `float` or `double`.
    #[serde(rename = "type")]
    pub type_name: &'static str,
    /// The largest finite error. A wrong NaN or infinity has no size, and is only a violation.
    pub max_ulp: f64,
    /// The error that OpenCL permits: 0.5 for correct rounding, and `None` for any.
    pub allowed_ulp: Option<f64>,
    /// The first call with that largest error, unless no call had any.
    pub worst: Option<Call>,
    /// How many inputs were tried.
    pub inputs: u64,
    /// Whether those were all that there are.
    pub exhaustive: bool,
    /// How many results OpenCL does not permit.
    pub violations: u64,
    /// The violations where the result is prescribed, by kind.
    pub broken_exact_cases: Vec<Violation>,
    /// The other violations, by kind.
    pub beyond_limit: Vec<Violation>,
    #[serde(skip)]
    pub(super) worst_errors: WorstErrors,
}

/// One output of one call on the device.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// The operands.
    pub input: Vec<Number>,
    /// Whether this is what the built-in stores through its pointer, and not what it returns.
    pub stored: bool,
    /// The device's result.
    pub actual: Number,
    /// The correctly rounded result.
    pub expected: Number,
}

/// Wrong results of one kind: their operands and results agree in sign, and in being zero,
/// subnormal, one, infinite, NaN or none of those.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The first of them.
    #[serde(flatten)]
    pub first: Call,
    /// How many there are.
    pub count: u64,
}

/// An [`Outcome`] in the making.
pub(super) struct Tally {
    outcome: Outcome,
    operand_types: Vec<Scalar>,
    /// Each kind of violation's place in its list, by exactness, output and classes.
    kinds: HashMap<(bool, bool, Vec<Class>), usize>,
}

impl Tally {
    pub fn new(
        builtin: Builtin,
        scalar: Scalar,
        promises: Promises,
        inputs: u64,
        exhaustive: bool,
    ) -> Tally {
        let allowed_ulp = match builtin.accuracy(scalar, promises.is_embedded) {
            Accuracy::Rounded if promises.truncates(builtin) => Some(1.0),
            Accuracy::Exact => Some(0.0),
            Accuracy::Rounded => Some(0.5),
            Accuracy::Ulp(limit) => Some(limit),
            _ => None,
        };
        let outcome = Outcome {
            function: builtin.name(),
            type_name: c_name(scalar),
            max_ulp: 0.0,
            allowed_ulp,
            worst: None,
            inputs,
            exhaustive,
            violations: 0,
            broken_exact_cases: Vec::new(),
            beyond_limit: Vec::new(),
            worst_errors: WorstErrors::new(scalar),
        };
        Tally { outcome, operand_types: builtin.operand_types(scalar), kinds: HashMap::new() }
    }

    pub fn add(&mut self, judge: &Judge, stored: bool, operands: Operands, result: u64) {
        let (outcome, Judgement { verdict, ulps }) =
            (&mut self.outcome, judge.judge(operands, result));
        let call = || {
            let input = self.operand_types.iter().zip(operands);
            let output = |bits| Number { scalar: judge.result_type(), bits };
            Call {
                input: input.map(|(&scalar, bits)| Number { scalar, bits }).collect(),
                stored,
                actual: output(result),
                expected: output(judge.expected(operands)),
            }
        };
        if ulps.is_finite() {
            outcome.worst_errors.add(operands[0], ulps);
            if ulps > outcome.max_ulp {
                (outcome.max_ulp, outcome.worst) = (ulps, Some(call()));
            }
        }
        if verdict != Verdict::Permitted {
            let violation = Violation { first: call(), count: 1 };
            self.count(verdict == Verdict::BreaksExactCase, violation);
        }
    }

    fn count(&mut self, is_exact: bool, violation: Violation) {
        let (outcome, call) = (&mut self.outcome, &violation.first);
        outcome.violations += violation.count;
        let classes = call.input.iter().chain([&call.actual, &call.expected]).map(|n| n.class());
        let list =
            if is_exact { &mut outcome.broken_exact_cases } else { &mut outcome.beyond_limit };
        match self.kinds.entry((is_exact, call.stored, classes.collect())) {
            Entry::Occupied(place) => list[*place.get()].count += violation.count,
            Entry::Vacant(place) => {
                place.insert(list.len());
                list.push(violation);
            }
        }
    }

    /// Adds the tally of the inputs that came after these.
    pub fn followed_by(mut self, later: Tally) -> Tally {
        let Outcome { max_ulp, worst, broken_exact_cases, beyond_limit, worst_errors, .. } =
            later.outcome;
        if max_ulp > self.outcome.max_ulp {
            (self.outcome.max_ulp, self.outcome.worst) = (max_ulp, worst);
        }
        self.outcome.worst_errors.merge(&worst_errors);
        broken_exact_cases.into_iter().for_each(|violation| self.count(true, violation));
        beyond_limit.into_iter().for_each(|violation| self.count(false, violation));
        self
    }

    pub fn finish(self) -> Outcome {
        self.outcome
    }
}
