//! What the simulator has seen and done, for tests to look at.

use std::collections::VecDeque;

use super::Service;
use super::dispatch::Request;

const REQUESTS_KEPT: usize = 10_000;
const CHANGES_KEPT: usize = 100_000;
const BODY_BYTES_KEPT: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub connections: usize,
    pub requests: usize,
    pub logons: usize,
    pub refused_logons: usize,
    pub logoffs: usize,
    pub live_tickets: usize,
    /// Requests with a live ticket for an operation that changes something, whether or not it was refused.
    pub attempted_changes: usize,
    pub changes: usize,
    /// Requests whose head has not been sent yet.
    pub in_flight: usize,
    pub peak_in_flight: usize,
}

/// A request as it was sent, with the first 16 KiB of its body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: String,
}

/// A change that was applied. Its path is decoded, and starts after the version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub service: Service,
    pub method: String,
    pub path: String,
    pub body: String,
}

#[derive(Default)]
pub struct Journal {
    pub counts: Counts,
    pub requests: VecDeque<Received>,
    pub changes: VecDeque<Change>,
}

impl Journal {
    pub fn received(&mut self, request: &Request) {
        let counts = &mut self.counts;
        counts.requests += 1;
        counts.in_flight += 1;
        counts.peak_in_flight = counts.peak_in_flight.max(counts.in_flight);
        let method = request.method.to_owned();
        let path = request.path.to_owned();
        let query = request.query.to_owned();
        push(&mut self.requests, REQUESTS_KEPT, Received { method, path, query, body: opening(request.body) });
    }

    pub fn changed(&mut self, service: Service, path: &str, request: &Request) {
        self.counts.changes += 1;
        let method = request.method.to_owned();
        let path = path.to_owned();
        push(&mut self.changes, CHANGES_KEPT, Change { service, method, path, body: opening(request.body) });
    }

    pub fn reset(&mut self) {
        *self =
            Journal { counts: Counts { in_flight: self.counts.in_flight, ..Counts::default() }, ..Journal::default() };
    }
}

fn push<T>(log: &mut VecDeque<T>, most: usize, entry: T) {
    if log.len() == most {
        log.pop_front();
    }
    log.push_back(entry);
}

fn opening(body: &[u8]) -> String {
    String::from_utf8_lossy(&body[..body.len().min(BODY_BYTES_KEPT)]).into_owned()
}
