//! The tool's arguments, checked before anything runs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::RunError;
use super::undo::UndoRequest;
use super::unknown_arguments::resembles_ours;
use crate::config::limits::{bytes, grouped};
use crate::config::{Limits, reached};
use crate::model::{ErrorCode, RunId};

#[derive(Clone, Debug)]
pub struct RunRequest {
    pub code: String,
    /// JSON, or empty.
    pub input: Bytes,
    pub dry_run: bool,
    pub max_changes: usize,
}

/// What the tool is asked to do.
pub(super) enum Order {
    Run(RunRequest),
    Start(RunRequest),
    Collect { id: RunId, cancel: bool },
    Undo(UndoRequest),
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

    /// Of a program that changes nothing and has no input.
    pub fn reading(code: String) -> RunRequest {
        RunRequest { code, input: Bytes::new(), dry_run: false, max_changes: 0 }
    }
}

impl Order {
    /// Adds to `warnings` what the caller should know of how its arguments were read.
    pub(super) fn parse(arguments: &str, limits: &Limits, warnings: &mut Vec<String>) -> Result<Order, RunError> {
        let members = serde_json::from_str::<Option<_>>(arguments);
        let members = members.map_err(|_| invalid(r#"arguments must be an object, such as {"code": "return 1"}"#))?;
        let mut arguments = Arguments(members.unwrap_or_default());

        let code: Option<String> = arguments.take("code", "a string of JavaScript")?;
        let input = arguments.0.remove("input").map_or("", RawValue::get);
        let dry_run = arguments.take("dry_run", "true or false")?.unwrap_or(false);
        let max_changes = arguments.take_count("max_changes")?.unwrap_or(limits.changes_per_run);
        let background = arguments.take("background", "true or false")?.unwrap_or(false);
        let run_id: Option<String> = arguments.take("run_id", "text")?;
        let cancel = arguments.take("cancel", "true or false")?.unwrap_or(false);
        let undo: Option<String> = arguments.take("undo", "the run_id of the run to undo")?;
        let skip_conflicts = arguments.take("skip_conflicts", "true or false")?.unwrap_or(false);
        warnings.extend(arguments.ignore_rest()?);

        let code = code.filter(|code| !code.trim().is_empty());
        let run_id = run_id.filter(|id| !id.trim().is_empty());
        match undo.filter(|id| !id.trim().is_empty()) {
            Some(_) if code.is_some() || run_id.is_some() || cancel => {
                return Err(invalid("give undo alone, or with dry_run or skip_conflicts: it takes the place of code"));
            }
            Some(id) => {
                let run = id.parse().map_err(|_| invalid("undo must be the 32 characters of the run's run_id"))?;
                return Ok(Order::Undo(UndoRequest { run, dry_run, skip_conflicts }));
            }
            None if skip_conflicts => return Err(invalid("skip_conflicts needs undo")),
            None => {}
        }
        match run_id {
            Some(_) if code.is_some() => {
                return Err(invalid("give run_id alone to collect a run, or code without run_id to start a new one"));
            }
            Some(id) => {
                let id = id.parse().map_err(|_| invalid("run_id must be the 32 characters that the run gave"))?;
                return Ok(Order::Collect { id, cancel });
            }
            None if cancel => return Err(invalid("cancel needs the run_id of a background run")),
            None => {}
        }
        let code = code.ok_or_else(|| invalid("code is required: a JavaScript program, such as `return 1`"))?;
        if code.chars().nth(limits.code_characters).is_some() {
            let message = format!("code must be under {} characters", grouped(limits.code_characters));
            return Err(RunError::new(ErrorCode::CodeTooLong, message).advising(reached!(code_characters)));
        }
        let input = unquoted(input, warnings);
        if input.len() > bytes(limits.input_size) {
            return Err(invalid(format!("input must be at most {}", limits.input_size)).advising(reached!(input_size)));
        }
        if max_changes > limits.max_changes_ceiling.max(limits.changes_per_run) {
            let message = format!("max_changes must be at most {}", grouped(limits.max_changes_ceiling));
            return Err(invalid(message).advising(reached!(max_changes_ceiling)));
        }
        let request = RunRequest { code, input: Bytes::copy_from_slice(input.as_bytes()), dry_run, max_changes };
        Ok(if background { Order::Start(request) } else { Order::Run(request) })
    }
}

impl Arguments<'_> {
    /// `null` is absent, and a number or a boolean may come in quotes, as some clients send them.
    fn take<T: DeserializeOwned>(&mut self, name: &str, expected: &str) -> Result<Option<T>, RunError> {
        let Some(json) = self.0.remove(name).map(RawValue::get) else { return Ok(None) };
        let value = serde_json::from_str(json).or_else(|_| serde_json::from_str(json.trim_matches('"')));
        value.map_err(|_| invalid(format!("{name} must be {expected}")))
    }

    /// Some clients write 30 as `30.0`.
    fn take_count(&mut self, name: &str) -> Result<Option<usize>, RunError> {
        match self.take::<f64>(name, "a whole number")? {
            Some(count) if count < 0.0 || count.fract() != 0.0 => {
                Err(invalid(format!("{name} must be a whole number")))
            }
            count => Ok(count.map(|count| count as usize)),
        }
    }

    /// The warning, if any are left.
    fn ignore_rest(self) -> Result<Option<String>, RunError> {
        let quoted = |name: &String| format!("{:?}", format!("{name:.50}"));
        if let Some((name, _)) = self.0.iter().find(|(name, value)| resembles_ours(name, value)) {
            return Err(invalid(format!(
                "unknown argument {}: code_mode takes code, input, dry_run, max_changes and background, or run_id and cancel, or undo",
                quoted(name)
            )));
        }
        let names = Vec::from_iter(self.0.keys().take(5).map(quoted)).join(", ");
        Ok((!names.is_empty())
            .then(|| format!("Unknown arguments were ignored: {names:.200}. A program's data goes in input.")))
    }
}

/// Some clients send an array or an object as text.
fn unquoted<'a>(input: &'a str, warnings: &mut Vec<String>) -> Cow<'a, str> {
    let text = input.starts_with('"').then(|| serde_json::from_str::<String>(input).unwrap_or_default());
    let text = text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').trim();
    if !text.starts_with(['[', '{']) {
        return input.into();
    }
    match serde_json::from_str::<&RawValue>(text) {
        Ok(_) => text.to_owned().into(),
        Err(error) => {
            warnings.push(format!("input begins like JSON but is not ({error}), so the program got it as text."));
            input.into()
        }
    }
}

fn invalid(message: impl Into<String>) -> RunError {
    RunError::new(ErrorCode::InvalidArguments, message)
}
