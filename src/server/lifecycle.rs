//! A running gateway's watch over itself, its probes, and the first half of a graceful stop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::{HttpResponse, web};

use crate::config::reached;
use crate::doors::kit::Rooms;
use crate::services::Services;
use crate::store::StoreError;
use crate::telemetry::{Metrics, OwnProcess, Phase};

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
const CHECK_STORE_EVERY: Duration = Duration::from_secs(2);

/// The probes read what the watch last found, so that they cost the store nothing however often they are asked.
pub(super) fn probes(config: &mut web::ServiceConfig) {
    let ready = async |metrics: web::Data<Metrics>| match metrics.health.ready() {
        Ok(()) => HttpResponse::Ok().body("ok\n"),
        Err(reason) => HttpResponse::ServiceUnavailable().body(format!("{reason}\n")),
    };
    let alive =
        async |rooms: web::Data<Rooms>| match rooms.services.store.needs_restart(rooms.services.limits().store_check) {
            false => HttpResponse::Ok().body("ok\n"),
            true => HttpResponse::ServiceUnavailable().body("the store has failed: check the disk, and restart\n"),
        };
    config.service(web::resource("/healthz").to(alive)).service(web::resource("/readyz").to(ready));
}

pub(super) fn watch(services: &Arc<Services>) {
    actix::spawn(sample(services.clone()));
    actix::spawn(check_store(services.clone()));
}

async fn sample(services: Arc<Services>) {
    let metrics = &services.metrics;
    let mut process = OwnProcess::default();
    process.measure(metrics);
    loop {
        let started = Instant::now();
        tokio::time::sleep(SAMPLE_EVERY).await;
        process.measure(metrics);
        metrics.history.record(metrics, services.clock.now(), started.elapsed());
    }
}

async fn check_store(services: Arc<Services>) {
    let Services { store, metrics, .. } = &*services;
    loop {
        let check = async { store.flush().await.and(store.size().await) };
        let size = tokio::time::timeout(services.limits().store_check, check).await;
        let size = size.unwrap_or_else(|_| Err(StoreError::unavailable(reached!(store_check))));
        match (metrics.health.set_store_up(size.is_ok()), &size) {
            (true, Err(error)) => tracing::error!(%error, "not ready"),
            (false, Ok(_)) => tracing::info!("ready again: the store works"),
            _ => {}
        }
        if let Ok(size) = size {
            metrics.store_bytes.set(size as i64);
        }
        tokio::time::sleep(CHECK_STORE_EVERY).await;
    }
}

/// Returns once nothing is under way. No HTTP thread may stop before that: a user's runs live on the thread that
/// served their first request, whichever thread holds the connection, and they may outlive their caller.
pub(super) async fn finish_work(rooms: &Rooms) {
    let services = &rooms.services;
    let limits = rooms.services.limits();
    let Metrics { health, runs_open, http_requests_open, .. } = &*services.metrics;
    health.enter(Phase::Draining);
    tokio::time::sleep(services.settings.shutdown_drain).await;
    health.enter(Phase::Closing);

    let finishes_within = async |patience| {
        let finished = async {
            loop {
                tokio::time::sleep(Duration::from_millis(10)).await;
                if http_requests_open.get() == 0 && runs_open.get() == 0 {
                    break;
                }
            }
        };
        tokio::time::timeout(patience, finished).await.is_ok()
    };
    // Long runs get the time that an ordinary one may still need.
    if finishes_within(limits.run_wall_clock).await {
        return;
    }
    rooms.runs.interrupt_long_runs();
    // A request may have been slow to arrive, and then have waited for a turn.
    if !finishes_within(limits.request_body_time + limits.queue_wait).await {
        tracing::warn!(runs = runs_open.get(), requests = http_requests_open.get(), "stopping with work unfinished");
    }
}
