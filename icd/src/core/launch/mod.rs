//! Launching a kernel, and reporting what it did.

mod capture;
mod inputs;
mod to_case;

use std::{
    io::{self, Write},
    sync::{Arc, Weak},
};

pub use capture::Capture;
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, cl_mem_flags};
use refkern_runtime::{Arg, Buffer, FindingKind, LaunchOptions, NdRange, Touch, backend::IeeeMode};

use super::{
    error::{Result, ensure, refuse},
    kernel::{Kernel, Value},
    lock,
    memory::{Area, Mem, Shared, Storage},
    order::Turn,
    platform::Platform,
    program::Entry,
};

/// The sizes of a launch, as the program gave them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sizes {
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
}

impl Sizes {
    fn range(&self) -> NdRange {
        let range = self.local.iter().fold(NdRange::new(&self.global), NdRange::local);
        self.offset.iter().fold(range, NdRange::offset)
    }
}

/// A kernel with the arguments that it had when it was enqueued, which it keeps alive.
pub struct Launch {
    entry: Arc<Entry>,
    sizes: Sizes,
    args: Vec<Bound>,
    /// What stored pointers may lead to.
    reached: Vec<Pointer>,
}

enum Bound {
    Bytes(Vec<u8>),
    Local(usize),
    Null,
    Pointer(Pointer),
}

struct Pointer {
    /// All that the kernel may reach from it.
    area: Area,
    address: u64,
    flags: cl_mem_flags,
    /// Kept, so that its destructor callbacks wait for the launch.
    owner: Option<Arc<Mem>>,
}

impl Pointer {
    fn to_buffer(mem: Arc<Mem>) -> Pointer {
        let (area, flags) = (mem.area.clone(), mem.flags);
        Pointer { address: area.addresses.start, area, flags, owner: Some(mem) }
    }

    fn to_shared(shared: &Shared, address: u64) -> Pointer {
        Pointer { area: shared.area.clone(), address, flags: shared.access_flags(), owner: None }
    }

    /// A pointer that is not null, and through which every access is out of bounds.
    fn to_nothing(platform: &Platform) -> Result<Pointer> {
        let area = Storage::tracked(platform, 0)?;
        Ok(Pointer { address: area.addresses.start, area, flags: 0, owner: None })
    }

    fn buffer(&self) -> Result<Buffer<u8>> {
        let buffer =
            self.area.buffer()?.slice((self.address - self.area.addresses.start) as usize..)?;
        Ok(if self.flags & CL_MEM_READ_ONLY != 0 { buffer.reporting_stores() } else { buffer })
    }

    fn is_write_only(&self) -> bool {
        self.flags & CL_MEM_WRITE_ONLY != 0
    }
}

impl Launch {
    pub fn new(kernel: &Kernel, sizes: Sizes) -> Result<Launch> {
        let (context, entry) = (&kernel.program.context, Arc::clone(&kernel.entry));
        let (platform, name) = (context.platform, &entry.info.name);
        let (needed, limit) = (kernel.local_bytes(), platform.device.info().max_local_bytes);
        ensure!(
            needed <= limit,
            CL_OUT_OF_RESOURCES,
            "kernel `{name}` needs {needed} bytes of local memory, and the device has {limit}"
        );
        let arguments = lock(&kernel.arguments).clone();
        let mut args = Vec::with_capacity(entry.params.len());
        for (index, (value, param)) in
            arguments.values.into_iter().zip(&entry.info.params).enumerate()
        {
            let or_freed = |pointer: Option<Pointer>| {
                pointer.map(Ok).unwrap_or_else(|| {
                    let topic = format!("the memory of argument {index} (`{}`) was freed before the launch was enqueued", param.name);
                    platform.reporter.mistake(FindingKind::UseAfterFree, Some(name), topic, "");
                    Pointer::to_nothing(platform)
                })
            };
            args.push(match value {
                None => refuse!(
                    CL_INVALID_KERNEL_ARGS,
                    "argument {index} (`{}`) of kernel `{name}` has not been set",
                    param.name
                ),
                Some(Value::Bytes(bytes)) => Bound::Bytes(bytes),
                Some(Value::Local(bytes)) => Bound::Local(bytes),
                Some(Value::Null) => Bound::Null,
                Some(Value::Stray) => Bound::Pointer(Pointer::to_nothing(platform)?),
                Some(Value::Buffer(mem)) => {
                    Bound::Pointer(or_freed(mem.upgrade().map(Pointer::to_buffer))?)
                }
                Some(Value::Shared(shared, at)) => {
                    Bound::Pointer(or_freed(shared.upgrade().map(|s| Pointer::to_shared(&s, at)))?)
                }
            });
        }
        let listed = arguments
            .listed_svm
            .iter()
            .chain(&arguments.listed_usm)
            .chain(&arguments.listed_buffers);
        let mut reached: Vec<_> = listed.filter_map(Weak::upgrade).collect();
        if !arguments.indirect_kinds.is_empty() {
            reached.extend(context.shared.all_of(&arguments.indirect_kinds));
        }
        let reached =
            reached.iter().map(|s| Pointer::to_shared(s, s.area.addresses.start)).collect();
        Ok(Launch { entry, sizes, args, reached })
    }

    pub fn run(&self, turn: &mut Turn<'_>) -> Result {
        let (platform, name) = (turn.context.platform, &self.entry.info.name);
        // The kernel is compiled here, and may be written out.
        let _mode = IeeeMode::enter();
        self.given().for_each(|pointer| pointer.area.storage.check_live(turn, Some(name)));
        let traced = self.traced(turn);
        let (args, options) = self.lower(platform, &traced)?;
        let snapshot = platform.capture.as_ref().and_then(|capture| capture.before(self, platform));
        let kernel = self.entry.compiled(platform)?;
        let event = platform.runner.launch_with(kernel, self.sizes.range(), &args, &options)?;
        let report = event.wait()?;
        turn.started = event.timing().map_or(turn.started, |timing| timing.started);

        if !report.output.is_empty() {
            // As with C's `printf`, a closed output is no fault of the kernel's.
            let mut output = io::stdout().lock();
            output.write_all(&report.output).and_then(|()| output.flush()).ok();
        }
        let news =
            report.findings.iter().filter(|finding| platform.reporter.finding(finding, name));
        let has_news = news.count() > 0;
        snapshot.inspect(|snapshot| snapshot.after(has_news, platform));
        traced.iter().for_each(|storage| self.check(turn, storage, &report.touches));
        let has_ended = report.findings.iter().all(|finding| finding.kind != FindingKind::Timeout);
        ensure!(has_ended, CL_OUT_OF_RESOURCES, "kernel `{name}` was stopped at the time limit");
        Ok(())
    }

    /// The allocations that it knows by their addresses.
    pub fn shared_memory(&self) -> impl Iterator<Item = &Arc<Storage>> {
        self.pointers()
            .filter(|pointer| pointer.owner.is_none())
            .map(|pointer| &pointer.area.storage)
    }

    fn given(&self) -> impl Iterator<Item = &Pointer> {
        self.args.iter().filter_map(|arg| match arg {
            Bound::Pointer(pointer) => Some(pointer),
            _ => None,
        })
    }

    fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.given().chain(&self.reached)
    }

    /// The allocations where a mistake of the host's depends on what the kernel touches.
    fn traced(&self, turn: &Turn<'_>) -> Vec<&Arc<Storage>> {
        let context = turn.context;
        if !context.platform.settings.checked {
            return Vec::new();
        }
        let may_conflict =
            context.has_unordered_commands() || context.affords_foresight(self.tracing_cost());
        let is_wanted = |pointer: &&Pointer| {
            may_conflict || pointer.is_write_only() || pointer.area.storage.is_mapped()
        };
        let mut traced: Vec<_> =
            self.pointers().filter(is_wanted).map(|p| &p.area.storage).collect();
        traced.sort_by_key(|storage| Arc::as_ptr(storage));
        traced.dedup_by_key(|storage| Arc::as_ptr(storage));
        traced
    }

    /// A guess at the bytes that a trace would go through. With a loop, each work-item may read all.
    fn tracing_cost(&self) -> u64 {
        const STRAIGHT_LINE_BYTES: u64 = 128;
        let bytes = self.pointers().map(|pointer| pointer.area.storage.bytes.len() as u64).sum();
        let each = if self.entry.has_loops { bytes } else { STRAIGHT_LINE_BYTES };
        let by_items = self.sizes.global.iter().fold(each, |all, &n| all.saturating_mul(n as u64));
        by_items.saturating_add(bytes)
    }

    fn lower(
        &self,
        platform: &Platform,
        traced: &[&Arc<Storage>],
    ) -> Result<(Vec<Arg>, LaunchOptions)> {
        let settings = &platform.settings;
        let mut options =
            LaunchOptions::new().checked(settings.checked).time_limit(settings.time_limit);
        for pointer in &self.reached {
            options = options.reach(&pointer.buffer()?);
        }
        options = traced.iter().fold(options, |options, storage| options.trace(&storage.bytes));
        let args = self.args.iter().map(|arg| {
            Ok(match arg {
                Bound::Bytes(bytes) => Arg::bytes(bytes),
                Bound::Local(bytes) => Arg::local_bytes(*bytes),
                Bound::Null => Arg::null(),
                Bound::Pointer(pointer) => pointer.buffer()?.into(),
            })
        });
        Ok((args.collect::<Result<_>>()?, options))
    }

    fn check(&self, turn: &Turn<'_>, storage: &Storage, touches: &[Touch]) {
        let name = Some(self.entry.info.name.as_str());
        let is_here = |touch: &&Touch| storage.addresses.contains(&touch.addresses.start);
        let touches: Vec<Touch> = touches.iter().filter(is_here).cloned().collect();
        storage.check_mappings(turn, name, &touches);
        storage.check_order(turn, name, &touches);

        // Another pointer to the same bytes may have the right to read them.
        let is_forbidden = |read: &&Touch| {
            self.pointers()
                .all(|other| other.is_write_only() || !other.area.overlaps(&read.addresses))
        };
        let reads = touches.iter().filter(|touch| !touch.writes).filter(is_forbidden);
        for (arg, param) in self.args.iter().zip(&self.entry.info.params) {
            if let Bound::Pointer(pointer @ Pointer { area, .. }) = arg
                && pointer.is_write_only()
                && let Some(read) = reads.clone().find(|read| area.overlaps(&read.addresses))
            {
                let topic = format!(
                    "the kernel reads `{}`, which the host made CL_MEM_WRITE_ONLY",
                    param.name
                );
                let first = read.addresses.start.saturating_sub(area.addresses.start);
                let reporter = &turn.context.platform.reporter;
                reporter.mistake(
                    FindingKind::HostMisuse,
                    name,
                    topic,
                    &format!(" (from byte {first})"),
                );
            }
        }
    }
}
