//! The tool's arguments, checked before anything runs.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{ErrorCode, RunError};
use crate::config::limits::{bytes, grouped};
use crate::config::{Limits, reached};

#[derive(Clone, Debug)]
pub struct RunRequest {
    pub code: String,
    /// JSON, or empty.
    pub input: Bytes,
    pub dry_run: bool,
    pub max_changes: usize,
}

/// What becomes of a run that has started when its caller goes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDisconnect {
    Cancel,
    Finish,
}

struct Arguments<'a>(BTreeMap<String, &'a RawValue>);

impl RunRequest {
    /// Twice what a call can hold, so that one a little over gets the tool's own, more useful refusal.
    pub fn largest_body(limits: &Limits) -> usize {
        2 * (bytes(limits.input_size) + 12 * limits.code_characters)
    }

    pub fn parse(arguments: &str, limits: &Limits) -> Result<RunRequest, RunError> {
        let members = serde_json::from_str::<Option<_>>(arguments);
        let members = members.map_err(|_| invalid(r#"arguments must be an object, such as {"code": "return 1"}"#))?;
        let mut arguments = Arguments(members.unwrap_or_default());

        let code: Option<String> = arguments.take("code", "a string of JavaScript")?;
        let input = arguments.0.remove("input").map_or("", RawValue::get);
        let dry_run = arguments.take("dry_run", "true or false")?.unwrap_or(false);
        let max_changes = arguments.take("max_changes", "a whole number")?.unwrap_or(limits.changes_per_run);
        // Ignoring a misspelled dry_run would send changes that were meant to be planned.
        if let Some(unknown) = arguments.0.keys().next() {
            let unknown: String = unknown.chars().take(50).collect();
            return Err(invalid(format!(
                "unknown argument {unknown:?}: code_mode takes code, input, dry_run and max_changes"
            )));
        }

        let code = code.filter(|code| !code.trim().is_empty());
        let code = code.ok_or_else(|| invalid("code is required: a JavaScript program, such as `return 1`"))?;
        if code.chars().nth(limits.code_characters).is_some() {
            let message = format!("code must be under {} characters", grouped(limits.code_characters));
            return Err(RunError::new(ErrorCode::CodeTooLong, message).advising(reached!(code_characters)));
        }
        if input.len() > bytes(limits.input_size) {
            return Err(invalid(format!("input must be at most {}", limits.input_size)).advising(reached!(input_size)));
        }
        if max_changes > limits.max_changes_ceiling.max(limits.changes_per_run) {
            let message = format!("max_changes must be at most {}", grouped(limits.max_changes_ceiling));
            return Err(invalid(message).advising(reached!(max_changes_ceiling)));
        }
        Ok(RunRequest { code, input: Bytes::copy_from_slice(input.as_bytes()), dry_run, max_changes })
    }
}

impl Arguments<'_> {
    /// `null` is absent, and a number or a boolean may come in quotes, as some clients send them.
    fn take<T: DeserializeOwned>(&mut self, name: &str, expected: &str) -> Result<Option<T>, RunError> {
        let Some(json) = self.0.remove(name).map(RawValue::get) else { return Ok(None) };
        let value = serde_json::from_str(json).or_else(|_| serde_json::from_str(json.trim_matches('"')));
        value.map_err(|_| invalid(format!("{name} must be {expected}")))
    }
}

fn invalid(message: impl Into<String>) -> RunError {
    RunError::new(ErrorCode::InvalidArguments, message)
}
