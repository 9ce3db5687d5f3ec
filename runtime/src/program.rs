//! Programs: what devices compile.

use std::sync::Arc;

use refkern_ir::Verified;

use crate::instance::Residents;

/// Verified IR, with the OpenCL C or the SPIR-V that it came from where there is any. Clones are cheap, and have
/// the same [`Instance`](crate::Instance) on each device.
#[derive(Clone, Debug)]
pub struct Program {
    module: Verified,
    source: Option<Arc<Source>>,
    spirv: Option<Arc<SpirvSource>>,
    pub(crate) residents: Residents,
}

/// A program as its author wrote it, for devices that have a compiler of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// The file's path, which relative includes start from.
    pub name: String,
    /// The OpenCL C. A driver is sent the bytes that [`refkern_ir::encode_source`] makes of it.
    pub text: String,
    /// The build options.
    pub options: String,
    /// False if it is known to test no macro but those that it and its options define, so that
    /// every compiler reads the same program.
    pub may_ask_compiler: bool,
}

impl Source {
    /// A source of which nothing more is known.
    pub fn new(name: &str, text: &str, options: &str) -> Source {
        let (name, text, options) = (name.into(), text.into(), options.into());
        Source { name, text, options, may_ask_compiler: true }
    }
}

/// What a device that has a compiler of its own is given of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelCode {
    /// Emitted code with no contraction, and exact division and square root if the device has them.
    #[default]
    Pinned,
    /// Emitted code, with all the freedom that OpenCL gives by default.
    Unpinned,
    /// The program's own source and build options. The driver chooses an automatic local size.
    Original,
    /// SPIR-V: the program's own module if it was one, and otherwise emitted. As with `Original`,
    /// the driver chooses an automatic local size and the size of sub-groups.
    Spirv,
}

impl KernelCode {
    /// Whether it is OpenCL C that refkern writes for each kind of launch.
    pub fn is_emitted_source(self) -> bool {
        matches!(self, KernelCode::Pinned | KernelCode::Unpinned)
    }
}

/// A SPIR-V module as its maker wrote it, with the values of its specialisation constants put in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpirvSource {
    /// The module, little-endian.
    pub bytes: Vec<u8>,
    /// Its major and its minor version.
    pub version: (u8, u8),
    /// The build options.
    pub options: String,
}

impl Program {
    /// A program that exists only as IR.
    pub fn new(module: Verified) -> Program {
        Program { module, source: None, spirv: None, residents: Residents::default() }
    }

    /// A program that was compiled from this OpenCL C with these build options.
    pub fn with_source(module: Verified, name: &str, text: &str, options: &str) -> Program {
        Program::from_source(module, Source::new(name, text, options))
    }

    /// A program that was compiled from this source.
    pub fn from_source(module: Verified, source: Source) -> Program {
        Program { source: Some(Arc::new(source)), ..Program::new(module) }
    }

    /// A program that was compiled from these bytes of SPIR-V, of this version.
    pub fn from_spirv(
        module: Verified,
        bytes: Vec<u8>,
        version: (u8, u8),
        options: &str,
    ) -> Program {
        let spirv = SpirvSource { bytes, version, options: options.to_owned() };
        Program { spirv: Some(Arc::new(spirv)), ..Program::new(module) }
    }

    /// The original SPIR-V.
    pub fn spirv(&self) -> Option<&SpirvSource> {
        self.spirv.as_deref()
    }

    /// The IR.
    pub fn module(&self) -> &Verified {
        &self.module
    }

    /// The original source.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_deref()
    }

    /// The kernels' names, in the order of their definitions.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.module.kernels().map(|(_, function)| function.name.as_str())
    }
}

impl From<Verified> for Program {
    fn from(module: Verified) -> Program {
        Program::new(module)
    }
}
