//! The nearest known names and operations to one that does not exist.

use super::error::{clipped, quoted};
use super::operation::TEXT_CHARACTERS;
use super::route::{is_placeholder, segments};
use super::{Catalog, Entry, Scope};
use crate::model::Surface;

const SUGGESTIONS: usize = 4;
const MOST_SLIPS: usize = 2;
/// Edit distance is quadratic, so only the start of a name is compared.
const COMPARED_CHARACTERS: usize = 48;

/// A name without case, spaces or punctuation.
pub(super) fn folded(name: &str) -> String {
    clipped(name, TEXT_CHARACTERS).chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Up to `count` of `names` that resemble `typed`, best first.
pub(super) fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>, count: usize) -> Vec<&'a str> {
    let typed = folded(clipped(typed, COMPARED_CHARACTERS));
    let mut scored: Vec<_> = names
        .map(|name| (likeness(&typed, &folded(clipped(name, COMPARED_CHARACTERS))), name))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(count).map(|(_, name)| name).collect()
}

fn likeness(typed: &str, name: &str) -> f64 {
    let spelling = strsim::normalized_damerau_levenshtein(typed, name);
    let contained = typed.len().min(name.len()) > 1 && (name.contains(typed) || typed.contains(name));
    if contained { 0.6 + 0.4 * spelling } else { spelling }
}

impl Catalog {
    /// A sentence with the nearest operations, when the surface's document has no such operation.
    pub fn unknown_path(&self, surface: Surface, method: &str, path: &str) -> Option<String> {
        let route = self.document(surface)?.route(Some(method), path);
        match route {
            Some(route) if route.exact => None,
            Some(route) => Some(format!("The controller spells this path {}.", route.operation.path)),
            None => Some(no_such_path(&self.scope(None).ok()?, Some(surface), Some(method), path)),
        }
    }
}

pub(super) fn no_such_path(scope: &Scope, surface: Option<Surface>, method: Option<&str>, path: &str) -> String {
    let path = clipped(path, TEXT_CHARACTERS);
    let mut near: Vec<Entry> = Vec::new();
    for &(surface, document) in &scope.documents {
        if let Some(best) = document.route(None, path) {
            let same_path = document.operations.iter().filter(|operation| operation.path == best.operation.path);
            near.extend(same_path.map(|operation| Entry { surface, document, operation }));
        }
    }
    if near.is_empty() {
        let is_word = |segment: &&str| !is_placeholder(segment) && segment.matches(char::is_numeric).count() < 5;
        let words: Vec<_> = segments(path).filter(is_word).collect();
        let verb = match method {
            Some("GET") if segments(path).next_back().is_some_and(|last| is_word(&last)) => "list",
            Some("POST") | None => "",
            Some(other) => other,
        };
        near = misspelled(scope, method, path);
        let is_new = |entry: &Entry| near.iter().all(|known| !std::ptr::eq(known.operation, entry.operation));
        let by_meaning = scope.search(&format!("{verb} {}", words.join(" ")), is_new);
        near.extend(by_meaning);
    }
    let on_surface = surface.map(|surface| format!(" on the {surface} surface")).unwrap_or_default();
    let method = method.unwrap_or("operation at");
    format!("The catalog has no {method} {}{on_surface}.{}", quoted(path), offer(&near, surface))
}

/// The operations whose template `path` would fit but for a slip or two, nearest first.
fn misspelled<'a>(scope: &Scope<'a>, method: Option<&str>, path: &str) -> Vec<Entry<'a>> {
    let typed: Vec<_> = segments(path).map(str::to_lowercase).collect();
    let slips = |template: &str| {
        let mut literals = segments(template).zip(&typed).filter(|(expected, _)| !is_placeholder(expected));
        let total = literals.try_fold(0, |total, (expected, typed)| {
            (expected.len().abs_diff(typed.len()) <= MOST_SLIPS && typed.len() <= COMPARED_CHARACTERS).then_some(())?;
            let slips = strsim::osa_distance(&expected.to_lowercase(), typed);
            (total + slips <= MOST_SLIPS && slips * 2 < expected.len()).then_some(total + slips)
        });
        total.filter(|_| segments(template).count() == typed.len())
    };
    let candidates = scope.entries().filter(|entry| method.is_none_or(|method| method == entry.operation.method));
    let mut near: Vec<_> = candidates.filter_map(|entry| Some((slips(&entry.operation.path)?, entry))).collect();
    near.sort_by_key(|(slips, _)| *slips);
    near.into_iter().take(SUGGESTIONS).map(|(_, entry)| entry).collect()
}

/// The first few of `entries`, with the surface named where it is not the one in use.
pub(super) fn offer(entries: &[Entry], in_use: Option<Surface>) -> String {
    if entries.is_empty() {
        return " Look for one with search_endpoints.".into();
    }
    let describe = |entry: &Entry| {
        let elsewhere = entry.surface != in_use.unwrap_or_default();
        let on_surface = if elsewhere { format!(" (surface \"{}\")", entry.surface) } else { String::new() };
        format!("{} {}{on_surface}", entry.operation.method, entry.operation.path)
    };
    format!(" Nearest: {}.", entries.iter().take(SUGGESTIONS).map(describe).collect::<Vec<_>>().join(", "))
}
