//! Switch Manager's routes.

use super::Action::Do;
use super::Routes;
use crate::simulator::handlers::Handler::{Change, Create, Delete, Get, Query, Read};
use crate::simulator::handlers::{deployments, ports, switches};
use crate::simulator::world::Rows::Of;
use crate::simulator::world::Table::*;

#[rustfmt::skip]
pub const ROUTES: Routes = &[
    ("Switch Groups", &[
        ("GET /group/ids/byDomain/{domainId} -> 200 WrappedGroups", "List a domain's switch groups.", Do(Read(switches::groups))),
        ("GET /group/{switchGroupId} -> 200 Group", "Get a switch group.", Do(Get(SwitchGroups))),
    ]),
    ("Switches", &[
        ("POST /switch common_queryCriteria -> 200 RawPage<Switch>", "Query switches, with their status and PoE use.", Do(Query(Of(Switches)))),
        ("GET /switch/{id} -> 200 Switch", "Get a switch by its MAC.", Do(Get(Switches))),
        ("POST /traffic/top/usage common_queryCriteria -> 200 RawPage<Usage>", "Query the switches that carry the most traffic.", Do(Query(Of(SwitchTraffic)))),
    ]),
    ("Switch Ports", &[
        ("POST /switch/ports/details common_queryCriteria -> 200 RawPage<Port>", "Query ports, with their link state and neighbors.", Do(Query(Of(Ports)))),
        ("POST /portSettings/query common_queryCriteria -> 200 RawPage<PortSettings>", "Query port settings.", Do(Query(Of(PortSettings)))),
        ("GET /portSettings/{id} -> 200 PortSettings", "Get a port's settings.", Do(Get(PortSettings))),
        ("PUT /portSettings/{id} PortChange -> 200", "Replace a port's settings, such as its VLANs and PoE.", Do(Change(ports::replace))),
        ("POST /portSettings/bulk PortsChange -> 204", "Replace the settings of several ports of one switch.", Do(Change(ports::replace_many))),
    ]),
    ("Switch VLANs", &[
        ("POST /vlans/query common_queryCriteria -> 200 RawPage<Vlan>", "Query VLANs, one row for each switch that has them.", Do(Query(Of(Vlans)))),
        ("POST /vlans NewVlan -> 201 Created", "Create a VLAN on a switch.", Do(Create(Vlans))),
        ("GET /vlans/{id} -> 200 Vlan", "Get a VLAN.", Do(Get(Vlans))),
        ("PUT /vlans/{id} VlanChange -> 200", "Replace a VLAN's settings.", Do(Change(switches::replace_vlan))),
        ("DELETE /vlans/{id} -> 204", "Delete a VLAN.", Do(Delete(Vlans))),
    ]),
    ("Switch Configuration History", &[
        ("POST /configurationHistory/query/{groupId} common_queryCriteria -> 200 Page<Deployment>", "List the deployments of a switch group.", Do(Read(deployments::history))),
        ("POST /configurationHistory/detail/query common_queryCriteria -> 200 Page<DeploymentDetail>", "Query the commands and outcome of deployments.", Do(Query(Of(Deployments)))),
    ]),
    ("Switch Backups", &[
        ("POST /switchconfig common_queryCriteria -> 200 RawPage<SwitchBackup>", "Query switch configuration backups.", Do(Read(switches::backups))),
        ("GET /switchconfig/download/{configId} -> 200 string", "Download a switch configuration backup as text.", Do(Read(switches::download_backup))),
    ]),
    ("Switch Configuration Cloning", &[
        ("POST /cloneConfiguration CloneSource -> 200 ClonedConfiguration", "Get a switch's whole configuration as text.", Do(Read(switches::configuration_to_clone))),
    ]),
    ("Switch CLI Templates", &[
        ("POST /clitemplate/variable/common/query common_queryCriteria -> 200 RawPage<Variable>", "Query the variables that CLI templates share.", Do(Query(Of(CliVariables)))),
        ("GET /clitemplate/variable/common/{commonVariableId} -> 200 Variable", "Get a variable that CLI templates share.", Do(Get(CliVariables))),
    ]),
];
