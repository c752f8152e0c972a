//! The commands for runs, files and exports.

use serde_json::Value;

use super::{FOR_EVER, start, table};
use crate::support::app::READ;
use crate::support::assert_mentions;
use crate::support::client::Client;
use crate::support::process::{command, finish};

fn sz(user: &Client, words: &str, stdin: &str) -> (bool, String, String) {
    let mut command = command(&words.split(' ').collect::<Vec<_>>());
    finish(command.env("SZMCP_URL", &user.url).env("SZMCP_TOKEN", &user.token), stdin)
}

#[track_caller]
fn json(user: &Client, words: &str) -> Value {
    let (succeeded, output, errors) = sz(user, &format!("{words} --json"), "");
    assert!(succeeded, "{errors}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn a_background_run_is_watched_listed_and_cancelled() {
    let (_app, _simulator, user) = start(READ);
    let code = "console.log('one'); await sleep(2000); console.log('two'); await save('a.json', [1]); 42";
    let (succeeded, output, errors) = sz(&user, "run - --background", code);
    assert_eq!((succeeded, output.as_str()), (true, "42\n"), "{errors}");
    assert_mentions(&errors, "\none\ntwo\n\nFiles:");
    let file = json(&user, "files")["results"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(sz(&user, &format!("files download {file}"), "").1, "[\n1\n]\n");
    assert!(sz(&user, &format!("files delete {file}"), "").0);
    assert_eq!(sz(&user, "files list", "").1, "No files.\n");

    let id = sz(&user, "run - --background --no-wait", FOR_EVER).1.trim().to_owned();
    assert_mentions(sz(&user, "runs", "").1, &format!("{id}  running"));
    assert_eq!(json(&user, &format!("run --run-id {id} --cancel"))["status"], "cancelled");
    assert!(!sz(&user, &format!("run --run-id {id}"), "").0);
}

#[test]
fn an_export_is_created_executed_downloaded_and_deleted() {
    let (_app, _simulator, user) = start(READ);
    assert_eq!(json(&user, "export create aps --template aps --schedule @daily")["schedule"], "@daily");
    let executed = json(&user, "export execute aps");
    assert_eq!((&executed["status"], &executed["remaining_today"]), (&"done".into(), &19.into()));
    assert_eq!(table(&sz(&user, "export download aps", "").1).len(), 61);
    assert_mentions(sz(&user, "export list", "").1, "done");
    assert_mentions(sz(&user, "export history aps", "").1, executed["run_id"].as_str().unwrap());

    assert!(sz(&user, "export create bad - --format JSON", "throw new Error('broken')").0);
    let (succeeded, _, errors) = sz(&user, "export execute bad", "");
    assert!(!succeeded && errors.contains("broken"), "{errors}");
    assert_mentions(sz(&user, "export download bad", "").2, "no complete file");
    assert_eq!(json(&user, "export execute aps --no-wait")["status"], "running");
    assert_eq!(json(&user, "export daily-quota")["used_today"], 3);
    assert!(sz(&user, "export edit bad - --schedule @weekly", "return []").0);
    assert_eq!(json(&user, "export edit bad --format csv")["schedule"], "@weekly");
    assert_eq!(json(&user, "export edit bad --schedule=")["schedule"], serde_json::Value::Null);
    assert_mentions(sz(&user, "export edit bad -", "return [").2, "syntax error");
    assert!(sz(&user, "export delete bad", "").0);
    assert_eq!(json(&user, "export list")["count"], 1);
}

#[test]
fn shells_complete_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(finish(&mut command(&["completions", shell]), "").1, "daily-quota");
    }
}
