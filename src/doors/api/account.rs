//! `/account` and `/workspace`.

use actix_web::web::{self, Data, Path, Query};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use serde_json::json;

use super::{ApiResult, Json, List, Manager, people};
use crate::crypto::Secret;
use crate::doors::kit::{Paging, Rooms, client_ip};
use crate::model::{LinkId, UserId};

#[derive(Deserialize)]
struct PasswordChange {
    current_password: Option<Secret>,
    password: Secret,
}

#[derive(Deserialize)]
struct Deletion {
    email: String,
    current_password: Option<Secret>,
}

#[derive(Deserialize)]
struct Name {
    name: String,
}

#[derive(Deserialize)]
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
    config
        .service(web::resource("/account").get(account).delete(delete))
        .service(web::resource("/account/password").put(change_password))
        .service(web::resource("/workspace").get(workspace).patch(rename))
        .service(web::resource("/workspace/members").get(members))
        .service(web::resource("/workspace/members/{id}").patch(set_role).delete(remove))
        .service(web::resource("/workspace/invitations").get(invitations).post(invite))
        .service(web::resource("/workspace/invitations/{id}").delete(withdraw));
}

async fn account(by: Manager) -> ApiResult {
    Ok(HttpResponse::Ok().json(people::user(&by.user)))
}

async fn delete(by: Manager, rooms: Data<Rooms>, request: HttpRequest, Json(body): Json<Deletion>) -> ApiResult {
    let ip = client_ip(&request, &rooms.services.settings);
    rooms.accounts.confirm_email(&by.user, &body.email)?;
    rooms.accounts.confirm(&by.caller, &by.user, body.current_password, ip).await?;
    rooms.delete_account(by.user.id).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn change_password(
    by: Manager,
    rooms: Data<Rooms>,
    request: HttpRequest,
    Json(body): Json<PasswordChange>,
) -> ApiResult {
    let ip = client_ip(&request, &rooms.services.settings);
    rooms.accounts.change_password(&by.caller, &by.user, body.current_password, body.password, ip).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn workspace(by: Manager, rooms: Data<Rooms>) -> ApiResult {
    let id = by.user.workspace;
    Ok(HttpResponse::Ok().json(json!({ "id": id, "name": rooms.accounts.workspace_name(id).await? })))
}

async fn rename(by: Manager, rooms: Data<Rooms>, Json(body): Json<Name>) -> ApiResult {
    rooms.accounts.rename_workspace(&by.user, &body.name).await?;
    workspace(by, rooms).await
}

async fn members(by: Manager, rooms: Data<Rooms>, paging: Query<Paging>) -> ApiResult {
    let size = paging.size(&rooms);
    let members = rooms.accounts.members(by.user.workspace, paging.offset, size + 1).await?;
    Ok(List::page(&paging, size, members.iter().map(people::member).collect()).respond())
}

async fn set_role(by: Manager, rooms: Data<Rooms>, id: Path<UserId>, Json(role): Json<Role>) -> ApiResult {
    Ok(HttpResponse::Ok().json(people::member(&rooms.accounts.set_member_role(&by.user, *id, role.admin).await?)))
}

async fn remove(by: Manager, rooms: Data<Rooms>, id: Path<UserId>) -> ApiResult {
    rooms.accounts.remove_member(&by.user, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn invitations(by: Manager, rooms: Data<Rooms>, paging: Query<Paging>) -> ApiResult {
    let all = rooms.accounts.member_invitations(&by.user).await?;
    Ok(List::of(&paging, paging.size(&rooms), all.iter().map(people::link).collect()).respond())
}

async fn invite(by: Manager, rooms: Data<Rooms>, Json(body): Json<Invitation>) -> ApiResult {
    Ok(people::issued(&rooms.accounts.invite_member(&by.user, &body.email, body.admin).await?))
}

async fn withdraw(by: Manager, rooms: Data<Rooms>, id: Path<LinkId>) -> ApiResult {
    rooms.accounts.withdraw_member_invitation(&by.user, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}
