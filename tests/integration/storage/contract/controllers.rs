use sz_mcp::model::Surface;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::records::*;

on_both_stores! {
    one_ticket_wins_and_an_outdated_revision_changes_nothing,
    a_document_is_kept_while_someone_has_it,
    an_account_has_one_controller_and_its_exports_name_it,
}

async fn one_ticket_wins_and_an_outdated_revision_changes_nothing(store: &Replicas) -> StoreResult<()> {
    let user = uid(1);
    let own = controller(1).id;
    let first = Revision(id(1));
    assert!(store.replace_controller(user, Some(&controller(1))).await?.is_none());
    assert!(store.recent_controller(user).await?.unwrap().ticket.is_none());
    let swapped = store.winners(async |store, n| {
        Ok(store.swap_ticket(own, first, None, &ticket(n)).await?.unwrap().ticket == Some(ticket(n)))
    });
    assert_eq!(swapped, 1);
    assert!(store.mark_logon_refused(own, first).await?.unwrap().logon_refused);
    let checkup = Checkup { ok: true, tested_at: at(0), steps: Vec::new(), fingerprint: None };
    assert!(store.keep_checkup(own, first, &checkup).await?.unwrap().checkup.is_some());
    let change = ControllerChange::Candidate(Some(Box::new(controller(2))));
    store.amend_controller(own, first, &change).await?;
    assert_eq!(store.controller(user).await?.unwrap().candidate.unwrap().revision, Revision(id(2)));

    assert_eq!(store.winners(async |store, n| Ok(store.revise_controller(first, &controller(n)).await?.is_some())), 1);
    assert!(!store.mark_logon_refused(own, first).await?.unwrap().logon_refused);
    assert!(store.recent_controller(user).await?.is_some());
    assert!(store.0[1].replace_controller(user, None).await?.is_some());
    assert!(store.controller(user).await?.is_none() && store.recent_controller(user).await?.is_none());
    Ok(())
}

async fn a_document_is_kept_while_someone_has_it(store: &Replicas) -> StoreResult<()> {
    let attach = async |store: &Store, user, number| {
        let document = DocumentRecord { hash: hash(number), fetched_at: at(0) };
        let own = ControllerRecord { id: ControllerId(id(user)), owner: Owner::Account(uid(user)), ..controller(1) };
        store.replace_controller(uid(user), Some(&own)).await?;
        let attached = store.attach_document(own.id, Revision(id(1)), Surface::Wsg, document, vec![7; 100_000].into());
        StoreResult::Ok(!attached.await?.unwrap().documents.is_empty())
    };
    attach(store, 1, 1).await?;
    assert_eq!(store.winners(async |store, n| attach(store, n, 2 + n % 3).await), 12);
    attach(store, 1, 5).await?;
    assert_eq!(store.document(hash(1)).await?, None);
    for number in 2..=5 {
        assert_eq!(store.document(hash(number)).await?.unwrap().len(), 100_000);
    }
    Ok(())
}

async fn an_account_has_one_controller_and_its_exports_name_it(store: &Replicas) -> StoreResult<()> {
    let named = async |name| StoreResult::Ok(store.export(WorkspaceId(id(1)), name).await?.unwrap().controller);
    store.create_export(&export(1, 1), &sealed("program"), 9).await?.unwrap();
    assert_eq!(named("export1").await?, None);
    let first_saves = store.winners(async |store, n| {
        let new = ControllerRecord { id: ControllerId(id(n)), ..controller(1) };
        Ok(store.replace_controller(uid(1), Some(&new)).await?.is_none())
    });
    assert_eq!(first_saves, 1);
    let own = store.controller(uid(1)).await?.unwrap().id;
    store.create_export(&export(2, 1), &sealed("program"), 9).await?.unwrap();
    assert_eq!([named("export1").await?, named("export2").await?], [Some(own); 2]);
    assert_eq!(store.export_program(ExportId(id(1))).await?, Some(sealed("program")));
    assert_eq!(store.replace_controller(uid(1), None).await?.unwrap().id, own);
    assert!(store.controller(uid(1)).await?.is_none(), "each save replaced the one before");
    Ok(())
}
