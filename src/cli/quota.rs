//! `quota`: the caller's allowance of runs that change something.

use anyhow::Context;
use awc::http::Method;
use serde_json::json;

use super::client::Remote;
use super::print;
use super::table::render;
use crate::accounts::Quota;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    gateway: Remote,
}

pub(super) async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let reply = arguments.gateway.json(Method::GET, "/api/v1/quota", None).await?;
    if arguments.json {
        return Ok(print(reply)?);
    }
    let quota: Quota = serde_json::from_value(reply).context("the gateway's reply is not a quota")?;
    let row = |period, limit, used, left| json!({ "period": period, "limit": limit, "used": used, "remaining": left });
    print(render(&json!([
        row("today", quota.daily_limit, quota.used_today, quota.remaining_today),
        row("this month", quota.monthly_limit, quota.used_this_month, quota.remaining_this_month),
    ])))?;
    eprintln!("\nOnly runs that change something count. The next reset is at {}.", quota.resets_at);
    Ok(())
}
