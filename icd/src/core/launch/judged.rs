//! Under `exec --device`, having a launch run on that device too, and judged.
//!
//! The launch first runs here, checked. So a kernel with a fault never reaches the device, and
//! what the device computes can be compared at once with what the reference did.

use std::{io, iter::zip, path::PathBuf, sync::Arc};

use refkern_runtime::{Finding, FindingKind, Report};

use super::{
    Launch, Pointer,
    inputs::{Excerpt, Inputs},
    to_case::{write_case, write_program},
    write_back::{self, Versions},
};
use crate::{
    core::{
        memory::{Area, Storage, len_of},
        platform::Platform,
        program::{Entry, PointerSource},
    },
    judging::{Client, Request, Ruling, Subject},
    record::{Content, JudgedLaunch, Verdict},
};

const CASE: &str = "launch.toml";

/// The largest work-group for a kernel, which on the judged device may be less than for others.
pub fn max_group_size(entry: &Entry, platform: &Platform) -> u64 {
    let ask = |judge: &Client| -> io::Result<Option<u64>> {
        let folder = judge.scratch()?;
        let subject = Subject { fingerprint: entry.fingerprint(), case: folder.path().join(CASE) };
        write_program(entry, platform, &subject.case)?;
        Ok(judge.ask(&Request::GroupSize(subject), &[])?.0)
    };
    // A launch will meet the same failure, and report it.
    let theirs = entry.judged_group_size.get_or_init(|| ask(platform.judge.as_ref()?).ok()?);
    platform.device.info().max_group_size.min(theirs.unwrap_or(u64::MAX))
}

/// A launch that is to be judged, from before it runs here.
pub(super) struct Trial<'a> {
    launch: &'a Launch,
    platform: &'a Platform,
    judge: &'a Client,
    number: u64,
    inputs: Inputs,
    /// The memory that only stored pointers lead to, and then the variables', with their bytes.
    further: Vec<(&'a Area, Vec<u8>)>,
}

/// What became of it.
pub(super) struct Judged {
    record: JudgedLaunch,
    pub is_worth_saving: bool,
    /// What the device printed, if the program has its results.
    pub output: Option<Vec<u8>>,
}

impl<'a> Trial<'a> {
    /// `None` if the launch is not to be judged, or cannot be, which is then reported.
    pub fn before(launch: &'a Launch, platform: &'a Platform) -> Option<Trial<'a>> {
        let judge = platform.judge.as_ref()?;
        let start = || {
            let request = Request::Choose { kernel: launch.entry.name.to_string() };
            let (Some(number), _) = judge.ask(&request, &[])? else { return Ok(None) };
            let mut areas =
                Vec::from_iter(launch.pointers().map(|pointer| &pointer.area.addresses));
            areas.sort_by_key(|area| (area.start, area.end));
            areas.dedup();
            if let Some(Ruling { verdict, reason, details, .. }) =
                Ruling::if_too_large(areas.into_iter().map(len_of).sum(), platform.memory_bytes)
            {
                let kernel = launch.entry.name.to_string();
                let record =
                    JudgedLaunch { kernel, launch: number, verdict, reason, details, case: None };
                platform.reporter.tell(Content::Verdict(Box::new(record)));
                return Ok(None);
            }
            let inputs = Inputs::copy(launch, usize::MAX)?;
            let further = further_memory(launch, &inputs).chain(&launch.variables);
            let further =
                further.map(|area| Ok((area, bytes_of(area)?))).collect::<io::Result<_>>()?;
            Ok(Some(Trial { launch, platform, judge, number, inputs, further }))
        };
        start().inspect_err(|why| complain(launch, platform, why)).ok()?
    }

    /// The host or another command may write other parts of these meanwhile, so the launch's own
    /// stores must be known.
    pub fn traced(&self) -> impl Iterator<Item = &Arc<Storage>> {
        let written = self.launch.pointers().filter(|pointer| pointer.usage.writes);
        written.map(|pointer| &pointer.area.storage)
    }

    /// The launch has run here. Has it judged, and leaves the device's results in its memory.
    pub fn after(self, report: &Report) -> Judged {
        let (ruling, output) = match self.unfit(report) {
            Some(ruling) => (ruling, None),
            None => self.on_device(report).unwrap_or_else(|why| {
                complain(self.launch, self.platform, &why);
                (Ruling::new(Verdict::Undecided, "it did not reach the device"), None)
            }),
        };
        let Ruling { verdict, reason, details, is_worth_saving } = ruling;
        let (kernel, launch) = (self.launch.entry.name.to_string(), self.number);
        let record = JudgedLaunch { kernel, launch, verdict, reason, details, case: None };
        Judged { record, is_worth_saving, output }
    }

    /// The ruling on a launch that is not to be sent to the device.
    fn unfit(&self, report: &Report) -> Option<Ruling> {
        use FindingKind::{DivideByZero, InvalidConversion, Timeout};
        // These spoil one value, which the verdict allows for.
        let is_fault = |finding: &Finding| {
            !matches!(finding.kind, DivideByZero | InvalidConversion | Timeout)
                && !self.platform.reporter.allows(finding)
        };
        let (verdict, reason) = if report.findings.iter().any(is_fault) {
            (Verdict::Undefined, "the kernel has a fault, so nothing was judged")
        } else if report.findings.iter().any(|finding| finding.kind == Timeout) {
            (Verdict::Undecided, "the reference passed the time limit")
        } else if self.launch.is_beside_the_host() {
            (Verdict::Undecided, "it shares atomics with the host, so it cannot run elsewhere")
        } else {
            return None;
        };
        Some(Ruling::new(verdict, reason))
    }

    fn on_device(&self, report: &Report) -> io::Result<(Ruling, Option<Vec<u8>>)> {
        let Trial { launch, platform, judge, inputs, .. } = self;
        let folder = judge.scratch()?;
        let case = folder.path().join(CASE);
        write_case(launch, platform, inputs, &case)?;
        let subject = Subject { fingerprint: launch.entry.fingerprint(), case };

        let outputs = Inputs::copy(launch, usize::MAX)?;
        let has_new_variables = outputs.variables != inputs.variables;
        let mut buffers = Vec::from_iter(zip(&inputs.excerpts, outputs.excerpts).map(results));
        buffers.sort_by_key(|(before, _)| before.owner);
        let mut blocks = Vec::from_iter(buffers.iter().map(|(_, after)| &after[..]));

        let uses_stored_pointers = self.uses_stored_pointers(&buffers);
        let (mut ruling, replies): (Ruling, _) = if uses_stored_pointers {
            let further = self.further.iter();
            let addresses = buffers.iter().map(|(before, _)| before.addresses.clone());
            let addresses = addresses.chain(further.clone().map(|own| own.0.addresses.clone()));
            let (addresses, has_variables) = (addresses.collect(), launch.variables.is_some());
            let request = Request::LaunchWithPointers { subject, addresses, has_variables };
            let after = further.clone().map(|own| bytes_of(own.0));
            let after = after.collect::<io::Result<Vec<_>>>()?;
            blocks.extend(after.iter().chain(further.map(|own| &own.1)).map(Vec::as_slice));
            judge.ask(&request, &blocks)?
        } else {
            judge.ask(&Request::Launch(subject), &blocks)?
        };

        let mut replies = replies.into_iter();
        let (output, is_in_doubt) = (replies.next(), ruling.verdict == Verdict::Undecided);
        for ((before, reference), device) in zip(&buffers, replies) {
            let versions = Versions { before, reference, device: &device, is_in_doubt };
            write_back::device_results(launch, &versions, report)
                .map_err(|why| io::Error::other(why.reason))?;
        }
        if has_new_variables && !uses_stored_pointers && ruling.verdict == Verdict::Agrees {
            ruling.verdict = Verdict::Undecided;
            ruling.reason = "its buffers agree, but it also changes program-scope variables, \
                             which are not read back from the device"
                .into();
        }
        Ok((ruling, output))
    }

    /// Whether it may follow pointers that were in memory, or has left new ones there.
    fn uses_stored_pointers(&self, buffers: &[(&Excerpt, Vec<u8>)]) -> bool {
        let Some(is_address) = self.launch.address_test() else { return false };
        let has_new = |(before, after): &(&Excerpt, Vec<u8>)| {
            let old = before.bytes.as_deref().unwrap_or_default().as_chunks::<8>().0;
            let mut words = after.as_chunks().0.iter().enumerate();
            words.any(|(index, word)| old.get(index) != Some(word) && is_address(word))
        };
        let may_follow = self.launch.entry.pointer_source() != PointerSource::Values;
        may_follow && self.inputs.hold_pointers(self.launch) || buffers.iter().any(has_new)
    }
}

impl Judged {
    pub fn tell(self, platform: &Platform, case: Option<PathBuf>) {
        platform.reporter.tell(Content::Verdict(Box::new(JudgedLaunch { case, ..self.record })));
    }
}

/// What the reference left in a buffer, with zeros where a case would have them.
fn results((before, after): (&Excerpt, Excerpt)) -> (&Excerpt, Vec<u8>) {
    let mut bytes = after.bytes.unwrap_or_else(|| vec![0; len_of(&after.addresses)]);
    if before.bytes.is_none() {
        after.unwritten.into_iter().for_each(|run| bytes[run].fill(0));
    }
    (before, bytes)
}

fn further_memory<'a>(launch: &'a Launch, inputs: &Inputs) -> impl Iterator<Item = &'a Area> {
    let may_follow = launch.entry.pointer_source() != PointerSource::Values;
    let is_known = move |Pointer { area, .. }: &Pointer| {
        let in_case = inputs.excerpts.iter().map(|excerpt| &excerpt.addresses);
        let resident = launch.variables.iter().map(|variables| &variables.addresses);
        in_case.chain(resident).any(|addresses| area.overlaps(addresses))
    };
    let reached = launch.reached.iter().filter(move |own| may_follow && own.is_used());
    let mut areas = Vec::from_iter(reached.filter(|own| !is_known(own)).map(|own| &own.area));
    areas.sort_by_key(|area| area.addresses.start);
    areas.dedup_by_key(|area| area.addresses.start);
    areas.into_iter()
}

fn bytes_of(area: &Area) -> io::Result<Vec<u8>> {
    let buffer = area.buffer().map_err(|why| io::Error::other(why.reason))?;
    buffer.to_vec().map_err(io::Error::other)
}

fn complain(launch: &Launch, platform: &Platform, why: &io::Error) {
    let kernel = &launch.entry.name;
    platform.reporter.trouble(format!("a launch of `{kernel}` could not be judged: {why}"));
}
