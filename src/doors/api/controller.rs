//! `/api/v1/controller`: the caller's controller, its test and its pins.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, ApiResult, Json, Manager};
use crate::controllers::{Approval, ControllerForm, SaveError};
use crate::crypto::Secret;
use crate::doors::kit::Rooms;
use crate::model::{RateLimit, UserId};
use crate::smartzone::parse_pin;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    host: String,
    username: String,
    password: Option<Secret>,
    #[serde(default)]
    label: String,
    #[serde(default)]
    pins: Vec<String>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/controller").get(show).put(save).delete(delete));
    config.service(web::resource("/controller/test").post(test));
    config.service(web::resource("/controller/pins").post(approve));
    config.service(web::resource("/controller/pins/{fingerprint}").delete(remove_pin));
}

async fn describe(rooms: &Rooms, user: UserId) -> Result<Value, SaveError> {
    let saved = rooms.controllers.saved(user).await?.ok_or(SaveError::NoController)?;
    Ok(json!({
        "label": saved.label,
        "host": saved.address(),
        "username": saved.username,
        "pins": saved.pins,
        "password_refused": saved.logon_refused,
        "test": saved.checkup,
    }))
}

/// The answer to a save or a test, with what is left of their rate limit.
async fn rationed(rooms: &Rooms, user: UserId, outcome: Result<Value, SaveError>) -> ApiResult {
    let (remaining, reset) = rooms.controllers.tests_left(user).await?;
    let limit = rooms.services.limits().controller_tests;
    let rate_limit = RateLimit { policy: "controller-tests", limit, remaining, reset };
    if let Err(error @ SaveError::TooOften { wait }) = outcome {
        let refusal = json!({ "error": ApiError::from(error) });
        return Ok(RateLimit { reset: wait, ..rate_limit }.refusal().json(refusal));
    }
    let mut response = HttpResponse::Ok();
    rate_limit.describe(&mut response);
    Ok(response.json(outcome?))
}

async fn show(rooms: Data<Rooms>, manager: Manager) -> ApiResult {
    Ok(HttpResponse::Ok().json(describe(&rooms, manager.user.id).await?))
}

async fn save(rooms: Data<Rooms>, manager: Manager, Json(fields): Json<Fields>) -> ApiResult {
    let Fields { host, username, password, label, pins } = fields;
    let pins = pins.iter().map(|pin| parse_pin(pin)).collect::<Result<_, _>>();
    let form =
        ControllerForm { label, host, username, password, pins: pins.map_err(|why| ApiError::invalid("pins", why))? };
    let outcome = async {
        rooms.controllers.connect_controller(manager.user.id, &form).await?;
        describe(&rooms, manager.user.id).await
    };
    rationed(&rooms, manager.user.id, outcome.await).await
}

async fn delete(rooms: Data<Rooms>, manager: Manager) -> ApiResult {
    rooms.controllers.delete_controller(manager.user.id).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn test(rooms: Data<Rooms>, manager: Manager) -> ApiResult {
    let tested = rooms.controllers.test_controller(manager.user.id).await;
    rationed(&rooms, manager.user.id, tested.map(|checkup| json!(checkup))).await
}

async fn approve(rooms: Data<Rooms>, manager: Manager, Json(approval): Json<Approval>) -> ApiResult {
    rooms.controllers.approve_certificate(manager.user.id, &approval).await?;
    show(rooms, manager).await
}

async fn remove_pin(rooms: Data<Rooms>, manager: Manager, fingerprint: web::Path<String>) -> ApiResult {
    rooms.controllers.remove_pin(manager.user.id, &fingerprint).await?;
    Ok(HttpResponse::NoContent().finish())
}

impl From<SaveError> for ApiError {
    fn from(error: SaveError) -> ApiError {
        match error {
            SaveError::Invalid { field, message } => ApiError::invalid(field, message),
            SaveError::NoController | SaveError::NoSuchPin => ApiError::not_found(error),
            SaveError::Changed => ApiError::new(StatusCode::CONFLICT, "conflict", error),
            SaveError::TooOften { .. } => ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", error),
            SaveError::Store(error) => error.into(),
        }
    }
}
