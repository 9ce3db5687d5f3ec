//! SPIR-V 1.0 to 1.6, in the OpenCL environment.
//!
//! [`Spirv::read`] cuts a module into instructions and indexes them. A build then sets its
//! specialisation constants (`unit`), and lowers the kernels of all its modules with what they use
//! (`program` and `body`).
//!
//! ```no_run
//! use refkern_frontend::{Settings, spirv};
//!
//! let module = spirv::Spirv::read("saxpy.spv", &std::fs::read("saxpy.spv")?)?;
//! let mut constants = spirv::Constants::default();
//! constants.set(0, &2.5f32.to_le_bytes());
//! let compiled = spirv::compile(&module, &constants, "", &Settings::default())?;
//! assert!(compiled.module.kernel("saxpy").is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod body;
mod constants;
mod debug;
mod debug_variables;
mod demangle;
mod error;
mod globals;
mod index;
mod interface;
mod limits;
mod offer;
mod program;
mod types;
mod unit;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use demangle::demangle;
pub use offer::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, VERSIONS};
pub(crate) use program::{Lowered, lower};
use serde::{Deserialize, Serialize};
use spirv::{Decoration, Op};

use self::{binary::Binary, index::Index};
use crate::{Compiled, Diagnostics, Object, Settings, Severity, opencl::Build};

const HEADER_WORDS: usize = 5;

/// A module whose instructions are whole. Clones share it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Spirv {
    name: String,
    index: Arc<Index>,
}

/// A specialisation constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its bytes; 1 for a `bool`.
    pub size: usize,
    /// Whether it is a float.
    pub is_float: bool,
}

/// Whether these bytes start as a SPIR-V module does, in either byte order.
pub fn is_module(bytes: &[u8]) -> bool {
    binary::byte_order(bytes).is_some()
}

impl Spirv {
    /// Reads a module of either byte order. Messages show `name`. What refkern lacks is refused
    /// only when the module is compiled.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Spirv, Diagnostics> {
        let index = Binary::read(bytes).and_then(Index::new).map_err(|error| {
            let mut errors = Diagnostics::default();
            errors.push(Severity::Error, None, format!("{name}: {}", error.message));
            errors
        })?;
        Ok(Spirv { name: name.into(), index: Arc::new(index) })
    }

    /// The module, little-endian.
    pub fn bytes(&self) -> Vec<u8> {
        self.index.binary.bytes()
    }

    /// The module, little-endian, with these as the defaults of its specialisation constants.
    pub fn specialised(&self, constants: &Constants) -> Vec<u8> {
        let mut bytes = self.bytes();
        let (words, _) = bytes.as_chunks_mut::<4>();
        let mut at = HEADER_WORDS;
        while let Some(first) = words.get(at).copied().map(u32::from_le_bytes) {
            let (op, count) = (Op::from_u32(first & 0xffff), (first >> 16).max(1) as usize);
            let is_number = op == Some(Op::SpecConstant);
            let is_truth = matches!(op, Some(Op::SpecConstantTrue | Op::SpecConstantFalse));
            if let Some([head, _, id, value @ ..]) = words.get_mut(at..at + count)
                && (is_number || is_truth)
                && let Some(number) = self.index.number(u32::from_le_bytes(*id), Decoration::SpecId)
                && let Some(bits) = constants.bits(number)
            {
                value
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(bits.to_le_bytes())
                    .for_each(|(old, new)| *old = new);
                if is_truth {
                    let op = if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                    *head = (first & !0xffff | op as u32).to_le_bytes();
                }
            }
            at += count;
        }
        bytes
    }

    /// Its major and its minor version.
    pub fn version(&self) -> (u8, u8) {
        self.index.binary.version()
    }

    /// Its specialisation constants, by rising id.
    pub fn constants(&self) -> Vec<SpecConstant> {
        let (mut numbers, mut constants) = (BTreeMap::new(), BTreeMap::new());
        for instruction in
            self.index.declarations.iter().map(|&at| self.index.binary.instruction(at))
        {
            match (instruction.op, instruction.words) {
                (Some(op @ (Op::TypeInt | Op::TypeFloat)), &[id, width, ..]) => {
                    numbers.insert(id, (width.div_ceil(8) as usize, op == Op::TypeFloat));
                }
                (
                    Some(Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse),
                    &[ty, id, ..],
                ) => {
                    let (size, is_float) = numbers.get(&ty).copied().unwrap_or((1, false));
                    let id = self.index.number(id, Decoration::SpecId);
                    constants.extend(id.map(|id| (id, SpecConstant { id, size, is_float })));
                }
                _ => {}
            }
        }
        constants.into_values().collect()
    }
}

impl fmt::Debug for Spirv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spirv").field("name", &self.name).finish_non_exhaustive()
    }
}

impl PartialEq for Spirv {
    fn eq(&self, other: &Spirv) -> bool {
        self.name == other.name && self.bytes() == other.bytes()
    }
}

impl Eq for Spirv {}

#[derive(Serialize, Deserialize)]
struct Stored {
    name: String,
    bytes: Vec<u8>,
}

impl From<Spirv> for Stored {
    fn from(module: Spirv) -> Stored {
        Stored { bytes: module.bytes(), name: module.name }
    }
}

impl TryFrom<Stored> for Spirv {
    type Error = Diagnostics;

    fn try_from(stored: Stored) -> Result<Spirv, Diagnostics> {
        Spirv::read(&stored.name, &stored.bytes)
    }
}

/// The values of specialisation constants. One that is not set keeps its module's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constants(Vec<(u32, Vec<u8>)>);

impl Constants {
    /// Sets a constant to these little-endian bytes, of which there must be its
    /// [size](SpecConstant::size).
    pub fn set(&mut self, id: u32, bytes: &[u8]) {
        match self.0.binary_search_by_key(&id, |&(id, _)| id) {
            Ok(at) => self.0[at].1 = bytes.into(),
            Err(at) => self.0.insert(at, (id, bytes.into())),
        }
    }

    /// Those that are set, by rising id.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &[u8])> {
        self.0.iter().map(|(id, bytes)| (*id, &bytes[..]))
    }

    fn bits(&self, id: u32) -> Option<u64> {
        let at = self.0.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        Some(self.0[at].1.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn check(&self, module: &Spirv) -> Result<(), String> {
        let known = if self.0.is_empty() { Vec::new() } else { module.constants() };
        self.iter().try_for_each(|(id, bytes)| {
            let at = known.binary_search_by_key(&id, |constant| constant.id);
            match at.map(|at| known[at].size) {
                Ok(size) if size == bytes.len() => Ok(()),
                Ok(size) => Err(format!(
                    "the specialisation constant {id} has {size} bytes, not {}",
                    bytes.len()
                )),
                Err(_) => Err(format!("{} has no specialisation constant {id}", module.name)),
            }
        })
    }
}

/// All that it takes to lower a module again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub module: Spirv,
    pub constants: Constants,
    pub options: String,
    reads_files: bool,
}

fn start(
    module: &Spirv,
    constants: &Constants,
    options: &str,
    settings: &Settings,
) -> Result<Build, Diagnostics> {
    let (module, constants) = (module.clone(), constants.clone());
    let recipe =
        Recipe { module, constants, options: options.into(), reads_files: settings.read_files };
    Build::new().step(|build| build.add_spirv(recipe))
}

/// Compiles a module that defines all that it uses, as `clBuildProgram` does. Where `settings`
/// allow it, the files that debug information names are read for their text.
pub fn compile(
    module: &Spirv,
    constants: &Constants,
    options: &str,
    settings: &Settings,
) -> Result<Compiled, Diagnostics> {
    start(module, constants, options, settings)?.finish()
}

/// Compiles a module for [`link`](crate::link), as `clCompileProgram` does. It may be linked with
/// other modules, and with OpenCL C. Gives the warnings too.
pub fn compile_object(
    module: &Spirv,
    constants: &Constants,
    options: &str,
    settings: &Settings,
) -> Result<(Object, Diagnostics), Diagnostics> {
    Ok(start(module, constants, options, settings)?.step(Build::check_links)?.into_object())
}
