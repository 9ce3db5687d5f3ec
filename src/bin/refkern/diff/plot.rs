//! Where violations lie, as an SVG.

use std::collections::BTreeMap;

use plotters::{coord::Shift, prelude::*};
use refkern::{
    Grid,
    diff::{BufferVerdict, Judgement},
};

const PANEL: (u32, u32) = (520, 400);
/// The most cells along a panel's side; beyond that, a cell stands for several points.
const CELLS: u64 = 96;
const VIOLATION: RGBColor = RGBColor(213, 94, 0);

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Points that are numbered row by row, and how many violations each cell of them has.
struct Map {
    axes: [&'static str; 2],
    size: [u64; 2],
    cell: [u64; 2],
    counts: BTreeMap<[u64; 2], u64>,
}

/// An SVG with two maps for each buffer that has violations: by work-item and by element. Each
/// judgement comes with its title.
pub fn plot(judgements: &[(&str, &Judgement)]) -> String {
    let mut rows = Vec::new();
    for (title, judgement) in judgements {
        let Some(verdict) = judgement.verdict() else { continue };
        for buffer in verdict.buffers.iter().filter(|buffer| !buffer.marks.is_empty()) {
            // XML has no way to write most control characters.
            let title = title.replace(char::is_control, " ");
            let title = format!("{title}, arg{}: {} violating", buffer.buffer, buffer.marks.len());
            let by_item =
                judgement.grid.map(|grid| by_work_item(buffer, &grid, judgement.is_local_shared));
            rows.push((title, by_item.into_iter().chain([by_element(buffer)]).collect()));
        }
    }
    let mut svg = String::new();
    draw(&mut svg, &rows).expect("drawing into a string cannot fail");
    svg
}

fn by_work_item(buffer: &BufferVerdict, grid: &Grid, is_local_shared: bool) -> Map {
    let (axes, width) = match grid.dims {
        1 if is_local_shared && grid.local[0] > 1 => (["local id", "group"], grid.local[0]),
        1 => (["work-item, within its row", "row"], square_width(grid.global[0])),
        2 => (["work-item in dimension 0", "dimension 1"], grid.global[0]),
        _ => (["work-item in dimension 0", "dimensions 1 and 2"], grid.global[0]),
    };
    Map::new(axes, width, grid.item_count(), buffer.marks.iter().filter_map(|mark| mark.work_item))
}

fn by_element(buffer: &BufferVerdict) -> Map {
    let counts = buffer.elements;
    let len = counts.exact + counts.allowed + counts.violating + counts.undecided;
    let indices = buffer.marks.iter().map(|mark| mark.index);
    Map::new(["element, within its row", "row"], square_width(len), len, indices)
}

/// A power of two, so that lanes show as columns.
fn square_width(points: u64) -> u64 {
    points.isqrt().next_power_of_two()
}

impl Map {
    fn new(
        axes: [&'static str; 2],
        width: u64,
        all: u64,
        marked: impl Iterator<Item = u64>,
    ) -> Map {
        let size = [width, all.div_ceil(width).max(1)];
        let cell = size.map(|side| side.div_ceil(CELLS));
        let mut counts = BTreeMap::new();
        for point in marked {
            *counts.entry([point % width / cell[0], point / width / cell[1]]).or_default() += 1;
        }
        Map { axes, size, cell, counts }
    }

    fn draw(&self, panel: &DrawingArea<SVGBackend, Shift>) -> Drawn {
        let ([width, height], [cell_width, cell_height]) = (self.size, self.cell);
        let mut chart = ChartBuilder::on(panel)
            .margin(16)
            .x_label_area_size(40)
            .y_label_area_size(64)
            .build_cartesian_2d(0.0..width as f64, 0.0..height as f64)?;
        let whole = |at: &f64| if at.fract() == 0.0 { at.to_string() } else { String::new() };
        chart
            .configure_mesh()
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .max_light_lines(0)
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .draw()?;
        let most = self.counts.values().copied().max().unwrap_or(1);
        chart.draw_series(self.counts.iter().map(|(&[column, row], &count)| {
            let (x, y) = (column * cell_width, row * cell_height);
            let corner = (width.min(x + cell_width), height.min(y + cell_height));
            let strength = 0.4 + 0.6 * count as f64 / most as f64;
            Rectangle::new(
                [(x, y), corner].map(|(x, y)| (x as f64, y as f64)),
                VIOLATION.mix(strength).filled(),
            )
        }))?;
        Ok(())
    }
}

fn draw(svg: &mut String, rows: &[(String, Vec<Map>)]) -> Drawn {
    let font = ("sans-serif", 18);
    let height = if rows.is_empty() { 40 } else { PANEL.1 * rows.len() as u32 };
    let page = SVGBackend::with_string(svg, (2 * PANEL.0, height)).into_drawing_area();
    page.fill(&WHITE)?;
    if rows.is_empty() {
        page.titled("No element violates", font)?;
    }
    for (area, (title, maps)) in page.split_evenly((rows.len().max(1), 1)).iter().zip(rows) {
        let panels = area.titled(title, font)?.split_evenly((1, 2));
        maps.iter().zip(&panels).try_for_each(|(map, panel)| map.draw(panel))?;
    }
    page.present()
}
