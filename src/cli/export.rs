//! `export`: the workspace's exports.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use awc::http::Method;
use clap::builder::PossibleValuesParser;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::client::Remote;
use super::table::{printable, render};
use super::{Partial, input, print};
use crate::library::TEMPLATES;
use crate::model::{FileFormat, RunId};

const LOOK_EVERY: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sz-mcp export create nightly-aps --template aps --schedule '30 2 * * *' --time-zone Europe/Dublin
  sz-mcp export edit nightly-aps --schedule '0 4 * * *'
  sz-mcp export execute nightly-aps
  sz-mcp export download nightly-aps > aps.csv")]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// Print JSON instead of a table
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    gateway: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Save a program that reads your controller and gives rows
    Create {
        name: String,
        /// The program, or - for standard input. It returns its rows, or passes them to emit
        #[arg(required_unless_present = "template")]
        file: Option<PathBuf>,
        /// A ready-made program, in place of FILE
        #[arg(long, conflicts_with = "file", value_parser = template_names())]
        template: Option<String>,
        /// Minute, hour, day, month and weekday, such as '30 2 * * *'. At most hourly
        #[arg(long, value_name = "CRON")]
        schedule: Option<String>,
        /// The schedule's zone, such as Europe/Dublin
        #[arg(long, value_name = "ZONE", default_value = "UTC")]
        time_zone: String,
        #[arg(long, default_value = "csv", ignore_case = true)]
        format: FileFormat,
    },
    /// Change an export of your own. What you leave out stays, and so does its history
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Edit {
        name: String,
        /// A new program, or - for standard input
        #[arg(group = "change")]
        file: Option<PathBuf>,
        /// A ready-made program, in place of FILE
        #[arg(long, group = "change", conflicts_with = "file", value_parser = template_names())]
        template: Option<String>,
        /// Such as '30 2 * * *', or '' to run only on demand
        #[arg(long, group = "change", value_name = "CRON")]
        schedule: Option<String>,
        /// The schedule's zone, such as Europe/Dublin
        #[arg(long, group = "change", value_name = "ZONE")]
        time_zone: Option<String>,
        #[arg(long, group = "change", ignore_case = true)]
        format: Option<FileFormat>,
    },
    /// List the workspace's exports
    List,
    /// Show an export's recent executions
    History { name: String },
    /// Run an export now, and wait for its file. It counts against the workspace's daily quota
    Execute {
        name: String,
        /// Return as soon as it has started
        #[arg(long)]
        no_wait: bool,
    },
    /// Write the last complete file to standard output
    Download {
        name: String,
        /// The file of this execution instead, even if it is partial
        #[arg(long, value_name = "ID")]
        run_id: Option<RunId>,
    },
    /// Delete an export and its files
    Delete { name: String },
    /// Show how many more executions on demand the workspace has today
    DailyQuota,
}

fn template_names() -> PossibleValuesParser {
    PossibleValuesParser::new(TEMPLATES.iter().map(|template| template.name))
}

fn path_of(name: &str) -> String {
    format!("/api/v1/exports/{}", utf8_percent_encode(name.trim(), NON_ALPHANUMERIC))
}

pub(super) async fn main(Arguments { action, json, gateway }: Arguments) -> anyhow::Result<()> {
    let show = |whole: &Value, rows: Vec<Value>, none: &str| match json {
        true => print(whole),
        false if rows.is_empty() => print(none),
        false => print(render(&rows.into())),
    };
    let each = |list: &Value, row: fn(&Value) -> Value| list.as_array().into_iter().flatten().map(row).collect();
    match action {
        Action::Create { name, file, template, schedule, time_zone, format } => {
            let code = file.as_deref().map(input::read_text).transpose()?;
            let new = json!({ "name": name, "code": code, "template": template, "format": format,
                              "schedule": schedule, "time_zone": time_zone });
            let made = gateway.json(Method::POST, "/api/v1/exports", Some(&new)).await?;
            show(&made, vec![export_row(&made)], "")?;
        }
        Action::Edit { name, file, template, schedule, time_zone, format } => {
            let code = file.as_deref().map(input::read_text).transpose()?;
            let mut patch = json!({ "code": code, "template": template, "format": format, "time_zone": time_zone });
            if let Some(schedule) = schedule {
                patch["schedule"] = schedule.into();
            }
            let edited = gateway.json(Method::PATCH, &path_of(&name), Some(&patch)).await?;
            show(&edited, vec![export_row(&edited)], "")?;
        }
        Action::List => {
            let list = gateway.list("/api/v1/exports").await?;
            show(&list, each(&list["results"], export_row), "No exports. Make one with `sz-mcp export create`.")?;
        }
        Action::History { name } => {
            let export = gateway.json(Method::GET, &path_of(&name), None).await?;
            show(&export, each(&export["history"], execution_row), "It has not run yet.")?;
        }
        Action::Execute { name, no_wait } => {
            let mut reply = gateway.json(Method::POST, &format!("{}/execute", path_of(&name)), None).await?;
            eprintln!("Started. {} of today's {} executions remain.", reply["remaining_today"], reply["daily_limit"]);
            while !no_wait && reply["status"] == "running" {
                tokio::time::sleep(LOOK_EVERY).await;
                let export = gateway.json(Method::GET, &path_of(&name), None).await?;
                let own = export["history"].as_array().into_iter().flatten().find(|it| it["run_id"] == reply["run_id"]);
                for (member, value) in own.and_then(Value::as_object).context("the execution is no longer listed")? {
                    reply[member] = value.clone();
                }
            }
            let row = columns(&reply, &["run_id", "status", "rows", "daily_limit", "used_today", "remaining_today"]);
            show(&reply, vec![row], "")?;
            let problem = reply["problem"].as_str().unwrap_or("the gateway stopped while it ran");
            match reply["status"].as_str() {
                None | Some("running" | "done") => {}
                Some("partial") => bail!(Partial(problem.into())),
                Some(status) => bail!("{status}: {problem}"),
            }
        }
        Action::Download { name, run_id } => {
            let which = run_id.map(|id| format!("?run_id={id}")).unwrap_or_default();
            gateway.download(&format!("{}/file{which}", path_of(&name))).await?;
        }
        Action::Delete { name } => {
            gateway.json(Method::DELETE, &path_of(&name), None).await?;
            show(&json!({ "deleted": name }), Vec::new(), &format!("Deleted {}.", printable(&name)))?;
        }
        Action::DailyQuota => {
            let quota = gateway.json(Method::GET, "/api/v1/export-quota", None).await?;
            show(&quota, vec![quota.clone()], "")?;
        }
    }
    Ok(())
}

pub(super) fn columns(object: &Value, names: &[&str]) -> Value {
    names.iter().filter_map(|&name| Some((name, to_the_second(object.get(name)?)))).collect()
}

fn to_the_second(value: &Value) -> Value {
    let time = value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    time.map_or_else(|| value.clone(), |time| format!("{time:.0}").into())
}

fn export_row(export: &Value) -> Value {
    let mut row = columns(export, &["name", "format", "schedule", "time_zone", "next_run", "creator"]);
    row["status"] =
        if export["disabled"].is_null() { export["history"][0]["status"].clone() } else { "disabled".into() };
    row["last_good"] = to_the_second(&export["last_good"]["started_at"]);
    row
}

fn execution_row(execution: &Value) -> Value {
    columns(execution, &["run_id", "started_at", "scheduled", "status", "rows", "problem"])
}
