use std::time::Duration;

use sz_mcp::model::*;
use sz_mcp::store::*;

use super::Replicas;
use crate::storage::population::populate;
use crate::storage::records::*;
use crate::storage::{backup_of, entries};

on_both_stores! {
    an_email_an_identity_and_a_link_each_go_to_one_user,
    the_last_admin_and_the_last_operator_stay,
    users_are_found_by_the_start_of_their_email_or_domain,
    links_are_replaced_bounded_and_lost_with_the_right_to_issue_them,
    sessions_are_bounded_and_end_with_a_new_password,
    guesses_are_counted_exactly,
    nothing_is_left_of_an_erased_user,
}

const MINUTE: Duration = Duration::from_secs(60);

async fn an_email_an_identity_and_a_link_each_go_to_one_user(store: &Replicas) -> StoreResult<()> {
    let same_email = |n| UserRecord { email: "same@example.com".into(), ..user(n) };
    assert_eq!(store.winners(async |store, n| Ok(store.create_user(&same_email(n), None).await?.is_ok())), 1);
    assert_eq!(store.create_user(&same_email(3), None).await?, Err(Conflict::EmailTaken));

    let identity = UserChange::Identity(Some(hash(1)));
    store.change_user(uid(1), &identity, None).await?.unwrap();
    assert_eq!(store.change_user(uid(2), &identity, None).await?.err(), Some(Conflict::IdentityTaken));
    assert_eq!(store.user_by_identity(hash(1)).await?.unwrap().id, uid(1));

    store.add_link(hash(1), &link(1, Purpose::Account { email: String::new() }, None), 99, at(0)).await?;
    assert_eq!(
        store.create_user(&same_email(3), Some(hash(1))).await?,
        Err(Conflict::EmailTaken),
        "and the link stays"
    );
    assert_eq!(store.winners(async |store, n| Ok(store.create_user(&user(n + 100), Some(hash(1))).await?.is_ok())), 1);

    let set_up = store.winners(async |store, n| {
        store.add_link(hash(n), &link(n, Purpose::Setup, None), 99, at(0)).await?;
        Ok(store.create_user(&UserRecord { operator: true, ..user(n + 200) }, Some(hash(n))).await?.is_ok())
    });
    assert_eq!(set_up, 1);
    Ok(())
}

async fn the_last_admin_and_the_last_operator_stay(store: &Replicas) -> StoreResult<()> {
    let team = WorkspaceId(id(50));
    let alone = WorkspaceId(id(1));
    let join = |n| UserRecord { workspace: team, operator: true, ..user(n) };
    let all = store.winners(async |store, n| Ok(store.create_user(&join(n), None).await?.is_ok()));
    for change in [UserChange::Place { from: team, to: team, admin: false }, UserChange::Operator(false)] {
        assert_eq!(
            store.winners(async |store, n| Ok(store.change_user(uid(n), &change, None).await?.is_ok())),
            all - 1
        );
    }
    let admin = store.members(team, 0, 99).await?.into_iter().find(|member| member.workspace_admin).unwrap();
    assert_eq!(store.delete_user(admin.id, at(0)).await?, Err(Conflict::LastAdmin));

    store.rename_workspace(alone, "Alone").await?;
    assert_eq!(store.workspace(alone).await?.name, "Alone");
    store.change_user(uid(1), &UserChange::Place { from: alone, to: team, admin: false }, None).await?.unwrap();
    store.rename_workspace(alone, "Nobody").await?;
    assert_eq!(store.workspace(alone).await?.name, WorkspaceRecord::default().name);

    assert!(store.is_active(uid(2)).await?);
    store.change_user(uid(2), &UserChange::Suspended(true), None).await?.unwrap();
    assert!(!store.is_active(uid(2)).await? && !store.is_active(uid(9)).await?);
    Ok(())
}

async fn users_are_found_by_the_start_of_their_email_or_domain(store: &Replicas) -> StoreResult<()> {
    for (number, email) in [(3, "a_b@zoo.org"), (4, "axb@example.co"), (5, "é@zoo.org")] {
        store.create_user(&UserRecord { email: email.into(), ..user(number) }, None).await?.unwrap();
    }
    let cases: [(_, _, &[u32]); 7] = [
        ("", 0, &[3, 4, 1, 2, 5]),
        ("", 4, &[5]),
        ("a_", 0, &[3]),
        ("%", 0, &[]),
        ("a\0", 0, &[]),
        ("@example.co", 0, &[4, 1, 2]),
        ("@zoo", 0, &[3, 5]),
    ];
    for (search, offset, expected) in cases {
        let found: Vec<_> = store.find_users(search, offset, 9).await?.iter().map(|user| user.id).collect();
        assert_eq!(found, expected.iter().copied().map(uid).collect::<Vec<_>>(), "{search:?}");
    }
    assert!(store.user_by_email("é@zoo.org").await?.is_some() && store.user_by_email("\0").await?.is_none());
    Ok(())
}

async fn links_are_replaced_bounded_and_lost_with_the_right_to_issue_them(store: &Replicas) -> StoreResult<()> {
    let workspace = WorkspaceId(id(1));
    let holder = Holder::Workspace(WorkspaceId(id(1)));
    let invite = |n, who: u32| link(n, Purpose::Member { email: who.to_string(), workspace, admin: false }, Some(1));
    for number in [1, 2] {
        assert!(store.add_link(hash(number), &invite(number, 0), 1, at(0)).await?);
    }
    assert!(store.link(hash(1)).await?.is_none());
    assert_eq!(store.winners(async |store, n| store.add_link(hash(n), &invite(n, n), 4, at(0)).await), 3);
    assert!(
        !store.withdraw_link(Holder::Service, LinkId(id(2))).await?
            && store.withdraw_link(holder, LinkId(id(2))).await?
    );
    store.sweep(at(99)).await?;
    assert_eq!(store.links_of(holder).await?.len(), 3);
    store.change_user(uid(1), &UserChange::Suspended(true), None).await?.unwrap();
    assert!(store.links_of(holder).await?.is_empty());

    store.add_link(hash(3), &link(3, Purpose::Setup, None), 9, at(0)).await?;
    store.sweep(at(100)).await?;
    assert!(store.link(hash(3)).await?.is_none());
    Ok(())
}

async fn sessions_are_bounded_and_end_with_a_new_password(store: &Replicas) -> StoreResult<()> {
    let live = async || {
        let mut live = Vec::new();
        for number in 1..=5 {
            live.extend(store.session(hash(number)).await?.map(|_| number));
        }
        StoreResult::Ok(live)
    };
    for number in 1..=5 {
        store.add_session(hash(number), &session(number, 1), 4).await?;
    }
    assert_eq!(live().await?, [2, 3, 4, 5]);
    store.sweep(at(102)).await?;
    assert_eq!(store.winners(async |store, _| Ok(store.end_session(hash(3)).await?.is_some())), 1);
    assert_eq!(live().await?, [4, 5]);

    store.add_link(hash(1), &link(1, Purpose::Reset { user: uid(1) }, None), 9, at(0)).await?;
    store
        .change_user(uid(1), &UserChange::Password { hash: "new".into(), keep: Some(TokenId(id(4))) }, None)
        .await?
        .unwrap();
    assert_eq!((live().await?, store.link(hash(1)).await?.is_some()), (vec![4], false));
    Ok(())
}

async fn guesses_are_counted_exactly(store: &Replicas) -> StoreResult<()> {
    assert_eq!(store.winners(async |store, _| Ok(store.count_guess(hash(1), 5, at(0), MINUTE).await?.count <= 5)), 5);
    store.forgive_guesses(hash(1), 2).await?;
    assert_eq!(store.count_guess(hash(1), 5, at(59), MINUTE).await?.count, 4);
    store.sweep(at(60)).await?;
    assert_eq!(store.count_guess(hash(1), 5, at(0), MINUTE).await?.count, 1);
    Ok(())
}

async fn nothing_is_left_of_an_erased_user(store: &Replicas) -> StoreResult<()> {
    for number in [1, 2] {
        store.delete_user(uid(number), at(0)).await?.unwrap();
    }
    populate(store, &sz_mcp::crypto::Vault::new(&sz_mcp::crypto::Key::generate())).await?;
    store.create_user(&UserRecord { operator: true, ..user(3) }, None).await?.unwrap();
    store.delete_user(uid(1), at(0)).await?.unwrap();
    store.finish_erasures(at(1)).await?;
    let left = entries(&backup_of(store).await);
    let kinds: Vec<_> = left.iter().map(|entry| entry.split('"').nth(1).unwrap()).collect();
    assert_eq!(kinds, ["client", "guesses", "registrations", "user"]);
    Ok(())
}
