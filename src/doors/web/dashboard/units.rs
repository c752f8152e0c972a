//! Numbers as the charts show them.

use bytesize::ByteSize;

use crate::config::limits::grouped;

#[derive(Clone, Copy, Debug)]
pub(super) enum Unit {
    Count,
    Seconds,
    Bytes,
}

impl Unit {
    pub(super) fn show(self, value: f64) -> String {
        let short = |value: f64| if value < 10.0 { (value * 10.0).round() / 10.0 } else { value.round() };
        match self {
            Unit::Count => grouped(value as usize),
            Unit::Seconds if value < 1.0 => format!("{} ms", short(value * 1000.0)),
            Unit::Seconds if value < 600.0 => format!("{} s", short(value)),
            Unit::Seconds => format!("{} min", grouped((value / 60.0).round() as usize)),
            Unit::Bytes => ByteSize(value as u64).to_string().replace(".0 ", " "),
        }
    }

    pub(super) fn show_any(self, value: Option<f64>) -> String {
        value.map_or_else(|| "–".into(), |value| self.show(value))
    }

    /// The top of an axis that holds `highest`. It and its half are round numbers.
    pub(super) fn ceiling(self, highest: f64) -> f64 {
        let highest = match self {
            Unit::Bytes => return (highest.max(1024.0) as u64).next_power_of_two() as f64,
            Unit::Count => highest.max(2.0),
            Unit::Seconds => highest.max(0.001),
        };
        let decade = 10_f64.powf(highest.log10().floor());
        [1.0, 2.0, 4.0, 6.0, 8.0]
            .map(|top| top * decade)
            .into_iter()
            .find(|top| *top >= highest)
            .unwrap_or(10.0 * decade)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_holds_its_highest_value_and_has_round_labels() {
        for (unit, highest, top, half) in [
            (Unit::Count, 0.0, "2", "1"),
            (Unit::Count, 9.0, "10", "5"),
            (Unit::Count, 1001.0, "2,000", "1,000"),
            (Unit::Seconds, 0.0004, "1 ms", "0.5 ms"),
            (Unit::Seconds, 0.9, "1 s", "500 ms"),
            (Unit::Bytes, 3e8, "512 MiB", "256 MiB"),
        ] {
            let ceiling = unit.ceiling(highest);
            assert_eq!([unit.show(ceiling), unit.show(ceiling / 2.0)], [top, half]);
        }
    }
}
