use sz_mcp::crypto::Sealed;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::records::*;

on_both_stores! {
    a_quota_is_exact_and_a_refused_run_leaves_no_record,
    blocks_are_found_by_owner_shelf_time_and_tag,
    changes_keep_their_order_and_get_their_fates,
    a_shelf_is_trimmed_by_age_and_by_size,
    a_shed_run_counts_as_if_it_had_been_stored_so,
    a_search_reads_on_past_blocks_that_it_does_not_want,
    a_value_of_any_size_up_to_the_limit_comes_back_whole,
}

async fn found(store: &Replicas, query: BlockQuery) -> StoreResult<Vec<u8>> {
    Ok(store.blocks(query).await?.iter().map(|block| block.head.id.0[15]).collect())
}

async fn a_quota_is_exact_and_a_refused_run_leaves_no_record(store: &Replicas) -> StoreResult<()> {
    store.override_quota(uid(1), QuotaOverride { daily: Some(5), monthly: None }).await?;
    assert_eq!(
        store
            .winners(async |store, n| store.charge_run(&block(n, 1, Shelf::Changes), None, Some((TODAY, ROOMY))).await),
        5
    );
    assert_eq!((store.quota(uid(1)).await?.used_that_day, found(store, everything_of(1)).await?.len()), (5, 5));
    assert!(store.charge_run(&block(1, 1, Shelf::Changes), None, Some((TODAY.tomorrow().unwrap(), ROOMY))).await?);
    Ok(())
}

async fn blocks_are_found_by_owner_shelf_time_and_tag(store: &Replicas) -> StoreResult<()> {
    let mut blocks = vec![block(1, 1, Shelf::Reads), block(2, 1, Shelf::Events), block(3, 2, Shelf::Reads)];
    blocks.extend([block(4, 1, Shelf::Reads), block(5, 1, Shelf::Changes)]);
    blocks[3].head.workspace = WorkspaceId(id(2));
    blocks[4].head.oldest = RecordId(id(0));
    store.put_blocks(blocks).await?;
    let all = || everything_of(1);
    let record = |number| RecordId(id(number));
    let cases: [(_, &[u8]); 8] = [
        (all(), &[5, 4, 2, 1]),
        (BlockQuery { limit: 2, ..all() }, &[5, 4]),
        (BlockQuery { shelves: vec![Shelf::Reads], ..all() }, &[4, 1]),
        (BlockQuery { ids: record(2)..record(5), ..all() }, &[4, 2]),
        (BlockQuery { oldest_below: record(2), ..all() }, &[5, 1]),
        (BlockQuery { tags: vec!["tag0", "other"], ..all() }, &[4, 2]),
        (BlockQuery { scope: Scope::UserIn(uid(1), WorkspaceId(id(2))), ..all() }, &[4]),
        (BlockQuery { scope: Scope::UserOrWorkspace(uid(1), WorkspaceId(id(2))), ..all() }, &[5, 4, 3, 2, 1]),
    ];
    for (query, expected) in cases {
        assert_eq!(found(store, query.clone()).await?, expected, "{query:?}");
    }
    Ok(())
}

async fn changes_keep_their_order_and_get_their_fates(store: &Replicas) -> StoreResult<()> {
    let run = RecordId(id(1));
    let done = Fate { outcome: Outcome::Done, status: Some(204), error: None };
    assert!(matches!(store.add_change(run, &change(0), None).await, Err(StoreError::Gone(_))), "there is no such run");
    store
        .charge_run(&Block { changes: vec![change(7)], ..block(1, 1, Shelf::Changes) }, None, Some((TODAY, ROOMY)))
        .await?;
    store.winners(async |store, n| store.add_change(run, &change(n), None).await.map(|()| true));
    store.revise_change(run, &ChangeRecord { fate: done.clone(), ..change(100) }, None).await?;
    let changes = vec![change(3), ChangeRecord { number: 7, fate: done, sealed: sealed("ignored") }];
    store.put_blocks(vec![Block { sealed: Sealed(vec![1; 100_000]), changes, ..block(1, 1, Shelf::Changes) }]).await?;

    assert_eq!(store.blocks(everything_of(1)).await?[0].sealed.0.len(), 100_000);
    let changes = store.changes(run, 1..4).await?;
    let fates: Vec<_> = changes.iter().map(|change| (change.number, change.fate.status)).collect();
    assert_eq!((fates, &changes[0].sealed), (vec![(7, Some(204)), (100, Some(204)), (101, None)], &sealed("request")));
    Ok(())
}

async fn a_shelf_is_trimmed_by_age_and_by_size(store: &Replicas) -> StoreResult<()> {
    // Each counts for between 30,000 and 42,000 bytes.
    let large =
        |n, user| Block { sealed: Sealed(vec![0; 30_000]), changes: vec![change(0)], ..block(n, user, Shelf::Reads) };
    let mut blocks: Vec<_> = [(1, 2), (2, 2), (3, 1), (4, 1), (5, 1)].map(|(n, user)| large(n, user)).into();
    blocks.push(block(6, 1, Shelf::Events));
    store.put_blocks(blocks).await?;
    let left =
        || found(store, BlockQuery { scope: Scope::UserOrWorkspace(uid(1), WorkspaceId(id(2))), ..everything_of(1) });
    let keep = Retention { from: RecordId(id(2)), user_bytes: 88_000, total_bytes: u64::MAX };
    store.trim_audit(Shelf::Reads, keep).await?;
    assert_eq!(left().await?, [6, 5, 4, 2]);
    store.trim_audit(Shelf::Reads, Retention { total_bytes: 45_000, ..keep }).await?;
    assert_eq!(left().await?, [6, 5]);
    assert!(store.changes(RecordId(id(4)), 0..9).await?.is_empty());
    Ok(())
}

async fn a_shed_run_counts_as_if_it_had_been_stored_so(store: &Replicas) -> StoreResult<()> {
    let large = |number| ChangeRecord { sealed: Sealed(vec![0; 50_000]), ..change(number) };
    let done = Fate { outcome: Outcome::Done, status: Some(204), error: None };
    let whole =
        Block { sealed: large(0).sealed, changes: vec![large(0), large(1), change(2)], ..block(1, 1, Shelf::Changes) };
    let shed = |number, user, changes| {
        let mut block = Block { changes, ..block(number, user, Shelf::Changes) };
        block.head.tags.push("shed".into());
        block
    };
    store.put_blocks(vec![whole.clone(), shed(3, 2, vec![change(0), change(2)])]).await?;
    store.revise_change(whole.head.id, &ChangeRecord { fate: done, ..change(0) }, None).await?;
    let held = async |user| store.audit_bytes(Shelf::Changes, Some(uid(user))).await;
    let unshed = async |after| store.oldest_blocks(uid(1), Shelf::Changes, RecordId(id(after)), "shed", 9).await;
    let before = held(1).await?;
    assert_eq!(store.audit_holders(Shelf::Changes, 100_000).await?, [(uid(1), before)]);
    assert_eq!((unshed(0).await?.len(), unshed(1).await?.len()), (1, 0));

    let shedding = Shedding { tags_before: whole.head.tags, block: shed(1, 1, vec![change(0)]), dropped: vec![1, 7] };
    store.shed(Shedding { tags_before: vec!["outdated".into()], ..shedding.clone() }).await?;
    assert_eq!(held(1).await?, before);
    store.winners(async |store, _| store.shed(shedding.clone()).await.map(|()| true));
    assert_eq!((held(1).await?, store.audit_bytes(Shelf::Changes, None).await?), (held(2).await?, 2 * held(2).await?));
    let changes = store.changes(RecordId(id(1)), 0..9).await?;
    let left: Vec<_> = changes.into_iter().map(|change| (change.number, change.fate.status, change.sealed)).collect();
    assert_eq!(left, [(0, Some(204), sealed("request")), (2, None, sealed("request"))]);
    assert!(unshed(0).await?.is_empty());
    Ok(())
}

async fn a_search_reads_on_past_blocks_that_it_does_not_want(store: &Replicas) -> StoreResult<()> {
    let mut blocks: Vec<_> = (1..=60).map(|n| block(n, 1, Shelf::ALL[n as usize % 3])).collect();
    [2, 3, 30, 55].into_iter().for_each(|n| blocks[n - 1].head.workspace = WorkspaceId(id(2)));
    store.put_blocks(blocks).await?;
    let query = |limit| BlockQuery { scope: Scope::UserIn(uid(1), WorkspaceId(id(2))), limit, ..everything_of(1) };
    assert_eq!(found(store, query(3)).await?, [55, 30, 3]);
    assert_eq!(found(store, query(9)).await?, [55, 30, 3, 2]);
    Ok(())
}

/// The sizes lie around those of sled's pieces and segments. Each value replaces a larger or a smaller one.
async fn a_value_of_any_size_up_to_the_limit_comes_back_whole(store: &Replicas) -> StoreResult<()> {
    let content = |size: usize| {
        let mut bytes = (0..251).collect::<Vec<u8>>().repeat(size / 251 + 1);
        bytes.truncate(size);
        Sealed(bytes)
    };
    let small = block(1, 1, Shelf::Reads);
    for size in [1, 32 << 10, (5 << 20) + 1, (32 << 10) + 1, 7] {
        store.put_blocks(vec![Block { sealed: content(size), ..small.clone() }]).await?;
        assert!(store.blocks(everything_of(1)).await?[0].sealed == content(size), "content of {size} bytes");
        assert_eq!(store.audit_bytes(Shelf::Reads, None).await?, 900 + size as u64);
        store.put_client(&ClientRecord { name: "n".repeat(size), ..client(1) }).await?;
        assert_eq!(store.client("client1").await?.unwrap().name.len(), size);
    }
    let refused = store.put_blocks(vec![Block { sealed: content(MAX_VALUE_BYTES), ..small }]).await;
    assert!(matches!(refused, Err(StoreError::TooLarge { .. })));
    assert_eq!(store.blocks(everything_of(1)).await?[0].sealed, content(7));
    Ok(())
}
