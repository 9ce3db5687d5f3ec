//! What an atomic or a fence orders, and among which work-items.

/// C11's memory orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl MemoryOrder {
    /// Every order.
    pub const ALL: [MemoryOrder; 5] = {
        use MemoryOrder::*;
        [Relaxed, Acquire, Release, AcqRel, SeqCst]
    };

    /// The name in IR text, and after OpenCL's `memory_order_`.
    pub fn name(self) -> &'static str {
        ["relaxed", "acquire", "release", "acq_rel", "seq_cst"][self as usize]
    }

    /// Whether a read or a fence of this order acquires.
    pub fn acquires(self) -> bool {
        matches!(self, MemoryOrder::Acquire | MemoryOrder::AcqRel | MemoryOrder::SeqCst)
    }

    /// Whether a write or a fence of this order releases.
    pub fn releases(self) -> bool {
        matches!(self, MemoryOrder::Release | MemoryOrder::AcqRel | MemoryOrder::SeqCst)
    }

    /// What is left of the order for a read alone.
    pub const fn of_read(self) -> MemoryOrder {
        match self {
            MemoryOrder::Release => MemoryOrder::Relaxed,
            MemoryOrder::AcqRel => MemoryOrder::Acquire,
            other => other,
        }
    }
}

/// The work-items that an atomic, a fence or a barrier can synchronise with. On local memory the
/// scopes wider than a work-group are the work-group's. A launch has one device, so `AllDevices`
/// is the same scope as `Device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum MemoryScope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
    AllDevices,
}

impl MemoryScope {
    /// Every scope.
    pub const ALL: [MemoryScope; 5] = {
        use MemoryScope::*;
        [WorkItem, SubGroup, WorkGroup, Device, AllDevices]
    };

    /// The name in IR text, and after OpenCL's `memory_scope_`.
    pub fn name(self) -> &'static str {
        ["work_item", "sub_group", "work_group", "device", "all_devices"][self as usize]
    }
}

/// The order and the scope of an atomic or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Ordering {
    /// Its order.
    pub order: MemoryOrder,
    /// The order of a compare-exchange that fails, and so only reads.
    pub failure: MemoryOrder,
    /// Its scope.
    pub scope: MemoryScope,
    /// It is OpenCL C 1.x's, whose source names neither. Devices make these stronger than the
    /// specification does, which is what a *hand-off* relies on.
    pub is_implicit: bool,
}

impl Ordering {
    /// That of an OpenCL C 1.x atomic: relaxed, at device scope.
    pub const IMPLICIT_ATOMIC: Ordering =
        Ordering { is_implicit: true, ..Ordering::new(MemoryOrder::Relaxed, MemoryScope::Device) };

    /// An order and a scope that the source names.
    pub const fn new(order: MemoryOrder, scope: MemoryScope) -> Ordering {
        Ordering { order, failure: order.of_read(), scope, is_implicit: false }
    }

    /// That of `read_mem_fence`, `write_mem_fence` or else `mem_fence`, at work-group scope.
    pub const fn implicit_fence(loads: bool, stores: bool) -> Ordering {
        let order = match (loads, stores) {
            (true, false) => MemoryOrder::Acquire,
            (false, true) => MemoryOrder::Release,
            _ => MemoryOrder::AcqRel,
        };
        Ordering { is_implicit: true, ..Ordering::new(order, MemoryScope::WorkGroup) }
    }
}
