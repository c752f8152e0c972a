//! `/api/v1`, for the CLI, automation and the pages' scripts.
//!
//! A handler takes the extractor of `access` that says who may call it, and a [`Json`] body if it has one.

mod access;
mod account;
mod audit;
mod backup;
mod body;
mod controller;
mod error;
mod exports;
mod files;
mod idempotency;
mod list;
mod operator;
mod people;
mod runs;
mod tokens;

use actix_web::dev::ServiceResponse;
use actix_web::http::{StatusCode, header};
use actix_web::middleware::{DefaultHeaders, ErrorHandlerResponse, ErrorHandlers, from_fn};
use actix_web::web;

pub use self::access::{Manager, Operator, Owner};
pub use self::body::Json;
pub use self::error::{ApiError, ApiResult};
pub use self::list::List;

fn subjects(config: &mut web::ServiceConfig) {
    config.configure(backup::routes);
    config.configure(controller::routes);
    config.configure(exports::routes);
    config.configure(files::routes);
    config.configure(runs::routes);
    config.configure(tokens::routes);
    config.configure(account::routes);
    config.configure(operator::routes);
    config.configure(audit::routes);
    config.default_service(web::to(async || ApiResult::Err(ApiError::not_found("there is no such operation"))));
}

pub fn routes(config: &mut web::ServiceConfig) {
    let bad_query = web::QueryConfig::default().error_handler(|error, _| ApiError::bad_request(error).into());
    let bad_path = web::PathConfig::default().error_handler(|_, _| ApiError::not_found("there is no such id").into());
    let headers =
        DefaultHeaders::new().add((header::CACHE_CONTROL, "no-store")).add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"));
    let wrong_method = ErrorHandlers::new().handler(StatusCode::METHOD_NOT_ALLOWED, explain_wrong_method);
    config.service(
        web::scope("/api/v1")
            .app_data(bad_query)
            .app_data(bad_path)
            .configure(subjects)
            .wrap(from_fn(idempotency::act_once))
            .wrap(from_fn(access::identify))
            .wrap(wrong_method)
            .wrap(ErrorHandlers::new().default_handler(error::as_page_for_a_browser))
            .wrap(headers),
    );
}

/// actix's own has no body.
fn explain_wrong_method<B>(bare: ServiceResponse<B>) -> actix_web::Result<ErrorHandlerResponse<B>> {
    let allowed = bare.headers().get(header::ALLOW).and_then(|methods| methods.to_str().ok()).unwrap_or_default();
    let error = ApiError::new(bare.status(), "method_not_allowed", format!("this path takes {allowed}"));
    let error = error.with_header(header::ALLOW, allowed);
    Ok(ErrorHandlerResponse::Response(bare.error_response(error).map_into_right_body()))
}
