//! Launching a kernel, and reporting what it did.

mod capture;
mod checks;
mod describe;
mod indirect;
mod inputs;
mod judged;
mod length;
mod replay;
mod stand_ins;
mod to_case;
mod write_back;

use std::{
    io::{self, Write},
    mem,
    ptr::NonNull,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use capture::Snapshot;
use checks::Checks;
use indirect::Indirect;
use judged::Trial;
pub use judged::max_group_size;
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, cl_mem_flags};
use refkern_ir::{ImageLayout, Use};
use refkern_runtime::{
    Arg, Buffer, FindingKind, LaunchOptions, NdRange, Touch,
    backend::{IeeeMode, LaunchArg, SlowNotice},
    task,
};
pub use replay::Replay;
use stand_ins::Missing;

use super::{
    call_site::CallSite,
    device::Device,
    error::{Blame, Error, Result, ensure, error, refuse},
    kernel::{Kernel, Target},
    lock,
    memory::{Area, Mem, Shared, Storage},
    order::Turn,
    platform::Platform,
    program::Entry,
};
use crate::record::Content;

/// After this long, a launch says where it is, so that a program that hangs shows why.
const SLOW: Duration = Duration::from_secs(10);

/// The sizes of a launch, as the program gave them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sizes {
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
}

impl Sizes {
    fn range(&self, platform: &Platform) -> NdRange {
        let range = NdRange::new(&self.global).sub_group_size(platform.sub_group_size());
        let range = self.local.iter().fold(range, NdRange::local);
        self.offset.iter().fold(range, NdRange::offset)
    }
}

/// A kernel with the arguments that it had when it was enqueued, which it keeps alive.
pub struct Launch {
    entry: Arc<Entry>,
    /// Its place among the launches of the process, from 1.
    number: u64,
    pub call_site: Arc<CallSite>,
    sizes: Sizes,
    compute_units: u32,
    args: Vec<LaunchArg<Pointer>>,
    /// The program's, on the queue's device.
    variables: Option<Area>,
    /// Those again, and what stored pointers may lead to.
    reached: Vec<Pointer>,
    /// More that they may lead to, until the launch runs.
    indirect: Option<Indirect>,
}

/// A pointer that keeps its memory alive.
struct Pointer {
    /// All that the kernel may reach from it.
    area: Area,
    address: u64,
    flags: cl_mem_flags,
    usage: Use,
    /// Its own allocation, where `area` is in one that joins several.
    joined_from: Option<Arc<Storage>>,
    /// Kept, so that its destructor callbacks wait for the launch.
    owner: Option<Arc<Mem>>,
    missing: Option<Missing>,
}

impl Pointer {
    fn new(area: Area, flags: cl_mem_flags, owner: Option<Arc<Mem>>) -> Pointer {
        let (address, usage) = (area.addresses.start, Use::default());
        Pointer { area, address, flags, usage, joined_from: None, owner, missing: None }
    }

    fn to_buffer(mem: Arc<Mem>) -> Pointer {
        Pointer::new(mem.area.clone(), mem.flags, Some(mem))
    }

    fn to_shared(shared: &Shared, address: u64) -> Pointer {
        Pointer { address, ..Pointer::new(shared.area.clone(), shared.access_flags(), None) }
    }

    /// A pointer that is not null, and through which every access is out of bounds.
    fn to_nothing(platform: &Platform, why: Missing) -> Result<Pointer> {
        Ok(Pointer { missing: Some(why), ..Pointer::new(Storage::tracked(platform, 0)?, 0, None) })
    }

    /// An image of zeros, which nothing else sees.
    fn to_blank(platform: &Platform, layout: &ImageLayout) -> Result<Pointer> {
        let area = Storage::tracked(platform, layout.bytes() as usize)?;
        area.buffer()?.write()?;
        Ok(Pointer::new(area, 0, None))
    }

    /// The allocation that the program made.
    fn home(&self) -> &Arc<Storage> {
        self.joined_from.as_ref().unwrap_or(&self.area.storage)
    }

    fn is_used(&self) -> bool {
        self.usage.reads || self.usage.writes
    }

    fn buffer(&self) -> Result<Buffer<u8>> {
        let buffer =
            self.area.buffer()?.slice((self.address - self.area.addresses.start) as usize..)?;
        if self.flags & CL_MEM_READ_ONLY == 0 {
            return Ok(buffer);
        }
        // A store is reported either way, and carried out unless it would crash the program.
        let must_drop_stores = self.usage.writes && !self.area.storage.is_writable();
        Ok(if must_drop_stores { buffer.read_only() } else { buffer.reporting_stores() })
    }

    fn is_write_only(&self) -> bool {
        self.flags & CL_MEM_WRITE_ONLY != 0
    }
}

impl Launch {
    pub fn new(kernel: &Kernel, device: &Device, sizes: Sizes) -> Result<Launch> {
        let (context, entry) = (&kernel.program.context, Arc::clone(kernel.entry_on(device)?));
        let (platform, name) = (context.platform, &*entry.name);
        let (needed, limit) = (kernel.local_bytes(&entry), platform.max_local_bytes());
        ensure!(
            needed <= limit,
            CL_OUT_OF_RESOURCES,
            "kernel `{name}` needs {needed} bytes of local memory, and the device has {limit}"
        );
        let arguments = lock(&kernel.arguments).clone();
        let mut args = Vec::with_capacity(entry.params.len());
        for (index, (value, param)) in arguments.values.iter().zip(&entry.info.params).enumerate() {
            let report_freed = |what: &str| {
                let topic = format!(
                    "the {what} of argument {index} (`{}`) was freed before the launch was enqueued",
                    param.name
                );
                platform.reporter.mistake(FindingKind::UseAfterFree, Some(name), topic, "");
            };
            let or_freed = |pointer: Option<Pointer>| {
                pointer.map(Ok).unwrap_or_else(|| {
                    report_freed("memory");
                    match value {
                        Some(LaunchArg::Image(_, layout)) => Pointer::to_blank(platform, layout),
                        _ => Pointer::to_nothing(platform, Missing::Freed),
                    }
                })
            };
            if arguments.samplers.get(&index).is_some_and(|sampler| sampler.strong_count() == 0) {
                report_freed("sampler");
            }
            let Some(value) = value else {
                refuse!(
                    CL_INVALID_KERNEL_ARGS,
                    "argument {index} (`{}`) of kernel `{name}` has not been set",
                    param.name
                )
            };
            args.push(value.try_map(|target| match target {
                Target::Stray => Pointer::to_nothing(platform, Missing::Stray),
                Target::Buffer(mem) => or_freed(mem.upgrade().map(Pointer::to_buffer)),
                Target::Shared(shared, at) => {
                    or_freed(shared.upgrade().map(|shared| Pointer::to_shared(&shared, *at)))
                }
            })?);
        }
        let listed = arguments
            .listed_svm
            .iter()
            .chain(&arguments.listed_usm)
            .chain(&arguments.listed_buffers);
        let listed = listed
            .filter_map(Weak::upgrade)
            .map(|s| Pointer::to_shared(&s, s.area.addresses.start));
        let variables = entry.variables.memory(platform, device)?;
        let reached = variables
            .iter()
            .map(|area| Pointer::new(area.clone(), 0, None))
            .chain(listed)
            .collect();
        let kinds = Some(arguments.indirect_kinds).filter(|kinds| !kinds.is_empty());
        let indirect = kinds.map(|kinds| Indirect { context: Arc::clone(context), kinds });
        let compute_units = device.compute_units(platform);
        static ENQUEUED: AtomicU64 = AtomicU64::new(0);
        let (number, call_site) = (ENQUEUED.fetch_add(1, Relaxed) + 1, Arc::new(CallSite::here()));
        let mut launch = Launch {
            entry,
            number,
            call_site,
            sizes,
            compute_units,
            args,
            variables,
            reached,
            indirect,
        };
        launch.join_host_memory(platform);
        launch.note_usage();
        Ok(launch)
    }

    fn note_usage(&mut self) {
        let usage = self.entry.usage();
        for (index, arg) in self.args.iter_mut().enumerate() {
            if let Some(pointer) = arg.pointer_mut() {
                pointer.usage = usage.of_param(index);
            }
        }
        self.reached.iter_mut().for_each(|pointer| pointer.usage = usage.of_reached());
    }

    pub fn is_indirect(&self) -> bool {
        self.indirect.is_some()
    }

    /// Whether the host may work with it while it runs.
    pub fn is_beside_the_host(&self) -> bool {
        self.pointers().any(|pointer| pointer.area.storage.has_atomics)
    }

    pub fn run(mut self, turn: &mut Turn<'_>) -> Result {
        self.call_site.begin();
        self.reach_indirectly()?;
        let lift = |Pointer { area, .. }: &Pointer| {
            area.storage.lift_canaries(turn.platform, &area.storage.addresses, false)
        };
        let used = self.pointers().filter(|pointer| pointer.is_used());
        let _lifted = used.map(lift).collect::<Result<Vec<_>>>()?;
        self.run_and_report(turn)
    }

    fn run_and_report(&self, turn: &mut Turn<'_>) -> Result {
        let (platform, name) = (turn.platform, &*self.entry.name);
        // The kernel is compiled here, and may be written out.
        let _mode = IeeeMode::enter();
        self.given().for_each(|pointer| pointer.area.storage.check_live(turn, &self.command()));
        let checks = Checks::before(self, turn);
        let (args, options) = self.lower(platform)?;
        let trial = Trial::before(self, platform);
        let traced = checks.traced().chain(trial.iter().flat_map(Trial::traced));
        let options = traced.fold(options, |options, storage| options.trace(&storage.bytes));
        let options = options.slow_notice(self.slow_notice(platform));
        let options = self.counting(platform).into_iter().fold(options, LaunchOptions::counting);
        let snapshot = Snapshot::before(self, platform);
        let (kernel, range) = (&self.compiled(platform)?, &self.sizes.range(platform));
        if let Some(caller) = turn.caller.filter(|_| !self.needs_the_host_still(platform)) {
            // This validates and compiles the launch, while its call can still give an error.
            task::reach(kernel, range, &args, &options)?;
            caller.let_go();
        }
        let mut report = task::launch(kernel, range, &args, &options, turn.started)?;
        let duration = turn.started.elapsed();
        self.note_duration(duration);
        report.findings.iter_mut().for_each(|finding| self.reword(finding));

        let judged = trial.map(|trial| trial.after(&report));
        let printed = judged.as_ref().and_then(|own| own.output.as_ref()).unwrap_or(&report.output);
        if !printed.is_empty() {
            // As with C's `printf`, a closed output is no fault of the kernel's.
            let mut output = io::stdout().lock();
            output.write_all(printed).and_then(|()| output.flush()).ok();
        }
        let new_faults = report.findings.iter().filter(|finding| {
            platform.reporter.finding(finding, name, |fault| self.describe(fault))
        });
        let is_worth_saving =
            new_faults.count() > 0 || judged.as_ref().is_some_and(|own| own.is_worth_saving);
        let case = snapshot.filter(|_| is_worth_saving).and_then(|own| own.save(platform));
        judged.into_iter().for_each(|own| own.tell(platform, case.clone()));
        checks.after(turn, &report, duration)?;
        if report.findings.iter().any(|finding| finding.kind == FindingKind::Timeout) {
            let why = error!(CL_OUT_OF_RESOURCES, "kernel `{name}` was stopped at the time limit");
            return Err(Error { blame: Blame::Kernel, ..why });
        }
        Ok(())
    }

    /// The allocations that it knows by their addresses.
    pub fn shared_memory(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.pointers()
            .filter(|pointer| pointer.owner.is_none())
            .map(|pointer| &pointer.area.storage)
    }

    fn given(&self) -> impl Iterator<Item = &Pointer> {
        self.args.iter().filter_map(LaunchArg::pointer)
    }

    fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.given().chain(&self.reached)
    }

    /// Makes buffers over the same host bytes into one allocation, so that the kernel's checks
    /// know that they alias.
    fn join_host_memory(&mut self, platform: &Platform) {
        let given = self.args.iter_mut().filter_map(LaunchArg::pointer_mut);
        let all = given.chain(&mut self.reached);
        let mut borrowed: Vec<_> = all.filter(|p| p.area.storage.is_borrowed()).collect();
        borrowed.sort_by_key(|pointer| pointer.area.storage.addresses.start);
        let mut rest = &mut borrowed[..];
        while let Some(first) = rest.first().map(|pointer| pointer.area.storage.whole()) {
            let (mut end, mut count) = (first.addresses.end, 0);
            while let Some(next) = rest.get(count).filter(|p| p.area.storage.addresses.start < end)
            {
                (end, count) = (end.max(next.area.storage.addresses.end), count + 1);
            }
            let overlapping;
            (overlapping, rest) = rest.split_at_mut(count);
            if overlapping.iter().any(|p| !Arc::ptr_eq(&p.area.storage, &first.storage))
                && let Some(start) = NonNull::new(first.pointer())
            {
                let len = (end - first.addresses.start) as usize;
                // SAFETY: each byte is one of the storages', which the pointers go on holding.
                let joined = unsafe { Storage::borrowed(platform, start, len) }.storage;
                for pointer in overlapping {
                    let own = mem::replace(&mut pointer.area.storage, Arc::clone(&joined));
                    pointer.joined_from = Some(own);
                }
            }
        }
    }

    fn compiled(&self, platform: &Platform) -> Result<refkern_runtime::Kernel> {
        self.entry.compiled(platform, self.variables.as_ref().map(|area| &area.storage.bytes))
    }

    fn slow_notice(&self, platform: &'static Platform) -> SlowNotice {
        let name = Arc::clone(&self.entry.name);
        SlowNotice::new(SLOW, move |place| {
            let place = place.map_or(String::new(), |place| {
                format!(", and is at {}:{}", place.file, place.line)
            });
            let message = format!("kernel `{name}` has run for {} s{place}", SLOW.as_secs());
            platform.reporter.tell(Content::Slow { message });
        })
    }

    /// What the kernel may touch, if that can be told without running it.
    fn reach(&self, platform: &Platform) -> Option<Vec<Touch>> {
        // The launch itself will meet any error again, and report it.
        let ((args, options), kernel) =
            (self.lower(platform).ok()?, &self.compiled(platform).ok()?);
        task::reach(kernel, &self.sizes.range(platform), &args, &options).ok()?
    }

    fn lower(&self, platform: &Platform) -> Result<(Vec<Arg>, LaunchOptions)> {
        let settings = &platform.settings;
        let mut options = LaunchOptions::new()
            .checked(settings.checked)
            .time_limit(settings.time_limit)
            .compute_units(self.compute_units);
        if self.is_beside_the_host() {
            options = options.beside_the_host();
        }
        for pointer in &self.reached {
            options = options.reach(&pointer.buffer()?);
        }
        let args = self.args.iter().map(|arg| arg.try_map(Pointer::buffer).map(Arg::from));
        Ok((args.collect::<Result<_>>()?, options))
    }
}
