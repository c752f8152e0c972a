//! Tells what a client adds to the tool's arguments, such as n8n's `toolCallId`, from an attempt at one of ours.
//!
//! Ignoring a misspelled `dry_run` would send changes that were meant to be planned, so a doubt counts as an attempt.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::words::words;

/// Without underscores. The last four are reserved: a gateway that lacks one must not run the program regardless.
const OURS: &str =
    "code input dryrun maxchanges background runid cancel undo skipconflicts controller reason apply program";

/// How words begin that ask for less than a whole run.
const RESTRAINTS: &str = "dry simul preview plan whatif noop pretend rehears check valid verif test readonly safe \
    confirm approv commit execute";

/// How words begin that mean another of ours.
const SYNONYMS: &str = "max limit change background async cancel abort stop controller target undo revert rollback \
    apply program script";

pub(super) fn resembles_ours(name: &str, value: &RawValue) -> bool {
    let json = value.get();
    // A switch asks for some other behaviour, whatever it is called.
    let is_switch = ["true", "false"].iter().any(|word| json.trim_matches('"').eq_ignore_ascii_case(word));
    // As in `action: "preview"`, and in `options: {dry_run: true}`.
    let names_restraint = json.starts_with('"') && json.len() < 20 && !json.contains(' ') && has_stem(json, RESTRAINTS);
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    is_like_ours(name) || is_switch || names_restraint || members.keys().any(|member| is_like_ours(member))
}

fn is_like_ours(name: &str) -> bool {
    let name: String = name.chars().take(100).collect();
    let joined = words(&name).concat();
    let is_near = |ours: &str| {
        let slips = if ours.len() > 5 { 2 } else { 1 };
        joined.starts_with(ours) || strsim::osa_distance(&joined, ours) <= slips
    };
    OURS.split(' ').any(is_near) || has_stem(&name, RESTRAINTS) || has_stem(&name, SYNONYMS)
}

/// A stem may span words, as `readonly` does in `isReadOnly`.
fn has_stem(text: &str, stems: &str) -> bool {
    let words = words(text);
    (0..words.len())
        .map(|first| words[first..].concat())
        .any(|rest| stems.split(' ').any(|stem| rest.starts_with(stem)))
}
