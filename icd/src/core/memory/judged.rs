//! Under `exec --device`, having a copy or a fill made on that device too, and judged.

use std::fs;

use super::{Layout, Side};
use crate::{
    core::{launch::new_case_path, order::Turn},
    judging::{Place, PlaceKind, Request, Ruling, Transfer},
    record::{Content, JudgedLaunch},
};

const PAGE_BYTES: u64 = 4096;

/// `None` for an image, whose commands are others.
fn place((side, layout): (&Side, Layout)) -> Option<Place> {
    let (kind, start) = match side {
        Side::Host(_) => (PlaceKind::Host, 0),
        Side::Shared(area) => (PlaceKind::Shared, area.offset()),
        Side::Buffer(_, mem) if mem.image().is_some() => return None,
        Side::Buffer(area, _) => (PlaceKind::Buffer, area.offset()),
    };
    let [row_pitch, slice_pitch] = [layout.row_pitch, layout.slice_pitch].map(|own| own as u64);
    Some(Place { kind, offset: start as u64 % PAGE_BYTES, row_pitch, slice_pitch })
}

fn shape(
    call: &str,
    (to, from): ((&Side, Layout), Option<(&Side, Layout)>),
    region: [usize; 3],
    pattern: &[u8],
) -> Option<Transfer> {
    let (to, from) = (place(to)?, if let Some(from) = from { Some(place(from)?) } else { None });
    // Plain reads and writes are how every launch's data reaches the device.
    let most_hosts = usize::from(region[1] * region[2] > 1);
    let hosts = from.iter().chain([&to]).filter(|own| own.kind == PlaceKind::Host).count();
    (hosts <= most_hosts && !region.contains(&0)).then(|| Transfer {
        call: call.to_owned(),
        to,
        from,
        pattern: pattern.to_vec(),
        region: region.map(|size| size as u64),
    })
}

/// A fill has a `pattern`, and no side to read from.
pub(super) fn judge(
    turn: &Turn<'_>,
    sides: ((&Side, Layout), Option<(&Side, Layout)>),
    region: [usize; 3],
    pattern: &[u8],
) {
    let (reporter, call) = (&turn.platform.reporter, turn.call);
    let Some(judge) = &turn.platform.judge else { return };
    let Some(transfer) = shape(call, sides, region, pattern) else { return };
    let (number, (ruling, text)): (u64, (Ruling, Option<String>)) =
        match judge.ask(&Request::Transfer(transfer), &[]) {
            Ok((Some(ruled), _)) => ruled,
            Ok((None, _)) => return,
            Err(why) => return reporter.trouble(format!("{call} could not be judged: {why}")),
        };
    let case = turn.platform.settings.capture.as_deref().zip(text).and_then(|(folder, text)| {
        let saved =
            new_case_path(folder, call).and_then(|path| fs::write(&path, text).map(|()| path));
        saved.map_err(|why| reporter.unsaved(format!("{call} was not saved: {why}"))).ok()
    });
    case.iter().for_each(|case| reporter.tell(Content::Capture { case: case.clone() }));
    let Ruling { verdict, reason, details, .. } = ruling;
    let record =
        JudgedLaunch { kernel: call.into(), launch: number, verdict, reason, details, case };
    reporter.tell(Content::Transfer(Box::new(record)));
}
