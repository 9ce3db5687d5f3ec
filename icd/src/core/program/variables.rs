//! The memory of a built program's program-scope variables.

use std::{ops::Range, sync::Mutex};

use refkern_ir::{Global, GlobalId, Space};
use refkern_runtime as runtime;

use crate::core::{
    device::Device,
    error::Result,
    lock,
    memory::{Area, Storage, len_of},
    platform::Platform,
};

/// All the program's kernels share them on one device, and a new build has new ones.
pub struct Variables {
    program: runtime::Program,
    /// The names that SPIR-V gives some of them for the host.
    host_names: Vec<(String, GlobalId)>,
    memories: Mutex<Vec<(Device, Area)>>,
}

impl Variables {
    pub(super) fn new(program: runtime::Program, host_names: Vec<(String, GlobalId)>) -> Variables {
        Variables { program, host_names, memories: Mutex::default() }
    }

    /// Each with its bytes in the memory.
    pub fn all(&self) -> impl Iterator<Item = (GlobalId, &Global, Range<u64>)> {
        let module = self.program.module();
        let variables = module.globals.iter().filter(|(_, global)| global.space == Space::Global);
        variables.filter_map(|(id, global)| Some((id, global, module.resident_layout().place(id)?)))
    }

    pub fn bytes(&self) -> u64 {
        self.all().map(|(.., place)| place.end - place.start).sum()
    }

    /// The variable that the host knows by this name.
    pub fn find(&self, platform: &Platform, device: &Device, name: &str) -> Result<Option<Area>> {
        let stated = self.host_names.iter().find(|(own, _)| own == name).map(|&(_, id)| id);
        let is_meant = |id, global: &Global| stated.map_or(global.name == name, |own| own == id);
        let found = self.all().find(|&(id, global, _)| is_meant(id, global));
        let part = |((.., place), all): ((_, _, Range<u64>), Area)| {
            all.part(place.start as usize, len_of(&place))
        };
        Ok(found.zip(self.memory(platform, device)?).and_then(part))
    }

    /// Allocated on first use; `None` if the program has no variable.
    pub fn memory(&self, platform: &Platform, device: &Device) -> Result<Option<Area>> {
        if self.program.module().resident_layout().size == 0 {
            return Ok(None);
        }
        let memories = &mut *lock(&self.memories);
        if let Some((_, known)) = memories.iter().find(|(own, _)| own == device) {
            return Ok(Some(known.clone()));
        }
        let names = self.all().map(|(_, global, place)| (place, global.name.clone()));
        let bytes = platform.device.instance(&self.program).fresh().memory()?;
        let area = bytes.map(|bytes| Storage::resident(bytes, names.collect()));
        memories.extend(area.clone().map(|area| (device.clone(), area)));
        Ok(area)
    }
}
