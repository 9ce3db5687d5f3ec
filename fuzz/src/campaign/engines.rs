//! Trying seeds on refkern's own engines.

use refkern_case::Case;
use refkern_runtime::{DeviceInfo, DeviceKind};

use super::{
    Campaign, case_of,
    error::Result,
    record::{FailureKind, Symptom},
    subject::{Outcome, Run, Subject},
};
use crate::{
    Features, SelfCheck,
    reduce::{ReduceOptions, Reduced, reduce},
};

pub(super) struct Engines {
    check: SelfCheck,
    info: DeviceInfo,
    features: Features,
}

impl Engines {
    pub fn new(campaign: &Campaign) -> Result<Engines> {
        let info = DeviceInfo::new("engines", DeviceKind::Cpu);
        Ok(Engines { check: SelfCheck::new()?, features: campaign.features_for(&info), info })
    }
}

impl Subject for Engines {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn features(&self) -> &Features {
        &self.features
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn try_seeds(&mut self, seeds: &[u64], run: &dyn Run) -> Result<()> {
        let outcome = |seed| self.examine(seed, &case_of(seed, &self.features));
        seeds.iter().try_for_each(|&seed| run.report(seed, outcome(seed)?))
    }

    /// Nothing is discarded: a case that has a finding is the generator's failure or the checker's.
    fn examine(&self, seed: u64, case: &Case) -> Result<Outcome> {
        let Err(disagreement) = self.check.check(case, seed) else { return Ok(Outcome::Agreed) };
        let symptom = Symptom { kind: FailureKind::WrongResult, details: disagreement.to_string() };
        Ok(Outcome::Failed(Box::new(case.clone()), symptom))
    }

    fn reduce(&self, seed: u64, case: &Case, options: &ReduceOptions<'_>) -> Option<Reduced> {
        let culprit = |case: &Case| self.check.check(case, seed).err().map(|found| found.engine);
        let first = culprit(case)?;
        reduce(case, |candidate| culprit(candidate).as_ref() == Some(&first), options).ok()
    }
}
