//! How switches behave: their settings when nothing is set, their ports, and their log of deployments.

use serde_json::{Value, json};

use super::{Table, World, merge};
use crate::simulator::handlers::text;

/// The first that takes a port's `pppoeIa`. Versions of one family sort as text.
pub const PPPOE_FIRMWARE: &str = "RDR10020b_cd2";

/// What is left of a port's settings after a PUT with an empty body.
pub fn unconfigured_port() -> Value {
    let mut port = json!({
        "portSpeed": "NONE", "poeClass": "0", "isStormControlUnitKbps": true, "authenticationType": "802.1x",
        "dot1XPortControl": "auto", "authFailAction": "block", "authTimeoutAction": "none",
        "portDhcpSnooping": {"ipv4": false, "ipv6": false}, "pppoeIa": {"pppoeIaType": "NONE", "vendorTagPolicy": "NONE"},
    });
    #[rustfmt::skip]
    let off = [
        "portEnabled", "poeEnabled", "lldpEnabled", "portProtected", "rstpAdminEdgePortEnabled", "stpBpduGuardEnabled",
        "stpRootGuardEnabled", "arpInspectionEnabled", "v6NdInspectionEnabled", "dhcpSnoopingTrustPortEnabled",
        "ipsgEnabled", "dscpTrustEnabled", "flexibleAuthenticationEnabled", "changeAuthOrder",
    ];
    for field in off {
        port[field] = json!(false);
    }
    port
}

pub fn unconfigured_vlan() -> Value {
    json!({
        "igmpSnooping": "IST_NONE", "enableIpv4DhcpSnooping": false, "ipv4DhcpSnoopingTrustPort": "",
        "enableArpInspection": false, "arpInspectionTrustPort": "", "spanningTree": "STT_NONE", "pushTimeType": "NOW",
    })
}

impl World {
    /// Makes a port behave as its settings say.
    pub fn configure_port(&mut self, settings: &Value) {
        let id = text(&settings["portId"]);
        let port = self.record(Table::Ports, id);
        let is_enabled = settings["portEnabled"] == true;
        let has_poe = settings["poeEnabled"] == true;
        let needs_power = port["neighborName"].is_string();
        let is_up = is_enabled && port["isPluggedIn"] == true && (has_poe || !needs_power);
        let up_or_down = |is_up| if is_up { "Up" } else { "Down" };
        self.update(
            Table::Ports,
            id,
            &json!({
                "name": settings["portName"], "adminStatus": up_or_down(is_enabled), "status": up_or_down(is_up),
                "poeEnabled": has_poe, "milliwatts": if is_up && needs_power { 12_400 } else { 0 },
                "unTaggedVlan": settings["untaggedVlans"], "vlans": settings["taggedVlans"],
            }),
        );
    }

    /// One record serves as both the transaction and its detail for the switch. Gives its id.
    pub fn log_deployment(&mut self, switch: &str, particulars: &Value) -> String {
        let id = self.uuid();
        let switch = self.record(Table::Switches, switch);
        let mut deployment = json!({
            "id": id, "transactionId": id, "startTime": self.now(), "deployStatus": "STARTED",
            "dispatchStatus": "IN_PROGRESS", "switchId": switch["id"], "switchIds": switch["id"],
            "switchName": switch["switchName"], "serialNumber": switch["serialNumber"], "groupId": switch["groupId"],
            "domainId": switch["domainId"],
        });
        merge(&mut deployment, particulars);
        self.insert(Table::Deployments, deployment)
    }
}
