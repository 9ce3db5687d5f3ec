//! The judged device, and the program's kernels as they have been built for it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use refkern::{
    Device, DeviceInfo,
    case::Case,
    diff::{DiffOptions, Judge},
    opencl::KernelCode,
};
use refkern_icd::judging::Subject;
use refkern_oracle::diff::Prepared;

use crate::options::{LaunchFlags, isolated};

/// Each keeps a program alive in the driver.
const KEPT_KERNELS: usize = 256;

pub struct Kernels {
    name: String,
    launch: LaunchFlags,
    options: DiffOptions,
    reference: Device,
    /// The device as it takes sources, and as it takes emitted code.
    original: Device,
    pinned: Option<Device>,
    built: HashMap<Signature, Arc<Built>>,
}

/// A kernel's fingerprint, and where it has pointers inside values.
type Signature = (u64, Vec<(usize, u64)>);

pub struct Built {
    pub judge: Judge,
    pub prepared: Prepared,
    /// The case that it was built from, which places in its source are named after.
    case: PathBuf,
}

impl Kernels {
    pub fn open(name: &str, launch: LaunchFlags, options: DiffOptions) -> Result<Kernels> {
        Ok(Kernels {
            reference: launch.open("cpu", Default::default())?,
            original: launch.open(name, isolated(KernelCode::Original)?)?,
            pinned: None,
            built: HashMap::new(),
            name: name.to_owned(),
            launch,
            options,
        })
    }

    pub fn device(&self) -> &DeviceInfo {
        self.original.info()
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
        let mut options = self.options.clone();
        let device = if case.can_run_as_written() {
            &self.original
        } else {
            options.code = KernelCode::Pinned;
            match &mut self.pinned {
                Some(device) => device,
                none => none.insert(self.launch.open(&self.name, isolated(options.code)?)?),
            }
        };
        let judge = Judge::new(self.reference.clone(), options);
        let prepared = judge.prepare(case, device)?;
        let built = Arc::new(Built { judge, prepared, case: case.path.clone() });
        if is_reusable {
            if self.built.len() == KEPT_KERNELS {
                self.built.clear();
            }
            self.built.insert(signature, Arc::clone(&built));
        }
        Ok(built)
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
