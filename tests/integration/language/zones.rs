//! `zones`, through the whole gateway.

use serde_json::json;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::assert_mentions;

#[test]
fn a_domain_by_name_path_or_id_includes_its_sub_domains() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let reply = user.run(
        "const all = await zones();
         const {domainId} = all.list.find(zone => zone.domain === 'Harbour Hotels');
         const names = [' harbour HOTELS', domainId, 'Harbour Hotels/Harbour Resorts', 'Administration Domain'];
         const parts = await Promise.all(names.map(domain => zones({domain})));
         return [all.complete, all.list.length, parts.map(part => part.list.length),
                 [...new Set(parts[0].list.map(zone => zone.domain))], Object.keys(all.list[0])]",
    );
    let paths = ["Harbour Hotels", "Harbour Hotels / Harbour Resorts"];
    assert_eq!(reply["result"], json!([true, 57, [6, 6, 3, 57], paths, ["id", "name", "domainId", "domain"]]));
    assert_eq!(json!([reply["warnings"], reply["partial"]]), json!([null, null]));
    for (code, words) in [
        ("zones({domain: 'Harbor Hotel'})", r#"There are \"Harbour Hotels\""#),
        ("zones({domain: undefined})", "domain is undefined"),
        ("zones({name: 'Cork Ofice'})", r#"There are \"Administration Domain / Cork Office\""#),
        ("zones({zone: 'Cork Office'})", "no option zone"),
        ("(await zones({name: 'Cork Office'})).id", ".list[0].id"),
        ("zones('Cork Office')", "zones takes {domain, name}"),
    ] {
        let error = &user.run(&format!("let found;\nfound = await {code};\nreturn found"))["error"];
        assert_mentions(&error["message"], words);
        assert_eq!(error["line"], 2, "{error}");
    }
}

#[test]
fn a_name_that_two_customers_share_picks_neither() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let made = user.result(
        "const ids = [];
         for (const domain of ['Harbour Resorts', 'Maple Schools']) {
           const {domainId} = (await zones({domain})).list[0];
           const login = {apLoginName: 'admin', apLoginPassword: 'Not-a-secret-1'};
           ids.push((await call('POST', '/rkszones', {body: {name: 'Café', domainId, login}})).body.id);
         }
         return ids",
    );
    for code in ["zones({name: 'Café'})", "(await zones()).list.find(zone => zone.name === 'Café')"] {
        let message = &user.run(code)["error"]["message"];
        assert_mentions(message, "Harbour Hotels / Harbour Resorts / Café");
        assert_mentions(message, made[1].as_str().unwrap());
    }
    assert_mentions(&user.run("(await zones()).complete")["warnings"], r#"several zones are called \"Café\""#);
    let picked = user.result(
        "return [(await zones({name: 'cafe\\u0301', domain: 'Harbour Hotels'})).list[0].id,
                 (await zones({name: 'Maple Schools / Café'})).list[0].id,
                 (await zones()).list.find(zone => zone.name === 'Café' && zone.domain === 'Maple Schools').id]",
    );
    assert_eq!(picked, json!([made[0], made[1], made[1]]));
}

#[test]
fn missing_zones_are_told_and_a_controller_without_domains_is_whole() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for (fault, expected) in [
        (Fault::reply(404, "{}").on("/domains"), json!([[45, true], null])),
        (Fault::reply(403, "{}").on("/domains"), json!([[45, false], true])),
        (Fault::reply(403, "{}").on("/rkszones"), json!([[0, false], true])),
    ] {
        simulator.inject(fault);
        let reply = user.run("const {list, complete} = await zones(); [list.length, complete]");
        assert_eq!(json!([reply["result"], reply["partial"]]), expected, "{reply}");
        let by_name = user.run("zones({name: 'Cork Office'})");
        assert_eq!(by_name["error"].is_null(), reply["partial"].is_null(), "{by_name}");
        simulator.clear_faults();
    }
}
