use std::time::Duration;

use serde_json::json;
use sz_mcp::calls::{Calls, Change, Executor, Mandate};
use sz_mcp::controllers::{Connection, Session};
use sz_mcp::model::RunId;
use sz_mcp::sandbox::Pool;
use sz_mcp::smartzone::ErrorKind;
use tokio::time::Instant;

use crate::support::app::{READ, TestApp, WRITE};
use crate::support::assert_mentions;
use crate::support::client::Client;
use crate::support::process::BINARY;

/// The status of the reply, or why the change was not sent.
fn apply(app: &TestApp, client: &Client, stored: &str) -> Result<u16, ErrorKind> {
    let change: Change = serde_json::from_str(stored).unwrap();
    let token = client.token.clone();
    app.inside(async move |rooms| {
        let services = rooms.services.clone();
        let caller = rooms.accounts.authenticate(&token).await.unwrap().unwrap();
        let controller = services.store.controller(caller.user).await.unwrap().unwrap();
        let controller_id = controller.id;
        let connection = Connection::new(Session::new(services.clone(), caller.user, controller));
        let pool = Pool::start(BINARY.as_ref(), services.limits(), Default::default()).unwrap();
        let mandate = Mandate {
            run: RunId::new(services.clock.now()),
            caller: &caller,
            workspace: services.store.user(caller.user).await.unwrap().unwrap().workspace,
            controller: controller_id,
            program: "",
            input: &[],
            dry_run: false,
            max_changes: 1,
            started: Instant::now(),
            deadline: Instant::now() + Duration::from_secs(60),
            export: None,
            undoes: None,
            is_free: false,
        };
        let calls = Calls { services, accounts: rooms.accounts, controllers: rooms.controllers, audit: rooms.audit };
        let executor = Executor::new(&calls, &mandate, &connection, pool.meter(caller.user).await.ok().unwrap());
        executor.apply(change).await.map(|response| response.status).map_err(|error| error.kind)
    })
}

#[test]
fn a_stored_upload_is_applied_with_no_worker_past_the_same_checks() {
    let (app, simulator, user) = crate::safety::start(WRITE);
    let path = crate::safety::wlan(&user, "Guest") + "/dpsk/upload";
    let files = json!({ "uploadFile": { "name": "keys.csv", "content": "User Name\r\nann" } });
    let request = json!({ "method": "POST", "path": path, "query": { "a": "b&c" }, "files": files });
    let stored = serde_json::to_string(&Change::parse(request.to_string().as_bytes()).unwrap()).unwrap();

    assert_eq!(apply(&app, &app.token(user.id, READ), &stored), Err(ErrorKind::NotPermitted));
    assert_eq!(
        apply(&app, &user, &stored.replace("/dpsk/upload", "/../../../serviceTicket")),
        Err(ErrorKind::InvalidRequest)
    );
    assert_eq!(simulator.counts().attempted_changes, 0);

    let status = apply(&app, &user, &stored).unwrap();
    let arrived = simulator.requests().into_iter().find(|request| request.path.ends_with("/upload")).unwrap();
    assert_mentions(&arrived.body, "\r\n\r\nUser Name\r\nann\r\n--");
    assert!(arrived.query.starts_with("a=b%26c&"), "{}", arrived.query);
    assert_eq!(user.result("return (await quota()).used_today"), 1);
    assert_eq!(user.call(request)["status"], status);
}
