//! Fills a store for the benchmark: accounts that are connected to one controller, with a token each.
//! The store comes from the `SZMCP_*` variables. Prints the tokens, one a line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use futures_util::{StreamExt, TryStreamExt, stream};
use sz_mcp::accounts::NewUser;
use sz_mcp::audit::FinishedRun;
use sz_mcp::clock::Clock;
use sz_mcp::config::Settings;
use sz_mcp::controllers::ControllerForm;
use sz_mcp::crypto::{Digest, Secret};
use sz_mcp::doors::kit::Rooms;
use sz_mcp::model::{Access, ErrorCode, Level, RunId, Verdict};
use sz_mcp::server::Gateway;
use sz_mcp::smartzone::parse_pin;

const HISTORY: Duration = Duration::from_hours(30 * 24);

/// Runs that start together share a block of the audit log.
const BURST: u32 = 10;

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    binary: PathBuf,
    #[arg(long)]
    users: usize,
    #[arg(long)]
    controller: String,
    #[arg(long)]
    username: String,
    /// Of the controller, and of the first account, user0@example.com.
    #[arg(long)]
    password: String,
    #[arg(long, value_parser = parse_pin)]
    pin: Digest,
    /// Runs that only read, in the first account's audit log.
    #[arg(long, default_value_t = 0)]
    runs: u32,
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let settings = Settings { listen: ([127, 0, 0, 1], 0).into(), ..Settings::load(None)? };
    actix::System::new().block_on(async {
        let gateway = Gateway::start(settings, &arguments.binary, Clock::default())?;
        let users = stream::iter(0..arguments.users).map(|number| add_user(&gateway.rooms, &arguments, number));
        // Many at once share each sync.
        let tokens: Vec<_> = users.buffered(256).try_collect().await?;
        add_runs(&gateway.rooms, &tokens[0], arguments.runs).await?;
        for token in tokens {
            println!("{}", token.expose());
        }
        gateway.stop(false).await
    })
}

async fn add_user(rooms: &Rooms, arguments: &Arguments, number: usize) -> anyhow::Result<Secret> {
    let email = format!("user{number}@example.com");
    let password = Secret::from(&arguments.password);
    let new = NewUser { email, password: (number == 0).then(|| password.clone()), operator: number == 0 };
    let user = rooms.accounts.create_user(new).await?.id;
    let form = ControllerForm {
        label: String::new(),
        host: arguments.controller.clone(),
        username: arguments.username.clone(),
        password: Some(password),
        pins: vec![arguments.pin],
    };
    rooms.controllers.save_controller(user, &form).await?;
    Ok(rooms.accounts.create_token(user, "benchmark", Access { level: Level::Write, secrets: false }).await?)
}

/// Evenly over [`HISTORY`]. One in a thousand has failed.
async fn add_runs(rooms: &Rooms, token: &Secret, runs: u32) -> anyhow::Result<()> {
    let caller = rooms.accounts.authenticate(token.expose()).await?.context("the new token is unknown")?;
    let workspace = rooms.services.store.user(caller.user).await?.context("the new user is unknown")?.workspace;
    let controller = rooms.services.store.controller(caller.user).await?.context("the new controller is unknown")?.id;
    let began = rooms.services.clock.now() - HISTORY;
    let bursts = runs.div_ceil(BURST);
    for number in 0..runs {
        let run = FinishedRun {
            id: RunId::new(began + HISTORY / bursts * (number / BURST)),
            caller: &caller,
            workspace,
            controller,
            program: include_str!("programs/one-call.js"),
            input: None,
            dry_run: false,
            undoes: None,
            verdict: if number % 1000 == 0 { Verdict::Failed(ErrorCode::RuntimeError) } else { Verdict::Ok },
            wall: Duration::from_millis(40),
            cpu: Duration::from_micros(300),
            calls: 1,
            failed_calls: 0,
        };
        rooms.audit.record_read(run).await;
        if number % (100 * BURST) == 100 * BURST - 1 {
            rooms.audit.flush().await?;
        }
    }
    Ok(())
}
