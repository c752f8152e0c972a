//! `run --input`, with files as spreadsheets and other programs save them.

use serde_json::{Value, json};
use sz_mcp::examples;

use super::{Lab, options};
use crate::support::assert_mentions;
use crate::support::process::{command, finish};

/// The tool's result, or else what the command wrote to standard error.
fn run(lab: &Lab, code: &str, name: &str, content: impl AsRef<[u8]>) -> Result<Value, String> {
    run_with(&[], lab, code, name, content)
}

fn run_with(flags: &[&str], lab: &Lab, code: &str, name: &str, content: impl AsRef<[u8]>) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    std::fs::write(&file, content).unwrap();
    let mut run = command(&["run", "-", "--json", "--max-changes", "2000", "--input", file.to_str().unwrap()]);
    match finish(run.args(flags).env("SZMCP_URL", &lab.owner.url).env("SZMCP_TOKEN", &lab.owner.token), code) {
        (true, reply, _) => Ok(serde_json::from_str::<Value>(&reply).unwrap()["result"].clone()),
        (false, _, error) => Err(error),
    }
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let lab = Lab::start(options());
    let plain = "Serial,Name,Note\n007,Café,\"left, by the door\"\n008,Hall,\n";
    let semicolons = "Serial;Name;Note\r\n007;Café;left, by the door\r\n008;Hall\r\n";
    let tabs = semicolons.replace(';', "\t");
    let expected = json!([
        { "Serial": "007", "Name": "Café", "Note": "left, by the door" },
        { "Serial": "008", "Name": "Hall", "Note": "" },
    ]);
    for (name, content) in [
        ("aps.csv", plain.as_bytes().to_vec()),
        ("APS.CSV", format!("\u{feff}{semicolons};;\r\n\r\n").into()),
        ("aps.csv", format!("sep=;\r\n{semicolons}").into()),
        ("aps.csv", format!("New APs,,\n,,\n{plain}").into()),
        ("aps.csv", format!("New APs, March\n\n{semicolons}").into()),
        ("aps.csv", format!("# Exported in March, by hand, for Cork, Ireland\n{semicolons}").into()),
        ("aps.csv", format!("```csv\n{plain}```\n").into()),
        ("aps.txt", format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("aps.json", format!("\u{feff}{expected:#}\r\n").into()),
        ("aps", expected.to_string().into()),
    ] {
        assert_eq!(run(&lab, "return input", name, &content), Ok(expected.clone()), "{}", content.escape_ascii());
    }
    assert_eq!(run(&lab, "return input", "one.csv", "Name\na;b\n"), Ok(json!([{ "Name": "a;b" }])));
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_the_cause() {
    let lab = Lab::start(options());
    for (name, content, cause) in [
        ("a.csv", &b"MAC,\n01,Lobby\n"[..], "line 2 has a value in column 2, which line 1 does not name"),
        ("a.csv", b"MAC,\r\n00\r\n\r\n01,Lobby\r\n", "line 4 has a value in column 2, which line 1"),
        ("a.csv", b"Site,Cork\n\nMAC,Name,Zone\n", "--header-line 3"),
        ("a.csv", b"MAC,MAC\n1,2\n", "two columns are named"),
        ("a.csv", b"Name\nCaf\xe9\n", "CSV UTF-8"),
        ("a.xlsx", b"PK\x03\x04\0\0", "CSV UTF-8"),
        ("a.csv", b"\r\n", "it is empty"),
        ("a.csv", b"Name,Zone\nBar,\"Cork\nHall,Cork\n", "line 2 opens a quote"),
        ("a.csv", b"Name,Zone\nBar,Cork\n\"Spa,Cork\n\"Hall\",Cork\n", "line 3 opens a quote"),
        ("a.csv", b"00:00:5E:00:53:0G\n00:00:5E:00:53:02\n00:00:5E:00:53:03\n", "may be a row"),
        ("a.csv", b"Lobby,DHCP\nBar,10.0.0.2\n", "may be a row"),
        ("a.csv", b"Lobby,DHCP\nRoom 1,10.0.0.2\n", "may be a row"),
        ("a.csv", b"Residents\nGuest\nStaff\n", "may be a row"),
        ("a.csv", b"Residents,2025\nGuest,20\n", "may be a row"),
        ("a.csv", b"sw1,switch\nsw2,switch\n", "may be a row"),
        ("a.json", b"[1,]", "trailing comma at line 1"),
    ] {
        assert_mentions(run(&lab, "return input", name, content).unwrap_err(), cause);
    }
    assert_mentions(run(&lab, "return 1", "a.json", json!("x".repeat(1 << 20)).to_string()).unwrap_err(), "at most");
}

#[test]
fn every_row_arrives_or_the_doubt_is_named_with_the_flag_that_settles_it() {
    let lab = Lab::start(options());
    let lobby = json!([{ "MAC": "00005e005301", "Name": "Lobby" }]);
    let macs = json!([{ "mac": "00:00:5E:00:53:01" }, { "mac": "00-00-5e-00-53-02" }, { "mac": "0000.5e00.5303" }]);
    for (content, flag, value, rows) in [
        ("00:00:5E:00:53:01\n00-00-5e-00-53-02\n0000.5e00.5303\n", "--columns", "mac", macs),
        ("00:00:5E:00:53:01", "--columns", "mac", json!([{ "mac": "00:00:5E:00:53:01" }])),
        ("Lobby\nHall\n", "--columns", "name", json!([{ "name": "Lobby" }, { "name": "Hall" }])),
        ("192.0.2.1;AP\n", "--columns", "ip,type", json!([{ "ip": "192.0.2.1", "type": "AP" }])),
        (
            "# Cork, March\n00005e005301,Lobby\n",
            "--header-line",
            "1",
            json!([{ "# Cork": "00005e005301", "March": "Lobby" }]),
        ),
        ("New APs,March\n\nMAC,Name\n00005e005301,Lobby\n", "--header-line", "3", lobby.clone()),
        ("Site,Cork\r\nMAC,Name\r\n00005e005301,Lobby\r\n", "--header-line", "2", lobby.clone()),
        ("Farbe\nrot\n", "--header-line", "1", json!([{ "Farbe": "rot" }])),
        ("Name\nHall\nName\n", "--header-line", "1", json!([{ "Name": "Hall" }, { "Name": "Name" }])),
    ] {
        assert_mentions(run(&lab, "return input", "a.csv", content).unwrap_err(), flag);
        assert_eq!(run_with(&[flag, value], &lab, "return input", "a.csv", content), Ok(rows), "{content}");
    }
    for (code, content, result) in [
        ("return input", "# a comment, with a comma\nMAC,Name\n00005e005301,Lobby\n", lobby.clone()),
        ("return input", "# comment, with a comma\nMAC,Name\n00005e005301,Lobby\n", lobby.clone()),
        ("return input", "# 1\n#\n# 3\n# 4\n# 5\n# 6\n# name, date\nMAC;Name\n00005e005301;Lobby\n", lobby),
        ("return input", "# MAC,Name\n00005e005301,Lobby\n", json!([{ "# MAC": "00005e005301", "Name": "Lobby" }])),
        ("return input", "Nom,Lieu\nHall,Paris\n", json!([{ "Nom": "Hall", "Lieu": "Paris" }])),
        ("return input", "Nimi,Kerros\nAP-1,2\n", json!([{ "Nimi": "AP-1", "Kerros": "2" }])),
        ("return input", "Name,2025,2026\nHall,7,9\n", json!([{ "Name": "Hall", "2025": "7", "2026": "9" }])),
        ("return input", "Name,Note\n5\" pole,\"a\n\"\"b\"\"\"\n", json!([{ "Name": "5\" pole", "Note": "a\n\"b\"" }])),
        ("return input", "MAC Address\n", json!([])),
        ("return input", "Gerät\n192.0.2.1\n", json!([{ "Gerät": "192.0.2.1" }])),
        ("return input.map((row) => row.Farbe)", "Farbe\nrot\n", json!(["rot"])),
    ] {
        assert_eq!(run(&lab, code, "a.csv", content), Ok(result), "{content}");
    }
    for (flags, name, cause) in [
        (["--columns", "mac"], "a.csv", "column 2, which --columns does not name"),
        (["--header-line", "9"], "a.csv", "ends before"),
        (["--header-line", "1"], "a.json", "is JSON"),
    ] {
        assert_mentions(run_with(&flags, &lab, "return input", name, "1,2\n").unwrap_err(), cause);
    }
}

#[test]
fn a_note_says_which_line_named_the_columns() {
    let lab = Lab::start(options());
    let error = run(&lab, "throw 1", "a.csv", "MAC,Name\n00005e005301,Lobby\n").unwrap_err();
    assert_mentions(error, "line 1 (MAC, Name) names the columns");
}

#[test]
fn a_spreadsheet_of_two_thousand_aps_is_provisioned_in_one_run() {
    let lab = Lab::start(options());
    let row =
        |n: u32| format!("00-00-5e-aa-{:02x}-{:02x};Room {n};Zürich Office;\"Floor; east\"\r\n", n / 256, n % 256);
    let sheet = format!("\u{feff}MAC;Name;Zone;Description\r\n{}", (0..2000).map(row).collect::<String>());
    let counts = run(&lab, examples::find("provision-aps").unwrap().code, "aps.csv", sheet).unwrap();
    assert_eq!((&counts["created"], &lab.get("/aps?listSize=1")["totalCount"]), (&json!(2000), &json!(2250)));
    let last = lab.get("/aps/00:00:5E:AA:07:CF");
    assert_eq!([&last["name"], &last["description"]], ["Room 1999", "Floor; east"]);
}

#[test]
fn a_private_key_reaches_the_controller_as_it_was() {
    let lab = Lab::start(options());
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    let code = "const body = {name: crypto.randomUUID().slice(0, 8), data: 'x', privateKeyData: input};
                return (await call({method: 'POST', path: '/certstore/certificate', body})).body.id";
    for (name, content) in [("key.pem", key.clone()), ("key.json", json!(key).to_string())] {
        let id = run(&lab, code, name, content).unwrap();
        assert_eq!(lab.get(&format!("/certstore/certificate/{}", id.as_str().unwrap()))["privateKeyData"], key);
    }
}
