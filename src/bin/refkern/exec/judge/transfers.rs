//! A program's copies and fills, made again on the device as sequences.
//!
//! What a copy does cannot depend on its bytes. So each shape is judged once, on bytes that show
//! any that goes astray, which a program's own zeros would not.

use std::collections::HashMap;

use anyhow::Result;
use refkern::{
    MemoryKind,
    case::{Action, Arg, Buffer, Case, Contents, Number, Rows, Source, Step},
    diff::Judge,
    ir::Scalar,
    opencl::KernelCode,
};
use refkern_icd::judging::{Place, PlaceKind, Ruling, Transfer};
use refkern_oracle::diff::Prepared;

use super::{kernels::Kernels, ruling, unjudged};

/// Elements after the last row, which must stay as they are.
const MARGIN: u64 = 64;

#[derive(Default)]
pub struct Transfers {
    /// The empty kernel that a case needs: on the device with `cl_mem`, and with SVM.
    prepared: [Option<(Judge, Prepared)>; 2],
    rulings: HashMap<Transfer, Ruling>,
}

impl Transfers {
    /// Gives the case too, the first time that a shape is worth saving.
    pub fn rule(&mut self, transfer: Transfer, kernels: &mut Kernels) -> (Ruling, Option<String>) {
        if let Some(known) = self.rulings.get(&transfer) {
            return (known.clone(), None);
        }
        let case = case_of(&transfer);
        let ruling = self.judge(&case, transfer.uses_svm(), kernels);
        let ruling = ruling.unwrap_or_else(|why| unjudged(format!("{why:#}")));
        self.rulings.insert(transfer, ruling.clone());
        let text = ruling.is_worth_saving.then(|| case.to_string());
        (ruling, text)
    }

    fn judge(&mut self, case: &Case, uses_svm: bool, kernels: &mut Kernels) -> Result<Ruling> {
        let (judge, prepared) = match &mut self.prepared[usize::from(uses_svm)] {
            Some(known) => known,
            none => {
                let device = match uses_svm {
                    true => kernels.device.taking(KernelCode::Original)?,
                    false => kernels.device.with_objects()?,
                };
                let judge = kernels.judge(KernelCode::Original);
                let prepared = judge.prepare(case, &device)?;
                none.insert((judge, prepared))
            }
        };
        Ok(ruling::of(&judge.launch_prepared(case, prepared, &[])?.0, str::to_owned))
    }
}

fn case_of(transfer: &Transfer) -> Case {
    let Transfer { to, from, pattern, region: [width, height, depth], .. } = transfer;
    // A case's widest element stands for a longer pattern.
    let size = pattern.len().clamp(1, 8);
    let scalar = Scalar::int(size as u32, false).unwrap_or(Scalar::U8);
    let (size, mut case) = (u64::from(scalar.size()), empty_case());
    let places = [Some((to, Contents::Iota)), from.as_ref().zip(Some(random_bytes()))];
    for (place, contents) in places.into_iter().flatten() {
        let end =
            place.offset + (depth - 1) * place.slice_pitch + (height - 1) * place.row_pitch + width;
        let mut buffer = Buffer::new(scalar, end / size + MARGIN, contents);
        buffer.memory = (place.kind != PlaceKind::Host).then_some(MemoryKind::Shared);
        case.args.push(Arg::Buffer(buffer));
    }
    let bits = pattern.iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    for slice in 0..*depth {
        let rows = |buffer, place: &Place| Rows {
            buffer,
            offset: (place.offset + slice * place.slice_pitch) / size,
            pitch: place.row_pitch / size,
        };
        let (to, width, height) = (rows(0, to), width / size, *height);
        case.steps.push(Step::new(match from {
            Some(from) => Action::Copy { from: rows(1, from), to, width, height },
            None => Action::Fill { to, bits, width, height },
        }));
    }
    case.about = Some(format!("The shape of a call of {}.", transfer.call));
    case
}

fn empty_case() -> Case {
    Case::new("transfer.toml", Source::Inline("kernel void unused() {}\n".into()), [1])
}

fn random_bytes() -> Contents {
    Contents::Random(Number::Integer(0), Number::Integer(255))
}
