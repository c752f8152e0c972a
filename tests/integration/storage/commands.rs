//! `backup` and `restore`, as an operator runs them.

use std::fs;
use std::time::Duration;

use serde_json::json;
use sz_mcp::accounts::NewToken;
use sz_mcp::model::{Caller, CallerKind, UserChange};

use crate::support::app::{READ, TestApp, User, simulator};
use crate::support::assert_mentions;
use crate::support::client::Client;
use crate::support::postgres::{MASTER_KEY, TestDatabase};
use crate::support::process::{Server, command, finish};

fn management_token(app: &TestApp, user: &User) -> String {
    let token = user.token.clone();
    app.inside(async move |rooms| {
        let caller = rooms.accounts.authenticate(&token).await.unwrap().unwrap();
        let maker = Caller { kind: CallerKind::Session, ..caller };
        let new = NewToken { label: "backups".into(), management: true, ..NewToken::default() };
        rooms.accounts.create_personal_token(&maker, new).await.unwrap().0.expose().to_owned()
    })
}

#[test]
fn an_operator_moves_a_running_gateway_from_sled_to_postgresql_and_back_and_nobody_signs_in_again() {
    let app = TestApp::on_sled(|settings| settings.master_key = Some(MASTER_KEY.into()));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let folder = tempfile::tempdir().unwrap();
    let program = "return [(await call({path: '/rkszones'})).status, (await list_tags()).count]";
    let expected = user.result(program);
    let manager = management_token(&app, &user);
    let file = folder.path().join("copy");
    assert_eq!(expected[0], json!(200));
    let ask =
        |token: &str| finish(command(&["backup"]).arg(&file).env("SZMCP_URL", &app.url).env("SZMCP_TOKEN", token), "");
    assert_mentions(ask(&manager).2, "for the gateway's operators");
    let id = user.id;
    app.inside(async move |rooms| {
        rooms.services.store.change_user(id, &UserChange::Operator(true), None).await.unwrap().unwrap()
    });
    assert_mentions(ask(&user.token).2, "management rights");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "a refusal leaves no file");
    assert_mentions(
        finish(command(&["backup", "-", "--data-dir"]).arg(&app.settings.data_dir), "").2,
        "a gateway is using",
    );
    assert_mentions(ask(&manager).2, "Wrote");
    drop(app);

    let serves = |serve: &mut std::process::Command| {
        let server = Server::start(serve.env("SZMCP_CONTROLLERS__ALLOW", r#"["127.0.0.1/32"]"#));
        assert_eq!(Client::new(server.fact("url"), &user.token).result(program), expected);
    };
    let database = TestDatabase::create();
    let data_dir = folder.path().join("data");
    assert_mentions(finish(command(&["restore"]).arg(&file).envs(database.variables()), "").2, "Restored");
    serves(command(&["serve", "--data-dir"]).arg(&data_dir).envs(database.variables()));
    assert!(!data_dir.exists(), "with a database, nothing is written to data_dir");

    let (_, backup, _) = finish(command(&["backup", "-", "--direct"]).envs(database.variables()), "");
    let restore = |keys: &[(&str, &str)]| {
        finish(command(&["restore", "-", "--data-dir"]).arg(&data_dir).envs(keys.to_vec()), &backup).2
    };
    assert_mentions(restore(&[]), "set master_key or master_key_file");
    assert_mentions(restore(&[("SZMCP_MASTER_KEY", MASTER_KEY)]), "Restored");
    let new_key = "cd".repeat(32);
    let rotation = [("SZMCP_MASTER_KEY", new_key.as_str()), ("SZMCP_PREVIOUS_MASTER_KEY", MASTER_KEY)];
    serves(command(&["serve", "--data-dir"]).arg(&data_dir).envs(rotation));
    serves(command(&["serve", "--data-dir"]).arg(&data_dir).env("SZMCP_MASTER_KEY", &new_key));
    assert_mentions(finish(command(&["backup"]).arg(&file).arg("--data-dir").arg(&data_dir), "").2, "Wrote");
    assert_eq!(simulator.counts().logons, 1, "the ticket came along");
}

#[test]
fn a_settings_file_asks_for_a_direct_backup_only_on_the_command_line() {
    let folder = tempfile::tempdir().unwrap();
    let data_dir = folder.path().join("data");
    let file = folder.path().join("settings.toml");
    fs::write(&file, format!("data_dir = {data_dir:?}")).unwrap();
    drop(Server::start(command(&["serve", "--config"]).arg(&file)));
    assert_mentions(finish(command(&["backup", "-", "--config"]).arg(&file), "").1, "data_key");
    assert_mentions(finish(command(&["backup", "-", "--direct"]).env("SZMCP_CONFIG", &file), "").1, "data_key");
    assert_mentions(finish(command(&["backup", "-"]).env("SZMCP_CONFIG", &file), "").2, "SZMCP_");
}

#[test]
fn a_restore_lists_what_works_again_and_is_in_the_operator_s_audit_log() {
    let app = TestApp::on_sled(|settings| settings.master_key = Some(MASTER_KEY.into()));
    let [operator, suspended_before, suspended_after] = [(); 3].map(|()| app.user_without_controller(READ));
    let change = |id, change| {
        app.inside(async move |rooms| rooms.services.store.change_user(id, &change, None).await.unwrap().unwrap())
    };
    change(operator.id, UserChange::Operator(true));
    change(suspended_before.id, UserChange::Suspended(true));
    let folder = tempfile::tempdir().unwrap();
    let manager = management_token(&app, &operator);
    app.clock.advance(Duration::from_secs(3600));
    let backup = finish(command(&["backup", "-"]).env("SZMCP_URL", &app.url).env("SZMCP_TOKEN", manager), "").1;
    let taken = &operator.send("GET", "/api/v1/audit?kind=backup_taken", &[], "").json()["results"][0]["at"];
    let taken = taken.as_str().unwrap()[..19].replace('T', " ");
    let id = suspended_after.id;
    let token = app.inside(async move |rooms| rooms.services.store.tokens_of(id).await.unwrap().remove(0));
    let email = change(id, UserChange::Suspended(true)).email;

    let database = TestDatabase::create();
    let on_sled = [("SZMCP_MASTER_KEY", MASTER_KEY.to_owned())];
    for variables in [&on_sled[..], &database.variables()] {
        let on_store = |arguments: &[&str]| {
            let mut command = command(arguments);
            command.envs(variables.to_vec()).env("SZMCP_DATA_DIR", folder.path());
            command
        };
        let (succeeded, list, said) = finish(&mut on_store(&["restore", "-"]), &backup);
        assert!(succeeded, "{said}");
        assert_mentions(
            &said,
            &format!("since {taken} UTC are undone. In force again: accounts 2, tokens and clients 3"),
        );
        assert_mentions(&list, &format!("{email}\taccount\t{id}\tuser"));
        assert_mentions(&list, &format!("{email}\ttoken\t{}\tread\ttest\n", token.id));
        assert!(list.lines().count() == 5 && !list.contains(&suspended_before.id.to_string()), "{list}");

        let server = Server::start(&mut on_store(&["serve"]));
        let events =
            Client::new(server.fact("url"), &operator.token).send("GET", "/api/v1/audit?kind=backup_restored", &[], "");
        let [event] = &events.json()["results"].as_array().unwrap().clone()[..] else { panic!("{}", events.text) };
        assert_mentions(&said, event["detail"].as_str().unwrap());
    }
}
