//! `/connect`: setting up a client, and the clients and personal tokens that can reach the controller.

use std::time::Duration;

use actix_web::web;
use askama::Template;
use serde::Deserialize;

use super::setup::{self, Setup};
use crate::accounts::{NewToken, Quota, TokenError};
use crate::config::PublicUrl;
use crate::crypto::Secret;
use crate::doors::kit::{Form, Nothing, Page, PageError, PageResult, Problem, SignedIn};
use crate::model::{Access, Level, TokenId, TokenRecord};

#[derive(Template)]
#[template(path = "connect.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a Page,
    has_controller: bool,
    is_operator: bool,
    setups: [Setup; 6],
    chosen: usize,
    clients: Vec<TokenRecord>,
    tokens: Vec<TokenRecord>,
    quota: Quota,
    fields: Fields,
    problem: Problem,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tab {
    client: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    label: String,
    level: Level,
    secrets: bool,
    management: bool,
    backup: bool,
    /// 0 for no end.
    days: u16,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/connect").get(show).post(create));
    config.route("/connect/{id}/revoke", web::post().to(revoke));
}

impl<'a> View<'a> {
    async fn of(visit: &'a SignedIn, tab: &str) -> Result<View<'a>, PageError> {
        let rooms = &visit.rooms;
        let user = visit.user.id;
        let setups = setup::all(&rooms.services.public_url);
        let usable = setups.iter().position(|setup| rooms.is_https() || !setup.hosted);
        Ok(View {
            page: visit,
            has_controller: rooms.controllers.saved(user).await?.is_some(),
            is_operator: visit.user.operator,
            chosen: setups.iter().position(|setup| setup.id == tab).or(usable).unwrap_or_default(),
            setups,
            clients: rooms.accounts.connected_clients(user).await?,
            tokens: rooms.accounts.personal_tokens(user).await?,
            quota: rooms.accounts.quota(user).await?,
            fields: Fields::default(),
            problem: Problem::default(),
        })
    }

    fn lasts(&self, days: &u16) -> bool {
        self.fields.days == *days
    }
}

/// Lines to copy, with a new token in them.
fn uses(gateway: &PublicUrl, token: &Secret, backup: bool) -> Vec<(String, String)> {
    let token = token.expose();
    if backup {
        let command = format!("SZMCP_URL={gateway} SZMCP_TOKEN={token} sz-mcp backup sz-mcp.backup");
        return vec![("Take a backup".into(), command)];
    }
    let claude_code = setup::claude_code_command(gateway);
    vec![
        ("A desktop client, through the bridge".into(), setup::bridge_configuration("sz-mcp", gateway, token)),
        ("Claude Code".into(), format!("{claude_code} --header \"Authorization: Bearer {token}\"")),
        ("The sz-mcp command".into(), format!("export SZMCP_URL={gateway} SZMCP_TOKEN={token}")),
    ]
}

async fn show(visit: SignedIn, tab: web::Query<Tab>) -> PageResult {
    Ok(visit.render("Connect", &View::of(&visit, &tab.client).await?))
}

async fn create(visit: SignedIn, Form(fields): Form<Fields>) -> PageResult {
    let new = NewToken {
        label: fields.label.clone(),
        access: Access { level: fields.level, secrets: fields.secrets },
        management: fields.management,
        backup: fields.backup,
        lifetime: (fields.days > 0).then(|| Duration::from_hours(24 * u64::from(fields.days))),
    };
    match visit.rooms.accounts.create_personal_token(&visit.caller, new).await {
        Ok((token, _)) => {
            let uses = uses(&visit.rooms.services.public_url, &token, fields.backup);
            Ok(visit.hand_over("/connect", "this is your new token. Copy it now: it is not shown again", &token, uses))
        }
        Err(TokenError::Store(error)) => Err(error.into()),
        Err(error) => {
            let view = View { fields, problem: Problem::new("label", error), ..View::of(&visit, "").await? };
            Ok(visit.render_as(view.problem.status(), "Connect", &view))
        }
    }
}

async fn revoke(visit: SignedIn, id: web::Path<TokenId>, _: Form<Nothing>) -> PageResult {
    match visit.rooms.accounts.revoke_token(&visit.caller, *id).await? {
        true => Ok(visit.done("/connect", "revoked: its next request will be refused")),
        false => Err(PageError::not_found()),
    }
}
