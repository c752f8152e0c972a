//! What a controller can do, from its own Swagger documents: discovery, classification and request checking.
//!
//! Nothing here does I/O. A document is a tenant's input, so every walk over one is bounded.

mod arguments;
mod brief;
mod check;
mod classify;
mod details;
mod document;
mod encoding;
mod error;
mod listing;
mod operation;
mod reader;
mod replacement;
pub mod resources;
mod route;
mod schema;
mod search;
pub mod secrets;
mod suggest;
mod traps;
mod typescript;

use std::sync::Arc;

pub use classify::{Class, classify, needs_catalog};
pub use document::{Document, content_hash};
pub use encoding::Encoding;
pub use error::CatalogError;
use operation::Operation;
pub use replacement::{Original, Replacement};
pub(crate) use traps::{causes_of_500, trap_met};

use crate::model::Surface;

/// The documents of one controller. Either may be missing.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub wsg: Option<Arc<Document>>,
    pub switchm: Option<Arc<Document>>,
}

/// An operation with where it was found.
#[derive(Clone, Copy)]
struct Entry<'a> {
    surface: Surface,
    document: &'a Document,
    operation: &'a Operation,
}

impl Catalog {
    pub fn document(&self, surface: Surface) -> Option<&Document> {
        match surface {
            Surface::Wsg => self.wsg.as_deref(),
            Surface::Switchm => self.switchm.as_deref(),
        }
    }

    /// The documents of the surface asked for, or of both.
    fn scope(&self, surface: Option<Surface>) -> Result<Scope<'_>, CatalogError> {
        let documents: Vec<_> = Surface::ALL
            .into_iter()
            .filter(|each| surface.is_none_or(|wanted| wanted == *each))
            .filter_map(|each| Some((each, self.document(each)?)))
            .collect();
        if documents.is_empty() { Err(CatalogError::NoDocument(surface)) } else { Ok(Scope { documents }) }
    }
}

/// The documents that one discovery call covers.
struct Scope<'a> {
    documents: Vec<(Surface, &'a Document)>,
}

impl<'a> Scope<'a> {
    fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        self.documents.iter().flat_map(|&(surface, document)| {
            document.operations.iter().map(move |operation| Entry { surface, document, operation })
        })
    }
}

impl Entry<'_> {
    fn class(&self) -> Class {
        classify(self.surface, self.operation.method, &self.operation.path, Some(self.document))
    }

    /// Whether it reads a list by the criteria that all queries share.
    fn is_query(&self) -> bool {
        self.operation.takes_query && !self.class().changes
    }
}
