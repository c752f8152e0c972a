//! Issuing and revoking dynamic pre-shared keys.

use std::collections::HashSet;

use memchr::memmem;
use serde_json::{Value, json};

use super::{Call, Outcome, items, records, text};
use crate::simulator::dispatch::Request;
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Table, World, merge};

const MOST_AT_ONCE: u64 = 500;

pub fn generate(world: &mut World, call: &Call) -> Outcome {
    let body = &call.body;
    let chosen = items(&call.body["passphraseList"]);
    let amount = body["amount"].as_u64().unwrap_or(chosen.len().max(1) as u64).min(MOST_AT_ONCE) as usize;
    let keys = (0..amount).map(|number| {
        let name = body["userName"].as_str().unwrap_or("BatchDPSK_User");
        let name = if amount == 1 { name.to_owned() } else { format!("{name}_{}", number + 1) };
        json!({"userName": name, "passphrase": chosen.get(number), "vlanId": body["vlanId"], "groupDpsk": body["groupDpsk"] == true})
    });
    issue(world, call, keys.collect())
}

/// After a header, each line has a user name, and optionally a MAC, a passphrase and a VLAN.
pub fn upload(world: &mut World, call: &Call) -> Outcome {
    let file = uploaded(call.request).ok_or(Refusal::BadParameter("The part uploadFile is required".to_owned()))?;
    let mut keys = Vec::new();
    for line in csv::ReaderBuilder::new().flexible(true).trim(csv::Trim::All).from_reader(file).records() {
        let line = line.map_err(|_| Refusal::rule("The file is not CSV"))?;
        let cell = |column| line.get(column).filter(|cell: &&str| !cell.is_empty());
        let vlan = cell(3).and_then(|vlan| vlan.parse::<u16>().ok());
        keys.push(json!({"userName": cell(0), "macAddress": cell(1), "passphrase": cell(2), "vlanId": vlan, "groupDpsk": false}));
    }
    issue(world, call, keys)
}

/// One duplicate fails them all.
fn issue(world: &mut World, call: &Call, mut keys: Vec<Value>) -> Outcome {
    let settings = &world.table(Table::Wlans)[records::find(world, call, Table::Wlans)?]["dpsk"];
    if settings["dpskEnabled"] != true {
        return Err(Refusal::rule("DPSK is not enabled on the WLAN"));
    }
    let length = settings["length"].as_u64().unwrap_or(62).min(62) as usize;
    let mut taken: HashSet<&str> =
        world.having(Table::Dpsks, "wlanId", call.ids[1]).map(|key| text(&key["passphrase"])).collect();
    if !keys.iter().filter_map(|key| key["passphrase"].as_str()).all(|passphrase| taken.insert(passphrase)) {
        return Err(Refusal::rule("A passphrase is already in use on the WLAN"));
    }
    let common = json!({"zoneId": call.ids[0], "wlanId": call.ids[1], "creationDateTime": world.now(), "expirationDateTime": "Unlimited"});
    for key in &mut keys {
        merge(key, &common);
        if key["passphrase"].is_null() {
            key["passphrase"] = json!((0..length).map(|_| world.random.alphanumeric()).collect::<String>());
        }
        key["id"] = json!(world.insert(Table::Dpsks, key.clone()));
    }
    call.show(&json!({"resultCount": keys.len(), "dpskInfoList": keys}))
}

pub fn revoke(world: &mut World, call: &Call) -> Outcome {
    records::find(world, call, Table::Wlans)?;
    let ids: HashSet<&str> = items(&call.body["idList"]).iter().map(text).collect();
    let keys = world.table_mut(Table::Dpsks);
    let before = keys.len();
    keys.retain(|id, key| key["wlanId"] != call.ids[1] || !ids.contains(id.as_str()));
    call.answer(&json!({"resultCount": before - keys.len()}))
}

/// The content of a multipart body's `uploadFile` part.
fn uploaded<'a>(request: &Request<'a>) -> Option<&'a [u8]> {
    let boundary =
        request.content_type.strip_prefix("multipart/form-data")?.split_once("boundary=")?.1.trim_matches('"');
    let part = &request.body[memmem::find(request.body, b" name=\"uploadFile\"")?..];
    let content = &part[memmem::find(part, b"\r\n\r\n")? + 4..];
    Some(&content[..memmem::find(content, format!("\r\n--{boundary}").as_bytes())?])
}
