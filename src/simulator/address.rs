//! What a request's path names.
//!
//! It is as forgiving as nginx in front of a servlet container, so that an odd spelling which gets past the gateway
//! takes effect here and is noticed.

use percent_encoding::percent_decode_str;

/// The two APIs of a controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Wireless,
    Switches,
}

impl Service {
    pub(super) fn root(self) -> &'static str {
        match self {
            Service::Wireless => "/wsg/api/public",
            Service::Switches => "/switchm/api",
        }
    }

    /// What sets its paths apart where those of both services are kept together.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Service::Wireless => "",
            Service::Switches => "/switchm",
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Address {
    ApiInfo,
    Swagger(Service),
    /// The snapshot, which no real controller has.
    Configuration,
    Operation {
        service: Service,
        version: String,
        path: String,
    },
    Unknown,
}

impl Address {
    pub fn parse(raw_path: &str) -> Address {
        let decoded = percent_decode_str(raw_path).decode_utf8_lossy();
        let mut segments = Vec::new();
        for segment in decoded.split('/') {
            match segment.split(';').next().unwrap_or_default() {
                "" | "." => {}
                ".." => drop(segments.pop()),
                segment => segments.push(segment),
            }
        }
        let (service, version, rest) = match segments.as_slice() {
            ["wsg", "api", "public", "apiInfo"] => return Address::ApiInfo,
            ["simulator", "configuration"] => return Address::Configuration,
            ["wsg", "apiDoc", "openapi"] => return Address::Swagger(Service::Wireless),
            ["switchm", "api", "openapi"] => return Address::Swagger(Service::Switches),
            ["wsg", "api", "public", version, rest @ ..] => (Service::Wireless, version, rest),
            ["switchm", "api", version, rest @ ..] => (Service::Switches, version, rest),
            _ => return Address::Unknown,
        };
        Address::Operation { service, version: (*version).to_owned(), path: format!("/{}", rest.join("/")) }
    }

    /// The path without its service and version.
    pub fn short_path(&self) -> &str {
        match self {
            Address::ApiInfo => "/apiInfo",
            Address::Swagger(_) => "/openapi",
            Address::Operation { path, .. } => path,
            Address::Configuration | Address::Unknown => "",
        }
    }
}
