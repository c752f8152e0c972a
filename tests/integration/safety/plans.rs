use serde_json::json;

use super::{rename, start};
use crate::support::app::{READ, WRITE};
use crate::support::assert_mentions;

#[test]
fn a_dry_run_plans_to_the_end_and_sends_and_charges_nothing() {
    let (_app, simulator, user) = start(WRITE);
    let program = "
        const zone = `/rkszones/${(await call({path: '/rkszones'})).body.list[0].id}`;
        const wlan = await call({method: 'POST', path: `${zone}/wlans`, body: {name: 'Event', ssid: 'Event'}});
        const group = await call({method: 'POST', path: `${zone}/wlangroups`, body: {name: 'Hall'}});
        const readBack = await call({path: `${zone}/wlans/${wlan.body.id}`});
        await call({method: 'POST', path: `${zone}/wlangroups/${group.body.id}/members`, body: {id: wlan.body.id}});
        return {dryRun, wlan, readBack: readBack.ok}";
    let before = simulator.digest();
    let reply = user.tool(json!({ "code": program, "dry_run": true }));
    let wlan = json!({ "ok": true, "status": 200, "planned": true, "body": { "id": "planned-1" } });
    assert_eq!(reply["result"], json!({ "dryRun": true, "wlan": wlan, "readBack": true }));
    let plan = reply["calls"]["changes"].as_array().unwrap();
    assert!(plan.len() == 3 && plan.iter().all(|change| change["outcome"] == "planned"), "{plan:?}");
    assert_mentions(&plan[2]["path"], "/wlangroups/planned-2/members");
    assert_eq!(plan[2]["body"], json!({ "id": "planned-1" }));
    assert_eq!((&reply["quota"]["used_today"], simulator.digest()), (&json!(0), before));
    assert!(simulator.requests().iter().all(|request| !request.path.contains("planned")));
    assert!(simulator.requests().iter().any(|request| request.path.ends_with("/rkszones")));

    let reply = user.run(program);
    assert_eq!((&reply["result"]["dryRun"], simulator.counts().changes), (&json!(false), 3));
}

#[test]
fn a_dry_run_meets_the_same_checks() {
    let (app, _simulator, user) = start(WRITE);
    let twice = format!("const change = {}; return [await call(change), await call(change)]", rename("Lobby"));
    let reply = user.tool(json!({ "code": twice, "dry_run": true, "max_changes": 1 }));
    assert_eq!(reply["result"][0]["planned"], true);
    assert_mentions(&reply["result"][1]["message"], "max_changes (1)");

    let reply = app.token(user.id, READ).tool(json!({ "code": twice, "dry_run": true }));
    assert_eq!(reply["result"][0]["error"], "not_permitted");
    assert_eq!(reply["calls"]["changes"][0]["outcome"], "not_sent");

    let without_ssid = "await call({method: 'POST', path: '/rkszones/1/wlans', body: {name: 'Event'}})";
    assert_mentions(&user.tool(json!({ "code": without_ssid, "dry_run": true }))["warnings"], "ssid");
}
