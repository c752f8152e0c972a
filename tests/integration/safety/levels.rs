use serde_json::json;
use sz_mcp::model::{Access, Level};
use sz_mcp::simulator::Fault;

use super::{AP, assert_refused, rename, start};
use crate::support::app::{EVERYTHING, READ, WRITE};
use crate::support::assert_mentions;

const ADMIN: Access = Access { level: Level::Admin, secrets: false };

#[test]
fn each_level_may_do_its_own_and_is_told_where_to_get_more() {
    let (app, simulator, reader) = start(READ);
    let writer = app.token(reader.id, WRITE);
    let admin = app.token(reader.id, ADMIN);
    assert_eq!(reader.call(json!({ "method": "POST", "path": "/alert/alarm/list", "body": {} }))["status"], 200);
    assert_refused(&reader, rename("Lobby"), "needs write access, and this token has read");
    assert_refused(&reader, rename("Lobby"), &format!("{}/connect", app.url));
    assert_eq!(simulator.counts().attempted_changes, 0);

    let login = json!({ "apLoginName": "admin", "apLoginPassword": "Long-enough-1" });
    let zone =
        writer.call(json!({ "method": "POST", "path": "/rkszones", "body": { "name": "Annex", "login": login } }));
    let delete = json!({ "method": "DELETE", "path": format!("/rkszones/{}", zone["body"]["id"].as_str().unwrap()) });
    assert_refused(&writer, delete.clone(), "needs admin access, and this token has write");
    assert_refused(&writer, json!({ "method": "POST", "path": "/configuration/backup" }), "needs admin");
    assert_eq!(admin.call(delete)["status"], 204);
    assert_eq!(simulator.counts().attempted_changes, 2);

    let backups_elsewhere = json!({ "method": "POST", "path": "/ftps", "body": {} });
    assert_refused(&writer, backups_elsewhere.clone(), "needs admin access with secrets");
    assert_refused(&admin, backups_elsewhere.clone(), "needs secrets");
    let everything = app.token(reader.id, EVERYTHING);
    assert_eq!(everything.call(backups_elsewhere)["status"], 404);
    assert_refused(&everything, json!({ "method": "DELETE", "path": "/serviceTicket" }), "logs on and off by itself");
}

#[test]
fn no_spelling_gets_a_request_past_its_level() {
    let (app, simulator, reader) = start(READ);
    let writer = app.token(reader.id, WRITE);
    let program = r#"
        const spellings = path => [
            path, path.toUpperCase(), path.toLowerCase(), path.slice(1), `${path}/`, ` ${path} `, `${path}.json`,
            path.replaceAll("/", "//"), path.replace(/[a-z]/g, letter => "%" + letter.charCodeAt(0).toString(16)),
            path.replace(/[a-z]/, letter => "%25" + letter.charCodeAt(0).toString(16)), path.replaceAll("/", "%2F"),
            `${path};a=b`, path.replace(/\w\//, "$&;/"), `${path}?a=/query/`, `${path}#/query/`, `${path}%20`,
            `${path}%00`, `/query/..${path}`, `/query/%2e%2e${path}`, `/query/..;${path}`, `/.${path}`,
            `/v13_1${path}`, `/wsg/api/public/v13_1${path}`, path.replaceAll("/", "\\"),
        ];
        const requests = input.flatMap(([method, path]) => [
            ...spellings(path).flatMap(path => [method, method.toLowerCase(), ` ${method} `].map(method => ({method, path}))),
            {method: "GET", path, query: {_method: method}},
            {method: "POST", path: "/query/ap", files: {}, body: {_method: method}},
        ]);
        const passed = [];
        for (const request of requests) {
            const {error} = await call(request);
            if (error !== "not_permitted" && error !== "invalid_request") passed.push(request);
        }
        return {tried: requests.length, passed};"#;
    let changes = json!([["PUT", format!("{AP}/reboot")], ["GET", "/apRules/priorityUp/1"], ["POST", "/aps/move"]]);
    let cluster = json!([["DELETE", "/rkszones/1"], ["POST", "/restart"], ["POST", "/configuration/backup"]]);
    for (client, input) in [(&*reader, changes), (&writer, cluster)] {
        let reply = client.tool(json!({ "code": program, "input": input }));
        assert_eq!(reply["result"], json!({ "tried": 3 * 74, "passed": [] }), "{}", reply["error"]);
    }
    let is_setup = |path: &str| ["serviceTicket", "apiInfo", "openapi"].iter().any(|end| path.ends_with(end));
    assert_eq!(simulator.requests().into_iter().find(|request| !is_setup(&request.path)), None);
}

#[test]
fn max_changes_stops_a_loop_also_when_its_calls_race() {
    let (_app, simulator, user) = start(WRITE);
    let program = format!(
        "const replies = await Promise.all(Array.from({{length: 110}}, () => call({})));
         return [replies.filter(reply => reply.ok).length, replies.at(-1).message]",
        rename("Lobby")
    );
    let result = user.result(&program);
    assert_eq!((&result[0], simulator.counts().attempted_changes), (&json!(100), 100));
    assert_mentions(&result[1], "max_changes (100)");
    for (most, sent) in [(0, 0), (3, 3), (10_000, 110)] {
        assert_eq!(user.tool(json!({ "code": program, "max_changes": most }))["result"][0], sent);
    }
    assert_eq!(user.tool(json!({ "code": program, "max_changes": 10_001 }))["error"]["code"], "invalid_arguments");
}

#[test]
fn a_long_list_of_changes_gives_way_to_counts_and_keeps_what_went_wrong() {
    let (_app, simulator, user) = start(WRITE);
    simulator.inject(Fault::DropAfter.on("/aps").method("PATCH").after(250).times(1));
    simulator.inject(Fault::reply(422, "{}").on("/aps").method("PATCH").after(260).times(1));
    let program = format!("await Promise.all(Array.from({{length: 305}}, () => call({})))", rename("Lobby"));
    let calls = &user.tool(json!({ "code": program, "max_changes": 300 }))["calls"];
    let counts = json!([
        { "outcome": "done", "status": 204, "count": 298 },
        { "outcome": "rejected", "status": 422, "count": 1 },
        { "outcome": "unknown", "count": 1 },
        { "outcome": "not_sent", "count": 5 },
    ]);
    assert_eq!(calls["change_counts"], counts);
    let listed = calls["changes"].as_array().unwrap();
    assert!(listed.len() < 300);
    assert_eq!(
        [&listed[0]["outcome"], &listed[1]["status"], &listed[2]["outcome"]],
        [&json!("unknown"), &json!(422), &json!("not_sent")]
    );
}
