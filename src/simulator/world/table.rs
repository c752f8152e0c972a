//! The collections of records, and how they nest.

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
}

impl Table {
    pub const COUNT: usize = Table::SwitchBackups as usize + 1;

    /// What goes when its zone does.
    pub const IN_ZONES: [Table; 7] = [
        Table::Wlans,
        Table::WlanGroups,
        Table::ApGroups,
        Table::RadiusServers,
        Table::RoguePolicies,
        Table::Dpsks,
        Table::Blocks,
    ];

    /// The records whose ids come before this one's in a path, and the field in which it keeps each.
    pub fn parents(self) -> &'static [(Table, &'static str)] {
        match self {
            Table::Wlans | Table::WlanGroups | Table::ApGroups | Table::RadiusServers | Table::RoguePolicies => {
                &[(Table::Zones, "zoneId")]
            }
            Table::Dpsks => &[(Table::Zones, "zoneId"), (Table::Wlans, "wlanId")],
            _ => &[],
        }
    }

    /// The field that no two records may share, and the field within whose value that holds.
    pub fn unique(self) -> (&'static str, &'static str) {
        match self {
            Table::Domains => ("name", "parentDomainId"),
            Table::Zones => ("name", "domainId"),
            Table::Vlans => ("vlanId", "switchId"),
            _ => ("name", "zoneId"),
        }
    }
}
