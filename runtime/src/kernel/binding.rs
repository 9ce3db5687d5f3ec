//! Checking a launch against its kernel, and handing it to the backend.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use refkern_ir::{ChannelOrder, ImageLayout, ImageType, Scalar, Space, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Arg, Kernel, LaunchOptions, aliased_images, check_local_bytes};
use crate::{
    Allow, Error, ErrorKind, Finding, FindingKind, Report, Result,
    backend::{Grid, Interrupt, Launch, LaunchArg, LaunchMemory, PointerArg, Shadow, SlowNotice},
    error::refuse,
    memory::{Allocation, View},
    scheduler::{Claims, Id},
    stats::Counting,
};

/// A kernel with valid arguments, whose allocations it keeps alive.
pub(crate) struct Binding {
    kernel: Kernel,
    args: Vec<LaunchArg>,
    memories: Vec<BoundMemory>,
    resident: Option<usize>,
    indices: FxHashMap<Id, usize>,
    time_limit: Option<Duration>,
    slow_notice: Option<SlowNotice>,
    interrupt: Option<Interrupt>,
    counting: Option<Counting>,
    checked: bool,
    is_repeatable: bool,
    compute_units: u32,
    allowed: Vec<Allow>,
    traced: Vec<Id>,
}

struct BoundMemory {
    allocation: Arc<Allocation>,
    /// Whether any view of it lets the kernel write.
    writable: bool,
    /// Whether a checked launch has it only through views that do not expect stores.
    reports_stores: bool,
}

impl Binding {
    pub fn new(kernel: &Kernel, args: &[Arg], options: &LaunchOptions) -> Result<Binding> {
        let (name, wanted) = (kernel.name(), kernel.function().params.len());
        if args.len() != wanted {
            let params: Vec<String> = (0..wanted).map(|at| describe_param(kernel, at)).collect();
            let (given, params, s) = (args.len(), params.join(", "), plural(wanted));
            refuse!(Argument, "kernel `{name}` takes {wanted} argument{s} ({params}), not {given}");
        }
        options.counting.iter().try_for_each(|counting| counting.model.check())?;
        let mut binding = Binding {
            kernel: kernel.clone(),
            args: Vec::with_capacity(wanted),
            memories: Vec::new(),
            resident: None,
            indices: FxHashMap::default(),
            time_limit: options.time_limit,
            slow_notice: options.slow_notice.clone(),
            interrupt: options.interrupt.clone(),
            counting: options.counting.clone(),
            checked: options.checked,
            is_repeatable: options.is_repeatable,
            compute_units: options.compute_units,
            allowed: options.allowed.clone(),
            traced: options.traced.clone(),
        };
        for (at, (param, given)) in kernel.function().params.iter().zip(args).enumerate() {
            let arg =
                binding.bind(kernel.function().type_of(param.value), given).map_err(|why| {
                    let param = describe_param(kernel, at);
                    Error::new(
                        why.kind(),
                        format!("argument {at} of kernel `{name}` ({param}) {why}"),
                    )
                })?;
            binding.args.push(arg);
        }
        for view in &options.reached {
            binding.memory_index(view, view.is_writable).map_err(|why| {
                Error::new(why.kind(), format!("a buffer that kernel `{name}` reaches {why}"))
            })?;
        }
        if let Some(memory) = kernel.instance().memory()? {
            binding.resident = Some(binding.memory_index(&memory.view, true)?);
        }
        let local_bytes =
            binding.args.iter().fold(kernel.compiled.local_bytes, |sum, arg| match arg {
                LaunchArg::Local(bytes) => sum.saturating_add(*bytes as u64),
                _ => sum,
            });
        check_local_bytes(kernel.device(), name, local_bytes)?;
        Ok(binding)
    }

    /// An error's message continues a sentence whose subject is the argument.
    fn bind(&mut self, ty: Type, Arg { given, number }: &Arg) -> Result<LaunchArg> {
        let types = &self.kernel.program().module().types;
        let space = types.pointee(ty).map(|(space, _)| space);
        Ok(match (space, given) {
            (_, LaunchArg::Sampler(sampler)) if ty == Type::Sampler => LaunchArg::Sampler(*sampler),
            (_, LaunchArg::Image(view, layout)) if let Type::Image(image) = ty => {
                self.check_image(image, layout, view)?;
                let writable = view.is_writable && image.access.writes();
                LaunchArg::Image(self.pointer(view, writable)?, *layout)
            }
            (None, LaunchArg::Value(bytes)) if !ty.is_opaque() => {
                check_value(ty, types.size(ty), bytes.len(), *number)?;
                LaunchArg::Value(bytes.clone())
            }
            (Some(Space::Local), LaunchArg::Local(0)) => {
                refuse!(Argument, "needs at least one byte of local memory")
            }
            (Some(Space::Local), LaunchArg::Local(bytes)) => LaunchArg::Local(*bytes),
            (Some(Space::Global | Space::Constant), LaunchArg::Null) => LaunchArg::Null,
            (Some(Space::Global), LaunchArg::Pointer(view)) => {
                LaunchArg::Pointer(self.pointer(view, view.is_writable)?)
            }
            (Some(Space::Constant), LaunchArg::Pointer(view)) => {
                let limit = self.kernel.device().info().max_constant_bytes;
                let bytes = view.bytes.len();
                if bytes as u64 > limit {
                    refuse!(Limit, "has {bytes} bytes, past the constant memory limit of {limit}");
                }
                LaunchArg::Pointer(self.pointer(view, false)?)
            }
            _ => {
                let wanted = match space {
                    None if ty == Type::Sampler => "a sampler",
                    None if ty.is_opaque() => "an image",
                    None => "a value",
                    Some(Space::Local) => "local memory",
                    Some(_) => "a buffer",
                };
                let given = match given {
                    LaunchArg::Value(..) => "a value",
                    LaunchArg::Local(_) => "local memory",
                    LaunchArg::Null => "a null pointer",
                    LaunchArg::Pointer(_) => "a buffer",
                    LaunchArg::Image(..) => "an image",
                    LaunchArg::Sampler(_) => "a sampler",
                };
                refuse!(Argument, "must be {wanted}, not {given}")
            }
        })
    }

    fn check_image(&self, ty: ImageType, layout: &ImageLayout, view: &View) -> Result<()> {
        if layout.kind != ty.kind {
            refuse!(Argument, "must be an {}, not an {}", ty.kind.name(), layout.kind.name());
        }
        if ty.is_depth && layout.format.order != ChannelOrder::Depth {
            refuse!(Argument, "must hold depths, not {}", layout.format);
        }
        if let Err(why) = layout.check() {
            refuse!(Argument, "is no image: {why}");
        }
        let (has, needs) = (view.bytes.len(), layout.bytes());
        if (has as u64) < needs {
            refuse!(Overrun, "needs {needs} bytes, and its buffer has {has}");
        }
        let fits = self.kernel.device().info().check_image(layout);
        fits.map_err(|why| Error::new(why.kind(), format!("cannot be given: {why}")))
    }

    fn pointer(&mut self, view: &View, writable: bool) -> Result<PointerArg> {
        let memory = self.memory_index(view, writable)?;
        let (offset, window) = (view.bytes.start, view.window.clone());
        let reports_stores = self.checked && view.reports_stores;
        Ok(PointerArg { memory, offset, window, writable, reports_stores })
    }

    fn memory_index(&mut self, view: &View, writable: bool) -> Result<usize> {
        let allocation = &view.allocation;
        match allocation.device() {
            None => refuse!(Argument, "is plain host memory, which kernels cannot reach"),
            Some(owner) if owner != self.kernel.device() => {
                refuse!(Argument, "belongs to another device, {}", owner.info().name)
            }
            Some(_) => {}
        }
        let index = *self.indices.entry(allocation.lock.id).or_insert_with(|| {
            let (allocation, reports_stores) = (Arc::clone(allocation), self.checked);
            self.memories.push(BoundMemory { allocation, writable: false, reports_stores });
            self.memories.len() - 1
        });
        self.memories[index].writable |= writable;
        self.memories[index].reports_stores &= view.reports_stores || !writable;
        Ok(index)
    }

    pub fn claims(&self) -> Claims {
        self.memories.iter().map(|bound| bound.allocation.claim(bound.writable)).collect()
    }

    /// Runs the kernel; the caller holds the locks of [`claims`](Self::claims).
    pub fn run(&self, grid: Grid, is_local_free: bool, started: &mut Instant) -> Result<Report> {
        let (shadows, executable) = (self.shadows(), &self.kernel.compiled.executable);
        let report = self.with_launch(grid, is_local_free, &shadows, |launch| {
            executable.prepare(launch)?;
            *started = Instant::now();
            let mut report = executable.run(launch)?;
            report.findings.extend(self.aliased_image());
            report
                .findings
                .retain(|finding| !self.allowed.iter().any(|allow| allow.covers(finding)));
            Ok(report)
        });
        for (shadow, bound) in shadows.into_iter().zip(&self.memories) {
            shadow.finish(self.checked, bound.writable);
        }
        report
    }

    fn aliased_image(&self) -> Option<Finding> {
        if !self.checked || !self.args.iter().any(|arg| matches!(arg, LaunchArg::Image(..))) {
            return None;
        }
        let (kernel, module) = (&self.kernel, self.kernel.program().module());
        let pair = aliased_images::first_pair(&self.args, module.usage(kernel.compiled.id))?;
        let [image, other] = <[usize; 2]>::from(pair)
            .map(|at| format!("argument {at} ({})", describe_param(kernel, at)));
        let message = format!(
            "{image} is an image of the same bytes as {other}, and the kernel writes one and uses \
             the other"
        );
        let mut finding = Finding::new(FindingKind::DataRace, message);
        finding.locations.extend(module.sources.locate(kernel.function().span));
        Some(finding)
    }

    /// What the kernel may touch, if its backend can tell.
    pub fn reach(&self, grid: Grid, is_local_free: bool) -> Result<Option<Vec<crate::Touch>>> {
        self.with_launch(grid, is_local_free, &self.shadows(), |launch| {
            self.kernel.compiled.executable.reach(launch)
        })
    }

    fn shadows(&self) -> SmallVec<[Shadow<'_>; 8]> {
        self.memories.iter().map(|bound| Shadow::new(&bound.allocation.shadow)).collect()
    }

    fn with_launch<T>(
        &self,
        grid: Grid,
        is_local_free: bool,
        shadows: &[Shadow<'_>],
        act: impl FnOnce(&Launch<'_>) -> T,
    ) -> T {
        let memories: Vec<LaunchMemory<'_>> = (self.memories.iter().zip(shadows))
            .map(|(BoundMemory { allocation, writable, reports_stores }, shadow)| LaunchMemory {
                shadow,
                memory: allocation.memory(),
                address: allocation.address.unwrap_or(0),
                len: allocation.len,
                writable: *writable,
                reports_stores: *reports_stores,
                is_traced: self.traced.contains(&allocation.lock.id),
                bytes: allocation.host_memory().map_or(&[], |host| &host.bytes()[..allocation.len]),
            })
            .collect();
        let Binding { time_limit, checked, ref args, .. } = *self;
        let addresses = self.kernel.device().addresses();
        act(&Launch {
            slow_notice: self.slow_notice.as_ref(),
            interrupt: self.interrupt.as_ref(),
            counting: self.counting.as_ref(),
            grid,
            is_local_free,
            time_limit,
            checked,
            is_repeatable: self.is_repeatable,
            compute_units: self.compute_units,
            memories: &memories,
            args,
            resident: self.resident,
            addresses,
        })
    }
}

fn check_value(ty: Type, wanted: u64, given: usize, number: Option<Scalar>) -> Result<()> {
    if let (Type::Scalar(param), Some(number)) = (ty, number)
        && param.is_float() != number.is_float()
    {
        let wanted = if param.is_float() { "a float" } else { "an integer" };
        refuse!(Argument, "must be {wanted}, not {number}");
    }
    if given as u64 != wanted {
        let hint = if ty.components() == 3 {
            "; a 3-vector takes the room of four components"
        } else {
            ""
        };
        let message =
            format!("must have {wanted} byte{}, not {given}{hint}", plural(wanted as usize));
        return Err(Error::new(ErrorKind::Argument, message));
    }
    Ok(())
}

fn describe_param(kernel: &Kernel, at: usize) -> String {
    let value = &kernel.function().values[kernel.function().params[at].value];
    let ty = kernel.program().module().types.describe(value.ty);
    value.name.as_ref().map_or_else(|| ty.clone(), |name| format!("`{name}`: {ty}"))
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
