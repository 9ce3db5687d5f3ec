//! `--known`, `--save-known` and `--sarif`: which findings fail a run, and the files that list them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use refkern_report::{Fault, Known, sarif};

use crate::{destination::Destination, output::warn};

#[derive(clap::Args)]
pub struct GateFlags {
    /// Count the findings that this file lists, without failing for them
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Write this run's findings to a file for --known
    #[arg(long, value_name = "FILE")]
    save_known: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

#[derive(Default)]
pub struct Gate {
    known: Known,
    /// Each with whether it is known.
    findings: Vec<(Fault, bool)>,
    save_known: Option<Destination>,
    sarif: Option<Destination>,
}

impl GateFlags {
    /// `spare` refuses a destination that is one of the command's other inputs.
    pub fn open(&self, spare: impl Fn(&Destination) -> Result<()>) -> Result<Gate> {
        let open = |flag, path: &Option<PathBuf>| {
            let destination =
                path.as_deref().map(|path| Destination::new(flag, path)).transpose()?;
            destination.iter().try_for_each(&spare).map(|()| destination)
        };
        let (save_known, sarif) =
            (open("--save-known", &self.save_known)?, open("--sarif", &self.sarif)?);
        sarif
            .iter()
            .try_for_each(|sarif| sarif.spare(self.known.iter().chain(&self.save_known)))?;
        anyhow::ensure!(
            self.sarif.is_none() || self.sarif != self.save_known,
            "--sarif and --save-known name the same file"
        );
        let known = self.known.as_deref().map(Known::read).transpose()?.unwrap_or_default();
        Ok(Gate { known, findings: Vec::new(), save_known, sarif })
    }

    /// The file that `--known` reads.
    pub fn input(&self) -> Option<&Path> {
        self.known.as_deref()
    }
}

impl Gate {
    /// Takes a finding, and gives whether it is known.
    pub fn knows(&mut self, fault: &Fault) -> bool {
        let is_known = self.known.covers(fault);
        self.findings.push((fault.clone(), is_known));
        is_known
    }

    /// Names the stale entries, and writes the files. A run that `has_failed` to check everything
    /// says nothing of what is stale, and replaces no known findings.
    pub fn close(self, has_failed: bool) -> Result<()> {
        let logged = self.sarif.map_or(Ok(()), |file| file.write(sarif(&self.findings)));
        if has_failed {
            if self.save_known.is_some() {
                warn("warning: after an error, --save-known writes nothing");
            }
            return logged;
        }
        self.known.stale().for_each(|line| warn(format_args!("warning: {line}")));
        if let Some(file) = self.save_known {
            let new =
                self.findings.iter().filter(|(_, is_known)| !is_known).map(|(fault, _)| fault);
            file.write(self.known.with(new)?)?;
        }
        logged
    }
}
