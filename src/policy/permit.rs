//! Holds a call to its token's access: the level, and the ways round masking.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::mask::{MASK, is_secret_name, secrets_in};
use crate::catalog::Class;
use crate::catalog::secrets::contextual_secret_names;
use crate::config::PublicUrl;
use crate::model::{Caller, Level, Reader};
use crate::smartzone::{CallError, Request};

/// Lists whose free-text search may look in the keys themselves.
const LISTS_OF_KEYS: [&str; 2] = ["dpsk", "guestpass"];

/// A request, with what it was written from, so that what is checked is what is sent.
pub struct Sending<'a> {
    pub request: &'a Request,
    pub body: Option<&'a Value>,
    pub form: &'a [(String, String)],
    /// `paginate` repeats it.
    pub read_only: bool,
    /// The path as it was written ends in a slash, or has two together.
    pub has_empty_segment: bool,
}

pub fn check(call: &Sending, class: Class, caller: &Caller, gateway: &PublicUrl) -> Result<(), CallError> {
    let access = caller.access;
    let reader = caller.reader();
    let needed = match class {
        Class { admin: true, .. } => Level::Admin,
        Class { changes: true, .. } => Level::Write,
        _ => Level::Read,
    };
    if access.level < needed {
        let also = if class.needs_secrets && !access.secrets { " with secrets" } else { "" };
        let holder = reader.choose("token", "run");
        let why = format!("this call needs {needed} access{also}, and this {holder} has {}", access.level);
        return Err(refusal(&why, reader, gateway));
    }
    if class.changes && call.read_only {
        return Err(CallError::invalid("paginate repeats its request, and this one changes something: use call"));
    }
    if let Some(part) = missing_value(call).filter(|_| class.changes) {
        return Err(CallError::invalid(format!(
            "the {part}, so a variable that was put in it is not the id. Nothing was sent."
        )));
    }
    if class.changes && writes_a_mask(call) {
        return Err(CallError::not_permitted(format!(
            "the request holds {MASK:?} or a stand-in like it, which would overwrite the real secret. Leave that field out and use PATCH, \
             or give it a new value."
        )));
    }
    match access.secrets {
        false if class.needs_secrets => Err(refusal(
            "this call gives or sends secrets that cannot be masked, so it needs secrets access",
            reader,
            gateway,
        )),
        // Without a catalog, a POST that searches counts as a change.
        false if !class.changes || call.request.method == "POST" => {
            probed_secret(call, class).map_or(Ok(()), |why| Err(refusal(&why, reader, gateway)))
        }
        _ => Ok(()),
    }
}

pub fn refusal(why: &str, reader: Reader, gateway: &PublicUrl) -> CallError {
    CallError::not_permitted(match reader {
        Reader::Client => format!(
            "{why}. The user can grant that by connecting this client again, or with a new token from {gateway}/connect."
        ),
        Reader::Person => {
            format!("{why}. To allow it, run the program in the console, with that access chosen beside Run.")
        }
    })
}

/// What a template literal makes of a variable that holds no id.
fn missing_value(call: &Sending) -> Option<String> {
    let is_missing = |text: &&str| {
        let is_object = text.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("[object "));
        is_object || text.eq_ignore_ascii_case("undefined") || matches!(*text, "null" | "NULL" | "NaN")
    };
    let request = call.request;
    let in_path = request.path.as_str().split('/').find(is_missing).map(|text| format!("path has {text:.50}"));
    let mut values = request.query().iter().map(|(_, value)| value.as_str());
    let in_query = || values.find(is_missing).map(|text| format!("query has {text:.50}"));
    // With an empty id, the path is that of the whole list, or of the object above it.
    let empty = || (request.method == "DELETE" && call.has_empty_segment).then(|| "path has an empty part".into());
    in_path.or_else(in_query).or_else(empty)
}

/// A program may have changed the mask's case, and a model may have written a stand-in of its own.
fn writes_a_mask(call: &Sending) -> bool {
    static ANY_CASE: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build([MASK]).expect("one short pattern"));
    let is_stand_in = |secret: &str| {
        let word = secret.trim_matches(|character: char| !character.is_alphanumeric());
        ["masked", "redacted"].iter().any(|known| known.eq_ignore_ascii_case(word))
            || secret.chars().all(|character| matches!(character, '*' | '•'))
    };
    let request = call.request;
    let also = contextual_secret_names(request.surface, request.path.as_str());
    request.body.as_ref().is_some_and(|body| ANY_CASE.is_match(&body.bytes[..]))
        || request.query().iter().chain(call.form).any(|(_, value)| ANY_CASE.is_match(value))
        || call.body.is_some_and(|body| secrets_in(body, also).into_iter().any(is_stand_in))
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter()
}

/// Which rows a search returns, and in what order, gives a secret away one letter at a time.
fn probed_secret(call: &Sending, class: Class) -> Option<String> {
    let request = call.request;
    let body = call.body.unwrap_or(&Value::Null);
    let also = contextual_secret_names(request.surface, request.path.as_str());
    // Columns are named as in `encryption.passphrase`, and filter types as in `SHARED_SECRET`. The search engine
    // behind the API takes wildcards and `_all`, which could name any column.
    let is_secret = |column: &str| {
        let mut names = column.split(|character: char| !character.is_alphanumeric() && character != '_');
        column.contains('*') || names.any(|name| name == "_all" || is_secret_name(&name.replace('_', ""), also))
    };

    let search = &body["fullTextSearch"];
    let filters = ["filters", "extraFilters", "extraNotFilters"].into_iter().flat_map(|name| each(&body[name]));
    let columns = each(&search["fields"])
        .chain(each(&body["sortInfo"]).map(|sort| &sort["sortColumn"]))
        .chain(filters.map(|filter| &filter["type"]))
        .chain([&body["extraTimeRange"]["field"], &body["criteria"], &body["query"]]);
    let sorts = |name: &str| name.to_lowercase().contains("sort");
    // The form of a change may set a secret, as a JSON body may.
    let in_form = call.form.iter().filter(|(name, _)| !class.changes || sorts(name));
    let in_query = request
        .query()
        .iter()
        .chain(in_form)
        .flat_map(|(name, value)| [Some(name.clone()), sorts(name).then(|| value.clone())].into_iter().flatten());
    let mut named = columns.filter_map(|column| column.as_str().map(str::to_owned)).chain(in_query);
    if let Some(column) = named.find(|column| is_secret(column)) {
        return Some(format!("searching or sorting on {column:.50} needs secrets access"));
    }

    let is_name = |field: &Value| field.as_str().is_some_and(|name| !name.trim().is_empty());
    let searches_all = !matches!(search["value"].as_str(), Some(""))
        && !search["value"].is_null()
        && search["fields"].as_array().is_none_or(|fields| fields.is_empty() || !fields.iter().all(is_name));
    let lists_keys = || LISTS_OF_KEYS.iter().any(|list| request.path.as_str().to_lowercase().contains(list));
    (searches_all && (lists_keys() || !also.is_empty())).then(|| {
        r#"name the columns to search, as in fields: ["userName"]; searching every column needs secrets access"#.into()
    })
}
