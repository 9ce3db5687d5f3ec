//! The freedom that a device has in its arithmetic.

use refkern_ir::{Accuracy, FastMath, Op, Scalar};
use refkern_runtime::{DeviceInfo, Error, ErrorKind, FloatSupport, Result};

/// What a device may do otherwise than the reference, beyond the errors in the op table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloatRules {
    /// It may take subnormal `half` numbers as zero.
    pub flushes_half: bool,
    /// It may take subnormal `float` numbers as zero.
    pub flushes_single: bool,
    /// It may take subnormal `double` numbers as zero.
    pub flushes_double: bool,
    /// It may convert to `half` by rounding toward zero, where no mode is named.
    pub truncates_half: bool,
    /// It may round `float` results toward zero, where no mode is named.
    pub truncates_single: bool,
    /// Its `half` arithmetic may give anything where a NaN or an infinity occurs.
    pub lacks_half_infinities: bool,
    /// Its `float` arithmetic and comparisons may do so.
    pub lacks_single_infinities: bool,
    /// It has the bounds of the embedded profile, and may flush in `vload_half` and `vstore_half`.
    pub is_embedded: bool,
    /// Its `float` division and square root must be correctly rounded.
    pub exact_divide_sqrt: bool,
    /// It may fuse a product with a sum, where no pragma forbids that.
    pub contracts: bool,
    /// It may treat a product and a sum as `mad` (`-cl-mad-enable`).
    pub uses_mad: bool,
    /// It may give a zero of either sign (`-cl-no-signed-zeros`).
    pub ignores_zero_signs: bool,
    /// It may give anything where a NaN or an infinity occurs (`-cl-finite-math-only`).
    pub assumes_finite: bool,
    /// It may rearrange arithmetic and use looser built-ins (`-cl-unsafe-math-optimizations`).
    pub relaxed: bool,
    /// The looser built-ins still have bounds, as they do from OpenCL C 2.0 on.
    pub has_relaxed_bounds: bool,
    /// It compiles the user's source, and so has its own order of operands and its own values of
    /// initialisers. Code that refkern emits leaves neither open.
    pub reads_source: bool,
    /// Where the specification has no bound, it keeps to those that usual devices do. Sets under
    /// this rule prove nothing.
    pub(crate) is_usual: bool,
    stated: Vec<(Op, Accuracy)>,
}

impl FloatRules {
    /// The rules of this device, for a program that it built with these options. With no
    /// device, that of any one that conforms to the full profile.
    pub fn new(device: Option<&DeviceInfo>, options: &str) -> FloatRules {
        let flags = refkern_frontend::option_flags(options);
        let has = |option| flags.iter().any(|flag| flag == option);
        let standard = flags.iter().rev().find_map(|flag| flag.strip_prefix("-cl-std="));
        let half_lacks = |has: fn(FloatSupport) -> bool| {
            device.is_none_or(|device| device.half.is_some_and(|half| !has(half)))
        };
        // The full profile leaves `float` no choice of rounding or of special values.
        let embedded = device.filter(|device| device.is_embedded).map(|device| device.single);
        let fast = has("-cl-fast-relaxed-math");
        let relaxed = fast || has("-cl-unsafe-math-optimizations");
        let asked_to_flush = relaxed || has("-cl-denorms-are-zero");
        FloatRules {
            flushes_half: device.is_none_or(|device| {
                device.half.is_some_and(|half| asked_to_flush || !half.subnormals)
            }),
            truncates_half: half_lacks(|half| half.rounds_to_nearest),
            truncates_single: embedded.is_some_and(|single| !single.rounds_to_nearest),
            lacks_half_infinities: half_lacks(|half| half.infinities_and_nan),
            lacks_single_infinities: embedded.is_some_and(|single| !single.infinities_and_nan),
            is_embedded: embedded.is_some(),
            flushes_single: asked_to_flush
                || !device.is_some_and(|device| device.single.subnormals),
            flushes_double: asked_to_flush,
            exact_divide_sqrt: !relaxed
                && has("-cl-fp32-correctly-rounded-divide-sqrt")
                && device.is_none_or(|device| device.single.exact_divide_sqrt),
            contracts: true,
            uses_mad: relaxed || has("-cl-mad-enable"),
            ignores_zero_signs: relaxed || has("-cl-no-signed-zeros"),
            assumes_finite: fast || has("-cl-finite-math-only"),
            relaxed,
            has_relaxed_bounds: standard
                .is_some_and(|name| !name.to_ascii_uppercase().starts_with("CL1.")),
            reads_source: true,
            is_usual: false,
            stated: Vec::new(),
        }
    }

    /// As [`DiffOptions::state_bound`](crate::diff::DiffOptions::state_bound).
    pub fn state_bound(&mut self, name: &str, bound: Accuracy) -> Result<()> {
        let refuse = |why: String| Err(Error::new(ErrorKind::Argument, why));
        if !matches!(bound, Accuracy::Ulp(size) | Accuracy::Absolute(size) if size >= 0.0) {
            return refuse(format!("the bound for `{name}` must be a size of at least 0"));
        }
        let is_named = |op: &Op| match name {
            "native" => op.name().starts_with("native_"),
            "arithmetic" => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Fma),
            _ => op.name() == name && may_err(*op),
        };
        let before = self.stated.len();
        self.stated.extend(Op::ALL.iter().copied().filter(is_named).map(|op| (op, bound)));
        if self.stated.len() == before {
            return refuse(format!(
                "`{name}` is not `native`, `arithmetic` or an inexact float operation"
            ));
        }
        Ok(())
    }

    /// Adds what one of the kernel's functions permits, as the build options for it would.
    pub(crate) fn permit(
        &mut self,
        FastMath { assumes_finite, ignores_zero_signs, relaxed, .. }: FastMath,
    ) {
        self.assumes_finite |= assumes_finite;
        self.ignores_zero_signs |= ignores_zero_signs || relaxed;
        if relaxed {
            (self.relaxed, self.uses_mad, self.exact_divide_sqrt) = (true, true, false);
            (self.flushes_half, self.flushes_single, self.flushes_double) = (true, true, true);
        }
    }

    /// The bound that was stated last for this op.
    pub(crate) fn stated(&self, op: Op) -> Option<Accuracy> {
        self.stated.iter().rfind(|(own, _)| *own == op).map(|&(_, bound)| bound)
    }

    /// Whether sums and products may be other than correctly rounded or fused.
    #[inline]
    pub(crate) fn loosens(&self, op: Op) -> bool {
        (self.relaxed && !self.is_usual) || (!self.stated.is_empty() && self.stated(op).is_some())
    }
}

/// Whether this is a float op that some device, under some options, computes with an error.
pub(crate) fn may_err(op: Op) -> bool {
    op.accuracy(Scalar::F32) != Accuracy::Exact || matches!(op, Op::Fmod | Op::Remainder)
}
