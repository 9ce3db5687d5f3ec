//! Profiles: a device's limits as a TOML file, for keeping to them
//! on a machine that does not have the device. `docs/checks.md` describes the format.

use std::{fmt::Display, fs, path::Path};

use refkern_runtime::{DeviceInfo, Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

/// Raised when a key is removed or changes its meaning. A key that is added must have a default.
const VERSION: i64 = 1;

#[derive(Deserialize, Serialize)]
struct Header {
    refkern_profile: i64,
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
        &mut device.max_allocation_bytes,
    ];
    for limit in limits.into_iter().chain(&mut device.max_local_size) {
        *limit = (*limit).min(i64::MAX as u64);
    }
    let parts =
        [toml::to_string(&Header { refkern_profile: VERSION }), toml::to_string_pretty(&device)];
    let text: Result<String, _> = parts.into_iter().collect();
    fs::write(path, text.map_err(|why| refusal(path, why))?).map_err(|why| refusal(path, why))
}

/// Reads a profile that [`save`] wrote, on this machine or another.
pub fn read(path: impl AsRef<Path>) -> Result<DeviceInfo> {
    let path = path.as_ref();
    let bytes = fs::read(path).map_err(|why| refusal(path, why))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let not_a_profile = |why: toml::de::Error| {
        refusal(path, format_args!("it is no device's profile: {}", why.to_string().trim_end()))
    };
    let Header { refkern_profile: version } = toml::from_str(&text).map_err(not_a_profile)?;
    if version != VERSION {
        let why = format!("the profile has version {version}, and this refkern reads {VERSION}");
        return Err(refusal(path, why));
    }
    let device: DeviceInfo = toml::from_str(&text).map_err(not_a_profile)?;
    if device.max_group_size == 0 || device.max_local_size.contains(&0) {
        return Err(refusal(path, "`max_group_size` and `max_local_size` must be at least 1"));
    }
    Ok(device)
}

fn refusal(path: &Path, why: impl Display) -> Error {
    Error::new(ErrorKind::Argument, format!("{}: {why}", path.display()))
}
