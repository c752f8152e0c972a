//! A controller's id: how long it lasts, what is sealed to it, and what names it.

use serde_json::json;
use sz_mcp::controllers::{ControllerForm, PASSWORD};
use sz_mcp::model::*;

use super::records::everything_of;
use crate::safety::rename;
use crate::support::app::{TestApp, WRITE, form, simulator};

#[test]
fn a_controller_keeps_its_id_until_it_is_deleted_and_what_used_it_names_it() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let id = user.id;
    let saved = || app.inside(async move |rooms| rooms.services.store.controller(id).await.unwrap().unwrap());
    let first = saved().id;
    app.connect(&user, ControllerForm { label: "Edited".into(), password: None, ..form(&simulator) });
    assert_eq!(user.call(json!({ "path": "/rkszones" }))["status"], 200);
    assert_eq!(user.call(rename("Lobby"))["status"], 204);
    user.tool(json!({ "code": "return 1", "background": true }));
    let export = json!({ "name": "aps", "template": "aps" }).to_string();
    assert_eq!(user.send("POST", "/api/v1/exports", &[], export).status, 201);

    let edited = saved();
    assert_eq!(edited.id, first);
    let vault = &app.rooms().services.vault;
    for (purpose, sealed) in [(PASSWORD, edited.password), ("service ticket", edited.ticket.unwrap().value)] {
        assert!(vault.open(purpose, first, &sealed).is_ok() && vault.open(purpose, id, &sealed).is_err());
    }

    app.inside(async move |rooms| rooms.controllers.delete_controller(id).await.unwrap());
    app.connect(&user, form(&simulator));
    let second = saved().id;
    assert_ne!(second, first);
    let (blocks, runs, exports) = app.inside(async move |rooms| {
        rooms.audit.flush().await.unwrap();
        let store = &rooms.services.store;
        let workspace = store.user(id).await.unwrap().unwrap().workspace;
        let blocks = store.blocks(BlockQuery { scope: Scope::User(id), ..everything_of(0) }).await.unwrap();
        (blocks, store.runs_of(id).await.unwrap(), store.exports_of(workspace).await.unwrap())
    });
    let named = |wanted: &dyn Fn(&BlockHead) -> bool| {
        let heads = blocks.iter().map(|block| &block.head).filter(|head| wanted(head));
        heads.map(|head| head.controller).collect::<std::collections::BTreeSet<_>>()
    };
    let tagged = |tag: &'static str| named(&|head| head.tags.iter().any(|other| other == tag));
    assert_eq!(named(&|head| head.shelf == Shelf::Reads), [Some(first)].into());
    assert_eq!(named(&|head| head.shelf == Shelf::Changes), [Some(first)].into());
    assert_eq!(tagged("controller_deleted"), [Some(first)].into());
    assert_eq!(tagged("controller_saved"), [Some(first), Some(second)].into());
    assert_eq!(tagged("export_created"), [None].into());
    assert_eq!(runs[0].controller, Some(first));
    assert_eq!(exports[0].controller, Some(second));
}
