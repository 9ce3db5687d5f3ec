//! `exec --device`: answers the platform, which asks for launches to be judged.

mod kernels;
mod pointers;
mod ruling;
mod transfers;

use std::{collections::HashMap, num::NonZeroU64, thread};

use anyhow::{Context, Result};
use refkern::{DeviceInfo, diff::DiffOptions};
use refkern_icd::{
    judging::{Asker, Request, Ruling, Server, Subject},
    record::Verdict,
};
use tempfile::TempDir;

use self::{kernels::Kernels, transfers::Transfers};
use crate::{
    diff::BoundFlags,
    options::{DEVICE_HELP, LaunchFlags},
    output::warn,
};

/// How many launches of one kernel are saved for what the device did.
const SAVED_OF_A_KERNEL: u64 = 16;

#[derive(clap::Args)]
pub struct JudgeFlags {
    #[arg(
        long,
        value_name = "D",
        conflicts_with_all = ["no_check", "device_type", "like"],
        help = format!("Run kernels on this device, and judge each launch: {DEVICE_HELP}")
    )]
    pub device: Option<String>,
    /// Judge only kernels whose names contain this; once for each
    #[arg(long, value_name = "TEXT", requires = "device")]
    judge_only: Vec<String>,
    /// Judge the first launch of each kernel, and then one in N
    #[arg(long, value_name = "N", requires = "device")]
    judge_every: Option<NonZeroU64>,
    #[command(flatten)]
    bounds: BoundFlags,
}

/// A judge at work, on a thread that ends with the process.
pub struct Running {
    pub device: DeviceInfo,
    /// What the platform needs in its variable to find it.
    pub address: std::ffi::OsString,
    _folder: TempDir,
}

impl JudgeFlags {
    /// `None` without `--device`.
    pub fn start(&self, launch: LaunchFlags, mut options: DiffOptions) -> Result<Option<Running>> {
        let Some(name) = &self.device else {
            anyhow::ensure!(self.bounds.is_empty(), "--bound needs --device");
            return Ok(None);
        };
        self.bounds.state(&mut options)?;
        let kernels = Kernels::open(name, launch, options)?;
        let folder = super::temporary_folder()?;
        let server = Server::new(folder.path()).context("cannot listen for launches to judge")?;
        let running = Running {
            device: kernels.device.info().clone(),
            address: server.to_env(),
            _folder: folder,
        };
        let mut judge = Judge {
            kernels,
            transfers: Transfers::on(name),
            only: self.judge_only.clone(),
            every: self.judge_every.map_or(1, NonZeroU64::get),
            launches: HashMap::new(),
            saved: HashMap::new(),
        };
        thread::Builder::new().spawn(move || {
            // Once the socket is closed, the platform reports each launch that it cannot send.
            if let Err(why) = judge.serve(&server) {
                warn(format_args!("refkern: cannot go on judging: {why}"));
            }
        })?;
        Ok(Some(running))
    }
}

struct Judge {
    kernels: Kernels,
    transfers: Option<Transfers>,
    only: Vec<String>,
    every: u64,
    /// By the kernel's name.
    launches: HashMap<String, u64>,
    /// By the kernel's fingerprint.
    saved: HashMap<u64, u64>,
}

impl Judge {
    fn serve(&mut self, server: &Server) -> Result<()> {
        loop {
            let Some((request, blocks, asker)) = server.accept()? else { continue };
            match request {
                Request::Choose { kernel } => asker.reply(&self.choose(kernel), &[]),
                Request::Transfer(call) => {
                    asker.reply(&self.transfers.as_mut().map(|all| all.rule(call)), &[])
                }
                Request::GroupSize(subject) => asker.reply(&self.group_size(&subject), &[]),
                Request::Launch(subject) => self.launch(&subject, &blocks, asker),
                Request::LaunchWithPointers { subject, addresses, has_variables } => {
                    let ruled = self.kernels.with(&subject, |case, built| {
                        pointers::rule(case, built, (&addresses, has_variables), &blocks)
                    });
                    let (ruling, output) = ruled.unwrap_or_else(|why| (unjudged(why), None));
                    asker.reply(&ruling, output.as_deref().as_slice());
                }
            }
        }
    }

    fn choose(&mut self, kernel: String) -> Option<u64> {
        let is_named = self.only.is_empty() || self.only.iter().any(|text| kernel.contains(text));
        let number = self.launches.entry(kernel).or_default();
        *number += 1;
        (is_named && (*number - 1).is_multiple_of(self.every)).then_some(*number)
    }

    fn group_size(&mut self, subject: &Subject) -> Option<u64> {
        let limit = self.kernels.with(subject, |_, built| {
            Ok(built.prepared.kernel().map(|kernel| kernel.max_group_size()))
        });
        limit.ok()?
    }

    fn launch(&mut self, subject: &Subject, expected: &[Vec<u8>], asker: Asker) {
        let judged = self.kernels.with(subject, |case, built| {
            let (judgement, results) =
                built.judge.launch_prepared(case, &built.prepared, expected)?;
            let mut ruling = ruling::of(&judgement, |text| built.without_scratch(text));
            if built.was_refused {
                ruling.reason += ", as emitted code, since the driver refused the module";
            }
            Ok((ruling, results))
        });
        let (mut ruling, results) = judged.unwrap_or_else(|why| (unjudged(why), None));
        if ruling.is_worth_saving {
            let saved = self.saved.entry(subject.fingerprint).or_default();
            *saved += 1;
            ruling.is_worth_saving = *saved <= SAVED_OF_A_KERNEL;
        }
        let mut blocks: Vec<&[u8]> = Vec::new();
        // The platform's run had no fault, so an undefined case is not what the program launched.
        if let Some(results) = results.as_ref().filter(|_| ruling.verdict != Verdict::Undefined) {
            let buffers = results.buffers.iter().map(|bytes| &**bytes);
            blocks.push(&results.output);
            if !buffers.clone().eq(expected) {
                blocks.extend(buffers);
            }
        }
        asker.reply(&ruling, &blocks);
    }
}

fn unjudged(why: String) -> Ruling {
    let mut lines = why.lines().map(str::to_owned);
    let reason = format!("it cannot run on the device: {}", lines.next().unwrap_or_default());
    Ruling { details: lines.collect(), ..Ruling::new(Verdict::Undecided, reason) }
}
