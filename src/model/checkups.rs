//! What Test connection found.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::crypto::Digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkup {
    /// No step failed, so programs can reach the controller.
    pub ok: bool,
    pub tested_at: Timestamp,
    /// One for each step, in order.
    pub steps: Vec<Finding>,
    /// Of the certificate that stopped the test.
    pub fingerprint: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub step: Step,
    pub status: StepStatus,
    pub detail: String,
    /// What to do about a failure or a warning.
    #[serde(rename = "mend")]
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Address,
    Tls,
    ApiVersion,
    Logon,
    Rights,
    Catalog,
}

impl Step {
    pub const ALL: [Step; 6] = [Step::Address, Step::Tls, Step::ApiVersion, Step::Logon, Step::Rights, Step::Catalog];

    pub fn title(self) -> &'static str {
        match self {
            Step::Address => "Address",
            Step::Tls => "TLS",
            Step::ApiVersion => "API version",
            Step::Logon => "Logon",
            Step::Rights => "Rights",
            Step::Catalog => "Catalog",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Passed,
    /// Programs work, but not all of them.
    Warning,
    Failed,
    /// An earlier step failed.
    Skipped,
}

impl StepStatus {
    pub fn name(self) -> &'static str {
        match self {
            StepStatus::Passed => "passed",
            StepStatus::Warning => "warning",
            StepStatus::Failed => "failed",
            StepStatus::Skipped => "skipped",
        }
    }
}
