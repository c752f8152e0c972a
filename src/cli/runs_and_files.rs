//! `runs` and `files`: what the gateway keeps for the caller.

use awc::http::Method;
use serde_json::{Value, json};

use super::client::Remote;
use super::export::columns;
use super::print;
use super::table::render;
use crate::model::FileId;

#[derive(clap::Args)]
pub(super) struct Listing {
    /// Print JSON instead of a table
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    gateway: Remote,
}

#[derive(clap::Args)]
pub(super) struct Files {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List your files (the default)
    List,
    /// Write a file to standard output
    Download { id: FileId },
    /// Delete a file
    Delete { id: FileId },
}

impl Listing {
    async fn show(&self, what: &str, names: &[&str]) -> anyhow::Result<()> {
        let list = self.gateway.list(&format!("/api/v1/{what}")).await?;
        let rows: Vec<Value> = list["results"].as_array().into_iter().flatten().map(|it| columns(it, names)).collect();
        Ok(match self.json {
            true => print(list),
            false if rows.is_empty() => print(format!("No {what}.")),
            false => print(render(&rows.into())),
        }?)
    }
}

pub(super) async fn runs(listing: Listing) -> anyhow::Result<()> {
    listing.show("runs", &["run_id", "status", "partial", "started_at", "ended_at", "client"]).await
}

pub(super) async fn files(Files { action, listing }: Files) -> anyhow::Result<()> {
    match action.unwrap_or(Action::List) {
        Action::List => listing.show("files", &["id", "name", "size", "expires_at", "partial", "dry_run"]).await,
        Action::Download { id } => listing.gateway.download(&format!("/api/v1/files/{id}")).await,
        Action::Delete { id } => {
            listing.gateway.json(Method::DELETE, &format!("/api/v1/files/{id}"), None).await?;
            Ok(if listing.json { print(json!({ "deleted": id })) } else { print("Deleted.") }?)
        }
    }
}
