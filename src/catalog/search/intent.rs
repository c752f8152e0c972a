//! What a query wants done, what an operation does, and how well the two agree.

use super::weights::AGREEMENT;
use crate::catalog::operation::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    /// The query has no verb.
    Unstated,
    /// It has only a word such as "which".
    Question,
    Read,
    List,
    Create,
    Update,
    Disable,
    Delete,
    Act,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Lists,
    ReadsOne,
    Creates,
    Updates,
    /// One of the many DELETEs that only clear a setting or an override.
    Resets,
    Deletes,
    Acts,
}

impl Intent {
    pub(super) fn named(name: &str) -> Option<Intent> {
        Some(match name {
            "question" => Intent::Question,
            "list" => Intent::List,
            "read" => Intent::Read,
            "create" => Intent::Create,
            "update" => Intent::Update,
            "disable" => Intent::Disable,
            "delete" => Intent::Delete,
            "act" => Intent::Act,
            _ => return None,
        })
    }

    pub(super) fn agreement(self, effect: Effect) -> f32 {
        AGREEMENT[self as usize][effect as usize]
    }
}

impl Effect {
    /// From the method, and from the first verb of the summary where the method is not enough.
    pub(super) fn of(operation: &Operation, verb: Option<Intent>) -> Effect {
        match (operation.method, verb) {
            ("POST", _) if operation.takes_query => Effect::Lists,
            ("GET", Some(Intent::Act)) => Effect::Acts,
            ("GET", _) if operation.path.ends_with('}') => Effect::ReadsOne,
            ("GET", _) => Effect::Lists,
            ("DELETE", Some(Intent::Disable | Intent::Update)) => Effect::Resets,
            ("DELETE", _) | (_, Some(Intent::Delete)) => Effect::Deletes,
            ("POST", Some(Intent::Create)) => Effect::Creates,
            ("PATCH", _) | (_, Some(Intent::Update)) => Effect::Updates,
            _ => Effect::Acts,
        }
    }

    pub(super) fn reads(self) -> bool {
        matches!(self, Effect::Lists | Effect::ReadsOne)
    }
}
