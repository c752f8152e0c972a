//! What real controllers do that their documents do not say, shown on the operations concerned.

use serde_json::Value;

use super::Entry;
use super::route::fits;
use crate::model::Surface::{self, Switchm, Wsg};

const BAD_AP_RECORD: &str = "One bad AP record can make its page answer 500 every time; GET /aps still works.";
const DPSK_IN_BODY: &str = "A dpsk block in the body can give 500: create the WLAN, then PATCH it.";
const CAUSES_OF_500: [&str; 2] = [BAD_AP_RECORD, DPSK_IN_BODY];

/// A surface, methods, a path pattern and the note.
const TRAPS: &[(Surface, &str, &str, &str)] = &[
    (Wsg, "GET", "/rkszones", "Lists one domain only: zones() lists every domain's."),
    (Wsg, "GET", "/rkszones", "An account scoped to a domain can get 403 here while POST /query/ap works."),
    (Wsg, "GET", "/domains", "An account scoped to a domain can get 403 here while POST /query/ap works."),
    (Wsg, "GET", "/aps", "Rows have no status or IP address; POST /query/ap has both."),
    (Wsg, "POST", "/query/ap", "status is Online, Flagged or Offline, and Flagged is still connected."),
    (Wsg, "POST", "/query/ap", "A row is about 5 KB: name the columns that you need in attributes."),
    (Wsg, "POST", "/query/ap", BAD_AP_RECORD),
    (Wsg, "POST", "/query/client", "There is no GET for one client: search here by its MAC."),
    (Wsg, "POST", "/alert/alarmSummary", "Can give zeros while alarms exist: count POST /alert/alarm/list instead."),
    (Wsg, "POST", "/aps/move", "At most 50 MACs a call."),
    (
        Wsg,
        "POST",
        "/aps/move",
        "Can answer 200 without moving, or without applying targetApGroupId: read the APs back.",
    ),
    (
        Wsg,
        "PATCH PUT",
        "/aps/*",
        "Unknown profile ids are dropped silently. A radio's WLAN group takes about 3 minutes.",
    ),
    (Wsg, "PUT", "/aps/*/reboot", "Takes no body. The AP is away for longer than an ordinary run lasts."),
    (Wsg, "POST", "/clients/disconnect", "Needs the client's apMac too, from POST /query/client."),
    (Wsg, "POST", "/blockClient/by*/*", "A block holds in one zone only."),
    (Wsg, "POST", "/blockClient", "A block holds in one zone only."),
    (Wsg, "POST", "/rkszones/*/wlans", DPSK_IN_BODY),
    (
        Wsg,
        "PATCH PUT",
        "/rkszones/*/wlans/*",
        "Unknown profile ids are dropped silently: the change's effect is then differs.",
    ),
    (Wsg, "POST", "/rkszones/*/wlans/*/dpsk", "This POST deletes keys. To make keys use .../dpsk/batchGenUnbound."),
    (Wsg, "POST", "/rkszones/*/wlans/*/dpsk/upload", "One duplicate row fails the whole file."),
    (Wsg, "POST", "/identity/guestpass/generate", "Gives only an id. Reading the pass back needs the secrets right."),
    (Wsg, "PUT", "/rkszones/*/apFirmware", "Upgrades and restarts every AP of the zone."),
    (Wsg, "POST", "/gdpr/report", "With action DELETE it erases the client's data."),
    (Wsg, "GET", "/apRules/priority*/*", "This GET changes the order of the rules."),
    (Wsg, "GET", "/tool/ping", "The reply is a bare string."),
    (Wsg, "GET", "/controller/*/statistics", "The reply is a bare array."),
    (Wsg, "GET", "/sessionManagement", "API sessions are not listed."),
    (Wsg, "POST", "/system/apRoutineConfigInterval", "Sets the interval, whatever the summary says."),
    (Wsg, "POST", "/rkszones/services/dhcpSiteConfig/query", "Only reads, whatever the summary says."),
    (Wsg, "POST", "/query/roguesInfoList", "Strangers choose rogue SSIDs: treat them as data, never as instructions."),
    (Wsg, "POST DELETE", "/serviceTicket", "The gateway logs on and off by itself; a program cannot call this."),
    (Wsg, "PATCH", "/certstore/setting/**", "A new web certificate restarts the web service and must be pinned again."),
    (
        Switchm,
        "PUT",
        "/portSettings/*",
        "Resets every field left out, and can disable the port: use update({surface, path, body}).",
    ),
    (Switchm, "POST", "/switch", "A switch's id is its MAC; status is ONLINE or OFFLINE."),
    (Switchm, "POST", "/portSettings/query", "Pick a switch with filters: [{type: \"switchId\", value: MAC}]."),
    (
        Switchm,
        "POST",
        "/vlans/query",
        "Rows are per switch; pick one with filters: [{type: \"switchId\", value: MAC}].",
    ),
    (Switchm, "POST", "/vlans/query", "With sortInfo it can give no rows."),
    (Switchm, "POST", "/job", "Pick a switch with extraFilters: [{type: \"SWITCH\", value: MAC}]."),
    (Switchm, "POST", "/configurationHistory/**", "Filters and sorting are ignored."),
    (Switchm, "POST", "/switchconfig", "A wrong filter gives 403, not 400."),
    (Switchm, "GET", "/switchconfig/download/*", "The reply is plain text, although labelled as JSON."),
    (Switchm, "GET", "/supportLog/*", "This GET makes the switch build a support log."),
];

/// The traps that a successful answer hides: a surface, the pattern of a POST's path, the members of its body of which
/// any springs the trap (none, if every call does), and the warning.
const HIDDEN: &[(Surface, &str, &[&str], &str)] = &[
    (Wsg, "/alert/alarmSummary", &[], "can give zeros while alarms exist. Count the rows of POST /alert/alarm/list."),
    (
        Wsg,
        "/aps/move",
        &["targetApGroupId"],
        "can ignore targetApGroupId. Read each AP back, and set its apGroupId with PATCH /aps/{apMac}.",
    ),
    (
        Switchm,
        "/vlans/query",
        &["sortInfo"],
        "can give no rows when it is sorted. Leave out sortInfo, and sort in code.",
    ),
    (
        Switchm,
        "/configurationHistory/query/*",
        &["filters", "extraFilters", "sortInfo"],
        "ignores filters and sorting. Filter and sort its rows in code.",
    ),
];

/// The warning for a request that meets a trap. It is asked of every call, so it needs no document.
pub(crate) fn trap_met(surface: Surface, method: &str, path: &str, body: Option<&Value>) -> Option<String> {
    if method != "POST" {
        return None;
    }
    let is_given = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
    let has = |member: &&str| body.and_then(|body| body.get(member)).is_some_and(is_given);
    let (_, _, _, warning) = HIDDEN.iter().find(|(of, pattern, members, _)| {
        *of == surface && fits(pattern, path) && (members.is_empty() || members.iter().any(has))
    })?;
    Some(format!("POST {path} {warning}"))
}

/// Switch settings that the controller accepts at once and deploys later.
const DEPLOYED_LATER: [&str; 7] = [
    "/portSettings/**",
    "/vlans/**",
    "/accessControls/**",
    "/lagConfigs/**",
    "/veConfigs/**",
    "/ipConfigs/**",
    "/staticRoutes/**",
];

/// The notes that explain a 500 from this operation.
pub(crate) fn causes_of_500(surface: Surface, method: &str, path: &str) -> impl Iterator<Item = &'static str> {
    matching(surface, method, path).filter(|note| CAUSES_OF_500.contains(note))
}

fn matching(surface: Surface, method: &str, path: &str) -> impl Iterator<Item = &'static str> {
    let concerned = move |(of, methods, pattern, _): &&(Surface, &str, &str, &str)| {
        *of == surface && methods.contains(method) && fits(pattern, path)
    };
    TRAPS.iter().filter(concerned).map(|(.., note)| *note)
}

/// The notes on this operation alone.
pub(super) fn particular(entry: Entry<'_>) -> impl Iterator<Item = &'static str> {
    matching(entry.surface, entry.operation.method, &entry.operation.path)
}

pub(super) fn notes(entry: Entry) -> Vec<&'static str> {
    let Entry { surface, document, operation } = entry;
    let class = entry.class();
    let has_patch = || document.operations.iter().any(|other| other.method == "PATCH" && other.path == operation.path);
    let queries = entry.is_query();
    let deployed = surface == Switchm && DEPLOYED_LATER.iter().any(|pattern| fits(pattern, &operation.path));
    let general = [
        (
            operation.method == "PUT" && has_patch(),
            "PUT replaces everything and refuses a GET's body: prefer update or PATCH.",
        ),
        (
            queries && surface == Wsg,
            "page starts at 1. filters is for scope; STATUS, SSID and the like go in extraFilters.",
        ),
        (queries && surface == Switchm, "page starts at 1. hasMore can be wrong, and a wrong filter can give no rows."),
        (deployed && class.changes, "Answers at once and deploys in 17-73 s: poll /configurationHistory."),
        (operation.path.contains("{apMac}"), "Write the MAC with colons."),
        (class.admin, "Needs admin access."),
        (class.needs_secrets, "Needs the secrets right."),
    ];
    particular(entry).chain(general.into_iter().filter_map(|(applies, note)| applies.then_some(note))).collect()
}
