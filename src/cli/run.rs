//! `run` and `undo`: they use the same tool as an MCP client.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use awc::http::Method;
use serde_json::{Value, json};

use super::client::Remote;
use super::export::columns;
use super::table::{printable, render};
use super::{Partial, input, print};
use crate::model::RunId;
use crate::runs::Report;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The program, or - for standard input
    #[arg(required_unless_present = "run_id")]
    file: Option<PathBuf>,
    /// JSON, CSV as an array of rows, or PEM as a string, for the program's global `input`
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    layout: input::Layout,
    /// Send reads only, and list the changes that would be made
    #[arg(long)]
    dry_run: bool,
    /// The most changes that the run may make [default: 100]
    #[arg(long, value_name = "N")]
    max_changes: Option<u64>,
    /// Allow it minutes, and show its progress. Ctrl-C stops watching, not the run
    #[arg(long)]
    background: bool,
    /// Watch and collect this background run, in place of FILE
    #[arg(long, value_name = "ID", conflicts_with_all = ["file", "input", "dry_run", "max_changes"])]
    run_id: Option<RunId>,
    /// Stop the run that --run-id names
    #[arg(long, requires = "run_id", conflicts_with = "file")]
    cancel: bool,
    #[command(flatten)]
    watching: Watching,
}

#[derive(clap::Args)]
pub(super) struct Undo {
    /// The run whose changes to take back
    run_id: RunId,
    /// Show the steps, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave objects that were changed since as they are, and undo the rest
    #[arg(long)]
    skip_conflicts: bool,
    #[command(flatten)]
    watching: Watching,
}

#[derive(clap::Args)]
struct Watching {
    /// Do not wait for a background run or an undo to end
    #[arg(long)]
    no_wait: bool,
    /// Print the tool's whole reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: Remote,
}

pub(super) async fn undo(Undo { run_id, dry_run, skip_conflicts, watching }: Undo) -> anyhow::Result<()> {
    let arguments = json!({ "undo": run_id, "dry_run": dry_run, "skip_conflicts": skip_conflicts });
    let path = if watching.no_wait { "/api/v1/runs?wait=0" } else { "/api/v1/runs?wait=2" };
    let report = watching.gateway.json(Method::POST, path, Some(&arguments)).await?;
    watch(report, &watching, false).await
}

pub(super) async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let gateway = &arguments.watching.gateway;
    let report = match (&arguments.file, arguments.run_id) {
        (_, Some(id)) if arguments.cancel => {
            gateway.json(Method::POST, &format!("/api/v1/runs/{id}/cancel"), None).await?
        }
        (_, Some(id)) => gateway.json(Method::GET, &format!("/api/v1/runs/{id}"), None).await?,
        (file, None) => start(file.as_deref().context("give a program's file")?, &arguments).await?,
    };
    watch(report, &arguments.watching, arguments.cancel).await
}

/// Follows a run to its end, shows its reply, and fails as it did.
async fn watch(mut report: Value, arguments: &Watching, was_cancelled: bool) -> anyhow::Result<()> {
    let gateway = &arguments.gateway;
    let mut logs_shown = 0;
    if report["status"] == "running" {
        let id = report["run_id"].as_str().unwrap_or_default().to_owned();
        eprintln!("Running in the background. To come back to it: sz-mcp run --run-id {id}");
        if arguments.no_wait {
            return Ok(if arguments.json { print(report) } else { print(id) }?);
        }
        while report["status"] == "running" {
            show_progress(&report, &mut logs_shown);
            report = gateway.json(Method::GET, &format!("/api/v1/runs/{id}?wait=1"), None).await?;
        }
        clear_progress();
    }
    if arguments.json {
        print(&report)?;
    } else {
        show(&report, logs_shown)?;
    }
    if was_cancelled && report["status"] == "cancelled" {
        eprintln!("Cancelled.");
        return Ok(());
    }
    if report["partial"] == true {
        bail!(Partial(
            "the program ended, but a call failed, a change was not made or did not hold, or a list is incomplete"
                .into()
        ));
    }
    let error = &report["error"];
    let Some(code) = error["code"].as_str() else { return Ok(()) };
    let position = error["line"].as_u64().map(|line| format!(" at line {line}, column {}", error["column"]));
    let advice = error["advice"].as_str().map(|advice| format!("\n{advice}"));
    let message = error["message"].as_str().unwrap_or_default();
    bail!("{code}{}: {message}{}", position.unwrap_or_default(), advice.unwrap_or_default())
}

async fn start(file: &Path, arguments: &Arguments) -> anyhow::Result<Value> {
    let both_piped = file.as_os_str() == "-" && arguments.input.as_deref() == Some(file);
    ensure!(!both_piped, "the program and --input cannot both come from standard input");
    ensure!(arguments.background || !arguments.watching.no_wait, "--no-wait needs --background");
    let code = input::read_text(file)?;
    let mut tool_arguments =
        json!({ "code": code, "dry_run": arguments.dry_run, "max_changes": arguments.max_changes });
    if let Some(path) = &arguments.input {
        tool_arguments["input"] = input::read_data(path, &arguments.layout, &code)?;
    }
    if arguments.background {
        // The tool would keep the run's id to itself for as long as an ordinary run.
        tool_arguments["background"] = true.into();
        return arguments.watching.gateway.json(Method::POST, "/api/v1/runs?wait=0", Some(&tool_arguments)).await;
    }
    let params = json!({ "name": "code_mode", "arguments": tool_arguments });
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let reply = arguments.watching.gateway.json(Method::POST, "/mcp", Some(&message)).await?;
    let text = reply["result"]["content"][0]["text"].as_str().context("the gateway's reply is not a tool result")?;
    serde_json::from_str(text).context("the result nests too deeply to be shown")
}

fn lines<'a>(report: &'a Value, name: &str) -> impl Iterator<Item = String> + use<'a> {
    report[name].as_array().into_iter().flatten().filter_map(Value::as_str).map(printable)
}

/// New logs as they come, and on a terminal a last line of counts.
fn show_progress(report: &Value, logs_shown: &mut usize) {
    clear_progress();
    for line in lines(report, "logs").skip(*logs_shown) {
        eprintln!("{line}");
        *logs_shown += 1;
    }
    if let (true, Ok(report)) = (std::io::stderr().is_terminal(), serde_json::from_str(&report.to_string())) {
        eprint!("{}", Report { logs: Vec::new(), ..report }.progress());
    }
}

fn clear_progress() {
    if std::io::stderr().is_terminal() {
        eprint!("\r\x1b[K");
    }
}

/// The result goes to standard output, and the rest to standard error, so that the result can be piped.
fn show(report: &Value, logs_shown: usize) -> anyhow::Result<()> {
    lines(report, "logs").skip(logs_shown).for_each(|line| eprintln!("{line}"));
    if let Some(result) = report.get("result") {
        print(render(result))?;
    }
    if let Some(failed) = report["calls"]["failed"].as_array() {
        let rows = failed.iter().map(|call| columns(call, &["method", "path", "surface", "status", "error"]));
        eprintln!("\nFailed calls:\n{}", render(&rows.collect()));
        // A table's cell would cut the reason short.
        for call in failed {
            if let [Some(method), Some(path), Some(why)] = ["method", "path", "message"].map(|it| call[it].as_str()) {
                eprintln!("{}", printable(&format!("{method} {path}: {why}")));
            }
        }
    }
    if let Some(changes) = report["calls"]["changes"].as_array() {
        let shown = ["method", "path", "surface", "outcome", "status", "effect", "query", "body"];
        eprintln!("\nChanges:\n{}", render(&changes.iter().map(|change| columns(change, &shown)).collect()));
        for change in changes {
            let stays = change["irreversible"].as_str().map(|why| format!(" It cannot be undone: {why}"));
            match (change["summary"].as_str(), stays) {
                (None, None) => {}
                (summary, stays) => {
                    let what = summary.or(change["path"].as_str()).unwrap_or_default();
                    eprintln!("{}", printable(&format!("{what}.{}", stays.unwrap_or_default())));
                }
            }
        }
    }
    if let Some(counts) = report["calls"].get("change_counts") {
        eprintln!("\nAll changes:\n{}", render(counts));
    }
    if let Some(conflicts) = report["error"].get("conflicts") {
        eprintln!("\nChanged since (--skip-conflicts undoes the rest):\n{}", render(conflicts));
    }
    if let Some(id) = report["run_id"].as_str().filter(|_| report["calls"]["changes"].is_array()) {
        eprintln!("\nRun {id}");
    }
    if let Some(files) = report["files"].as_array() {
        let rows = files.iter().map(|file| columns(file, &["name", "size", "url", "partial", "dry_run"]));
        eprintln!("\nFiles:\n{}", render(&rows.collect()));
    }
    lines(report, "warnings").for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
