//! What the general rules cannot tell from a document.

use super::{Action, Children, Rows, Shape};
use crate::catalog::route::fits;
use crate::model::Surface::{self, Switchm, Wsg};

pub const ZONE: &str = "/rkszones/*";
pub const WLAN: &str = "/rkszones/*/wlans/*";
pub const WLAN_GROUP: &str = "/rkszones/*/wlangroups/*";
pub const WLAN_GROUP_MEMBER: &str = "/rkszones/*/wlangroups/*/members/*";
pub const AP: &str = "/aps/*";
pub const PORT: &str = "/portSettings/*";
const AP_GROUP: &str = "/rkszones/*/apgroups/*";
const DPSK: &str = "/rkszones/*/wlans/*/dpsk/*";
const BLOCK: &str = "/blockClient/*";

pub(super) const SWITCH_BASICS: &str = r#"{"paths": {
    "/portSettings/{id}": {"get": {}, "put": {}},
    "/portSettings/bulk": {"post": {}},
    "/vlans": {"post": {}, "delete": {"parameters": [{"in": "body", "name": "body", "schema": {}}]}},
    "/vlans/query": {"post": {}},
    "/vlans/{id}": {"get": {}, "put": {}, "delete": {}}
}}"#;

/// How one resource departs from the rules.
#[derive(Clone, Copy)]
pub(super) enum Quirk {
    /// It is the row with its id in this list of this GET.
    RowOf(&'static str, &'static str),
    /// It is this member of this GET.
    MemberOf(&'static str, &'static str),
    ReadWith(&'static str, &'static str),
    IdKey(&'static str),
    KeepsId,
    Override,
    /// A POST that only sets it.
    SetByPost,
    CreatedBy(&'static str),
    /// A member that its creation ignores, or that makes it fail.
    CreatedWithout(&'static str),
    DeletedBy(&'static str, &'static str),
    ListedBy(&'static str, &'static str),
    Loses(&'static str),
    Irreplaceable(&'static str),
}

use Quirk::*;

const CASCADES: &str = "Deleting it also deletes all that it holds, which cannot be created again as it was.";
const CONTENTS: &str = "The pools and other entries that it held are lost.";
const ORDER: &str = "Its place in the order of priority is lost.";

const QUIRKS: &[(Surface, &str, &[Quirk])] = &[
    (Wsg, ZONE, &[Irreplaceable(CASCADES)]),
    (Wsg, "/domains/*", &[Irreplaceable(CASCADES)]),
    (Wsg, AP, &[IdKey("mac"), KeepsId, Loses("Its picture and its place on a map are lost.")]),
    (Wsg, AP_GROUP, &[Loses("Its APs are no longer members of the group, and its settings by AP model are lost.")]),
    (Wsg, "/rkszones/*/apgroups/*/apmodel/*", &[Override]),
    (
        Wsg,
        WLAN,
        &[
            CreatedWithout("dpsk"),
            Loses("Its DPSKs are lost, and its membership of the default WLAN group is that of a new WLAN."),
        ],
    ),
    (Wsg, WLAN_GROUP_MEMBER, &[RowOf(WLAN_GROUP, "members"), KeepsId, CreatedWithout("name")]),
    (
        Wsg,
        DPSK,
        &[
            RowOf(DPSK, "list"),
            RowOf("/rkszones/*/wlans/*/dpsk", "list"),
            DeletedBy("POST", "/rkszones/*/wlans/*/dpsk"),
            Irreplaceable("A deleted DPSK cannot be made again with its device and its dates."),
        ],
    ),
    (Wsg, "/rkszones/*/bonjourFencingPolicy/*", &[DeletedBy("DELETE", "/rkszones/bonjourFencingPolicy/{id}")]),
    (Wsg, "/rkszones/*/clientIsolationWhitelist/*", &[DeletedBy("DELETE", "/rkszones/clientIsolationWhitelist/{id}")]),
    (Wsg, BLOCK, &[CreatedBy("/blockClient/byZoneId/{zoneId}")]),
    (Wsg, "/apRules/*", &[Loses(ORDER)]),
    (Wsg, "/sci/sciProfile/*", &[Loses(ORDER)]),
    (Wsg, "/sci/sciEnabled", &[MemberOf("/sci/sciProfile", "extra")]),
    (Wsg, "/maps/*", &[Loses("The places of its APs are lost.")]),
    (Wsg, "/certstore/csr/*", &[Irreplaceable("A new signing request would have another private key.")]),
    (Wsg, "/userGroups/*", &[ReadWith("includeUsers", "true")]),
    (Wsg, "/system/apMacOUIs/*", &[RowOf("/system/apMacOUIs", "list"), IdKey("oui"), KeepsId]),
    (Wsg, "/system/apRoutineConfigInterval", &[SetByPost]),
    (Wsg, "/northboundDataStreamingSettings", &[MemberOf("/northboundDataStreamingProfileList", "extra")]),
    (Wsg, "/northboundDataStreamingProfile/*", &[ListedBy("GET", "/northboundDataStreamingProfileList")]),
    (Wsg, "/avc/applicationPolicy/*", &[ListedBy("POST", "/query/applicationPolicy")]),
    (Wsg, "/avc/applicationPolicyV2/*", &[ListedBy("POST", "/query/applicationPolicyV2")]),
    (Wsg, "/avc/userDefined/*", &[ListedBy("POST", "/query/userDefined")]),
    (Wsg, "/dpDhcpProfiles/*", &[IdKey("profileId"), Loses(CONTENTS)]),
    (Wsg, "/dpDhcpProfiles/*/dpDhcpProfileHosts/*", &[IdKey("hostId")]),
    (Wsg, "/dpDhcpProfiles/*/dpDhcpProfileOptionSpaces/*", &[IdKey("spaceId")]),
    (Wsg, "/dpDhcpProfiles/*/dpDhcpProfilePools/*", &[IdKey("poolId")]),
    (Wsg, "/dpNatProfiles/*", &[IdKey("profileId"), Loses(CONTENTS)]),
    (Wsg, "/dpNatProfiles/*/dpNatPools/*", &[IdKey("poolId")]),
    (Wsg, "/dpProfileSettings/*", &[IdKey("dpKey"), KeepsId]),
    (Switchm, "/group/*", &[Irreplaceable(CASCADES)]),
    (Switchm, "/vlans/*", &[ListedBy("POST", "/vlans/query")]),
];

pub(super) fn quirks(surface: Surface, pattern: &str) -> &'static [Quirk] {
    QUIRKS.iter().find(|(of, known, _)| *of == surface && *known == pattern).map_or(&[], |(.., quirks)| quirks)
}

pub(super) fn id_key(surface: Surface, pattern: &str) -> &'static str {
    let key = |quirk: &Quirk| if let IdKey(key) = quirk { Some(*key) } else { None };
    quirks(surface, pattern).iter().find_map(key).unwrap_or("id")
}

/// The fields that a DELETE unsets, where its path does not spell them.
pub(super) fn unset_fields(tail: &str) -> Option<&'static [&'static str]> {
    match tail {
        "gpsCoordinates" => Some(&["latitude", "longitude"]),
        "vlanOverride" => Some(&["accessVlan", "vlanPooling"]),
        _ => None,
    }
}

/// The children whose paths do not lie under their parent's, or whose list is no operation of its own.
pub(super) fn children(surface: Surface, pattern: &str) -> Vec<Children> {
    let of = |list: &str, pattern: &str, link| Children {
        list: list.into(),
        filter: None,
        within: "list",
        id_key: "id",
        pattern: pattern.into(),
        link,
        only_if: None,
    };
    match (surface, pattern) {
        (Wsg, ZONE) => vec![Children { filter: Some("zoneId"), id_key: "mac", ..of("/aps", AP, Some("zoneId")) }],
        (Wsg, AP_GROUP) => vec![Children { within: "members", id_key: "apMac", ..of(AP_GROUP, AP, Some("apGroupId")) }],
        (Wsg, WLAN_GROUP) => vec![Children { within: "members", ..of(WLAN_GROUP, WLAN_GROUP_MEMBER, None) }],
        (Wsg, WLAN) => {
            vec![Children { only_if: Some("/dpsk/dpskEnabled"), ..of("/rkszones/*/wlans/*/dpsk", DPSK, None) }]
        }
        (Wsg, "/domains/*") => vec![
            Children { filter: Some("domainId"), ..of("/rkszones", ZONE, Some("domainId")) },
            of("/domains/*/subdomain", "/domains/*", Some("parentDomainId")),
        ],
        _ => Vec::new(),
    }
}

/// Operations whose path does not say what they do.
pub(super) fn action(surface: Surface, method: &str, pattern: &str) -> Option<Action> {
    let create = |resource: &str, rows| Action::Create { resource: resource.into(), rows };
    Some(match (surface, method, pattern) {
        (Wsg, "POST", "/aps/move") => Action::MoveAps,
        (Wsg, "POST", "/rkszones/*/apgroups/*/members" | "/rkszones/*/apgroups/*/members/*") => Action::JoinApGroup,
        (Wsg, "DELETE", "/rkszones/*/apgroups/*/members/*") => Action::LeaveApGroup,
        (Wsg, "POST", "/blockClient") => create(BLOCK, Rows::InBody("blockClientList")),
        (Wsg, "POST", "/blockClient/byApMac/*" | "/blockClient/byZoneId/*") => create(BLOCK, Rows::One),
        (Wsg, "POST", "/rkszones/*/wlans/*/dpsk/batchGenUnbound" | "/rkszones/*/wlans/*/dpsk/upload") => {
            create(DPSK, Rows::InReply("dpskInfoList"))
        }
        (Wsg, "POST", "/rkszones/*/wlans/*/dpsk") => Action::Delete { resources: vec![DPSK.into()], is_bulk: true },
        (Wsg, "PATCH", "/lwapp2scg/apList") => {
            Action::Write { resource: "/lwapp2scg".into(), member: None, replaces: false }
        }
        (Switchm, "POST", "/portSettings/bulk") => Action::WritePorts,
        _ => return None,
    })
}

const ACTS: &str = "It makes a device or the cluster act, and an action cannot be taken back.";
const DROPS: &str = "It disconnects clients, which come back by themselves.";
const TESTS: &str = "It is a test or a probe, and leaves nothing to undo.";
const ALARMS: &str = "The controller has no request that makes an alarm outstanding again.";
const SOFTWARE: &str = "It installs or stages software, which cannot be taken back by a request.";
const BACKUPS: &str = "It makes, restores or deletes a backup, which cannot be taken back by a request.";
const LEAVES: &str = "It moves devices or their settings between controllers.";
const PASSES: &str = "The controller cannot read one guest pass by its id, or make one again with its dates.";
const ROGUES: &str = "The controller does not say whether a rogue's class was set by hand or by a rule.";
const CLONES: &str = "The copy is not followed. Delete it by its new id.";
const NO_ZONE: &str = "The request does not name the zone, so the objects cannot be read first.";

/// Methods, a pattern as `fits` takes it, and the reason.
const IRREVERSIBLE: &[(Surface, &str, &str, &str)] = &[
    (Wsg, "PUT", "/alert/alarm/**", ALARMS),
    (Wsg, "POST", "/clients/**", DROPS),
    (Wsg, "POST", "/wiredClients/**", DROPS),
    (Wsg, "PUT", "/aps/*/reboot*", ACTS),
    (Wsg, "POST", "/aps/*/resetCableModem", ACTS),
    (Wsg, "POST", "/aps/*/operational/**", ACTS),
    (Wsg, "POST", "/restart", ACTS),
    (Wsg, "POST", "/shutdown", ACTS),
    (Wsg, "POST", "/system/ap_balance", ACTS),
    (Wsg, "POST", "/swapAps", ACTS),
    (Wsg, "PUT", "/licenses/sync", ACTS),
    (Wsg, "PUT", "/profiles/vdp/*/approve", ACTS),
    (Wsg, "PUT", "/mesh/zeroTouch", ACTS),
    (Wsg, "POST", "/aps/*/apPacketCapture/**", TESTS),
    (Wsg, "GET POST", "/tool/**", TESTS),
    (Wsg, "GET", "/ftps/test/**", TESTS),
    (Wsg, "POST", "/services/*/test/*", TESTS),
    (Wsg, "POST", "/system/aaa/test", TESTS),
    (Wsg, "POST", "/globalSettings/systemTime/validate", TESTS),
    (Wsg, "POST", "/avc/signaturePackageV2/checkLatest", TESTS),
    (Wsg, "POST", "/avc/signaturePackage*/**", SOFTWARE),
    (Wsg, "POST", "/upgrade/**", SOFTWARE),
    (Wsg, "POST", "/apPatch/**", SOFTWARE),
    (Wsg, "PUT", "/rkszones/*/apFirmware", SOFTWARE),
    (Wsg, "POST DELETE", "/cluster/**", BACKUPS),
    (Wsg, "POST DELETE", "/configuration/**", BACKUPS),
    (Wsg, "POST", "/*/switchoverCluster", LEAVES),
    (Wsg, "POST", "/aps/syncProvisionApsToCloudService", LEAVES),
    (Wsg, "GET POST", "/zdImport/**", LEAVES),
    (Wsg, "POST", "/gdpr/**", "It sends or erases a client's data."),
    (Wsg, "GET", "/apRules/priority*/*", "A rule's former place is not kept. Move it the other way."),
    (Wsg, "POST PATCH DELETE", "/identity/guestpass/**", PASSES),
    (Wsg, "POST", "/rogue/*", ROGUES),
    (Wsg, "POST", "/profiles/*/clone/*", CLONES),
    (Wsg, "POST DELETE", "/aps/*/picture", "The former picture is not kept."),
    (Wsg, "POST DELETE", "/rkszones/*/wlans/*/qosMaps", "No read says whether the QoS map was on."),
    (Wsg, "DELETE", "/rkszones/bondPortProfiles", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/bonjourFencingPolicy/**", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/clientIsolationWhitelist/**", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/dnsSpoofingProfiles", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/restrictedApAccessProfiles", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/socialMediaLoginProfiles", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/splitTunnelProfiles", NO_ZONE),
    (Wsg, "DELETE", "/rkszones/vlanNameProfiles", NO_ZONE),
    (Switchm, "PUT", "/switch/*/reboot", ACTS),
    (Switchm, "GET", "/supportLog/*", TESTS),
    (Switchm, "POST", "/switch/troubleshooting/*", TESTS),
    (Switchm, "POST PUT PATCH DELETE", "/firmware/**", SOFTWARE),
    (Switchm, "PUT", "/group/firmware/**", SOFTWARE),
    (Switchm, "POST PUT DELETE", "/switchconfig/**", BACKUPS),
    (Switchm, "POST", "/group", "The gateway cannot check whether switches have joined the group since."),
];

pub(super) fn irreversible(surface: Surface, method: &str, path: &str) -> Option<&'static str> {
    let concerns = |(of, methods, pattern, _): &&(Surface, &str, &str, &str)| {
        *of == surface && methods.contains(method) && fits(pattern, path)
    };
    IRREVERSIBLE.iter().find(concerns).map(|(.., reason)| *reason)
}

/// For a body that no schema describes: anything but what controllers are known to report and not take back.
pub(super) fn undescribed_body(surface: Surface, method: &str, path: &str) -> Shape {
    let mut body = Shape::default();
    body.refused = match (surface, method) {
        (Switchm, "PUT") if fits(PORT, path) => &[
            "id",
            "switchId",
            "switchName",
            "groupId",
            "domainId",
            "port",
            "portId",
            "poeCapability",
            "fromLag",
            "vsixIngressAclConfigName",
            "vsixEgressAclConfigName",
        ],
        (Switchm, "PUT") if fits("/vlans/*", path) => {
            &["id", "switchId", "switchName", "groupId", "domainId", "vlanId"]
        }
        (Switchm, "POST") if path == "/vlans" => &["id", "switchName", "groupId", "domainId"],
        (_, "PUT") => &["id", "zoneId", "switchId", "groupId"],
        _ => &["id"],
    };
    body
}
