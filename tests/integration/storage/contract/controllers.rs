use sz_mcp::model::Surface;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::records::*;

on_both_stores! {
    one_ticket_wins_and_an_outdated_revision_changes_nothing,
    a_document_is_kept_while_someone_has_it,
}

async fn one_ticket_wins_and_an_outdated_revision_changes_nothing(store: &Replicas) -> StoreResult<()> {
    let (user, first) = (uid(1), Revision(id(1)));
    assert!(store.replace_controller(user, Some(&controller(1))).await?.is_none());
    assert!(store.recent_controller(user).await?.unwrap().ticket.is_none());
    let swapped = store.winners(async |store, n| {
        Ok(store.swap_ticket(user, first, None, &ticket(n)).await?.unwrap().ticket == Some(ticket(n)))
    });
    assert_eq!(swapped, 1);
    assert!(store.mark_logon_refused(user, first).await?.unwrap().logon_refused);
    let checkup = Checkup { ok: true, tested_at: at(0), steps: Vec::new(), fingerprint: None };
    assert!(store.keep_checkup(user, first, &checkup).await?.unwrap().checkup.is_some());
    let change = ControllerChange::Candidate(Some(Box::new(controller(2))));
    store.amend_controller(user, first, &change).await?;
    assert_eq!(store.controller(user).await?.unwrap().candidate.unwrap().revision, Revision(id(2)));

    assert_eq!(
        store.winners(async |store, n| Ok(store.revise_controller(user, first, &controller(n)).await?.is_some())),
        1
    );
    assert!(!store.mark_logon_refused(user, first).await?.unwrap().logon_refused);
    assert!(store.recent_controller(user).await?.is_some());
    assert!(store.0[1].replace_controller(user, None).await?.is_some());
    assert!(store.controller(user).await?.is_none() && store.recent_controller(user).await?.is_none());
    Ok(())
}

async fn a_document_is_kept_while_someone_has_it(store: &Replicas) -> StoreResult<()> {
    let attach = async |store: &dyn Store, user, number| {
        let document = DocumentRecord { hash: hash(number), fetched_at: at(0) };
        store.replace_controller(uid(user), Some(&controller(1))).await?;
        let attached =
            store.attach_document(uid(user), Revision(id(1)), Surface::Wsg, document, vec![7; 100_000].into());
        StoreResult::Ok(!attached.await?.unwrap().documents.is_empty())
    };
    attach(&**store, 1, 1).await?;
    assert_eq!(store.winners(async |store, n| attach(store, n, 2 + n % 3).await), 12);
    attach(&**store, 1, 5).await?;
    assert_eq!(store.document(hash(1)).await?, None);
    for number in 2..=5 {
        assert_eq!(store.document(hash(number)).await?.unwrap().len(), 100_000);
    }
    Ok(())
}
