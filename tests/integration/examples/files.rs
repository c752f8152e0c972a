//! The examples that save files, and those that wait for longer than an ordinary run may.

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::library::TEMPLATES;
use sz_mcp::simulator::{Delays, Options, SECRET_PREFIX, Simulator};

use super::{Lab, items, options, sample_with, with_each_document};
use crate::support::app::{EVERYTHING, TestApp};
use crate::support::assert_mentions;

fn download(lab: &Lab, file: &Value) -> String {
    let response = lab.owner.send("GET", &format!("/api/v1/files/{}", file["id"].as_str().unwrap()), &[], "");
    assert_eq!(response.header("content-length"), file["size"].to_string());
    response.text
}

#[test]
fn a_packet_capture_ends_in_a_file() {
    with_each_document(|lab| {
        let saved = lab.run_on("capture-packets", sample_with("capture-packets", "seconds", 1));
        assert_eq!(saved["file"]["name"], "00005E005301.pcap", "{saved}");
        assert!(!download(lab, &saved["file"]).is_empty());
    });
}

#[test]
fn backups_are_saved_with_their_secrets_and_never_shown() {
    with_each_document(|lab| {
        let reply = lab.reply("pull-backups", json!({}));
        let files = items(&reply["files"]);
        assert_eq!(reply["result"], json!({ "complete": true, "saved": 13, "failed": [], "noBackup": [] }), "{reply}");
        let named = |start: &str| files.iter().find(|file| file["name"].as_str().unwrap().starts_with(start)).unwrap();
        assert_eq!(named("controller.bak")["size"], options().backup_bytes);
        let third = download(lab, named("switch-00005E100003"));
        assert!(third.contains("hostname SW-003") && third.contains(SECRET_PREFIX), "{third}");
        assert!(!reply.to_string().contains(SECRET_PREFIX));
    });
}

#[test]
fn a_reboot_and_a_deploy_are_waited_for_past_the_ordinary_limit() {
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(2));
    let simulator = Simulator::start(Options { delays: Delays::all(Duration::from_secs(3)), ..options() }).unwrap();
    let lab = Lab { owner: app.user(&simulator, EVERYTHING), app, simulator };
    assert_eq!(lab.run("change-port")["deployed"], "SUCCESS");
    assert_eq!(lab.run("reboot-ap")["back"], true);
    assert_eq!(lab.changes(), 2);
}

#[test]
fn the_ready_made_exports_say_whose_an_ap_is_and_where_it_is_plugged_in() {
    let lab = Lab::start(options());
    let first_row = |name: &str| {
        let template = TEMPLATES.iter().find(|template| template.name == name).unwrap();
        let csv = download(&lab, &lab.owner.tool(json!({ "code": template.code }))["files"][0]);
        csv.lines().nth(1).unwrap().to_owned()
    };
    assert_mentions(first_row("aps"), ",Administration Domain");
    assert_mentions(first_row("switch-ports"), ",AP-00001,00:00:5E:10:00:01,00:00:5E:00:53:01");
}
