//! Profiles: a device's limits as a TOML file, for keeping to them
//! on a machine that does not have the device. `docs/checks.md` describes the format.

use std::{fmt::Display, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::{DeviceInfo, Error, ErrorKind, Result, read_text};

/// Raised when a key is removed or changes its meaning. A key that is added must have a default.
const VERSION: i64 = 1;

const SHIPPED: [(&str, &str); 5] = [
    ("nvidia-h100", include_str!("../profiles/nvidia-h100.toml")),
    ("intel-cpu", include_str!("../profiles/intel-cpu.toml")),
    ("pocl-7.1", include_str!("../profiles/pocl-7.1.toml")),
    ("pocl-3.1", include_str!("../profiles/pocl-3.1.toml")),
    ("minimum", include_str!("../profiles/minimum.toml")),
];

#[derive(Deserialize, Serialize)]
struct Header {
    refkern_profile: i64,
    /// Read here too, to learn whether the file says it.
    #[serde(skip_serializing)]
    is_embedded: Option<bool>,
}

/// Writes a device's profile.
pub fn save(device: &DeviceInfo, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    // TOML's integers are signed, and some drivers say "no limit" with every bit set.
    let mut device = device.clone();
    let limits = [
        &mut device.max_work_items,
        &mut device.max_group_size,
        &mut device.max_local_bytes,
        &mut device.max_constant_bytes,
        &mut device.max_constant_args,
        &mut device.max_parameter_bytes,
        &mut device.max_allocation_bytes,
    ];
    for limit in limits.into_iter().chain(&mut device.max_local_size) {
        *limit = (*limit).min(i64::MAX as u64);
    }
    let header = Header { refkern_profile: VERSION, is_embedded: None };
    let parts = [toml::to_string(&header), toml::to_string_pretty(&device)];
    let text: Result<String, _> = parts.into_iter().collect();
    fs::write(path, text.map_err(|why| refusal(path, why))?).map_err(|why| refusal(path, why))
}

/// Reads a profile that [`save`] wrote, on this machine or another.
pub fn read(path: impl AsRef<Path>) -> Result<DeviceInfo> {
    let path = path.as_ref();
    parse(path, &read_text(path).map_err(|why| refusal(path, why))?)
}

/// The names of the profiles that ship with refkern.
pub fn names() -> impl Iterator<Item = &'static str> {
    SHIPPED.iter().map(|(name, _)| *name)
}

/// The profile that ships under this name, in either case.
pub fn named(name: &str) -> Option<DeviceInfo> {
    let (name, text) = SHIPPED.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
    parse(Path::new(name), text).ok()
}

/// The profile that ships under this name, or else the one in this file.
pub fn find(name: &Path) -> Result<DeviceInfo> {
    name.to_str().and_then(named).map_or_else(|| read(name), Ok)
}

/// refkern's own capabilities, within the sizes that a GPU has room for.
pub fn gpu_sized() -> DeviceInfo {
    let mut own = DeviceInfo::new("a GPU", crate::DeviceKind::Gpu);
    if let Some(gpu) = named("nvidia-h100") {
        (own.max_group_size, own.max_local_size) = (gpu.max_group_size, gpu.max_local_size);
        (own.max_local_bytes, own.max_constant_bytes) =
            (gpu.max_local_bytes, gpu.max_constant_bytes);
        (own.max_constant_args, own.max_parameter_bytes) =
            (gpu.max_constant_args, gpu.max_parameter_bytes);
    }
    own
}

fn parse(path: &Path, text: &str) -> Result<DeviceInfo> {
    let not_a_profile = |why: toml::de::Error| {
        refusal(path, format_args!("it is no device's profile: {}", why.to_string().trim_end()))
    };
    let Header { refkern_profile: version, is_embedded } =
        toml::from_str(text).map_err(not_a_profile)?;
    if version != VERSION {
        let why = format!("the profile has version {version}, and this refkern reads {VERSION}");
        return Err(refusal(path, why));
    }
    let mut device: DeviceInfo = toml::from_str(text).map_err(not_a_profile)?;
    device.is_embedded = is_embedded.unwrap_or_else(|| may_be_embedded(&device));
    if device.max_group_size == 0 || device.max_local_size.contains(&0) {
        return Err(refusal(path, "`max_group_size` and `max_local_size` must be at least 1"));
    }
    Ok(device)
}

/// An embedded device that has 64-bit integers, as one with doubles must, names an extension for
/// them.
fn may_be_embedded(device: &DeviceInfo) -> bool {
    let has_longs = device.double.is_some() || device.has_extension("cl_khr_int64_base_atomics");
    !has_longs || device.has_extension("cles_khr_int64")
}

fn refusal(path: &Path, why: impl Display) -> Error {
    Error::new(ErrorKind::Argument, format!("{}: {why}", path.display()))
}
