//! `refkern.run`.

use std::sync::{Arc, LazyLock};

use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_report::{Fault, Style, render};
use refkern_runtime::{Allow, Arg, Device, Interrupt, LaunchOptions};
use serde_json::{Value, json};

use crate::{
    arguments::{Argument, bind},
    arrays::{Allocations, strictest_alignment},
    request::{Failure, Launch},
};

/// Each call has a device of its own over these threads, since two calls may share an array.
static JIT: LazyLock<refkern_runtime::Result<Arc<CpuBackend>>> =
    LazyLock::new(|| CpuBackend::new(CpuOptions::default()).map(Arc::new));

/// # Safety
/// The launch's arrays must stay where they are until this returns.
pub unsafe fn run(launch: &Launch, interrupt: Option<&Interrupt>) -> Result<Value, Failure> {
    let (jit, model) = (JIT.clone()?, launch.model()?);
    let device = match &model {
        Some(model) => Device::like(jit, model),
        None => Device::from_arc(jit),
    };
    let (program, name) = launch.compile(model.as_ref())?;
    let (module, kernel) = (program.module(), device.kernel(&program, &name)?);
    let id = module.kernel(&name).ok_or_else(Failure::bug)?;
    // SAFETY: the caller vouches for the arrays.
    let arguments = unsafe { bind(&module.types, &module.functions[id], &launch.args) }?;
    let arrays = || {
        arguments
            .iter()
            .filter_map(|own| if let Argument::Buffer(array) = own { Some(*array) } else { None })
    };
    // SAFETY: likewise, and the launch has ended before the allocations are dropped.
    let allocations =
        unsafe { Allocations::new(&device, arrays(), strictest_alignment(module, id)) }?;
    let args = arguments.iter().map(|argument| match argument {
        Argument::Buffer(array) => allocations.buffer(&device, array).map(Arg::from),
        Argument::Value(_, bytes) => Ok(Arg::bytes(bytes)),
        Argument::Local(bytes) => Ok(Arg::local_bytes(*bytes as usize)),
        Argument::Null => Ok(Arg::null()),
    });
    let args = args.collect::<Result<Vec<_>, _>>()?;

    let mut options = LaunchOptions::new().checked(launch.checked).time_limit(launch.time_limit()?);
    options = options.interrupt(interrupt.cloned().unwrap_or_default());
    for name in &launch.allow {
        options = options.allow(name.parse::<Allow>()?);
    }
    let report =
        device.queue().launch_with(&kernel, launch.case("").range(), &args, &options)?.wait()?;
    arrays().try_for_each(|array| allocations.write_back(array))?;

    let finding = |finding| {
        let mut fault = Fault::new(finding, Some(&refkern_case::demangle(&name)));
        fault.add_context(&module.sources, &module.functions[id]);
        let mut record = json!(fault);
        record["text"] = render(&fault, launch.global.len(), Style::Plain).into();
        record
    };
    let findings: Value = report.findings.iter().map(finding).collect();
    Ok(json!({ "findings": findings, "output": String::from_utf8_lossy(&report.output) }))
}
