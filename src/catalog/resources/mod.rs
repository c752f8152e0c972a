//! The objects that a document describes, what each changing operation does to them, and whether it can be undone.
//!
//! Paths here are patterns with `*` for each id. General rules derive all this, and `exceptions` holds the rest.

mod derive;
mod exceptions;
mod meaning;
mod shape;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::exceptions::{AP, PORT, WLAN, WLAN_GROUP, WLAN_GROUP_MEMBER, ZONE};
pub use self::meaning::{Action, Meaning, Reach, Rows, SMART_CLIENT, listed};
pub use self::shape::{Shape, is_secret, is_setting};
use super::operation::Operation;
use super::route::{is_placeholder, segments};
use super::{Catalog, Document, Entry};
use crate::config::Limits;
use crate::model::Surface;

/// One kind of object, or one setting of which there is a single instance.
#[derive(Debug, Default)]
pub struct Resource {
    pub location: Location,
    /// What reading one gives.
    pub shape: Shape,
    /// Whether each domain has its own, chosen by `domainId`.
    pub is_per_domain: bool,
    /// Whether its id is chosen by whoever creates it, as an AP's MAC is.
    pub keeps_id: bool,
    pub patch: Option<Endpoint>,
    pub puts: Vec<Endpoint>,
    /// Members that are written on a path of their own.
    pub parts: Vec<(String, Endpoint)>,
    pub unsets: Vec<Unset>,
    pub creates: Vec<Endpoint>,
    /// A POST takes `idList`.
    pub delete: Option<Endpoint>,
    pub list: Option<Endpoint>,
    pub children: Vec<Children>,
    /// What creating it again does not bring back.
    pub loss: Option<&'static str>,
    /// Why creating it again is no undo.
    pub irreplaceable: Option<&'static str>,
}

/// Where an object is read. It is stored with each change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    pub pattern: String,
    /// The pattern of the GET, if that is another.
    pub read: Option<String>,
    pub query: Vec<(String, String)>,
    /// The member of the reply that is the object, or the list that holds it.
    pub within: Option<String>,
    pub is_row: bool,
    pub id_key: String,
    /// It is an override, which reads as missing until it is first written.
    pub is_override: bool,
}

#[derive(Debug, Default)]
pub struct Endpoint {
    pub method: &'static str,
    /// Besides `*`, `{id}` is the object's own id and `{zoneId}` that member of it.
    pub pattern: String,
    pub body: Shape,
    pub query: Vec<String>,
    /// The type of object that it is for, such as `guest`, in lower case.
    pub variant: Option<String>,
}

/// A DELETE that takes some fields back to unset.
#[derive(Debug)]
pub struct Unset {
    pub pattern: String,
    pub fields: Vec<Vec<String>>,
}

/// Objects that go with their parent when it is deleted, or that stand in the way.
#[derive(Clone, Debug)]
pub struct Children {
    pub list: String,
    /// The query parameter that takes the parent's id.
    pub filter: Option<&'static str>,
    pub within: &'static str,
    pub id_key: &'static str,
    pub pattern: String,
    /// The member of a child that names its parent, unless its path does.
    pub link: Option<&'static str>,
    /// A JSON pointer to what must be true of the parent for the list to exist.
    pub only_if: Option<&'static str>,
}

impl Resource {
    /// What is taken for granted of a path that no document describes: that a GET gives what was written.
    pub fn assumed(surface: Surface, path: &str, method: &str) -> Resource {
        let write = |method| Endpoint {
            method,
            pattern: path.to_owned(),
            body: exceptions::undescribed_body(surface, method, path),
            ..Endpoint::default()
        };
        Resource {
            location: Location { pattern: path.to_owned(), id_key: "id".into(), ..Location::default() },
            patch: (method == "PATCH").then(|| write("PATCH")),
            puts: Vec::from_iter((method == "PUT").then(|| write("PUT"))),
            ..Resource::default()
        }
    }

    /// The PATCH and the PUTs.
    pub fn writers(&self) -> impl Iterator<Item = &Endpoint> {
        self.patch.iter().chain(&self.puts)
    }

    /// Whether some request can change this field of an existing object.
    pub fn can_write(&self, field: &[String]) -> bool {
        let in_part = |(member, part): &(String, Endpoint)| {
            field.split_first().is_some_and(|(first, rest)| first == member && part.body.at(rest).is_some())
        };
        self.writers().any(|writer| writer.body.at(field).is_some()) || self.parts.iter().any(in_part)
    }
}

/// A request's operation, and the ids in its path.
pub struct Routed {
    pub meaning: Arc<Meaning>,
    pub pattern: String,
    pub ids: Vec<String>,
}

/// Ports and VLANs can be changed and undone even where Switch Manager serves no document.
static SWITCH_BASICS: LazyLock<Option<Document>> =
    LazyLock::new(|| Document::parse(exceptions::SWITCH_BASICS.as_bytes(), &Limits::default()).ok());

impl Catalog {
    fn api(&self, surface: Surface) -> Option<Api<'_>> {
        let basics = || SWITCH_BASICS.as_ref().filter(|_| surface == Surface::Switchm);
        Some(Api { surface, document: self.document(surface).or_else(basics)? })
    }

    /// `None` if no document describes the operation.
    pub fn meaning(&self, surface: Surface, method: &str, path: &str) -> Option<Routed> {
        let api = self.api(surface)?;
        let operation = api.document.route(Some(method), path)?.operation;
        let typed = segments(&operation.path).zip(segments(path));
        let ids = typed.filter(|(expected, _)| is_placeholder(expected)).map(|(_, id)| id.to_owned()).collect();
        Some(Routed { meaning: api.meaning(operation), pattern: pattern_of(operation), ids })
    }

    pub fn resource(&self, surface: Surface, pattern: &str) -> Option<Arc<Resource>> {
        self.api(surface)?.resource(pattern)
    }
}

impl Entry<'_> {
    /// Why a change by this operation cannot be undone, or not in every case.
    pub(super) fn irreversible(&self) -> Option<String> {
        let api = Api { surface: self.surface, document: self.document };
        match &self.class().changes.then(|| api.meaning(self.operation))?.reach {
            Reach::Whole => None,
            Reach::Partly(reason) => Some(format!("Undo has a limit. {reason}")),
            Reach::Never(reason) => Some(format!("Cannot be undone. {reason}")),
        }
    }
}

/// What has been derived from one document, so that no schema is parsed again for each change.
pub(super) struct Derived {
    ceiling: usize,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    resources: HashMap<String, Arc<Resource>>,
    /// By where the operation lies in the document.
    meanings: HashMap<usize, Arc<Meaning>>,
    bytes: usize,
}

/// The most memory that the shapes of one resource may take, and those of one document.
const MOST_BYTES: usize = 4 << 20;
const MEANING_BYTES: usize = 1_000;

impl Derived {
    pub fn new(document_bytes: usize) -> Derived {
        Derived { ceiling: MOST_BYTES.min(4 * document_bytes), cache: Mutex::default() }
    }

    pub fn weight_ceiling(&self) -> usize {
        self.ceiling
    }

    fn keep(&self, bytes: usize, insert: impl FnOnce(&mut Cache)) {
        if bytes > self.ceiling {
            return;
        }
        let mut cache = self.cache.lock();
        if cache.bytes + bytes > self.ceiling {
            *cache = Cache::default();
        }
        cache.bytes += bytes;
        insert(&mut cache);
    }
}

#[derive(Clone, Copy)]
struct Api<'a> {
    surface: Surface,
    document: &'a Document,
}

impl Api<'_> {
    fn resource(self, pattern: &str) -> Option<Arc<Resource>> {
        let derived = &self.document.derived;
        if let Some(known) = derived.cache.lock().resources.get(pattern) {
            return Some(known.clone());
        }
        let (resource, bytes) = derive::resource(self, pattern)?;
        let resource = Arc::new(resource);
        derived.keep(bytes, |cache| _ = cache.resources.insert(pattern.to_owned(), resource.clone()));
        Some(resource)
    }

    fn meaning(self, operation: &Operation) -> Arc<Meaning> {
        let derived = &self.document.derived;
        if let Some(known) = derived.cache.lock().meanings.get(&operation.span.start) {
            return known.clone();
        }
        let meaning = Arc::new(meaning::of(self, operation));
        derived.keep(MEANING_BYTES, |cache| _ = cache.meanings.insert(operation.span.start, meaning.clone()));
        meaning
    }
}

fn starred(operation: &Operation) -> impl Iterator<Item = &str> {
    segments(&operation.path).map(|segment| if is_placeholder(segment) { "*" } else { segment })
}

fn pattern_of(operation: &Operation) -> String {
    starred(operation).flat_map(|segment| ["/", segment]).collect()
}
