//! A case as data.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use refkern_ir::{ImageLayout, Sampler, Scalar};
use refkern_runtime::MemoryKind;

use crate::{Number, Order, Step, Tolerance, error::Lines};

/// One launch of one kernel, with its arguments and, optionally, its results.
///
/// [`Display`](std::fmt::Display) writes it as a case file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// The case file. Messages name it, and the case's other paths are relative to its folder.
    pub path: PathBuf,
    /// What the case is for.
    pub about: Option<String>,
    /// The program.
    pub source: Source,
    /// The kernel's name, where the program has several.
    pub kernel: Option<String>,
    /// Build options.
    pub options: String,
    /// The specialisation constants to set, if the program is SPIR-V.
    pub constants: Vec<SpecConstant>,
    /// One to three global sizes.
    pub global: Vec<u64>,
    /// As many local sizes, or `None` for the runtime's choice.
    pub local: Option<Vec<u64>>,
    /// As many global offsets, or `None` for zeros.
    pub offset: Option<Vec<u64>>,
    /// The size of a sub-group, if the kernel requires none; `None` for the device's.
    pub sub_group_size: Option<u32>,
    /// The kernel's arguments, in order, and then the pointers that go [inside](Buffer::inside) them.
    pub args: Vec<Arg>,
    /// The program-scope variables that it sets, or expects something of.
    pub variables: Vec<Variable>,
    /// Copies, fills and launches to run in place of the one launch. `args` then holds all that
    /// they use.
    pub steps: Vec<Step>,
    /// The queues that steps go to.
    pub queues: Vec<Order>,
    /// How long compiling the program may take, though it always gets a second. It is no part of
    /// the file. A compiler that is late runs on to its end, on a thread of its own.
    pub compile_limit: Option<Duration>,
    pub(crate) lines: Lines,
}

impl Case {
    /// A case with no arguments and an automatic local size.
    pub fn new(path: impl Into<PathBuf>, source: Source, global: impl Into<Vec<u64>>) -> Case {
        Case {
            path: path.into(),
            about: None,
            source,
            kernel: None,
            options: String::new(),
            constants: Vec::new(),
            global: global.into(),
            local: None,
            offset: None,
            sub_group_size: None,
            args: Vec::new(),
            variables: Vec::new(),
            steps: Vec::new(),
            queues: vec![Order::InOrder],
            compile_limit: None,
            lines: Lines::default(),
        }
    }

    /// The case file, and every file that it names.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.path.clone()];
        if let Source::File(file) = &self.source {
            files.push(self.resolve(file));
        }
        let variables = self.variables.iter().map(|variable| &variable.value);
        for buffer in self.buffers().map(|(_, buffer)| buffer).chain(variables) {
            let given = match &buffer.contents {
                Contents::Elements(elements) => Some(elements),
                _ => None,
            };
            for elements in given.into_iter().chain(&buffer.expect).chain(&buffer.unwritten) {
                if let Elements::File(file) = elements {
                    files.push(self.resolve(file));
                }
            }
        }
        files
    }

    /// Where a file that the case names is.
    pub(crate) fn resolve(&self, file: &Path) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(file)
    }
}

/// Where a case's program is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// A file of IR text if its name ends in `.rk`, of SPIR-V if in `.spv`, and otherwise of OpenCL C.
    File(PathBuf),
    /// OpenCL C in place.
    Inline(String),
}

/// The value of one of a SPIR-V module's specialisation constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Any type of its size.
    pub scalar: Scalar,
    /// The value's bits.
    pub bits: u64,
}

impl SpecConstant {
    /// The constant `id` with these bits.
    pub fn new(id: u32, scalar: Scalar, bits: u64) -> SpecConstant {
        SpecConstant { id, scalar, bits }
    }
}

/// One argument of the kernel, as a file describes it.
///
/// A launch's own argument is bytes and pointers. This one keeps the types of the numbers, and
/// says how to make each buffer and what to expect of it, so that a case can be edited and written.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there are few, and most are buffers")]
pub enum Arg {
    /// A pointer to global or constant memory, or an [image](Buffer::image).
    Buffer(Buffer),
    /// A pointer to this many bytes of local memory.
    Local(u64),
    /// A scalar, a vector or a struct, as the bits of each of its elements.
    Value(Scalar, Vec<u64>),
    /// A null pointer to global or constant memory.
    Null,
    /// A sampler.
    Sampler(Sampler),
}

/// A buffer argument.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Buffer {
    /// The type of the host's data, which need not be the kernel's.
    pub scalar: Scalar,
    /// How many elements it has.
    pub len: u64,
    /// What it holds before the launch.
    pub contents: Contents,
    /// What it should hold afterwards.
    pub expect: Option<Elements>,
    /// How near it must come to that.
    pub tolerance: Tolerance,
    /// The kind of allocation, shared by default; `None` is plain host memory, which no kernel can
    /// take. An alias has its target's.
    pub memory: Option<MemoryKind>,
    /// The element that the kernel's pointer points to; those before it can still be reached. An
    /// alias has its `offset` instead.
    pub start: u64,
    /// The elements that the kernel must stay inside, as with a sub-buffer. They count from the
    /// start of the allocation, which for an alias is its target's.
    pub bounds: Option<Range<u64>>,
    /// Whether a store through the kernel's pointer is a finding, as with `CL_MEM_READ_ONLY`.
    pub read_only: bool,
    /// The bytes that nobody wrote, although `contents` gives them values: the first byte and the
    /// end of each range of them, as `uint64`.
    pub unwritten: Option<Elements>,
    /// If the pointer is no argument of its own: the position of the value that holds it, and its
    /// first byte there.
    pub inside: Option<(usize, u64)>,
    /// If the kernel gets an image: its layout. The first texel is where the pointer would point.
    pub image: Option<ImageLayout>,
}

/// A program-scope or static variable, as a file describes it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name in the program.
    pub name: String,
    /// Which of the variables with that name it is, from 0, where there are several.
    pub occurrence: Option<usize>,
    /// Its elements, before and after. If they are [unwritten](Contents::Unwritten), it has the
    /// program's initial value. A pointer in it always has.
    pub value: Buffer,
}

impl Variable {
    /// The only variable with this name.
    pub fn new(name: impl Into<String>, value: Buffer) -> Variable {
        Variable { name: name.into(), occurrence: None, value }
    }
}

pub(crate) const MEMORY_NAMES: [(Option<MemoryKind>, &str); 4] = [
    (Some(MemoryKind::Shared), "shared"),
    (Some(MemoryKind::Device), "device"),
    (Some(MemoryKind::Host), "host"),
    (None, "plain"),
];

impl Buffer {
    /// A buffer of which nothing is expected.
    pub fn new(scalar: Scalar, len: u64, contents: Contents) -> Buffer {
        Buffer {
            scalar,
            len,
            contents,
            expect: None,
            tolerance: Tolerance::default(),
            memory: Some(MemoryKind::Shared),
            start: 0,
            bounds: None,
            read_only: false,
            unwritten: None,
            inside: None,
            image: None,
        }
    }

    /// An image of which nothing is expected. Its elements are its channels.
    pub fn of_image(layout: ImageLayout, contents: Contents) -> Buffer {
        let scalar = layout.format.ty.scalar();
        let len = layout.bytes().div_ceil(scalar.size().into());
        Buffer { image: Some(layout), ..Buffer::new(scalar, len, contents) }
    }

    /// Whether the buffer is a part of another argument.
    pub fn is_alias(&self) -> bool {
        matches!(self.contents, Contents::Alias { .. })
    }

    /// How many bytes into its allocation the kernel's pointer points.
    pub fn pointer_offset(&self) -> u64 {
        match self.contents {
            Contents::Alias { offset, .. } => self.bytes_in(offset),
            _ => self.bytes_in(self.start),
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes_in(self.len)
    }

    pub(crate) fn bytes_in(&self, elements: u64) -> u64 {
        elements.saturating_mul(self.scalar.size().into())
    }
}

/// What a buffer holds before the launch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Contents {
    /// The host never wrote it.
    Unwritten,
    /// Every element has these bits.
    Fill(u64),
    /// 0, 1, 2 and so on; integers wrap.
    Iota,
    /// The format's fixed pseudo-random stream, from the first number up to the second.
    Random(Number, Number),
    /// Each element is given.
    Elements(Elements),
    /// The buffer is a part of another argument.
    Alias {
        /// That argument's position.
        target: usize,
        /// Where in it this buffer starts, counted in this buffer's elements.
        offset: u64,
    },
}

/// Every element of a buffer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Elements {
    /// The bits of each.
    List(Vec<u64>),
    /// An `.npy` file.
    File(PathBuf),
}
