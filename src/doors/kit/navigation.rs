//! The links beside every page.

pub(super) struct Item {
    pub(super) label: &'static str,
    pub(super) path: &'static str,
    /// The outline of its icon, on a grid of 24.
    pub(super) icon: &'static str,
    pub(super) operators_only: bool,
}

const fn item(label: &'static str, path: &'static str, icon: &'static str) -> Item {
    Item { label, path, icon, operators_only: false }
}

pub(super) const ITEMS: &[Item] = &[
    item("Home", "/", "M4 11l8-7 8 7v9h-5v-6H9v6H4z"),
    item("Controller", "/controller", "M4 5h16v6H4zM4 13h16v6H4zM7.5 8h.01M7.5 16h.01"),
    item("Connect", "/connect", "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4"),
    item("Console", "/console", "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4"),
    item("Examples", "/examples", "M5 4h14v16H5zM9 9h6M9 12.5h6M9 16h3"),
    item("Runs", "/runs", "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2"),
    item("Files", "/files", "M6 3h8l4 4v14H6zM14 3v4h4"),
    item("Exports", "/exports", "M12 4v11M8 11l4 4 4-4M5 16v4h14v-4"),
    item("Activity", "/activity", "M3 12h4l3-7 4 14 3-7h4"),
    item(
        "Workspace",
        "/workspace",
        "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M3 19a6 5 0 0 1 12 0M16 5.2a3 3 0 0 1 0 5.6M18 14.7a6 5 0 0 1 3 4.3",
    ),
    item("Account", "/account", "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 20a7 5 0 0 1 14 0"),
    Item {
        operators_only: true,
        ..item("Operator", "/operator", "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4")
    },
];

impl Item {
    pub(super) fn holds(&self, path: &str) -> bool {
        path.strip_prefix(self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
