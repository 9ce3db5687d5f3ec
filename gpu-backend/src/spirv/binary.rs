//! The words of a module, section by section.

use std::collections::{BTreeSet, HashMap};

use spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op, SourceLanguage};

use super::{Result, SpirvError};

pub type Id = u32;

/// The id of `OpenCL.std`.
pub const OPENCL_STD: Id = 1;

/// Those that follow the memory model, in order.
#[derive(Clone, Copy)]
pub enum Section {
    EntryPoints,
    Modes,
    Names,
    Decorations,
    Declarations,
    Functions,
}

/// Instructions, one after another.
#[derive(Default)]
pub struct Words {
    words: Vec<u32>,
    is_too_long: bool,
}

impl Words {
    pub fn add(&mut self, op: Op, operands: &[u32]) {
        let count = operands.len() + 1;
        self.is_too_long |= count > u16::MAX.into();
        self.words.push((count as u32) << 16 | op as u32);
        self.words.extend(operands);
    }

    pub fn append(&mut self, other: Words) {
        self.words.extend(other.words);
        self.is_too_long |= other.is_too_long;
    }
}

#[derive(Default)]
pub struct Binary {
    ids: u32,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    sections: [Words; 6],
    /// Types and constants, by their instructions without the result.
    declared: HashMap<(Op, Vec<u32>), Id>,
}

/// A string as operands.
pub fn text(bytes: &[u8]) -> Vec<u32> {
    let mut padded = bytes.to_vec();
    padded.resize((bytes.len() + 1).next_multiple_of(4), 0);
    padded.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Binary {
    pub fn id(&mut self) -> Id {
        self.ids += 1;
        OPENCL_STD + self.ids
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn extend(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    pub fn add(&mut self, section: Section, op: Op, operands: &[u32]) {
        self.sections[section as usize].add(op, operands);
    }

    pub fn add_function(&mut self, words: Words) {
        self.sections[Section::Functions as usize].append(words);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.add(
            Section::Decorations,
            Op::Decorate,
            &[&[id, decoration as u32], operands].concat(),
        );
    }

    pub fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() && !name.contains('\0') {
            self.add(Section::Names, Op::Name, &[vec![id], text(name.as_bytes())].concat());
        }
    }

    /// A declaration that is shared with no other. A type has no `ty`.
    pub fn declare_new(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.id();
        self.add(Section::Declarations, op, &[ty.as_slice(), &[id], operands].concat());
        id
    }

    /// A type or a constant, declared once.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = (op, [ty.as_slice(), operands].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare_new(op, ty, operands);
        self.declared.insert(key, id);
        id
    }

    /// The least minor version that has all its capabilities.
    pub fn version(&self) -> u32 {
        let has = |capability| self.capabilities.contains(&capability);
        if has(Capability::GroupNonUniform) { 3 } else { has(Capability::SubgroupDispatch).into() }
    }

    /// `language` is the version of OpenCL C whose rules the module keeps to.
    pub fn finish(mut self, language: u32) -> Result<Vec<u8>> {
        let header = [spirv::MAGIC_NUMBER, 1 << 16 | self.version() << 8, 0, self.id(), 0];
        let mut all = Words { words: header.into(), is_too_long: false };
        self.capabilities.extend([Capability::Addresses, Capability::Kernel]);
        self.capabilities.iter().for_each(|&one| all.add(Op::Capability, &[one as u32]));
        self.extensions.iter().for_each(|name| all.add(Op::Extension, &text(name.as_bytes())));
        all.add(Op::ExtInstImport, &[vec![OPENCL_STD], text(b"OpenCL.std")].concat());
        all.add(Op::MemoryModel, &[AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]);
        for (index, section) in self.sections.into_iter().enumerate() {
            if index == Section::Names as usize {
                all.add(Op::Source, &[SourceLanguage::OpenCL_C as u32, language]);
            }
            all.append(section);
        }
        if all.is_too_long {
            let why = "a name, a struct or an initial value is too long for a SPIR-V instruction";
            return Err(SpirvError(why.into()));
        }
        Ok(all.words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}
