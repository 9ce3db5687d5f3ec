//! Running a launch again, traced and on scratch memory, to learn which bytes it touched.
//!
//! That depends only on the launch's sizes and arguments, and on the contents of the memory that
//! [steers](refkern_ir::Use::steers) it. All other memory may as well hold zeros.

use std::{
    ops::Range,
    ptr::NonNull,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use refkern_runtime::{
    Arg, Buffer, FindingKind, LaunchOptions,
    backend::{IeeeMode, LaunchArg},
    task,
};

use super::{Launch, Pointer, Sizes};
use crate::core::{
    memory::{ALIGNMENT, Access, Contents, Footprint, Scratch, len_of},
    platform::Platform,
    program::Entry,
};

/// A replay may take this long, and this many times as long as the launch took. It has a limit
/// because a faulty program may have changed its host memory, so that a loop no longer ends.
const LEAST_TIME: Duration = Duration::from_secs(10);
const SLOWDOWN: u32 = 1000;

/// It holds none of the program's objects alive.
pub struct Replay {
    entry: Arc<Entry>,
    sizes: Sizes,
    args: Vec<LaunchArg<View>>,
    variables: Option<Range<u64>>,
    reached: Vec<View>,
    steering: Vec<Arc<Contents>>,
    time_limit: Duration,
    touches: OnceLock<Option<Vec<Access>>>,
}

/// A pointer, by its addresses.
#[derive(PartialEq)]
struct View {
    memory: Range<u64>,
    window: Range<u64>,
    address: u64,
}

/// Scratch memory that the kernel sees at `addresses`.
struct StandIn {
    addresses: Range<u64>,
    // Declared before the bytes, which it must not outlive.
    buffer: Buffer<u8>,
    _bytes: Scratch,
}

impl Replay {
    /// `steering` was kept before the launch, which then ran for `duration`.
    pub(super) fn new(launch: &Launch, steering: Vec<Arc<Contents>>, duration: Duration) -> Replay {
        Replay {
            entry: Arc::clone(&launch.entry),
            sizes: launch.sizes.clone(),
            args: launch.args.iter().map(|arg| arg.map(View::of)).collect(),
            variables: launch.variables.as_ref().map(|area| area.addresses.clone()),
            reached: launch.reached.iter().filter(|p| p.is_used()).map(View::of).collect(),
            steering,
            time_limit: LEAST_TIME.saturating_add(duration.saturating_mul(SLOWDOWN)),
            touches: OnceLock::new(),
        }
    }

    /// Whether it is sure to touch the same bytes as `other`.
    pub fn repeats(&self, other: &Replay) -> bool {
        Arc::ptr_eq(&self.entry, &other.entry)
            && (&self.sizes, &self.args, &self.reached)
                == (&other.sizes, &other.args, &other.reached)
            && self.steering.iter().map(Arc::as_ptr).eq(other.steering.iter().map(Arc::as_ptr))
    }

    /// What the launch touched in the memory at `addresses`, unless that can no longer be found
    /// out.
    pub fn footprint(&self, platform: &Platform, addresses: &Range<u64>) -> Option<Footprint> {
        let touches = self.touches.get_or_init(|| self.run(platform)).as_ref()?;
        Some(Footprint::of_trace(touches, addresses))
    }

    fn run(&self, platform: &Platform) -> Option<Vec<Access>> {
        let _mode = IeeeMode::enter();
        let given = self.args.iter().filter_map(LaunchArg::pointer);
        let mut memories: Vec<StandIn> = Vec::new();
        for view in given.chain(&self.reached) {
            if memories.iter().all(|known| known.addresses != view.memory) {
                memories.push(self.stand_in(platform, &view.memory)?);
            }
        }
        let mut options = LaunchOptions::new().time_limit(self.time_limit);
        for view in &self.reached {
            options = options.reach(&view.buffer(&memories)?);
        }
        options = memories.iter().fold(options, |options, memory| options.trace(&memory.buffer));
        let args = self
            .args
            .iter()
            .map(|arg| arg.try_map(|view| view.buffer(&memories).ok_or(())).ok().map(Arg::from));
        let args = args.collect::<Option<Vec<_>>>()?;
        let variables = memories.iter().find(|own| Some(&own.addresses) == self.variables.as_ref());
        let kernel = self.entry.compiled(platform, variables.map(|own| &own.buffer)).ok()?;
        let range = self.sizes.range(platform);
        let report = task::launch(&kernel, &range, &args, &options, &mut Instant::now()).ok()?;
        if report.findings.iter().any(|finding| finding.kind == FindingKind::Timeout) {
            return None;
        }
        Some(report.touches)
    }

    fn stand_in(&self, platform: &Platform, addresses: &Range<u64>) -> Option<StandIn> {
        let (skipped, len) = (addresses.start as usize % ALIGNMENT, len_of(addresses));
        let mut scratch = Scratch::zeroed(skipped + len).ok()?;
        let bytes = &mut scratch.bytes_mut()[skipped..];
        for contents in &self.steering {
            let Range { start, end } = contents.addresses;
            if addresses.start <= start && end <= addresses.end {
                let part = (start - addresses.start) as usize..(end - addresses.start) as usize;
                if !contents.copy_to(&mut bytes[part]) {
                    return None;
                }
            }
        }
        // SAFETY: the bytes are aligned as the addresses are, and only the buffer uses them. The
        // launch has ended when its call returns.
        let buffer =
            unsafe { platform.device.stand_in(NonNull::from(bytes).cast(), len, addresses.start) };
        Some(StandIn { addresses: addresses.clone(), buffer, _bytes: scratch })
    }
}

impl View {
    fn of(Pointer { area, address, .. }: &Pointer) -> View {
        let (memory, window) = (area.storage.addresses.clone(), area.addresses.clone());
        View { memory, window, address: *address }
    }

    fn buffer(&self, memories: &[StandIn]) -> Option<Buffer<u8>> {
        let memory = memories.iter().find(|memory| memory.addresses == self.memory)?;
        let offset = (self.window.start - self.memory.start) as usize;
        let window = memory.buffer.sub_buffer(offset..offset + len_of(&self.window)).ok()?;
        window.slice((self.address - self.window.start) as usize..).ok()
    }
}
