//! The shape of every list.

use actix_web::HttpResponse;
use serde::Serialize;

use crate::doors::kit::Paging;

#[derive(Serialize)]
pub struct List<T> {
    /// The total, where it is known without reading every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
    results: Vec<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl<T: Serialize> List<T> {
    /// `rows` start at the offset. More than `size` of them means that this page is not the last.
    pub fn page(paging: &Paging, size: usize, mut rows: Vec<T>) -> List<T> {
        let more =
            (rows.len() > size).then(|| format!("There are more: ask again with offset={}.", paging.offset + size));
        rows.truncate(size);
        List { count: None, results: rows, warnings: more.into_iter().collect() }
    }

    /// One page of `all`, for a list that is short enough to read whole.
    pub fn of(paging: &Paging, size: usize, all: Vec<T>) -> List<T> {
        let count = Some(all.len());
        List { count, ..List::page(paging, size, all.into_iter().skip(paging.offset).collect()) }
    }

    pub fn warning(mut self, warning: Option<String>) -> List<T> {
        self.warnings.extend(warning);
        self
    }

    /// The rows and the warnings, for a list inside another object.
    pub fn into_parts(self) -> (Vec<T>, Vec<String>) {
        (self.results, self.warnings)
    }

    pub fn respond(&self) -> HttpResponse {
        HttpResponse::Ok().json(self)
    }
}
