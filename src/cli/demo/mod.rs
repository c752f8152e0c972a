//! `demo`: a gateway with one account, connected to a simulated controller or to the user's own.

mod account;
mod controller;

use anyhow::ensure;

use super::{print, serve, simulator, stop_signal};
use crate::config::Settings;
use crate::crypto::Digest;
use crate::doors::web::bridge_configuration;
use crate::model::{Access, Level};
use crate::smartzone::parse_pin;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    #[command(flatten)]
    server: serve::Arguments,
    /// Use your own controller, with the account in SZ_USERNAME and SZ_PASSWORD
    #[arg(long, value_name = "https://HOST:PORT", conflicts_with = "Fleet")]
    controller: Option<String>,
    /// The SHA-256 of your controller's certificate, if it is self-signed
    #[arg(long, value_name = "SHA256", requires = "controller", value_parser = parse_pin)]
    pin: Option<Digest>,
    /// What the token may do [default: write on the simulator, read on your own controller]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    access: Option<Level>,
    /// Let the token see passphrases and other secrets
    #[arg(long)]
    secrets: bool,
    #[command(flatten)]
    fleet: simulator::Fleet,
}

pub(super) async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let mut settings = arguments.server.settings()?;
    ensure!(
        settings.listen.ip().is_loopback(),
        "the demo listens on loopback only, such as 127.0.0.1:8080. To be reached from elsewhere, use `sz-mcp serve`"
    );
    let scratch = tempfile::Builder::new().prefix("sz-mcp-demo-").tempdir()?;
    if arguments.server.data_dir.is_none() && settings.data_dir == Settings::default().data_dir {
        settings.data_dir = scratch.path().to_owned();
    }
    let is_throwaway = settings.data_dir == scratch.path() && settings.database_url.is_none();
    settings.metrics.listen.get_or_insert(([127, 0, 0, 1], 0).into());

    let (form, simulator) = match &arguments.controller {
        Some(pasted) => (controller::own(pasted, arguments.pin, &mut settings).await?, None),
        None => controller::simulated(arguments.fleet.into(), &mut settings).map(|(form, it)| (form, Some(it)))?,
    };
    let default_level = if simulator.is_some() { Level::Write } else { Level::Read };
    let access = Access { level: arguments.access.unwrap_or(default_level), secrets: arguments.secrets };
    let gateway = serve::start(settings)?;
    let account = account::ensure(&gateway.rooms, access).await?;
    // Saving again would flush the ticket, and would try a refused password once more at each start.
    if !gateway.rooms.controllers.controller_is(account.user, &form).await? {
        gateway.rooms.controllers.save_controller(account.user, &form).await?;
    }

    let url = gateway.url();
    let email = account::EMAIL;
    let password = &account.password;
    let token = &account.token;
    if arguments.server.json {
        let mut facts = serve::addresses(&gateway);
        facts["token"] = token[..].into();
        facts["email"] = email.into();
        facts["password"] = password[..].into();
        print(facts)?;
    } else {
        let controller = if simulator.is_some() { "a simulated controller" } else { &form.host };
        let level = access.level;
        let metrics = &gateway.metrics_url;
        let secrets = if access.secrets { "visible" } else { "masked" };
        let bridge = bridge_configuration(&std::env::current_exe()?.to_string_lossy(), url, token);
        print(format_args!(
            include_str!("welcome.txt"),
            controller = controller,
            url = url,
            email = email,
            password = password,
            token = token,
            level = level,
            secrets = secrets,
            metrics = metrics,
            bridge = bridge.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
        ))?;
    }
    stop.await;
    let controllers = gateway.rooms.controllers.clone();
    let stopped = gateway.stop(true).await;
    // No later start can use this ticket, and it would hold one of the controller's sessions for a day.
    if is_throwaway {
        controllers.log_off(account.user).await?;
    }
    stopped
}
