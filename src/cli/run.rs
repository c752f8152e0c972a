//! `run`: runs a program through the same door as an MCP client.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use awc::http::Method;
use serde_json::{Value, json};

use super::client::Remote;
use super::table::{printable, render};
use super::{input, print};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The program, or - for standard input
    file: PathBuf,
    /// JSON, CSV as an array of rows, or PEM as a string, for the program's global `input`
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Send reads only, and list the changes that would be made
    #[arg(long)]
    dry_run: bool,
    /// The most changes that the run may make [default: 100]
    #[arg(long, value_name = "N")]
    max_changes: Option<u64>,
    /// Print the tool's whole reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: Remote,
}

pub(super) async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let both_piped = arguments.file.as_os_str() == "-" && arguments.input.as_ref() == Some(&arguments.file);
    ensure!(!both_piped, "the program and --input cannot both come from standard input");
    let code = input::read_text(&arguments.file)?;
    let mut tool_arguments =
        json!({ "code": code, "dry_run": arguments.dry_run, "max_changes": arguments.max_changes });
    if let Some(path) = &arguments.input {
        tool_arguments["input"] = input::read_data(path)?;
    }
    let params = json!({ "name": "code_mode", "arguments": tool_arguments });
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let reply = arguments.gateway.json(Method::POST, "/mcp", Some(&message)).await?;
    let text = reply["result"]["content"][0]["text"].as_str().context("the gateway's reply is not a tool result")?;
    let report: Value = serde_json::from_str(text).context("the result nests too deeply to be shown")?;

    if arguments.json {
        print(text)?;
    } else {
        show(&report)?;
    }
    let error = &report["error"];
    let Some(code) = error["code"].as_str() else { return Ok(()) };
    let place = error["line"].as_u64().map(|line| format!(" at line {line}, column {}", error["column"]));
    let advice = error["advice"].as_str().map(|advice| format!("\n{advice}"));
    let message = error["message"].as_str().unwrap_or_default();
    bail!("{code}{}: {message}{}", place.unwrap_or_default(), advice.unwrap_or_default())
}

/// The result goes to standard output, and the rest to standard error, so that the result can be piped.
fn show(report: &Value) -> anyhow::Result<()> {
    let lines = |name: &str| report[name].as_array().into_iter().flatten().filter_map(Value::as_str).map(printable);
    lines("logs").for_each(|line| eprintln!("{line}"));
    if let Some(result) = report.get("result") {
        print(render(result))?;
    }
    for (name, title) in [("failed", "Failed calls"), ("changes", "Changes"), ("change_counts", "All changes")] {
        if let Some(list) = report["calls"].get(name) {
            eprintln!("\n{title}:\n{}", render(list));
        }
    }
    lines("warnings").for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
