//! Error against input, as an SVG.

use plotters::{coord::Shift, prelude::*};
use refkern::audit::Outcome;
use refkern_oracle::audit::WorstErrors;

const PANEL: (u32, u32) = (480, 300);
const COLUMNS: usize = 3;
const POSITIVE: RGBColor = RGBColor(0, 114, 178);
const NEGATIVE: RGBColor = RGBColor(230, 159, 0);

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// An SVG with a panel for each outcome: the worst error against the first operand's magnitude.
pub fn plot(title: &str, outcomes: &[Outcome]) -> String {
    let mut svg = String::new();
    draw(&mut svg, title, outcomes).expect("drawing into a string cannot fail");
    svg
}

fn draw(svg: &mut String, title: &str, outcomes: &[Outcome]) -> Drawn {
    let columns = outcomes.len().clamp(1, COLUMNS);
    let rows = outcomes.len().div_ceil(columns).max(1);
    let size = (PANEL.0 * columns as u32, PANEL.1 * rows as u32 + 30);
    let page = SVGBackend::with_string(svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    let panels = page.titled(title, ("sans-serif", 18))?.split_evenly((rows, columns));
    for (panel, outcome) in panels.iter().zip(outcomes) {
        draw_panel(panel, outcome)?;
    }
    page.present()
}

fn draw_panel(panel: &DrawingArea<SVGBackend, Shift>, outcome: &Outcome) -> Drawn {
    // Errors far past the limit are drawn at the top, so that the rest can still be read.
    let limit = outcome.allowed_ulp;
    let ceiling = limit.map_or(1e6, |limit| 4.0 * limit.max(0.5));
    let top = outcome.max_ulp.min(ceiling).max(limit.unwrap_or(0.0)).max(0.5);
    let Outcome { function, type_name, violations, .. } = outcome;
    let worst_errors = WorstErrors::of(outcome);
    let mut chart = ChartBuilder::on(panel)
        .caption(format!("{function}, {type_name}: {violations} violations"), ("sans-serif", 16))
        .margin(12)
        .margin_right(28)
        .x_label_area_size(36)
        .y_label_area_size(52)
        .build_cartesian_2d(-1.0..1.0, 0.0..top * 1.4)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(5)
        .x_label_formatter(&|&position| {
            format!("2^{}", worst_errors.exponent_at(position).round() + 0.0)
        })
        .x_desc("|x|")
        .y_desc("worst error (ulp)")
        .draw()?;
    for (negative, label, colour) in [(false, "x > 0", POSITIVE), (true, "x < 0", NEGATIVE)] {
        let dot = move |at| Circle::new(at, 2, colour.filled());
        chart
            .draw_series(worst_errors.points(negative).map(|(x, ulps)| dot((x, ulps.min(top)))))?
            .label(label)
            .legend(move |(x, y)| Circle::new((x + 10, y), 2, colour.filled()));
    }
    if let Some(limit) = limit {
        chart
            .draw_series(LineSeries::new([(-1.0, limit), (1.0, limit)], RED))?
            .label("permitted")
            .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], RED));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).draw()
}
