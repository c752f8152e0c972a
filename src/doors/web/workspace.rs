//! `/workspace`: its name, members and invitations.

use actix_web::web::{self, Path, Query};
use askama::Template;
use serde::Deserialize;

use crate::accounts::IssuedLink;
use crate::doors::kit::{Form, Nothing, Page, PageResult, Pager, Paging, Problem, SignedIn, again};
use crate::model::{LinkId, LinkRecord, UserId, UserRecord};

const HERE: &str = "/workspace";

#[derive(Template)]
#[template(path = "workspace.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a SignedIn,
    name: String,
    members: Vec<UserRecord>,
    pager: Pager,
    invitations: Vec<LinkRecord>,
    typed: Typed,
    problem: Problem,
}

/// What a form that is shown again had in it.
#[derive(Default)]
struct Typed {
    name: Option<String>,
    invitation: Invitation,
}

#[derive(Deserialize)]
struct Name {
    name: String,
}

#[derive(Default, Deserialize)]
struct Invitation {
    email: String,
    #[serde(default)]
    admin: bool,
}

#[derive(Deserialize)]
struct Role {
    admin: bool,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let list =
        async |page: SignedIn, paging: Query<Paging>| show(&page, *paging, Typed::default(), Problem::default()).await;
    config
        .route(HERE, web::get().to(list))
        .route("/workspace/name", web::post().to(rename))
        .route("/workspace/invitations", web::post().to(invite))
        .route("/workspace/invitations/{id}/withdraw", web::post().to(withdraw))
        .route("/workspace/members/{id}/role", web::post().to(set_role))
        .route("/workspace/members/{id}/remove", web::post().to(remove));
}

impl Page {
    pub(super) fn hand_over_link(&self, to: &str, email: &str, link: &IssuedLink) -> actix_web::HttpResponse {
        let until = link.record.expires_at.strftime("%Y-%m-%d %H:%M UTC");
        let message = format!("send this link to {email}. It works once, until {until}, and is not shown again");
        self.hand_over(to, message, &link.url, Vec::new())
    }
}

impl View<'_> {
    fn is_alone(&self) -> bool {
        self.members.len() == 1 && self.pager.previous.is_none() && self.pager.next.is_none()
    }
}

async fn show(page: &SignedIn, paging: Paging, typed: Typed, problem: Problem) -> PageResult {
    let user = &page.user;
    let size = paging.size(&page.rooms);
    let mut members = page.rooms.accounts.members(user.workspace, paging.offset, size + 1).await?;
    let pager = paging.pager(&page.request, size, &mut members);
    let invitations = if user.workspace_admin { page.rooms.accounts.member_invitations(user).await? } else { vec![] };
    let name = page.rooms.accounts.workspace_name(user.workspace).await?;
    Ok(page.render("Workspace", &View { page, name, members, pager, invitations, typed, problem }))
}

async fn rename(page: SignedIn, Form(form): Form<Name>) -> PageResult {
    match page.rooms.accounts.rename_workspace(&page.user, &form.name).await {
        Ok(()) => Ok(page.done(HERE, "the workspace is renamed")),
        Err(error) => {
            let typed = Typed { name: Some(form.name), ..Typed::default() };
            again(error, async |problem| show(&page, Paging::default(), typed, problem).await).await
        }
    }
}

async fn invite(page: SignedIn, Form(form): Form<Invitation>) -> PageResult {
    match page.rooms.accounts.invite_member(&page.user, &form.email, form.admin).await {
        Ok(link) => Ok(page.hand_over_link(HERE, form.email.trim(), &link)),
        Err(error) => {
            let typed = Typed { invitation: form, ..Typed::default() };
            again(error, async |problem| show(&page, Paging::default(), typed, problem).await).await
        }
    }
}

async fn withdraw(page: SignedIn, id: Path<LinkId>, _: Form<Nothing>) -> PageResult {
    let withdrawn = page.rooms.accounts.withdraw_member_invitation(&page.user, *id).await;
    page.report(HERE, withdrawn, "the invitation is withdrawn")
}

async fn set_role(page: SignedIn, id: Path<UserId>, Form(role): Form<Role>) -> PageResult {
    page.report(HERE, page.rooms.accounts.set_member_role(&page.user, *id, role.admin).await, "the role is changed")
}

async fn remove(page: SignedIn, id: Path<UserId>, _: Form<Nothing>) -> PageResult {
    let done =
        if *id == page.user.id { "you have left, and have a workspace of your own" } else { "the member is removed" };
    page.report(HERE, page.rooms.accounts.remove_member(&page.user, *id).await, done)
}
