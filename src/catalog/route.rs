//! Matching a path against a document's templates and against the built-in patterns. Nothing here allocates.

use super::Document;
use super::operation::Operation;

pub(super) fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    path.split('/').filter(|segment| !segment.is_empty())
}

pub(super) fn is_placeholder(segment: &str) -> bool {
    segment.starts_with('{')
}

/// A segment as a lenient router may read it: Spring drops stray spaces and a suffix such as `.json`.
fn stem(segment: &str) -> &str {
    let stem = segment.split_once('.').map_or(segment, |(stem, _)| stem);
    stem.trim_matches(|character: char| character.is_whitespace() || character.is_control())
}

fn same_segment(literal: &str, typed: &str) -> bool {
    literal.eq_ignore_ascii_case(typed) || literal.eq_ignore_ascii_case(stem(typed))
}

/// Whether `path` fits a built-in pattern, in any spelling.
///
/// `*` is any one segment, `name*` one that starts with `name`, and a last `**` any number, none included.
pub(super) fn fits(pattern: &str, path: &str) -> bool {
    let mut typed = segments(path);
    for expected in segments(pattern) {
        if expected == "**" {
            return true;
        }
        let Some(segment) = typed.next() else { return false };
        let same = match expected.strip_suffix('*') {
            Some(prefix) => starts_with(segment, prefix),
            None => same_segment(expected, segment),
        };
        if !same {
            return false;
        }
    }
    typed.next().is_none()
}

pub(super) fn starts_with(segment: &str, prefix: &str) -> bool {
    stem(segment).get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// An operation whose template a path fits.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub operation: &'a Operation,
    /// Whether every literal was typed just as the document has it.
    pub exact: bool,
    /// A bit for each literal segment, the first highest, so that literals win over placeholders.
    literals: u64,
}

impl<'a> Route<'a> {
    fn of(operation: &'a Operation, path: &str) -> Option<Self> {
        let mut route = Route { operation, exact: true, literals: 0 };
        let mut typed = segments(path);
        for expected in segments(&operation.path) {
            let segment = typed.next()?;
            route.literals <<= 1;
            if !is_placeholder(expected) {
                same_segment(expected, segment).then_some(())?;
                route.literals |= 1;
                route.exact &= expected == segment;
            }
        }
        typed.next().is_none().then_some(route)
    }
}

impl Document {
    /// Every operation that `path` fits, of one method or of any.
    pub(super) fn routes<'a>(&'a self, method: Option<&str>, path: &str) -> impl Iterator<Item = Route<'a>> {
        let wanted = move |operation: &&Operation| method.is_none_or(|method| method == operation.method);
        self.operations.iter().filter(wanted).filter_map(move |operation| Route::of(operation, path))
    }

    /// The operation that the controller would pick.
    pub(super) fn route(&self, method: Option<&str>, path: &str) -> Option<Route<'_>> {
        self.routes(method, path).max_by_key(|route| (route.literals, route.exact))
    }
}
