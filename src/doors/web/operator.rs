//! `/operator/users` and `/operator/invitations`.

use actix_web::web::{self, Path, Query};
use askama::Template;
use serde::Deserialize;

use crate::accounts::{AccountError, AccountResult, Operating, Quota, Standing};
use crate::doors::kit::{Form, Nothing, PageError, PageResult, Pager, Paging, Problem, SignedIn, again};
use crate::model::{LinkId, LinkRecord, QuotaOverride, UserId, UserRecord};

const USERS: &str = "/operator/users";
const INVITATIONS: &str = "/operator/invitations";

#[derive(Template)]
#[template(path = "operator_users.html", config = "src/doors/askama.toml")]
struct Users<'a> {
    search: &'a str,
    users: Vec<UserRecord>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "operator_user.html", config = "src/doors/askama.toml")]
struct User<'a> {
    page: &'a SignedIn,
    user: UserRecord,
    workspace: String,
    quota: Quota,
    limits: QuotaFields,
    /// As typed, to confirm a deletion.
    email: String,
    members: Vec<UserRecord>,
    pager: Pager,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "operator_invitations.html", config = "src/doors/askama.toml")]
struct Invitations<'a> {
    page: &'a SignedIn,
    invitations: Vec<LinkRecord>,
    email: &'a str,
    problem: Problem,
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    search: String,
}

#[derive(Deserialize)]
struct Email {
    email: String,
}

/// Each button sends one of these.
#[derive(Deserialize)]
struct StandingFields {
    suspended: Option<bool>,
    operator: Option<bool>,
    workspace_admin: Option<bool>,
}

/// An empty one follows the settings.
#[derive(Deserialize)]
struct QuotaFields {
    daily: String,
    monthly: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let user = async |page: SignedIn, id: Path<UserId>, paging: Query<Paging>| {
        Ok::<_, PageError>(page.render("User", &User::of(&page, *id, *paging).await?))
    };
    let invitations = async |page: SignedIn| show_invitations(&page, "", Problem::default()).await;
    config
        .route(USERS, web::get().to(list))
        .route("/operator/users/{id}", web::get().to(user))
        .route("/operator/users/{id}/standing", web::post().to(set_standing))
        .route("/operator/users/{id}/quota", web::post().to(set_quota))
        .route("/operator/users/{id}/reset-link", web::post().to(reset_link))
        .route("/operator/users/{id}/delete", web::post().to(delete))
        .service(web::resource(INVITATIONS).get(invitations).post(invite))
        .route("/operator/invitations/{id}/withdraw", web::post().to(withdraw));
}

fn operating(page: &SignedIn) -> AccountResult<Operating<'_>> {
    page.rooms.accounts.operating(&page.caller, &page.user)
}

async fn list(page: SignedIn, query: Query<Search>, paging: Query<Paging>) -> PageResult {
    let size = paging.size(&page.rooms);
    let mut users = operating(&page)?.find_users(&query.search, paging.offset, size + 1).await?;
    let pager = paging.pager(&page.request, size, &mut users);
    Ok(page.render("Users", &Users { search: &query.search, users, pager }))
}

impl<'a> User<'a> {
    async fn of(page: &'a SignedIn, id: UserId, paging: Paging) -> Result<User<'a>, PageError> {
        let accounts = &page.rooms.accounts;
        let user = operating(page)?.user(id).await?;
        let set = operating(page)?.quota_override(id).await?;
        let typed = |limit: Option<u32>| limit.map(|limit| limit.to_string()).unwrap_or_default();
        let size = paging.size(&page.rooms);
        let mut members = accounts.members(user.workspace, paging.offset, size + 1).await?;
        Ok(User {
            page,
            workspace: accounts.workspace_name(user.workspace).await?,
            user,
            quota: accounts.quota(id).await?,
            limits: QuotaFields { daily: typed(set.daily), monthly: typed(set.monthly) },
            email: String::new(),
            pager: paging.pager(&page.request, size, &mut members),
            members,
            problem: Problem::default(),
        })
    }

    async fn again(self, error: AccountError) -> PageResult {
        again(error, async |problem| Ok(self.page.render("User", &User { problem, ..self }))).await
    }
}

async fn set_standing(page: SignedIn, id: Path<UserId>, Form(form): Form<StandingFields>) -> PageResult {
    let standing =
        Standing { suspended: form.suspended, operator: form.operator, workspace_admin: form.workspace_admin };
    let changed = operating(&page)?.set_standing(*id, &standing).await;
    let stepped_down = changed.as_ref().is_ok_and(|user| user.id == page.user.id && !user.operator);
    let to = if stepped_down { "/".into() } else { format!("{USERS}/{id}") };
    page.report(&to, changed, "the account is changed")
}

fn limit(field: &'static str, typed: &str) -> AccountResult<Option<u32>> {
    let number = Some(typed.trim()).filter(|typed| !typed.is_empty()).map(str::parse).transpose();
    number
        .map_err(|_| AccountError::Invalid { field, message: "give a whole number, or nothing for the default".into() })
}

async fn set_quota(page: SignedIn, id: Path<UserId>, Form(form): Form<QuotaFields>) -> PageResult {
    let operating = operating(&page)?;
    let set = async {
        let limits = QuotaOverride { daily: limit("daily", &form.daily)?, monthly: limit("monthly", &form.monthly)? };
        operating.set_quota(*id, limits).await
    };
    match set.await {
        Ok(()) => Ok(page.done(&format!("{USERS}/{id}"), "the quota is saved")),
        Err(error) => User { limits: form, ..User::of(&page, *id, Paging::default()).await? }.again(error).await,
    }
}

async fn reset_link(page: SignedIn, id: Path<UserId>, _: Form<Nothing>) -> PageResult {
    let operating = operating(&page)?;
    let user = operating.user(*id).await?;
    let link = operating.reset_link(*id).await?;
    Ok(page.hand_over_link(&format!("{USERS}/{id}"), &user.email, &link))
}

async fn delete(page: SignedIn, id: Path<UserId>, Form(form): Form<Email>) -> PageResult {
    let operating = operating(&page)?;
    match async { page.rooms.delete_account(operating.user_to_delete(*id, &form.email).await?.id).await }.await {
        Ok(()) => Ok(page.done(USERS, "the account is deleted")),
        Err(error) => User { email: form.email, ..User::of(&page, *id, Paging::default()).await? }.again(error).await,
    }
}

async fn show_invitations(page: &SignedIn, email: &str, problem: Problem) -> PageResult {
    let invitations = operating(page)?.invitations().await?;
    Ok(page.render("Invitations", &Invitations { page, invitations, email, problem }))
}

async fn invite(page: SignedIn, Form(form): Form<Email>) -> PageResult {
    match operating(&page)?.invite(&form.email).await {
        Ok(link) => Ok(page.hand_over_link(INVITATIONS, form.email.trim(), &link)),
        Err(error) => again(error, async |problem| show_invitations(&page, &form.email, problem).await).await,
    }
}

async fn withdraw(page: SignedIn, id: Path<LinkId>, _: Form<Nothing>) -> PageResult {
    page.report(INVITATIONS, operating(&page)?.withdraw_invitation(*id).await, "the invitation is withdrawn")
}
