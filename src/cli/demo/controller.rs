//! The demo's controller. Either way, its address is the one private address that the gateway may then reach.

use std::net::{SocketAddr, TcpListener};

use anyhow::{Context, bail};
use ipnet::IpNet;

use crate::config::Settings;
use crate::controllers::ControllerForm;
use crate::crypto::Digest;
use crate::simulator::{Options, Simulator};
use crate::smartzone::{Address, AddressGuard, CallError, Link, detect_version, parse_pin};
use crate::store::sled::create_private_folder;

/// Keeps its certificate and, if it is free, its port, so that a restart leaves the credentials unchanged.
pub(super) fn simulated(options: Options, settings: &mut Settings) -> anyhow::Result<(ControllerForm, Simulator)> {
    let folder = settings.data_dir.join("simulator");
    create_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let last_address = std::fs::read_to_string(folder.join("address")).ok().and_then(|text| text.parse().ok());
    let listen = last_address.filter(|address: &SocketAddr| TcpListener::bind(address).is_ok());
    let listen = listen.unwrap_or(([127, 0, 0, 1], 0).into());
    let simulator = Simulator::start(Options { listen, identity: Some(folder.clone()), ..options })?;
    std::fs::write(folder.join("address"), simulator.address().to_string())?;
    settings.controllers.allow.push(simulator.address().ip().into());
    let form = ControllerForm {
        label: "Simulator".into(),
        host: simulator.url(),
        username: simulator.username(),
        password: Some(simulator.password().into()),
        pins: vec![parse_pin(&simulator.pin()).map_err(anyhow::Error::msg)?],
    };
    Ok((form, simulator))
}

/// Checks the certificate, and sends no password.
pub(super) async fn own(pasted: &str, pin: Option<Digest>, settings: &mut Settings) -> anyhow::Result<ControllerForm> {
    let address = Address::parse(pasted, &settings.limits).context("--controller")?;
    let variable = |name| {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        value.context("set SZ_USERNAME and SZ_PASSWORD to a SmartZone administrator's account")
    };
    let username = variable("SZ_USERNAME")?;
    let password = variable("SZ_PASSWORD")?;
    let resolved = tokio::net::lookup_host(address.to_string()).await;
    let resolved = resolved.with_context(|| format!("{} does not resolve: check --controller", address.host))?;
    settings.controllers.allow.extend(resolved.map(|socket| IpNet::from(socket.ip().to_canonical())));

    let pins = Vec::from_iter(pin);
    let guard = AddressGuard::allowing(&settings.controllers.allow);
    match detect_version(&Link::new(address.clone(), &pins, guard, &settings.limits), &settings.limits).await {
        Err(error @ CallError { fingerprint: Some(fingerprint), .. }) => {
            bail!("{error}\nIf that is your controller's certificate, run again with --pin {fingerprint}")
        }
        // It may come up later, and each call says the same until then.
        Err(error) => eprintln!("warning: {error}"),
        Ok(_) => {}
    }
    Ok(ControllerForm {
        label: String::new(),
        host: address.to_string(),
        username,
        password: Some(password.into()),
        pins,
    })
}
