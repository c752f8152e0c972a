//! Draws series as SVG paths, on a grid that is one unit wide for each step and 100 high.

use super::units::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Stacked.
    Bars,
    Lines,
}

pub(super) struct Series {
    pub(super) name: String,
    /// A class of the stylesheet.
    pub(super) colour: &'static str,
    /// `None` leaves a gap.
    pub(super) values: Vec<Option<f64>>,
    /// What the legend says of the whole range.
    pub(super) summary: Option<f64>,
}

pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) note: String,
    pub(super) shape: Shape,
    pub(super) top: String,
    pub(super) half: String,
    pub(super) traces: Vec<Trace>,
}

pub(super) struct Trace {
    pub(super) name: String,
    pub(super) colour: &'static str,
    pub(super) path: String,
    pub(super) summary: String,
    /// Each step's value as text, with `|` between, for the pointer.
    pub(super) readings: String,
}

impl Chart {
    pub(super) fn new(title: &'static str, note: String, shape: Shape, unit: Unit, series: Vec<Series>) -> Chart {
        let steps = series.first().map_or(0, |series| series.values.len());
        let height_at = |step: usize| {
            let values = series.iter().filter_map(|series| series.values[step]);
            if shape == Shape::Bars { values.sum() } else { values.fold(0.0, f64::max) }
        };
        let top = unit.ceiling((0..steps).map(height_at).fold(0.0, f64::max));
        let mut floors = vec![100.0; steps];
        let trace = |Series { name, colour, values, summary }| {
            let heights = values.iter().map(|value| value.map(|value| 100.0 * value / top));
            let path = if shape == Shape::Bars { bars(heights, &mut floors) } else { line(heights) };
            let readings: Vec<_> = values.iter().map(|value| unit.show_any(*value)).collect();
            Trace { name, colour, path, summary: unit.show_any(summary), readings: readings.join("|") }
        };
        let traces = series.into_iter().map(trace).collect();
        Chart { title, note, shape, top: unit.show(top), half: unit.show(top / 2.0), traces }
    }
}

fn bars(heights: impl Iterator<Item = Option<f64>>, floors: &mut [f64]) -> String {
    let mut path = String::new();
    for (step, (height, floor)) in heights.zip(floors).enumerate() {
        let Some(height) = height.filter(|height| *height > 0.0) else { continue };
        // One failure among thousands must still be seen.
        let height = height.max(1.0);
        path += &format!("M{step}.1 {floor:.1}h.8v-{height:.1}h-.8z");
        *floor -= height;
    }
    path
}

fn line(heights: impl Iterator<Item = Option<f64>>) -> String {
    let mut path = String::new();
    let mut drawing = false;
    for (step, height) in heights.enumerate() {
        match height.map(|height| 100.0 - height) {
            Some(y) if drawing => path += &format!("L{step}.5 {y:.1}"),
            // `h0` makes a lone point a dot.
            Some(y) => path += &format!("M{step}.5 {y:.1}h0"),
            None => {}
        }
        drawing = height.is_some();
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_stack_and_lines_break_at_gaps() {
        let paths = |shape| {
            let series = [[Some(1.0), None, Some(2.0)], [Some(3.0), Some(2.0), Some(0.0)]].map(|values| Series {
                name: String::new(),
                colour: "",
                values: values.into(),
                summary: None,
            });
            let chart = Chart::new("", String::new(), shape, Unit::Count, series.into());
            chart.traces.into_iter().map(|trace| trace.path).collect::<Vec<_>>()
        };
        assert_eq!(paths(Shape::Bars)[1], "M0.1 75.0h.8v-75.0h-.8zM1.1 100.0h.8v-50.0h-.8z");
        assert_eq!(paths(Shape::Lines), ["M0.5 75.0h0M2.5 50.0h0", "M0.5 25.0h0L1.5 50.0L2.5 100.0"]);
    }
}
