//! `refkern devices`: lists refkern's engines, the OpenCL devices and the profiles, and saves one.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use refkern::{DeviceInfo, DeviceKind, opencl, profile};
use serde_json::json;

use crate::{
    check_flags::{self, names_a_profile},
    destination::Destination,
    options::{DEVICE_HELP, ENGINES, isolated},
    output::{Status, counted, print_line, warn},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "D", help = format!("Show only this device or profile: {DEVICE_HELP}"))]
    device: Option<String>,
    /// Write the device's profile to this file, for --like on any machine
    #[arg(long, value_name = "OUT.toml", requires = "device")]
    save: Option<PathBuf>,
    /// List only the profiles that ship with refkern
    #[arg(long, conflicts_with = "device")]
    profiles: bool,
    /// Print one JSON object for each device, with all its limits
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Status> {
    let show = |name: &str, info: &DeviceInfo| match args.json {
        true => print_line(json!({ "device": name, "info": info })),
        false => print_line(format_args!("{name}\n    {}", describe(info))),
    };
    if let Some(name) = &args.device {
        let info = check_flags::describe(name)?;
        if let Some(path) = &args.save {
            ensure!(
                names_a_profile(path),
                "{}: a profile's name must end in .toml",
                path.display()
            );
            let destination = Destination::new("--save", path)?;
            destination.spare(Some(name).filter(|name| names_a_profile(name.as_ref())))?;
            destination.write_with(|draft| Ok(refkern::profile::save(&info, draft)?))?;
        }
        show(&info.name, &info)?;
        return Ok(Status::Well);
    }
    if args.profiles {
        return list_profiles(args.json);
    }
    for name in ENGINES {
        show(name, refkern::open_device(name)?.info())?;
    }
    let installed = opencl::devices(&isolated(Default::default())?.opencl)?;
    if installed.is_empty() && !args.json {
        warn("No OpenCL device was found.");
    }
    installed.iter().try_for_each(|info| show(&info.name, info))?;
    if args.json {
        return Ok(Status::Well);
    }
    print_line("\nProfiles for --like:")?;
    list_profiles(false)
}

fn list_profiles(as_json: bool) -> Result<Status> {
    for (name, info) in profile::names().filter_map(|name| Some((name, profile::named(name)?))) {
        match as_json {
            true => print_line(json!({ "device": name, "info": info }))?,
            false => print_line(format_args!("{name}\n    {}; {}", info.name, limits(&info)))?,
        }
    }
    Ok(Status::Well)
}

fn limits(info: &DeviceInfo) -> String {
    let (items, kib) = (counted(info.max_group_size, "work-item"), info.max_local_bytes >> 10);
    format!("{items} and {kib} KiB of local memory in a group")
}

fn describe(info: &DeviceInfo) -> String {
    let kind = match info.kind {
        DeviceKind::Cpu => "CPU",
        DeviceKind::Gpu => "GPU",
        _ => "other",
    };
    let units = counted(info.compute_units.into(), "compute unit");
    let floats = [info.half.map(|_| "half"), Some("float"), info.double.map(|_| "double")];
    let floats: Vec<&str> = floats.into_iter().flatten().collect();
    format!("{} {}; {kind}; {units}; {}", info.platform, info.driver, floats.join(", "))
}
