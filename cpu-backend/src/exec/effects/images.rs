//! The faults of images' reads and writes.

use refkern_ir::ImageLayout;
use refkern_runtime::backend::{LaunchArg, image_fault};

use crate::{
    exec::{operands::Operands, run::Run, turn::Turn},
    lanes::{ImageFault, ObjectKind, TexelEvent},
};

/// What messages call the image at this position among the arguments, and its layout.
fn image(run: &Run<'_>, position: usize) -> (String, ImageLayout) {
    let is_it = |kind| matches!(kind, ObjectKind::Argument(own, _) if own == position);
    let object = run.compiled.tables.objects.values().position(|object| is_it(object.kind));
    let (Some(object), LaunchArg::Image(_, layout)) = (object, &run.launch.args[position]) else {
        unreachable!("the argument is an image")
    };
    (run.describe(object), *layout)
}

pub(super) fn message(
    run: &Run<'_>,
    fault: ImageFault,
    operands: &Operands<'_>,
    lane: usize,
) -> String {
    match fault {
        ImageFault::Invalid(why) => why.to_owned(),
        ImageFault::Mismatch { position, colour, writes } => {
            let (name, layout) = image(run, position);
            image_fault::mismatch(writes, colour, &name, layout.format)
        }
        ImageFault::Outside { position, is_real, writes } => {
            let text = |axis| match operands.get(axis, lane) as u32 {
                bits if is_real => format!("{:?}", f32::from_bits(bits)),
                bits => (bits as i32).to_string(),
            };
            let (name, layout) = image(run, position);
            image_fault::outside(
                writes,
                &Vec::from_iter((0..operands.len()).map(text)),
                &name,
                &layout,
            )
        }
    }
}

impl Turn<'_, '_> {
    pub(super) fn note_texels(&mut self, event: TexelEvent, operands: &Operands<'_>) {
        let (run, item, first) = (self.state.run, self.work_item(), operands.get(0, self.lane));
        let (site, unfenced) = (&run.compiled.tables.sites[self.site], &mut self.state.unfenced);
        match event {
            TexelEvent::Read => {
                let name = || run.describe(operands.get(1, self.lane) as usize);
                let details = || (name(), site.calls.to_vec());
                unfenced.read((first, item, site.span), &mut self.state.log.findings, details);
            }
            TexelEvent::Write => unfenced.write(first, item, site.span),
            TexelEvent::Fence => unfenced.fence(item, first as u32, false),
            TexelEvent::SubGroupBarrier => unfenced.fence(item, first as u32, true),
            TexelEvent::Barrier => unfenced.barrier(first as u32),
        }
    }
}
