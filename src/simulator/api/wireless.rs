//! The wireless service's routes.

use super::Action::{Do, LogOff, LogOn};
use super::{Routes, UNDOCUMENTED};
use crate::simulator::handlers::Handler::{Change, Create, Delete, DeleteMany, Get, List, Patch, Query, Read, Replace};
use crate::simulator::handlers::{alerts, analytics, aps, clients, dpsks, system, wlans, zones};
use crate::simulator::world::Rows::{Aps, Clients, Of, WlanUsage};
use crate::simulator::world::Table::*;

#[rustfmt::skip]
pub const ROUTES: Routes = &[
    ("Service Ticket", &[
        ("POST /serviceTicket Credentials -> 200 Ticket", "Log on and get a service ticket.", LogOn),
        ("DELETE /serviceTicket -> 200", "Log off, ending the ticket.", LogOff),
    ]),
    ("Administrators", &[
        ("GET /userGroups/currentUser/permissionCategories -> 200 Permissions", "List the rights of the account that is logged on.", Do(Read(system::permissions))),
    ]),
    ("Domains", &[
        ("GET /domains?index&listSize&recursively&includeSelf -> 200 Page<Domain>", "List the domains under the top one.", Do(Read(zones::list_domains))),
        ("POST /domains?parentDomainId NewDomain -> 201 Created", "Create a domain.", Do(Change(zones::create_domain))),
        ("GET /domains/{id} -> 200 Domain", "Get a domain.", Do(Get(Domains))),
        ("PATCH /domains/{id} DomainChange -> 204", "Modify a domain.", Do(Patch(Domains))),
        ("DELETE /domains/{id} -> 204", "Delete an empty domain.", Do(Delete(Domains))),
        ("GET /domains/{id}/subdomain?index&listSize&recursively&includeSelf -> 200 Page<Domain>", "List a domain's sub-domains.", Do(Read(zones::list_domains))),
    ]),
    ("Zones", &[
        ("GET /rkszones?index&listSize&domainId -> 200 Page<Reference>", "List the zones of one domain.", Do(Read(zones::list))),
        ("POST /rkszones NewZone -> 201 Created", "Create a zone.", Do(Create(Zones))),
        ("GET /rkszones/{id} -> 200 Zone", "Get a zone's configuration.", Do(Get(Zones))),
        ("PATCH /rkszones/{id} ZoneChange -> 204", "Modify a zone.", Do(Patch(Zones))),
        ("PUT /rkszones/{id} ZoneChange -> 204", "Replace a zone's whole configuration.", Do(Replace(Zones))),
        ("DELETE /rkszones/{id} -> 204", "Delete a zone that has no APs.", Do(Delete(Zones))),
        ("GET /rkszones/{zoneId}/apFirmware -> 200 Page<Firmware>", "List the AP firmware versions that a zone can run.", Do(Read(zones::firmware))),
        ("PUT /rkszones/{zoneId}/apFirmware FirmwareChoice -> 204", "Upgrade or downgrade a zone's AP firmware.", Do(Change(zones::set_firmware))),
    ]),
    ("WLANs", &[
        ("GET /rkszones/{zoneId}/wlans?index&listSize -> 200 Page<WlanEntry>", "List a zone's WLANs.", Do(List(Wlans))),
        ("POST /rkszones/{zoneId}/wlans NewWlan -> 201 Created", "Create an open or passphrase WLAN.", Do(Create(Wlans))),
        ("POST /rkszones/{zoneId}/wlans/standard8021X NewEnterpriseWlan -> 201 Created", "Create an 802.1X WLAN.", Do(Change(wlans::create_enterprise))),
        ("GET /rkszones/{zoneId}/wlans/{id} -> 200 Wlan", "Get a WLAN's configuration.", Do(Get(Wlans))),
        ("PATCH /rkszones/{zoneId}/wlans/{id} WlanChange -> 204", "Modify a WLAN, such as its SSID, passphrase or VLAN.", Do(Patch(Wlans))),
        ("PUT /rkszones/{zoneId}/wlans/{id} WlanChange -> 204", "Replace a WLAN's whole configuration.", Do(Replace(Wlans))),
        ("DELETE /rkszones/{zoneId}/wlans/{id} -> 204", "Delete a WLAN.", Do(Delete(Wlans))),
        ("POST /query/wlan common_queryCriteria -> 200 Page<WlanRow>", "Query the WLANs of all zones, with their clients and traffic.", Do(Query(WlanUsage))),
    ]),
    ("WLAN Groups", &[
        ("GET /rkszones/{zoneId}/wlangroups?index&listSize -> 200 Page<WlanGroup>", "List a zone's WLAN groups.", Do(List(WlanGroups))),
        ("POST /rkszones/{zoneId}/wlangroups NewGroup -> 201 Created", "Create a WLAN group.", Do(Create(WlanGroups))),
        ("GET /rkszones/{zoneId}/wlangroups/{id} -> 200 WlanGroup", "Get a WLAN group.", Do(Get(WlanGroups))),
        ("PATCH /rkszones/{zoneId}/wlangroups/{id} GroupChange -> 204", "Modify a WLAN group.", Do(Patch(WlanGroups))),
        ("DELETE /rkszones/{zoneId}/wlangroups/{id} -> 204", "Delete a WLAN group.", Do(Delete(WlanGroups))),
        ("POST /rkszones/{zoneId}/wlangroups/{id}/members NewMember -> 201", "Add a WLAN to a WLAN group.", Do(Change(wlans::add_member))),
        ("DELETE /rkszones/{zoneId}/wlangroups/{id}/members/{memberId} -> 204", "Remove a WLAN from a WLAN group.", Do(Change(wlans::remove_member))),
    ]),
    ("AP Groups", &[
        ("GET /rkszones/{zoneId}/apgroups?index&listSize -> 200 Page<Reference>", "List a zone's AP groups.", Do(List(ApGroups))),
        ("POST /rkszones/{zoneId}/apgroups NewGroup -> 201 Created", "Create an AP group.", Do(Create(ApGroups))),
        ("GET /rkszones/{zoneId}/apgroups/{id} -> 200 ApGroup", "Get an AP group and its members.", Do(Get(ApGroups))),
        ("PATCH /rkszones/{zoneId}/apgroups/{id} GroupChange -> 204", "Modify an AP group.", Do(Patch(ApGroups))),
        ("DELETE /rkszones/{zoneId}/apgroups/{id} -> 204", "Delete an empty AP group.", Do(Delete(ApGroups))),
    ]),
    ("Access Points", &[
        ("POST /query/ap ap_queryCriteria -> 200 Page<ApRow>", "Query APs, with their status, clients and traffic.", Do(Query(Aps))),
        ("GET /aps?index&listSize&zoneId&domainId -> 200 Page<ApEntry>", "List APs by name, MAC and serial number.", Do(Read(aps::list))),
        ("POST /aps NewAp -> 201", "Create an AP before it first connects.", Do(Change(aps::create))),
        ("POST /aps/move ApMove -> 200 ApMoveResult", "Move up to 50 APs to another zone.", Do(Change(aps::relocate))),
        ("GET /aps/{apMac} -> 200 Ap", "Get an AP's configuration.", Do(Read(aps::get))),
        ("PATCH /aps/{apMac} ApChange -> 204", "Modify an AP, such as its name, location or group.", Do(Change(aps::patch))),
        ("DELETE /aps/{apMac} -> 204", "Delete an AP.", Do(Change(aps::delete))),
        ("GET /aps/{apMac}/operational/summary -> 200 ApSummary", "Get an AP's connection state and uptime.", Do(Read(aps::summary))),
        ("PUT /aps/{apMac}/reboot -> 204", "Reboot an AP.", Do(Change(aps::reboot))),
        ("GET /aps/{apMac}/supportLog -> 200 file", "Download an AP's support log.", Do(Read(aps::support_log))),
    ]),
    ("Packet Capture", &[
        ("GET /aps/{apMac}/apPacketCapture -> 200 Capture", "Get the state of an AP's packet capture.", Do(Read(aps::capture))),
        ("POST /aps/{apMac}/apPacketCapture/startFileCapture NewCapture -> 200 Capture", "Start capturing packets to a file on an AP.", Do(Change(aps::start_capture))),
        ("POST /aps/{apMac}/apPacketCapture/stop -> 200", "Stop an AP's packet capture.", Do(Change(aps::stop_capture))),
        ("POST /aps/{apMac}/apPacketCapture/download -> 200 file", "Download a finished packet capture.", Do(Read(aps::download_capture))),
    ]),
    ("Clients", &[
        ("POST /query/client common_queryCriteria -> 200 Page<ClientRow>", "Query connected wireless clients, with their signal and traffic.", Do(Query(Clients))),
        ("POST /query/historicalclient common_queryCriteria -> 200 Page<PastSession>", "Query the past sessions of clients.", Do(Query(Of(PastSessions)))),
        ("POST /clients/disconnect Association -> 204", "Disconnect a client.", Do(Change(clients::disconnect))),
        ("POST /clients/deauth Association -> 204", "Deauthenticate a client.", Do(Change(clients::disconnect))),
        ("POST /clients/bulkDisconnect Associations -> 204", "Disconnect several clients.", Do(Change(clients::disconnect_many))),
    ]),
    ("Blocked Clients", &[
        ("POST /blockClient/query common_queryCriteria -> 200 Page<BlockRow>", "Query blocked clients.", Do(Query(Of(Blocks)))),
        ("POST /blockClient NewBlocks -> 201 [Created]", "Block clients, each in the zone of one AP.", Do(Change(clients::block))),
        ("DELETE /blockClient Ids -> 204", "Unblock several clients.", Do(DeleteMany(Blocks))),
        ("GET /blockClient/{id} -> 200 Block", "Get a blocked client.", Do(Get(Blocks))),
        ("DELETE /blockClient/{id} -> 204", "Unblock a client.", Do(Delete(Blocks))),
    ]),
    ("RADIUS Servers", &[
        ("GET /rkszones/{zoneId}/aaa/radius -> 200 Page<Radius>", "List a zone's RADIUS servers.", Do(List(RadiusServers))),
        ("POST /rkszones/{zoneId}/aaa/radius NewRadius -> 201 Created", "Create a RADIUS server.", Do(Create(RadiusServers))),
        ("GET /rkszones/{zoneId}/aaa/radius/{id} -> 200 Radius", "Get a RADIUS server.", Do(Get(RadiusServers))),
        ("PATCH /rkszones/{zoneId}/aaa/radius/{id} RadiusChange -> 204", "Modify a RADIUS server.", Do(Patch(RadiusServers))),
        ("DELETE /rkszones/{zoneId}/aaa/radius/{id} -> 204", "Delete a RADIUS server that no WLAN uses.", Do(Delete(RadiusServers))),
    ]),
    ("Dynamic PSKs", &[
        ("GET /rkszones/{zoneId}/wlans/{id}/dpsk -> 200 Page<Dpsk>", "List a WLAN's DPSKs.", Do(List(Dpsks))),
        ("POST /rkszones/{zoneId}/wlans/{id}/dpsk Ids -> 200 DpskCount", "Delete DPSKs.", Do(Change(dpsks::revoke))),
        ("POST /rkszones/{zoneId}/wlans/{id}/dpsk/batchGenUnbound NewDpsks -> 201 IssuedDpsks", "Generate DPSKs that are bound to no device.", Do(Change(dpsks::generate))),
        ("POST /rkszones/{zoneId}/wlans/{id}/dpsk/upload upload -> 201 IssuedDpsks", "Create DPSKs from a CSV file.", Do(Change(dpsks::upload))),
        ("POST /query/dpsk common_queryCriteria -> 200 Page<DpskRow>", "Query the DPSKs of all WLANs.", Do(Query(Of(Dpsks)))),
    ]),
    ("Alarms and Events", &[
        ("POST /alert/alarm/list common_queryCriteria -> 200 RawPage<Alarm>", "Query alarms.", Do(Query(Of(Alarms)))),
        ("POST /alert/alarmSummary common_queryCriteria -> 200 AlarmCounts", "Count alarms by severity.", Do(Read(alerts::summary))),
        ("PUT /alert/alarm/ack Ids -> 204", "Acknowledge alarms.", Do(Change(alerts::acknowledge))),
        ("PUT /alert/alarm/clear AlarmClearance -> 204", "Clear alarms.", Do(Change(alerts::clear))),
        ("POST /alert/event/list common_queryCriteria -> 200 RawPage<Event>", "Query events.", Do(Query(Of(Events)))),
    ]),
    ("Rogues", &[
        ("POST /query/roguesInfoList rogue_queryCriteria -> 200 RawPage<Rogue>", "Query rogue APs.", Do(Query(Of(Rogues)))),
        ("POST /rogue/markKnown RogueMacs -> 204", "Mark rogue APs as known.", Do(Change(|world, call| alerts::mark(world, call, Some("Known"))))),
        ("POST /rogue/markRogue RogueMacs -> 204", "Mark APs as rogue.", Do(Change(|world, call| alerts::mark(world, call, Some("Rogue"))))),
        ("GET /rkszones/{zoneId}/rogueApPolicies -> 200 Page<RoguePolicy>", "List a zone's rogue classification policies.", Do(List(RoguePolicies))),
        ("POST /rkszones/{zoneId}/rogueApPolicies NewRoguePolicy -> 201 Created", "Create a rogue classification policy.", Do(Create(RoguePolicies))),
        ("GET /rkszones/{zoneId}/rogueApPolicies/{id} -> 200 RoguePolicy", "Get a rogue classification policy.", Do(Get(RoguePolicies))),
        ("DELETE /rkszones/{zoneId}/rogueApPolicies/{id} -> 200", "Delete a rogue classification policy.", Do(Delete(RoguePolicies))),
    ]),
    ("Cluster", &[
        ("GET /cluster/state -> 200 ClusterState", "Get the health of the cluster and its nodes.", Do(Read(system::cluster_state))),
        ("GET /controller -> 200 Page<Node>", "List the controller's nodes, with version and uptime.", Do(List(Nodes))),
        ("GET /controller/{id}/statistics?size -> 200 [NodeSample]", "Get a node's CPU, memory and disk use.", Do(Read(system::statistics))),
        ("GET /licensesSummary -> 200 Page<Licence>", "List licenses and how many are used.", Do(Read(system::licences))),
        ("GET /system/devicesSummary -> 200 DeviceCounts", "Count APs and switches against their capacity.", Do(Read(system::devices))),
    ]),
    ("Certificates", &[
        ("GET /certstore/certificate?index&listSize -> 200 Page<CertificateEntry>", "List installed certificates.", Do(List(Certificates))),
        ("POST /certstore/certificate NewCertificate -> 201 Created", "Install a certificate and its key.", Do(Create(Certificates))),
        ("GET /certstore/certificate/{id} -> 200 Certificate", "Get a certificate.", Do(Get(Certificates))),
        ("DELETE /certstore/certificate/{id} -> 204", "Delete a certificate that no service uses.", Do(Delete(Certificates))),
        ("GET /certstore/setting -> 200 CertificateSettings", "Get the certificate that each service uses.", Do(Read(system::service_certificates))),
        ("PATCH /certstore/setting/serviceCertificates [ServiceCertificate] -> 204", "Choose the certificates of services.", Do(Change(system::assign_certificates))),
    ]),
    ("Backups", &[
        ("GET /configuration?index&listSize -> 200 Page<Backup>", "List configuration backups.", Do(List(Backups))),
        ("POST /configuration/backup -> 201 Created", "Back up the configuration.", Do(Change(system::back_up))),
        ("GET /configuration/download?backupUUID! -> 200 file", "Download a configuration backup.", Do(Read(system::download_backup))),
        ("DELETE /configuration/{id} -> 204", "Delete a configuration backup.", Do(Delete(Backups))),
    ]),
    (UNDOCUMENTED, &[
        ("GET /session -> 200 Session", "Get the domain of the account that is logged on.", Do(Read(system::session))),
        ("POST /trafficAnalysis/client/{resource}/{source} common_queryCriteria -> 200 Page<Bar>", "Rank clients by traffic, or count them by operating system.", Do(Read(analytics::clients))),
        ("POST /healthExtend/groupBar/{type} common_queryCriteria -> 200 Page<Bar>", "Rank APs by their connection failures.", Do(Read(analytics::failures))),
    ]),
];
