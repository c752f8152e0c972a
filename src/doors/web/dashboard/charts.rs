//! Which charts there are, and what each reads from the history.

use super::chart::{Chart, Series, Shape};
use super::units::Unit;
use crate::telemetry::history::{Events, Level, Range, Sample};
use crate::telemetry::{Counts, LatencyCounts};

const COLOURS: [&str; 8] = ["blue", "amber", "violet", "red", "teal", "pink", "lime", "grey"];

pub(super) struct Charts<'a> {
    pub(super) steps: &'a [Option<Sample>],
    pub(super) whole: &'a Sample,
    pub(super) range: Range,
}

impl Charts<'_> {
    pub(super) fn headline(&self) -> Vec<Chart> {
        let failed = |sample: &Sample| {
            let errors = sample.events.runs.iter().filter(|(name, _)| !["ok", "partial"].contains(name));
            Some(errors.map(|(_, count)| *count as f64).sum())
        };
        let mut runs =
            self.counted(|events| &events.runs, &[("ok", "Succeeded", "teal"), ("partial", "Partial", "amber")]);
        runs.push(self.series("Failed", "red", failed));
        vec![
            self.bars("Runs", runs),
            self.latency("Run time", |events| &events.run_latency),
            self.bars("Errors by cause", self.by_name(|events| &events.runs)),
        ]
    }

    pub(super) fn details(&self) -> Vec<Chart> {
        let requests =
            [("ok", "Succeeded", "teal"), ("error_status", "Error status", "amber"), ("no_answer", "No answer", "red")];
        let logons = [("ok", "Succeeded", "teal"), ("refused", "Refused", "amber"), ("failed", "Failed", "red")];
        let memory = [(Level::PoolMemory, "Workers and replies"), (Level::ProcessMemory, "Gateway")];
        vec![
            self.bars("Controller requests", self.counted(|events| &events.controller_requests, &requests)),
            self.latency("Controller latency", |events| &events.controller_latency),
            self.bars("Logons", self.counted(|events| &events.logons, &logons)),
            self.bars("Limits reached", self.by_name(|events| &events.limits)),
            self.levels("Queue", Unit::Count, &[(Level::RunsOpen, "Open runs"), (Level::RunsWaiting, "Waiting")]),
            self.levels("Workers", Unit::Count, &[(Level::Workers, "Processes")]),
            self.levels("Active users", Unit::Count, &[(Level::ActiveUsers, "Users")]),
            self.levels("Memory", Unit::Bytes, &memory),
            self.levels("Store size", Unit::Bytes, &[(Level::StoreSize, "On disk")]),
        ]
    }

    fn series(&self, name: &str, colour: &'static str, read: impl Fn(&Sample) -> Option<f64>) -> Series {
        let values = self.steps.iter().map(|step| step.as_ref().and_then(&read)).collect();
        Series { name: name.into(), colour, values, summary: read(self.whole) }
    }

    /// Each of `shown` is a key of the counts, its name in the legend, and its colour.
    fn counted(&self, counts: fn(&Events) -> &Counts, shown: &[(&str, &str, &'static str)]) -> Vec<Series> {
        let count = |sample: &Sample, key: &str| counts(&sample.events).get(key).map_or(0.0, |count| *count as f64);
        shown.iter().map(|(key, name, colour)| self.series(name, colour, |sample| Some(count(sample, key)))).collect()
    }

    /// A series for each thing that went wrong in the range.
    fn by_name(&self, counts: fn(&Events) -> &Counts) -> Vec<Series> {
        let names = counts(&self.whole.events).keys().filter(|name| **name != "ok");
        let shown: Vec<_> = names.zip(COLOURS.iter().cycle()).map(|(name, colour)| (*name, *name, *colour)).collect();
        self.counted(counts, &shown)
    }

    fn bars(&self, title: &'static str, series: Vec<Series>) -> Chart {
        let step = Unit::Seconds.show(self.range.step_seconds() as f64);
        Chart::new(title, format!("per {step}"), Shape::Bars, Unit::Count, series)
    }

    fn latency(&self, title: &'static str, counts: fn(&Events) -> &LatencyCounts) -> Chart {
        let series = [(0.5, "Median", "teal"), (0.95, "95th", "blue"), (0.99, "99th", "violet")]
            .map(|(share, name, colour)| self.series(name, colour, |sample| counts(&sample.events).quantile(share)));
        Chart::new(title, "percentiles".into(), Shape::Lines, Unit::Seconds, series.into())
    }

    fn levels(&self, title: &'static str, unit: Unit, levels: &[(Level, &str)]) -> Chart {
        let series = levels.iter().zip(COLOURS);
        let series = series.map(|((level, name), colour)| self.series(name, colour, |at| Some(at.peak(*level) as f64)));
        Chart::new(title, "peak".into(), Shape::Lines, unit, series.collect())
    }
}
