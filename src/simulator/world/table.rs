//! The collections of records: where each is found, and how they nest.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Domains,
    Zones,
    Wlans,
    WlanGroups,
    ApGroups,
    RadiusServers,
    RoguePolicies,
    Dpsks,
    Blocks,
    PastSessions,
    Alarms,
    Events,
    Rogues,
    Captures,
    Nodes,
    Certificates,
    ServiceCertificates,
    Backups,
    SwitchGroups,
    Switches,
    SwitchTraffic,
    Ports,
    PortSettings,
    Vlans,
    Deployments,
    CliVariables,
    SwitchBackups,
    /// The settings of a given document that are not as they began: `{id: path, value}`.
    Settings,
    /// A collection that only a given document describes, by its position among all the tables.
    Described(usize),
}

/// Each built-in table, and its path if its records can be reached by id.
const BUILT_IN: [(Table, &str); 28] = [
    (Table::Zones, "/rkszones"),
    (Table::Wlans, "/rkszones/{}/wlans"),
    (Table::Domains, "/domains"),
    (Table::ApGroups, "/rkszones/{}/apgroups"),
    (Table::WlanGroups, "/rkszones/{}/wlangroups"),
    (Table::RadiusServers, "/rkszones/{}/aaa/radius"),
    (Table::RoguePolicies, "/rkszones/{}/rogueApPolicies"),
    (Table::Dpsks, "/rkszones/{}/wlans/{}/dpsk"),
    (Table::Blocks, "/blockClient"),
    (Table::PastSessions, ""),
    (Table::Alarms, ""),
    (Table::Events, ""),
    (Table::Rogues, ""),
    (Table::Captures, ""),
    (Table::Nodes, "/controller"),
    (Table::Certificates, "/certstore/certificate"),
    (Table::ServiceCertificates, "/certstore/setting/serviceCertificates"),
    (Table::Backups, "/configuration"),
    (Table::SwitchGroups, "/switchm/group"),
    (Table::Switches, "/switchm/switch"),
    (Table::SwitchTraffic, ""),
    (Table::Ports, ""),
    (Table::PortSettings, "/switchm/portSettings"),
    (Table::Vlans, "/switchm/vlans"),
    (Table::Deployments, ""),
    (Table::CliVariables, "/switchm/clitemplate/variable/common"),
    (Table::SwitchBackups, "/switchm/switchconfig"),
    (Table::Settings, ""),
];

#[derive(Clone)]
pub struct Layout {
    pub table: Table,
    /// With `{}` for each parent's id. Switch Manager's paths begin with `/switchm`.
    pub path: String,
    /// The records whose ids come before this one's in a path, and the field in which it keeps each.
    pub parents: Vec<(Table, String)>,
    /// The field in which the API shows the id.
    pub key: String,
}

impl Layout {
    pub(super) fn built_in() -> Vec<Layout> {
        let layout = |(table, path): (Table, &str)| {
            let ancestry = [(Table::Zones, "zoneId".to_owned()), (Table::Wlans, "wlanId".to_owned())];
            let parents = ancestry[..path.matches("{}").count()].to_vec();
            Layout { table, path: path.to_owned(), parents, key: "id".to_owned() }
        };
        BUILT_IN.map(layout).into()
    }
}

impl Table {
    pub(super) fn position(self) -> usize {
        match self {
            Table::Described(position) => position,
            // A page of APs asks for these several times a row.
            Table::Zones => 0,
            Table::Wlans => 1,
            _ => BUILT_IN.iter().position(|(table, _)| *table == self).expect("every built-in table is listed"),
        }
    }

    /// Whether administrators write its records, as opposed to the network reporting them.
    pub fn is_configuration(self) -> bool {
        use Table::*;
        match self {
            Domains | Zones | Wlans | WlanGroups | ApGroups | RadiusServers | RoguePolicies | Dpsks | Blocks => true,
            Certificates | ServiceCertificates | Backups | Described(_) => true,
            SwitchGroups | PortSettings | Vlans | CliVariables => true,
            PastSessions | Alarms | Events | Rogues | Captures | Nodes | Settings => false,
            Switches | SwitchTraffic | Ports | Deployments | SwitchBackups => false,
        }
    }
}

/// A path with an id for each `{}`.
pub fn path_with<'a>(template: &str, ids: impl IntoIterator<Item = &'a str>) -> String {
    let mut ids = ids.into_iter();
    let segments = template.split('/').map(|segment| if segment == "{}" { ids.next().unwrap_or("") } else { segment });
    segments.collect::<Vec<_>>().join("/")
}
