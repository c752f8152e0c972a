//! A controller's condition in words, for Home and the Controller page.

use jiff::Timestamp;

use crate::model::{Condition, ControllerRecord};

pub(super) struct ConditionView {
    pub(super) tone: &'static str,
    pub(super) label: &'static str,
    /// What is wrong. Empty if nothing is.
    pub(super) explanation: String,
    pub(super) since: Option<Timestamp>,
}

impl ConditionView {
    pub(super) fn of(controller: &ControllerRecord) -> ConditionView {
        let condition = controller.condition();
        let trouble = controller.trouble.as_ref().filter(|trouble| trouble.condition == condition);
        let found = trouble.map_or("", |trouble| &trouble.detail);
        let (tone, label, explanation) = match condition {
            Condition::Connected => ("good", "Connected", ""),
            Condition::NotConnected if controller.checkup.is_none() => ("warn", "Not tested", ""),
            Condition::NotConnected => ("warn", "Not connected", "It failed its last test."),
            Condition::Down => ("bad", "Not answering", found),
            Condition::LogonFails => ("bad", "Cannot log on", found),
            Condition::Untrusted if controller.has_connected() => {
                ("warn", "Needs approval", "Its certificate has changed, so nothing is sent to it until you approve.")
            }
            Condition::Untrusted => ("warn", "Needs approval", "Its certificate awaits your approval."),
            Condition::PasswordRefused => (
                "bad",
                "Password refused",
                "It refused the username or password, which is not tried again until you save or test it.",
            ),
        };
        let never =
            if controller.has_connected() { "" } else { "The gateway has never connected with these settings. " };
        let explanation = format!("{never}{explanation}").trim_end().to_owned();
        ConditionView { tone, label, explanation, since: trouble.map(|trouble| trouble.since) }
    }

    pub(super) fn is_good(&self) -> bool {
        self.tone == "good"
    }
}
