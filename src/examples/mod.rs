//! Programs for the jobs that administrators commonly do, and the types that they are checked against.

/// TypeScript declarations of a program's globals.
pub const GLOBALS: &str = include_str!("globals.d.ts");

pub struct Example {
    /// Its file's name, less the extension.
    pub name: &'static str,
    pub title: &'static str,
    /// The level that it needs: `read`, `write` or `admin`.
    pub access: &'static str,
    /// It needs `secrets` too.
    pub secrets: bool,
    /// On a real network it outlasts an ordinary run.
    pub background: bool,
    /// What its sample input needs, where the default is too few.
    pub max_changes: Option<usize>,
    pub code: &'static str,
    /// JSON that works on the simulator. Empty if the program takes none.
    pub input: &'static str,
}

macro_rules! example {
    ($name:literal with input, $access:literal, $title:literal) => {
        Example { input: include_str!(concat!("programs/", $name, ".json")), ..example!($name, $access, $title) }
    };
    ($name:literal, $access:literal, $title:literal) => {
        Example {
            name: $name,
            title: $title,
            access: $access,
            secrets: false,
            background: false,
            max_changes: None,
            code: include_str!(concat!("programs/", $name, ".ts")),
            input: "",
        }
    };
}

pub const ALL: &[Example] = &[
    example!("offline-aps", "read", "Report offline and flagged APs by site"),
    example!("sync-inventory" with input, "read", "Compare the AP inventory with an asset list"),
    example!("find-device" with input, "read", "Find a device and judge its signal"),
    example!("weak-signal" with input, "read", "Find APs whose clients have a weak signal"),
    example!("rotate-passphrase" with input, "write", "Rotate a customer's guest passphrase"),
    example!("kick-client" with input, "write", "Kick a client"),
    example!("block-device" with input, "write", "Block or unblock a device everywhere"),
    example!("reboot-ap" with input, "write", "Reboot an AP and confirm that it returns").in_background(),
    example!("adopt-aps" with input, "write", "Adopt new APs into a zone and group"),
    example!("provision-aps" with input, "write", "Provision and name APs from a spreadsheet"),
    example!("onboard-customer" with input, "write", "Onboard a customer with a domain, zone and WLAN"),
    example!("room-wlans" with input, "write", "Create a WLAN and WLAN group for each room")
        .in_background()
        .changing(900),
    example!("enterprise-ssid" with input, "write", "Create an 802.1X SSID"),
    example!("resident-dpsks" with input, "write", "Issue and revoke residents' DPSKs"),
    example!("dpsk-traffic" with input, "read", "Report traffic by DPSK user"),
    example!("upgrade-firmware" with input, "write", "Upgrade AP firmware zone by zone"),
    example!("triage-alarms" with input, "write", "Triage alarms"),
    example!("cluster-health", "read", "Check cluster health and licence headroom"),
    example!("rogues" with input, "write", "Classify rogues and copy a rogue policy"),
    example!("audit-zones", "read", "Audit every zone before a migration").in_background(),
    example!("renew-certificate" with input, "admin", "Renew the web certificate"),
    example!("capture-packets" with input, "write", "Capture packets on an AP").in_background().with_secrets(),
    example!("pull-backups", "read", "Pull controller and switch backups").in_background().with_secrets(),
    example!("change-port" with input, "write", "Change the VLAN or PoE of a device's switch port").in_background(),
    example!("switch-report", "read", "Report on the switch fleet"),
];

pub fn find(name: &str) -> Option<&'static Example> {
    ALL.iter().find(|example| example.name == name)
}

impl Example {
    const fn in_background(self) -> Example {
        Example { background: true, ..self }
    }

    const fn with_secrets(self) -> Example {
        Example { secrets: true, ..self }
    }

    const fn changing(self, most: usize) -> Example {
        Example { max_changes: Some(most), ..self }
    }

    /// The comment that the program opens with, which names the trap that it avoids.
    pub fn note(&self) -> String {
        self.code.lines().map_while(|line| line.strip_prefix("// ")).collect::<Vec<_>>().join(" ").replace('`', "")
    }
}
