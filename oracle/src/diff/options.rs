//! What a judge is told beside the case.

use std::{sync::Arc, time::Duration};

use crate::FloatRules;
use refkern_case::Case;
use refkern_ir::Accuracy;
use refkern_runtime::backend::KernelCode;
use refkern_runtime::{Allow, DeviceInfo, FindingKind, LaunchOptions};

use crate::diff::Result;

/// Told now and then, from any thread, how many work-groups are judged and how many there are.
pub type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// How a [`Judge`](crate::diff::Judge) goes about its work.
#[derive(Clone)]
#[non_exhaustive]
pub struct DiffOptions {
    /// What the judged device compiles. The default, [`KernelCode::Original`], grants all that the
    /// case's build options do, and suits any backend. [`KernelCode::Pinned`] grants less.
    pub code: KernelCode,
    /// The device that made results elsewhere; by default, any conforming one.
    pub like: Option<DeviceInfo>,
    /// Findings that do not make a kernel undefined. Division by zero and a conversion out of
    /// range never do, since they spoil only one value.
    pub allow: Vec<Allow>,
    /// The limit for each of the reference's launch, the device's launch and the judging; 60 s by
    /// default.
    pub time_limit: Option<Duration>,
    /// Compute the sets even if all bits are equal, to learn how much they decide.
    pub always: bool,
    /// How many threads compute the sets; by default, one for each core.
    pub threads: Option<usize>,
    /// Follows the computing of the sets.
    pub progress: Option<Progress>,
    bounds: Vec<(String, Accuracy)>,
}

impl Default for DiffOptions {
    fn default() -> DiffOptions {
        DiffOptions {
            code: KernelCode::Original,
            like: None,
            allow: Vec::new(),
            time_limit: Some(Duration::from_secs(60)),
            always: false,
            threads: None,
            progress: None,
            bounds: Vec::new(),
        }
    }
}

impl DiffOptions {
    /// Holds the device to `bound`, an [`Accuracy::Ulp`] or an [`Accuracy::Absolute`], in place of
    /// what the specification says or leaves open. `name` is a float op's, `native` for every
    /// `native_` function, or `arithmetic` for `add`, `sub`, `mul` and `fma`.
    pub fn state_bound(&mut self, name: &str, bound: Accuracy) -> Result<()> {
        FloatRules::new(None, "").state_bound(name, bound)?;
        self.bounds.push((name.to_owned(), bound));
        Ok(())
    }

    pub(super) fn launch(&self, checked: bool) -> LaunchOptions {
        self.strict_launch().checked(checked).allow(Allow::from(FindingKind::InvalidConversion))
    }

    /// A checked launch that reports invalid conversions too.
    pub(super) fn strict_launch(&self) -> LaunchOptions {
        let options = LaunchOptions::new().time_limit(self.time_limit).checked(true);
        let harmless = [Allow::from(FindingKind::DivideByZero)];
        harmless.iter().chain(&self.allow).copied().fold(options, LaunchOptions::allow)
    }

    /// Whether the device gets the very SPIR-V that the case names, or may.
    pub(super) fn sends_module(&self, case: &Case) -> bool {
        self.code == KernelCode::Spirv && case.spirv_file().is_some()
    }

    /// What `device` may do with a case.
    pub(super) fn float_rules(
        &self,
        device: Option<&DeviceInfo>,
        case: &Case,
    ) -> Result<FloatRules> {
        let is_as_written = self.code == KernelCode::Original || self.sends_module(case);
        // Emitted code is built with options of its own, and not with the case's.
        let options = match self.code {
            _ if is_as_written => &case.options,
            KernelCode::Pinned if device.is_some() => "-cl-fp32-correctly-rounded-divide-sqrt",
            _ => "",
        };
        let mut rules = FloatRules::new(device, options);
        rules.contracts &= self.code != KernelCode::Pinned;
        rules.reads_source = is_as_written;
        for (name, bound) in &self.bounds {
            rules.state_bound(name, *bound)?;
        }
        Ok(rules)
    }
}
