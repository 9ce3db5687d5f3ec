//! `refkern devices`: lists refkern's engines and the installed OpenCL devices.

use anyhow::Result;
use refkern::{DeviceInfo, DeviceKind, opencl};
use serde_json::json;

use crate::{
    options::isolated,
    output::{Status, counted, print_line, warn},
};

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object for each device, with all its limits
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<Status> {
    let show = |name: &str, info: &DeviceInfo| match args.json {
        true => print_line(json!({ "device": name, "info": info })),
        false => print_line(format_args!("{name}\n    {}", describe(info))),
    };
    for name in refkern::ENGINES {
        show(name, refkern::open_device(name)?.info())?;
    }
    let installed = opencl::devices(&isolated(Default::default())?.opencl)?;
    if installed.is_empty() && !args.json {
        warn("No OpenCL device was found.");
    }
    installed.iter().try_for_each(|info| show(&info.name, info))?;
    Ok(Status::Well)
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
