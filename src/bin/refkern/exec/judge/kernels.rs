//! The judged device, and the program's kernels as they have been built for it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use refkern::{
    Device,
    case::Case,
    diff::{DiffOptions, Judge},
    opencl::KernelCode,
};
use refkern_icd::judging::Subject;
use refkern_oracle::diff::Prepared;

use crate::{
    judged_device::{CodeFlags, JudgedDevice},
    options::LaunchFlags,
};

/// Each keeps a program alive in the driver.
const KEPT_KERNELS: usize = 256;

pub struct Kernels {
    launch: LaunchFlags,
    options: DiffOptions,
    reference: Device,
    pub device: JudgedDevice,
    built: HashMap<Signature, Arc<Built>>,
}

/// A kernel's fingerprint, and where it has pointers inside values.
type Signature = (u64, Vec<(usize, u64)>);

pub struct Built {
    pub judge: Judge,
    pub prepared: Prepared,
    /// Whether this is emitted code in place of a module that the driver refused.
    pub was_refused: bool,
    /// The case that it was built from, which places in its source are named after.
    case: PathBuf,
}

impl Kernels {
    pub fn open(name: &str, launch: LaunchFlags, options: DiffOptions) -> Result<Kernels> {
        Ok(Kernels {
            reference: launch.open("cpu", Default::default())?,
            device: JudgedDevice::open(name, launch.clone(), CodeFlags::default())?,
            built: HashMap::new(),
            launch,
            options,
        })
    }

    fn judge(&self, code: KernelCode) -> Judge {
        let mut options = self.options.clone();
        options.code = code;
        Judge::new(self.reference.clone(), options)
    }

    /// Reads a case, builds its kernel unless that is at hand, and does `work` with them.
    pub fn with<T>(
        &mut self,
        subject: &Subject,
        work: impl FnOnce(&Case, &Built) -> Result<T>,
    ) -> Result<T, String> {
        let done = self.launch.read_case(&subject.case).and_then(|case| {
            let built = self.build(subject.fingerprint, &case)?;
            work(&case, &built)
        });
        done.map_err(|why| without_scratch(&format!("{why:#}"), &subject.case))
    }

    fn build(&mut self, fingerprint: u64, case: &Case) -> Result<Arc<Built>> {
        let signature = (fingerprint, case.buffers().filter_map(|(_, own)| own.inside).collect());
        // The values of variables are built into the kernel.
        let is_reusable = case.variables.is_empty();
        if let Some(built) = self.built.get(&signature).filter(|_| is_reusable) {
            return Ok(Arc::clone(built));
        }
        let code = self.device.code_for(case);
        let mut built = self.build_as(code, case)?;
        let refusal = built.prepared.refusal();
        if let Some(code) = refusal.and_then(|error| self.device.after_refusal(code, error)) {
            built = Built { was_refused: true, ..self.build_as(code, case)? };
        }
        let built = Arc::new(built);
        if is_reusable {
            if self.built.len() == KEPT_KERNELS {
                self.built.clear();
            }
            self.built.insert(signature, Arc::clone(&built));
        }
        Ok(built)
    }

    fn build_as(&mut self, code: KernelCode, case: &Case) -> Result<Built> {
        let judge = self.judge(code);
        let prepared = judge.prepare(case, &self.device.taking(code)?)?;
        Ok(Built { judge, prepared, was_refused: false, case: case.path.clone() })
    }
}

impl Built {
    pub fn without_scratch(&self, text: &str) -> String {
        without_scratch(text, &self.case)
    }
}

/// The text with the platform's names for places, since the case's file will soon be gone.
fn without_scratch(text: &str, case: &Path) -> String {
    let folder = format!("{}/", case.parent().unwrap_or(case).display());
    text.replace(&format!("{} (source)", case.display()), "<source>").replace(&folder, "")
}
