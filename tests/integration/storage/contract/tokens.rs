use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::records::*;

on_both_stores! {
    personal_tokens_are_bounded_noted_and_revoked,
    a_code_is_redeemed_once_and_a_replay_revokes_its_grant,
    a_refresh_token_has_one_successor_and_a_late_reuse_ends_the_grant,
    registrations_are_counted_exactly_and_swept_with_all_else,
}

async fn personal_tokens_are_bounded_noted_and_revoked(store: &Replicas) -> StoreResult<()> {
    assert!(!store.add_token(hash(1), &token(1, 9), 9).await?, "there is no such user");
    assert!(store.add_token(hash(1), &token(1, 1), 9).await?);
    assert_eq!(store.winners(async |store, n| store.add_token(hash(n), &token(n, 1), 4).await), 3);
    let read = store.token(hash(1)).await?.unwrap();
    for now in [5, 6] {
        store.note_token_use(&read, at(now)).await?;
    }
    assert_eq!(store.token(hash(1)).await?.unwrap().last_used_at, Some(at(5)));
    assert_eq!(store.tokens_of(uid(1)).await?[0].label, read.label);
    assert!(
        store.revoke_token(uid(2), read.id).await?.is_none() && store.token_by_id(uid(2), read.id).await?.is_none()
    );
    assert!(store.revoke_token(uid(1), read.id).await?.is_some() && store.token(hash(1)).await?.is_none());
    Ok(())
}

async fn a_code_is_redeemed_once_and_a_replay_revokes_its_grant(store: &Replicas) -> StoreResult<()> {
    assert!(!store.add_code(hash(1), &code(1, 9), 3).await?, "there is no such user");
    for number in 1..=4 {
        assert!(store.add_code(hash(number), &code(number, 1), 3).await?);
    }
    assert!(matches!(store.redeem_code(hash(1), pair(10, 10), 9).await?, Redemption::Unknown), "the oldest gave way");
    let granted = |redemption| matches!(redemption, Redemption::Granted { .. });
    assert_eq!(store.winners(async |store, n| store.redeem_code(hash(2), pair(n, n), 9).await.map(granted)), 1);
    assert!(store.tokens_of(uid(1)).await?.is_empty());

    store.redeem_code(hash(3), pair(30, 30), 1).await?;
    assert_eq!(store.token(hash(30)).await?.unwrap().expires_at, Some(at(200)));
    let second = store.redeem_code(hash(4), pair(40, 40), 1).await?;
    assert!(matches!(second, Redemption::Granted { displaced } if displaced[0].id == TokenId(id(3))));
    assert!(store.token(hash(30)).await?.is_none() && store.grant_of_family(hash(30)).await?.is_none());
    Ok(())
}

async fn a_refresh_token_has_one_successor_and_a_late_reuse_ends_the_grant(store: &Replicas) -> StoreResult<()> {
    store.add_code(hash(1), &code(1, 1), 9).await?;
    store.redeem_code(hash(1), pair(7, 10), 9).await?;
    let answers = parking_lot::Mutex::new(Vec::new());
    let renewed = store.winners(async |store, n| {
        let rotation = rotation(hash(11), pair(7, n * 2), 0);
        let (answer, renewed) = match store.rotate(&rotation).await? {
            Rotated::Renewed => (rotation.successor.sealed, true),
            Rotated::Repeated(earlier) => (earlier, false),
            _ => panic!("a repeat in time ended the grant"),
        };
        answers.lock().push(answer);
        Ok(renewed)
    });
    let mut answers = answers.into_inner();
    answers.dedup();
    assert_eq!((renewed, answers.len()), (1, 1));
    assert!(store.token(hash(10)).await?.is_some());
    assert!(matches!(store.rotate(&rotation(hash(11), pair(7, 20), 10)).await?, Rotated::Reused));
    assert!(store.token(hash(10)).await?.is_none());
    assert!(matches!(store.rotate(&rotation(hash(11), pair(7, 20), 10)).await?, Rotated::Unknown));
    Ok(())
}

async fn registrations_are_counted_exactly_and_swept_with_all_else(store: &Replicas) -> StoreResult<()> {
    let [quiet, busy] = ["192.0.2.1/32", "2001:db8::/64"].map(|network| network.parse().unwrap());
    store.register_client(&client(1), quiet, at(0), 5).await?;
    assert_eq!(
        store.winners(async |store, n| Ok(store.register_client(&client(n), busy, at(0), 5).await?.admitted)),
        5
    );
    let busiest = store.busiest_networks(at(1), 9).await?;
    assert_eq!(busiest.iter().map(|count| (count.network, count.total())).collect::<Vec<_>>(), [(busy, 5), (quiet, 1)]);

    store.add_code(hash(1), &code(1, 1), 9).await?;
    store.redeem_code(hash(1), pair(7, 10), 9).await?;
    store.rotate(&rotation(hash(11), pair(7, 20), 0)).await?;
    // A successor, then a code and five clients, the grant, and two counts.
    for (now, most, swept) in [(9, 9, 0), (10, 9, 1), (100, 4, 4), (100, 9, 2), (300, 9, 1), (3600, 9, 2)] {
        assert_eq!(store.sweep_tokens(at(now), most).await?, swept, "at {now}");
    }
    assert!(store.client("client1").await?.is_some() && store.client("\0").await?.is_none());
    assert!(store.token(hash(20)).await?.is_none());
    Ok(())
}
