//! A small store with a row in every table, and the check that one holds all of it.

use std::time::Duration;

use sz_mcp::controllers::PASSWORD;
use sz_mcp::crypto::{Digest, Vault};
use sz_mcp::model::Surface;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::records::*;

const HOUR: Duration = Duration::from_secs(3600);
const DOCUMENT: &str = r#"{"swagger": "2.0"}"#;

/// All of it is user 1's, but for the note that user 2 was deleted.
pub async fn populate(store: &Store, vault: &Vault) -> StoreResult<()> {
    let owner = uid(1);
    let workspace = WorkspaceId(id(1));
    store.create_user(&UserRecord { operator: true, identity: Some(hash(1)), ..user(1) }, None).await?.unwrap();
    store.rename_workspace(workspace, "Campus").await?;
    store.create_user(&user(2), None).await?.unwrap();
    store.delete_user(uid(2), at(0)).await?.unwrap();
    store.add_link(hash(2), &link(1, Purpose::Account { email: "new@example.com".into() }, Some(1)), 9, at(0)).await?;
    store.add_session(hash(3), &session(1, 1), 9).await?;
    store.count_guess(hash(4), 9, at(0), HOUR).await?;

    store.add_token(hash(5), &token(1, 1), 9).await?;
    store.register_client(&client(1), "192.0.2.1/32".parse().unwrap(), at(0), 9).await?;
    store.add_code(hash(6), &code(2, 1), 9).await?;
    store.redeem_code(hash(6), pair(7, 10), 9).await?;
    store.rotate(&rotation(hash(11), pair(7, 20), 0)).await?;

    let password = vault.seal(PASSWORD, controller(1).id, "hunter2");
    store
        .replace_controller(owner, Some(&ControllerRecord { password, ticket: Some(ticket(1)), ..controller(1) }))
        .await?;
    let document = DocumentRecord { hash: Digest::of(DOCUMENT), fetched_at: at(0) };
    store.attach_document(ControllerId(id(1)), Revision(id(1)), Surface::Wsg, document, DOCUMENT.into()).await?;
    let charged = Block::seal(vault, block(1, 1, Shelf::Changes).head, &"a run")?;
    let undone = RunId(id(1));
    let original =
        OriginalRecord { user: owner, run: undone, number: 0, expires_at: at(100), sealed: sealed("before") };
    let undo = RunId(id(3));
    let undo = UndoRecord {
        author: owner,
        run: undone,
        undo,
        by: owner,
        is_complete: true,
        sent_nothing: false,
        expires_at: at(100),
    };
    store.swap_undo(None, &undo).await?;
    store.charge_run(&Block { changes: vec![change(0)], ..charged }, Some(&original), Some((TODAY, ROOMY))).await?;
    store.put_blocks(vec![Block { changes: vec![change(0)], ..block(2, 1, Shelf::Attempts) }]).await?;

    store.begin_run(&run(1, 1), 9).await?;
    store.change_run(owner, RunId(id(1)), RunChange::Cancel, Some(sealed("report"))).await?;
    store.begin_file(&file(1, 1), u64::MAX).await?;
    store.append_chunk(owner, FileId(id(1)), 0, sealed("a,b"), 3, u64::MAX).await?;
    store.finish_file(owner, FileId(id(1)), hash(8), Default::default(), at(100)).await?;
    store.create_export(&export(1, 1), &sealed("program"), 9).await?.unwrap();
    store.change_export(ExportId(id(1)), &demand(2, 9)).await?.unwrap();
    store.flush().await
}

/// Goes by the indexes where there are any, and changes the store.
pub async fn check(store: &Store, vault: &Vault) -> StoreResult<()> {
    let owner = uid(1);
    let workspace = WorkspaceId(id(1));
    assert_eq!(store.user_by_identity(hash(1)).await?.unwrap().email, "user1@example.com");
    assert!(store.is_active(owner).await? && store.has_operator().await?);
    assert_eq!((store.find_users("@example", 0, 9).await?.len(), store.members(workspace, 0, 9).await?.len()), (1, 1));
    assert_eq!(store.workspace(workspace).await?.name, "Campus");
    assert_eq!(store.links_of(Holder::Service).await?[0].purpose.email(), Some("new@example.com"));
    assert_eq!(store.session(hash(3)).await?.unwrap().user, owner);
    assert_eq!(store.count_guess(hash(4), 9, at(1), HOUR).await?.count, 2);

    assert_eq!(store.token(hash(5)).await?.unwrap().label, token(1, 1).label);
    assert_eq!(store.client("client1").await?.unwrap().expires_at, None);
    assert_eq!(store.busiest_networks(at(1), 9).await?[0].total(), 1);
    assert!(store.code(hash(6)).await?.unwrap().redeemed);
    assert!(matches!(store.rotate(&rotation(hash(11), pair(7, 30), 1)).await?, Rotated::Repeated(_)));
    assert!(matches!(store.rotate(&rotation(hash(21), pair(7, 30), 1)).await?, Rotated::Renewed));
    assert!(store.token(hash(10)).await?.is_none() && store.token(hash(20)).await?.is_some(), "the oldest gives way");

    let controller = store.controller(owner).await?.unwrap();
    assert_eq!(
        (vault.open(PASSWORD, controller.id, &controller.password)?, controller.ticket),
        ("hunter2".into(), Some(ticket(1)))
    );
    assert_eq!(store.document(controller.documents[&Surface::Wsg].hash).await?.unwrap(), DOCUMENT);
    assert_eq!(store.quota(owner).await?.used_that_month, 1);
    assert_eq!(store.blocks(everything_of(1)).await?[1].open::<String>(vault)?, "a run");
    for block in [1, 2] {
        assert_eq!(store.changes(RecordId(id(block)), 0..9).await?[0].sealed, sealed("request"));
    }

    assert!(store.runs_of(owner).await?[0].cancel_requested);
    assert_eq!(store.run_report(owner, RunId(id(1))).await?, Some(sealed("report")));
    assert_eq!(store.files_of(owner, 0, 9).await?[0].size, 3);
    assert_eq!(store.chunk(owner, FileId(id(1)), 0).await?, Some(sealed("a,b")));
    assert_eq!(store.due_exports(at(9), 9).await?[0].history.len(), 1);
    assert_eq!(store.export_program(ExportId(id(1))).await?, Some(sealed("program")));
    assert_eq!(store.export_allowance(workspace).await?.used, 1);

    store.override_quota(uid(2), QuotaOverride { daily: Some(1), monthly: None }).await?;
    store.finish_erasures(at(1)).await?;
    assert_eq!(store.quota(uid(2)).await?.limits.daily, None, "the erasure was still noted");
    Ok(())
}

/// What format 1 did not have.
pub async fn check_format_2(store: &Store) -> StoreResult<()> {
    assert_eq!(store.originals(uid(1), RunId(id(1)), 0, 9).await?[0].sealed, sealed("before"));
    assert!(store.undo_of(uid(1), RunId(id(1))).await?.unwrap().is_complete);
    assert_eq!(store.export(WorkspaceId(id(1)), "export1").await?.unwrap().controller, Some(ControllerId(id(1))));
    Ok(())
}
