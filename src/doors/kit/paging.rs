//! One page of a list, on the web and in the API.

use actix_web::HttpRequest;
use serde::Deserialize;
use url::form_urlencoded;

use super::Rooms;
use crate::audit::AuditQuery;

/// `limit` and `offset` of a query string. Take it as a second `Query`, beside the list's filters.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Paging {
    pub limit: Option<usize>,
    #[serde(default)]
    pub offset: usize,
}

/// Links for `ui::pager`.
pub struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl From<&AuditQuery> for Paging {
    fn from(query: &AuditQuery) -> Paging {
        Paging { limit: query.limit, offset: query.offset }
    }
}

impl Paging {
    /// The rows in this page. Fetch one more, to learn whether it is the last.
    pub fn size(&self, rooms: &Rooms) -> usize {
        self.size_up_to(rooms, rooms.services.limits().list_page_ceiling)
    }

    pub fn size_up_to(&self, rooms: &Rooms, ceiling: usize) -> usize {
        self.limit.unwrap_or(rooms.services.limits().list_page).min(ceiling).max(1)
    }

    /// Cuts `rows` down to `size`, and links to the pages around it, keeping the rest of the query.
    pub fn pager<T>(&self, request: &HttpRequest, size: usize, rows: &mut Vec<T>) -> Pager {
        let at = |offset: usize| {
            let others = form_urlencoded::parse(request.query_string().as_bytes()).filter(|(name, _)| name != "offset");
            let mut query = form_urlencoded::Serializer::new(String::new());
            format!("?{}", query.extend_pairs(others).append_pair("offset", &offset.to_string()).finish())
        };
        let next = (rows.len() > size).then(|| at(self.offset + size));
        rows.truncate(size);
        Pager { previous: (self.offset > 0).then(|| at(self.offset.saturating_sub(size))), next }
    }
}
