//! The benchmark's ratios, as an SVG.

use plotters::{coord::Shift, prelude::*};

use super::report::{MEASURES, Measure, Report};

const PANEL_WIDTH: u32 = 480;
const ROW_HEIGHT: u32 = 20;
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A panel for each measure, with a row for each case and a dot for each ratio.
pub(super) fn plot(report: &Report<'_>) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let mut svg = String::new();
    let size = (PANEL_WIDTH * MEASURES.len() as u32, 100 + ROW_HEIGHT * report.rows.len() as u32);
    let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (panel, measure) in page.split_evenly((1, MEASURES.len())).iter().zip(&MEASURES) {
        draw_panel(panel, report, measure)?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn draw_panel(
    panel: &DrawingArea<SVGBackend, Shift>,
    report: &Report<'_>,
    measure: &Measure,
) -> Drawn {
    // XML has no way to write most control characters.
    let text = |name: &str| name.replace(char::is_control, " ");
    let (count, peers) = (report.rows.len() as i32, 1..report.names.len());
    let dots = |peer: usize| {
        let rows = (0..count).rev().zip(&report.rows);
        rows.filter_map(move |(y, row)| Some((measure.ratio(&row.outcomes, peer)?, y)))
    };
    let ratios =
        || peers.clone().flat_map(dots).map(|(ratio, _)| ratio).filter(|ratio| ratio.is_normal());
    let (low, high) = (ratios().fold(1.0, f64::min) / 1.5, ratios().fold(1.0, f64::max) * 3.0);
    let mut chart = ChartBuilder::on(panel)
        .caption(measure.heading, ("sans-serif", 16))
        .margin(10)
        .x_label_area_size(40)
        .y_label_area_size(110)
        .build_cartesian_2d((low..high).log_scale(), -1..count)?;
    let case_at = |&y: &i32| report.rows.iter().rev().nth(usize::try_from(y).ok()?);
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_labels(6)
        .label_style(("sans-serif", 13))
        .y_labels(report.rows.len() + 2)
        .y_label_formatter(&|y| case_at(y).map_or_else(String::new, |row| text(&row.case)))
        .x_label_formatter(&|&ratio| format!("{}", ratio as f32))
        .x_desc(format!("the time of {} over the other's", text(report.names[0])))
        .draw()?;
    chart.draw_series(LineSeries::new([(1.0, -1), (1.0, count)], BLACK))?;
    for (peer, colour) in peers.clone().zip(COLOURS.into_iter().cycle()) {
        chart
            .draw_series(dots(peer).map(|dot| Circle::new(dot, 4, colour.filled())))?
            .label(text(report.names[peer]))
            .legend(move |(x, y)| Circle::new((x + 10, y), 4, colour.filled()));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .background_style(WHITE)
        .border_style(BLACK)
        .draw()
}
