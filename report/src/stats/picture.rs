//! One warp's access as SVG: its work-items above, and the sectors or the banks that they reach below.

use std::{collections::BTreeSet, fmt::Write};

use refkern_runtime::stats::{AccessSite, Model, Pattern};

const WIDTH: f64 = 1000.0;
const ITEMS_TOP: f64 = 20.0;
const BOX: f64 = 18.0;
const UNITS_TOP: f64 = 120.0;
/// The height of one word in a bank.
const WORD: f64 = 7.0;
/// Of a larger access, such as a struct's, only this many bytes are drawn.
const MOST_BYTES: u64 = 128;

pub fn picture(model: &Model, site: &AccessSite, pattern: &Pattern) -> String {
    let (mut shapes, bytes) = (String::new(), site.bytes.clamp(1, MOST_BYTES) as i64);
    let (ends, bottom, caption) = match site.is_local {
        true => banks(&mut shapes, model, pattern, bytes),
        false => sectors(&mut shapes, model, pattern, bytes),
    };
    let step = WIDTH / f64::from(model.warp);
    for (&(lane, _), end) in pattern.offsets.iter().zip(ends) {
        let left = f64::from(lane) * step;
        rectangle(&mut shapes, "item", [left + 1.0, ITEMS_TOP, step - 2.0, BOX]);
        let (middle, from) = (left + step / 2.0, ITEMS_TOP + BOX);
        label(&mut shapes, middle, from - 5.0, &lane.to_string());
        let _ = write!(
            shapes,
            r#"<line x1="{middle:.1}" y1="{from}" x2="{end:.1}" y2="{UNITS_TOP}"/>"#
        );
    }
    label(&mut shapes, WIDTH / 2.0, ITEMS_TOP - 7.0, "the warp's active work-items");
    label(&mut shapes, WIDTH / 2.0, bottom + 16.0, &caption);
    format!("<svg role=\"img\" viewBox=\"-1 0 {} {}\">{shapes}</svg>\n", WIDTH + 2.0, bottom + 24.0)
}

/// The units of this size that the work-items touch.
fn touched(pattern: &Pattern, bytes: i64, unit: i64) -> Vec<i64> {
    let of_one = |&(_, at): &(u32, i64)| at.div_euclid(unit)..=(at + bytes - 1).div_euclid(unit);
    BTreeSet::from_iter(pattern.offsets.iter().flat_map(of_one)).into_iter().collect()
}

/// Gives where each work-item's line ends, how far down the drawing reaches, and its caption.
fn sectors(
    out: &mut String,
    model: &Model,
    pattern: &Pattern,
    bytes: i64,
) -> (Vec<f64>, f64, String) {
    let size = i64::from(model.sector_bytes);
    let sectors = touched(pattern, bytes, size);
    let step = WIDTH / sectors.len() as f64;
    let x_of = |byte: i64| {
        let index = sectors.partition_point(|&sector| sector < byte.div_euclid(size));
        index as f64 * step + 1.0 + byte.rem_euclid(size) as f64 / size as f64 * (step - 2.0)
    };
    for (index, sector) in sectors.iter().enumerate() {
        rectangle(out, "unit", [index as f64 * step + 1.0, UNITS_TOP, step - 2.0, BOX]);
        if index % (60.0 / step).ceil() as usize == 0 {
            label(
                out,
                (index as f64 + 0.5) * step,
                UNITS_TOP + BOX + 13.0,
                &(sector * size).to_string(),
            );
        }
    }
    let byte_width = (step - 2.0) / size as f64;
    let used = touched(pattern, bytes, 1);
    for run in used.chunk_by(|&one, &next| next == one + 1 && next % size != 0) {
        rectangle(out, "used", [x_of(run[0]), UNITS_TOP, run.len() as f64 * byte_width, BOX]);
    }
    let middle =
        |at: i64| x_of(at) + byte_width * bytes.min(size - at.rem_euclid(size)) as f64 / 2.0;
    let caption = format!(
        "the sectors of {size} bytes that are moved, by their byte offsets; the blue parts are used"
    );
    (pattern.offsets.iter().map(|&(_, at)| middle(at)).collect(), UNITS_TOP + BOX + 16.0, caption)
}

/// Likewise.
fn banks(
    out: &mut String,
    model: &Model,
    pattern: &Pattern,
    bytes: i64,
) -> (Vec<f64>, f64, String) {
    let (size, count) = (i64::from(model.bank_bytes), i64::from(model.banks));
    let (step, mut depths) = (WIDTH / count as f64, vec![0; count as usize]);
    for bank in 0..count {
        rectangle(out, "unit", [bank as f64 * step + 1.0, UNITS_TOP, step - 2.0, BOX]);
        label(out, (bank as f64 + 0.5) * step, UNITS_TOP + BOX - 5.0, &bank.to_string());
    }
    for word in touched(pattern, bytes, size) {
        let bank = word.rem_euclid(count) as usize;
        let class = if depths[bank] < pattern.fewest { "item" } else { "waste" };
        let top = UNITS_TOP + BOX + 3.0 + depths[bank] as f64 * WORD;
        rectangle(out, class, [bank as f64 * step + 3.0, top, step - 6.0, WORD - 2.0]);
        depths[bank] += 1;
    }
    let middle = |at: i64| (at.div_euclid(size).rem_euclid(count) as f64 + 0.5) * step;
    let bottom = UNITS_TOP + BOX + 3.0 + depths.into_iter().max().unwrap_or(0) as f64 * WORD;
    let caption = "the banks, with the words asked of each; every row is one pass, and the orange ones are conflicts";
    (pattern.offsets.iter().map(|&(_, at)| middle(at)).collect(), bottom, caption.to_owned())
}

fn rectangle(out: &mut String, class: &str, [x, y, width, height]: [f64; 4]) {
    let width = width.max(0.2);
    let _ = write!(
        out,
        r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}"/>"#
    );
}

fn label(out: &mut String, x: f64, y: f64, text: &str) {
    let _ = write!(out, r#"<text x="{x:.1}" y="{y}">{text}</text>"#);
}
