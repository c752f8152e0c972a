//! What a request may do, and so which rights it needs. A request is a change unless known to be a read.
//!
//! The built-in lists come first: a document can turn a POST into a read, but never one that they name.

use super::Document;
use super::route::{Route, fits, segments, starts_with};
use crate::model::Surface::{self, Switchm, Wsg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class {
    /// It changes something, or makes a device act.
    pub changes: bool,
    /// It deletes a zone or a domain, or changes the cluster itself.
    pub admin: bool,
    /// It gives or sends secrets in a form that cannot be masked.
    pub needs_secrets: bool,
    /// Its reply is a file.
    pub download: bool,
    /// Its reply holds keys that it made itself, which stay unmasked.
    pub generates_keys: bool,
}

type Patterns = &'static [(Surface, &'static str)];

const GETS_THAT_ACT: Patterns = &[
    (Wsg, "/apRules/priority*/**"),
    (Wsg, "/tool/ping/**"),
    (Wsg, "/tool/traceRoute/**"),
    (Wsg, "/ftps/test/**"),
    (Wsg, "/zdImport/getZDAPs/**"),
    (Switchm, "/supportLog/*"),
];

const DESTRUCTIVE_POSTS: Patterns = &[
    (Wsg, "/rkszones/*/wlans/*/dpsk/**"),
    (Wsg, "/gdpr/**"),
    (Wsg, "/shutdown/**"),
    (Wsg, "/restart/**"),
    (Wsg, "/upgrade/**"),
    (Wsg, "/cluster/**"),
    (Wsg, "/configuration/**"),
];

/// POSTs that read although their body is no query. They count only where the document has them.
const POSTS_THAT_READ: Patterns = &[
    (Wsg, "/aps/*/apPacketCapture/download"),
    (Switchm, "/switchconfig/backup/diff"),
    (Switchm, "/cloneConfiguration"),
    (Switchm, "/bgpevpn/attributeentries/*"),
    (Switchm, "/bgpevpn/macaddrtable/*"),
];

/// Queries that controllers answer and their documents omit.
const UNDOCUMENTED_QUERIES: Patterns = &[(Wsg, "/trafficAnalysis/*/**"), (Wsg, "/healthExtend/*/**")];

/// Changes here need `admin`.
const CLUSTER: Patterns = &[
    // Power, software, backups and licences.
    (Wsg, "/shutdown/**"),
    (Wsg, "/restart/**"),
    (Wsg, "/upgrade/**"),
    (Wsg, "/apPatch/**"),
    (Wsg, "/avc/signaturePackage*/**"),
    (Wsg, "/cluster*/**"),
    (Wsg, "/configuration*/**"),
    (Wsg, "/license*/**"),
    (Wsg, "/applications/**"),
    (Switchm, "/firmware/upload"),
    // Planes, and moving devices between controllers.
    (Wsg, "/controlPlanes/**"),
    (Wsg, "/plane*/**"),
    (Wsg, "/dps/**"),
    (Wsg, "/profiles/vdp/**"),
    (Wsg, "/profiles/dpGroup/**"),
    (Wsg, "/aps/switchoverCluster/**"),
    (Wsg, "/zdImport/**"),
    (Wsg, "/lwapp2scg/**"),
    // Who may administer it, and how it proves who it is.
    (Wsg, "/users/**"),
    (Wsg, "/userGroups/**"),
    (Wsg, "/adminaaa/**"),
    (Wsg, "/accountSecurity/**"),
    (Wsg, "/session*/**"),
    (Wsg, "/certstore/**"),
    (Wsg, "/whitelabels/**"),
    // Its own settings, and where it sends its data.
    (Wsg, "/system*/**"),
    (Wsg, "/controller/**"),
    (Wsg, "/globalSettings/**"),
    (Wsg, "/ftps/**"),
    (Wsg, "/gdpr/**"),
    (Wsg, "/sci/**"),
    (Wsg, "/northbound*/**"),
    (Wsg, "/smsGateway/**"),
    // Its record of what it sent to switches.
    (Switchm, "/configurationHistory/save/**"),
];

/// Paths under [`CLUSTER`] that only test something or concern the APs.
const NOT_CLUSTER: Patterns = &[
    (Wsg, "/system/aaa/test"),
    (Wsg, "/system/ap_balance"),
    (Wsg, "/system/apRoutine*/**"),
    (Wsg, "/system/apMacOUIs/**"),
    (Wsg, "/globalSettings/systemTime/validate"),
    (Wsg, "/avc/signaturePackageV2/checkLatest"),
];

/// Only a DELETE needs `admin` here: zones, domains, and the cluster's switch firmware.
const ADMIN_DELETES: Patterns =
    &[(Wsg, "/rkszones"), (Wsg, "/rkszones/*"), (Wsg, "/domains"), (Wsg, "/domains/*"), (Switchm, "/firmware/*")];

/// Bulk deletes of profiles, whose names stand where a zone's id would.
const NOT_ZONES: Patterns = &[
    (Wsg, "/rkszones/bondPortProfiles"),
    (Wsg, "/rkszones/bonjourFencingPolicy"),
    (Wsg, "/rkszones/clientIsolationWhitelist"),
    (Wsg, "/rkszones/dnsSpoofingProfiles"),
    (Wsg, "/rkszones/restrictedApAccessProfiles"),
    (Wsg, "/rkszones/socialMediaLoginProfiles"),
    (Wsg, "/rkszones/splitTunnelProfiles"),
    (Wsg, "/rkszones/vlanNameProfiles"),
];

/// Changes that make the controller send its backups, its configuration or captured traffic somewhere else.
const SENDS_SECRETS: Patterns = &[
    (Wsg, "/ftps/**"),
    (Wsg, "/configurationSettings/**"),
    (Wsg, "/cluster/geoRedundancy/**"),
    (Wsg, "/aps/*/apPacketCapture/startStreaming/**"),
    (Wsg, "/system/calea*/**"),
];

/// Files that hold no secret.
const PLAIN_FILES: Patterns =
    &[(Wsg, "/aps/*/picture"), (Wsg, "/rkszones/downloadDpskCsvSample"), (Wsg, "/certstore/defaultCACerts")];

/// Queries that answer with a CSV file.
const EXPORTS: Patterns = &[(Switchm, "/switch/clients/export"), (Switchm, "/switch/*/*/export")];

/// Files that may hold secrets, besides those whose path says `download`.
const SECRET_FILES: Patterns = &[(Wsg, "/aps/*/supportLog/**"), (Wsg, "/lineman/workflow/**")];

/// Replies that hold a switch's configuration as text.
const CONFIGURATION_TEXT: Patterns = &[(Switchm, "/switchconfig/*/**"), (Switchm, "/cloneConfiguration")];

/// The names of the switches that have drifted from their master backup.
const NOT_CONFIGURATION_TEXT: Patterns = &[(Switchm, "/switchconfig/backup/master/alert")];

/// JSON replies whose path says `download`.
const NOT_FILES: Patterns = &[(Wsg, "/avc/signaturePackageV2/downloadAndInstallLastChecked/progress")];

const KEY_MAKERS: Patterns = &[
    (Wsg, "/rkszones/*/wlans/*/dpsk/batchGenUnbound"),
    (Wsg, "/rkszones/*/wlans/*/dpsk/upload"),
    (Wsg, "/identity/guestpass/generate"),
];

fn listed(patterns: Patterns, surface: Surface, path: &str) -> bool {
    patterns.iter().any(|&(of, pattern)| of == surface && fits(pattern, path))
}

/// Classifies a normalised request: an upper-case method and a decoded path without empty or dot segments.
pub fn classify(surface: Surface, method: &str, path: &str, catalog: Option<&Document>) -> Class {
    let on = |patterns| listed(patterns, surface, path);
    let changes = match method {
        "GET" => on(GETS_THAT_ACT),
        "POST" if needs_catalog(surface, method, path) => !catalog.is_some_and(|it| post_reads(surface, path, it)),
        "POST" => !is_known_query(surface, path),
        _ => true,
    };
    // Without a catalog a POST that reads counts as a change, and its reply must be guarded all the same.
    let fetches = method == "GET" || !changes || (method == "POST" && on(POSTS_THAT_READ));
    let plain_file = (method == "GET" && on(PLAIN_FILES)) || (method == "POST" && on(EXPORTS));
    let configuration_text = fetches && on(CONFIGURATION_TEXT) && !on(NOT_CONFIGURATION_TEXT);
    let says_download = || segments(path).any(|segment| starts_with(segment, "download")) && !on(NOT_FILES);
    let secret_file = fetches && !plain_file && !configuration_text && (on(SECRET_FILES) || says_download());
    let admin_delete = method == "DELETE" && on(ADMIN_DELETES) && !on(NOT_ZONES);
    Class {
        changes,
        admin: changes && (admin_delete || (on(CLUSTER) && !on(NOT_CLUSTER))),
        needs_secrets: secret_file || configuration_text || (changes && on(SENDS_SECRETS)),
        download: plain_file || secret_file,
        generates_keys: method == "POST" && on(KEY_MAKERS),
    }
}

/// Whether a catalog could change what [`classify`] answers.
pub fn needs_catalog(surface: Surface, method: &str, path: &str) -> bool {
    method == "POST" && !is_known_query(surface, path) && !listed(DESTRUCTIVE_POSTS, surface, path)
}

fn is_known_query(surface: Surface, path: &str) -> bool {
    path.get(.."/query/".len()).is_some_and(|start| start.eq_ignore_ascii_case("/query/"))
        || listed(UNDOCUMENTED_QUERIES, surface, path)
}

fn post_reads(surface: Surface, path: &str, document: &Document) -> bool {
    let reads = |route: Route| route.operation.takes_query || listed(POSTS_THAT_READ, surface, &route.operation.path);
    // A strict router would take a misspelled literal for an id, so then every fitting operation must read.
    document
        .route(Some("POST"), path)
        .is_some_and(|best| if best.exact { reads(best) } else { document.routes(Some("POST"), path).all(reads) })
}
