//! The links beside every page. There are at most seven besides Operator: a new page goes under one of them.

pub(super) struct Item {
    pub(super) label: &'static str,
    /// It leads to the first, and is the current one under any of them.
    pub(super) paths: &'static [&'static str],
    /// The outline of its icon, on a grid of 24.
    pub(super) icon: &'static str,
    pub(super) operators_only: bool,
}

const fn item(label: &'static str, paths: &'static [&'static str], icon: &'static str) -> Item {
    Item { label, paths, icon, operators_only: false }
}

pub(super) const ITEMS: &[Item] = &[
    item("Home", &["/"], "M4 11l8-7 8 7v9h-5v-6H9v6H4z"),
    item("Console", &["/console"], "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4"),
    item("Library", &["/library", "/examples", "/exports"], "M5 4h14v16H5zM9 9h6M9 12.5h6M9 16h3"),
    item("History", &["/history", "/activity", "/runs", "/files"], "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2"),
    item("Controller", &["/controller"], "M4 5h16v6H4zM4 13h16v6H4zM7.5 8h.01M7.5 16h.01"),
    item("Connect", &["/connect"], "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4"),
    item("Settings", &["/account", "/workspace"], "M4 7h9M19 7h1M4 17h1M11 17h9M16 4v6M8 14v6"),
    Item {
        operators_only: true,
        ..item("Operator", &["/operator"], "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4")
    },
];

impl Item {
    pub(super) fn holds(&self, path: &str) -> bool {
        let mut rests = self.paths.iter().filter_map(|own| path.strip_prefix(own));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
