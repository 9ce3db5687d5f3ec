//! Profiles: a device's limits as a TOML file, for keeping to them
//! on a machine that does not have the device. `docs/checks.md` describes the format.

use std::{fmt::Display, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::{DeviceInfo, Error, ErrorKind, Result, read_text};

/// Raised when a key is removed or changes its meaning. A key that is added must have a default.
const VERSION: i64 = 1;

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
    let text = read_text(path).map_err(|why| refusal(path, why))?;
    let not_a_profile = |why: toml::de::Error| {
        refusal(path, format_args!("it is no device's profile: {}", why.to_string().trim_end()))
    };
    let Header { refkern_profile: version, is_embedded } =
        toml::from_str(&text).map_err(not_a_profile)?;
    if version != VERSION {
        let why = format!("the profile has version {version}, and this refkern reads {VERSION}");
        return Err(refusal(path, why));
    }
    let mut device: DeviceInfo = toml::from_str(&text).map_err(not_a_profile)?;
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
