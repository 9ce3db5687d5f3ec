//! What the records say of a launch: its number, its arguments, its caller and its statistics.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use refkern_case::{Number, elements_of};
use refkern_report::{Fault, LaunchNote};
use refkern_runtime::{backend::LaunchArg, stats::Counting};

use super::{Launch, Pointer, Sizes};
use crate::{
    core::{platform::Platform, program::ParamKind},
    record::Content,
};

impl Launch {
    /// Adds to a fault what only its launch knows.
    pub(super) fn describe(&self, fault: &mut Fault) {
        let Sizes { global, local, offset } = self.sizes.clone();
        let names = self.entry.info.params.iter().map(|param| &param.name);
        let arguments = names.zip(&self.entry.params).zip(&self.args).enumerate();
        let arguments = arguments.map(|(index, ((name, kind), arg))| match name.is_empty() {
            true => format!("arg{index} = {}", shown(*kind, arg)),
            false => format!("{name} = {}", shown(*kind, arg)),
        });
        let (number, arguments) = (self.number, arguments.collect());
        fault.launch = Some(LaunchNote { number, global, local, offset, arguments });
        fault.host = self.call_site.frames();
        let module = self.entry.program.module();
        fault.add_context(&module.sources, &module.functions[self.entry.id]);
    }

    /// How to count the launch, if statistics are wanted.
    pub(super) fn counting(&self, platform: &'static Platform) -> Option<Counting> {
        let (wanted, entry) = (platform.settings.stats?, Arc::clone(&self.entry));
        if self.is_beside_the_host() {
            let name = &entry.name;
            let message =
                format!("a launch of `{name}` shares atomics with the host, and was not counted");
            platform.reporter.unchecked(message);
        }
        let mut counting = Counting::new(wanted.model, move |mut stats| {
            stats.kernel = entry.name.to_string();
            if entry.has_told_source.swap(true, Relaxed) {
                stats.files.clear();
            }
            let (program, stats) = (entry.fingerprint(), Box::new(stats));
            platform.reporter.tell(Content::Stats { program: format!("{program:016x}"), stats });
        });
        counting.sample = wanted.sample;
        Some(counting)
    }
}

fn shown(kind: ParamKind, arg: &LaunchArg<Pointer>) -> String {
    match arg {
        LaunchArg::Value(bytes) => {
            let ParamKind::Value(ty, _) = kind else { return format!("{} bytes", bytes.len()) };
            let Some(scalar) = ty.scalar() else {
                return format!("a struct of {} bytes", bytes.len());
            };
            let components = elements_of(scalar, bytes).into_iter().take(ty.components().into());
            let numbers =
                Vec::from_iter(components.map(|own| Number::from_bits(scalar, own).to_string()));
            if numbers.len() == 1 { numbers.concat() } else { format!("({})", numbers.join(", ")) }
        }
        LaunchArg::Local(bytes) => format!("{bytes} bytes of local memory"),
        LaunchArg::Null => "null".to_owned(),
        LaunchArg::Pointer(Pointer { missing: Some(_), .. }) => "a pointer to nothing".to_owned(),
        LaunchArg::Pointer(Pointer { area, address, .. }) => {
            let (size, at) =
                (area.addresses.end - area.addresses.start, address - area.addresses.start);
            let start = if at == 0 { String::new() } else { format!("byte {at} of ") };
            format!("{start}a buffer of {size} bytes")
        }
        LaunchArg::Image(_, layout) => format!("an {} of {}", layout.kind.name(), layout.format),
        LaunchArg::Sampler(_) => "a sampler".to_owned(),
    }
}
