//! Trying seeds on refkern's own engines.

use std::sync::{Mutex, PoisonError};

use refkern_case::Case;
use refkern_runtime::{DeviceInfo, DeviceKind};

use super::{
    Campaign, case_of,
    error::Result,
    record::Symptom,
    subject::{Outcome, Run, Subject},
    worker::{self, Worker},
};
use crate::{
    Features, SelfCheck,
    reduce::{ReduceOptions, Reduced, reduce},
};

pub(super) struct Engines {
    place: Place,
    info: DeviceInfo,
    features: Features,
}

enum Place {
    Here(SelfCheck),
    Worker(Box<Mutex<Worker>>),
}

impl Engines {
    pub fn new(campaign: &Campaign) -> Result<Engines> {
        let info = DeviceInfo::new("engines", DeviceKind::Cpu);
        let place = match &campaign.engines_worker {
            Some((program, args)) => Place::Worker(Mutex::new(Worker::new(program, args)).into()),
            None => Place::Here(SelfCheck::new()?),
        };
        Ok(Engines { place, features: campaign.features_for(&info), info })
    }

    fn symptom(&self, seed: u64, case: &Case) -> Result<Option<Symptom>> {
        Ok(match &self.place {
            Place::Here(check) => worker::examine(check, seed, case),
            Place::Worker(worker) => {
                worker.lock().unwrap_or_else(PoisonError::into_inner).examine(seed, case)?
            }
        })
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
        let Some(symptom) = self.symptom(seed, case)? else { return Ok(Outcome::Agreed) };
        Ok(Outcome::Failed(Box::new(case.clone()), symptom))
    }

    fn reduce(&self, seed: u64, case: &Case, options: &ReduceOptions<'_>) -> Option<Reduced> {
        let culprit = |case: &Case| {
            let symptom = self.symptom(seed, case).ok()??;
            Some(symptom.details.split_once(':')?.0.to_owned())
        };
        let first = culprit(case)?;
        reduce(case, |candidate| culprit(candidate).as_ref() == Some(&first), options).ok()
    }
}
