//! Fills a store for the benchmark: accounts that are connected to one controller, with a token each.
//! The store comes from the `SZMCP_*` variables. Prints the tokens, one a line.

use std::path::PathBuf;

use clap::Parser;
use futures_util::{StreamExt, TryStreamExt, stream};
use sz_mcp::accounts::NewUser;
use sz_mcp::cli::{Gateway, Parts};
use sz_mcp::clock::Clock;
use sz_mcp::config::Settings;
use sz_mcp::controller::parse_pin;
use sz_mcp::crypto::{Digest, Secret};
use sz_mcp::store::{Access, Level};
use sz_mcp::tenant::ControllerForm;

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
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let settings = Settings { listen: ([127, 0, 0, 1], 0).into(), ..Settings::load(None)? };
    actix::System::new().block_on(async {
        let gateway = Gateway::start(settings, &arguments.binary, Clock::default())?;
        let users = stream::iter(0..arguments.users).map(|number| add_user(&gateway.parts, &arguments, number));
        // Many at once share each sync.
        for token in users.buffered(256).try_collect::<Vec<_>>().await? {
            println!("{}", token.expose());
        }
        gateway.stop(false).await
    })
}

async fn add_user(parts: &Parts, arguments: &Arguments, number: usize) -> anyhow::Result<Secret> {
    let (email, password) = (format!("user{number}@example.com"), Secret::from(&arguments.password));
    let new = NewUser { email, password: (number == 0).then(|| password.clone()), operator: number == 0 };
    let user = parts.accounts.create_user(new).await?.id;
    let form = ControllerForm {
        label: String::new(),
        host: arguments.controller.clone(),
        username: arguments.username.clone(),
        password: Some(password),
        pins: vec![arguments.pin],
    };
    parts.tenants.save_controller(user, &form).await?;
    Ok(parts.accounts.create_token(user, "benchmark", Access { level: Level::Write, secrets: false }).await?)
}
