use sz_mcp::crypto::Sealed;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::records::*;

on_both_stores! {
    background_runs_are_bounded_and_end_once,
    files_stay_within_their_owners_room,
    an_export_fires_once_and_its_allowance_is_exact,
}

async fn background_runs_are_bounded_and_end_once(store: &Replicas) -> StoreResult<()> {
    let user = uid(1);
    let first = RunId(id(1));
    assert!(store.begin_run(&run(1, 1), 3).await?);
    assert_eq!(store.winners(async |store, n| store.begin_run(&run(n, 1), 3).await), 2);
    store.change_run(user, first, RunChange::Renew { now: at(5), until: at(20) }, Some(sealed("so far"))).await?;
    assert_eq!(store.change_run(user, first, RunChange::Cancel, None).await?.unwrap().lease_until, at(20));
    assert_eq!(store.run_report(user, first).await?, Some(sealed("so far")));
    assert!(store.change_run(uid(2), first, RunChange::Cancel, None).await?.is_none());

    let ended = store.winners(async |store, n| {
        let end = RunChange::End { status: RunStatus::Done, partial: false, at: at(n), expires_at: at(500) };
        Ok(store.change_run(user, first, end, None).await?.unwrap().ended == Some((RunStatus::Done, at(n))))
    });
    assert_eq!((ended, store.runs_of(user).await?[2].id), (1, first));
    store.sweep(at(101)).await?;
    assert_eq!(store.runs_of(user).await?.len(), 1);
    store.delete_run(user, first).await?;
    assert!(store.run(user, first).await?.is_none() && store.run_report(user, first).await?.is_none());
    Ok(())
}

async fn files_stay_within_their_owners_room(store: &Replicas) -> StoreResult<()> {
    let owner = uid(1);
    let first = FileId(id(1));
    let room = 3 * FILE_OVERHEAD + CHUNK_BYTES as u64 + 4;
    let chunks = [(Sealed(vec![1; CHUNK_BYTES + 28]), CHUNK_BYTES as u64), (sealed("last"), 4)];
    assert!(store.begin_file(&file(1, 1), room).await?);
    for (position, (chunk, bytes)) in (0..).zip(&chunks) {
        assert!(store.append_chunk(owner, first, position, chunk.clone(), *bytes, room).await?);
        assert_eq!(store.chunk(owner, first, position).await?.as_ref(), Some(chunk));
    }
    assert_eq!(store.winners(async |store, n| store.begin_file(&file(n, 1), room).await), 2);
    assert!(!store.append_chunk(owner, first, 2, sealed("more"), 1, room).await?);
    assert!(store.files_of(owner, 0, 9).await?.is_empty(), "none is whole");
    assert_eq!(
        store.finish_file(owner, first, hash(1), Default::default(), at(100)).await?.unwrap().size,
        CHUNK_BYTES as u64 + 4
    );

    store.sweep(at(11)).await?;
    assert!(store.begin_file(&file(2, 1), room).await?, "what was swept left its room");
    store.delete_file(uid(2), first).await?;
    assert!(store.files_of(owner, 0, 9).await?.len() == 1 && store.file(uid(2), first).await?.is_none());
    store.delete_file(owner, first).await?;
    assert!(
        store.chunk(owner, first, 0).await?.is_none()
            && store.finish_file(owner, first, hash(1), Default::default(), at(0)).await?.is_none()
    );
    assert!(store.append_chunk(owner, first, 0, sealed("late"), 4, room).await.is_err());
    Ok(())
}

async fn an_export_fires_once_and_its_allowance_is_exact(store: &Replicas) -> StoreResult<()> {
    let workspace = WorkspaceId(id(1));
    let first = ExportId(id(1));
    let program = Sealed(vec![1; 100_000]);
    store.create_export(&export(1, 1), &program, 9).await?.unwrap();
    let namesake = ExportRecord { name: "export1".into(), ..export(2, 1) };
    assert_eq!(store.create_export(&namesake, &program, 9).await?, Err(ExportConflict::NameTaken));
    assert_eq!(store.winners(async |store, n| Ok(store.create_export(&export(n, 1), &program, 9).await?.is_ok())), 8);
    assert_eq!((store.exports_of(workspace).await?[0].id, store.export_program(first).await?), (first, Some(program)));

    assert_eq!((store.due_exports(at(1), 9).await?.len(), store.due_exports(at(500), 2).await?[0].id), (0, first));
    let fire = |n| ExportChange::Fire { due: at(1), next: Some(at(900)), execution: Some(execution(n)) };
    assert_eq!(store.winners(async |store, n| Ok(store.change_export(first, &fire(n)).await?.is_ok())), 1);
    assert!(store.due_exports(at(2), 9).await?.is_empty());
    assert_eq!(store.change_export(first, &demand(2, 9)).await?.err(), Some(ExportConflict::Running));

    store.set_export_limit(workspace, Some(3)).await?;
    assert_eq!(
        store.winners(async |store, n| Ok(store.change_export(ExportId(id(n)), &demand(n, 9)).await?.is_ok())),
        3
    );
    assert_eq!(store.export_allowance(workspace).await?.used, 3);
    assert!(store.delete_export(first).await?.is_some() && store.export(workspace, "export1").await?.is_none());
    Ok(())
}
