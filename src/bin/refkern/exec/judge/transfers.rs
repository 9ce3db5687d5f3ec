//! A program's copies and fills, made again on the device.
//!
//! What a call does cannot depend on its bytes. So each is judged once, on test data that shows any
//! byte that goes astray, which a program's own zeros would not.

use std::collections::HashMap;

use anyhow::Result;
use refkern::{
    ErrorKind,
    opencl::{KernelCode, OpenClBackend},
};
use refkern_gpu_backend::{TransferCall, WrongBytes};
use refkern_icd::{judging::Ruling, record::Verdict};

use super::unjudged;
use crate::{
    options::{ENGINES, isolated},
    output::counted,
};

pub struct Transfers {
    device: String,
    opened: Option<OpenClBackend>,
    rulings: HashMap<TransferCall, Ruling>,
}

impl Transfers {
    /// `None` for one of refkern's engines, which have no such calls.
    pub fn on(device: &str) -> Option<Transfers> {
        (!ENGINES.contains(&device)).then(|| Transfers {
            device: device.to_owned(),
            opened: None,
            rulings: HashMap::new(),
        })
    }

    pub fn rule(&mut self, call: TransferCall) -> Ruling {
        if let Some(known) = self.rulings.get(&call) {
            return known.clone();
        }
        let mut ruling = self.judge(&call).unwrap_or_else(|why| unjudged(format!("{why:#}")));
        ruling.details.insert(0, format!("the call is for {call}"));
        self.rulings.insert(call, ruling.clone());
        ruling
    }

    fn judge(&mut self, call: &TransferCall) -> Result<Ruling> {
        let device = match &mut self.opened {
            Some(device) => device,
            none => none.insert(OpenClBackend::open(
                &self.device,
                &isolated(KernelCode::Original)?.opencl,
            )?),
        };
        Ok(match device.try_transfer(call) {
            Ok(None) => Ruling::new(Verdict::Agrees, "every byte is right".to_owned()),
            Ok(Some(WrongBytes { count, first, got, expected })) => Ruling {
                details: vec![format!(
                    "on test data, byte {first} is {got:#04x}, and must be {expected:#04x}"
                )],
                ..Ruling::new(Verdict::Violates, counted(count as u64, "wrong byte"))
            },
            Err(error) if error.kind() == ErrorKind::Crash => Ruling {
                details: error.to_string().lines().map(str::to_owned).collect(),
                ..Ruling::new(Verdict::Violates, "the driver crashed".to_owned())
            },
            Err(error) => return Err(error.into()),
        })
    }
}
