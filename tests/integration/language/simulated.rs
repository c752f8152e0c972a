//! `paginate` and the built-ins through the whole gateway: a confined worker, and the simulator.

use std::time::Duration;

use serde_json::json;
use sz_mcp::simulator::{Fault, HasMore, Options, Simulator};

use crate::support::app::{READ, TestApp, User, WRITE};

fn network() -> Simulator {
    Simulator::start(Options { aps: 250, clients: 600, ..Options::default() }).unwrap()
}

fn with_reader(test: impl FnOnce(&Simulator, &User)) {
    let app = TestApp::start();
    let simulator = network();
    test(&simulator, &app.user(&simulator, READ));
}

#[test]
fn every_row_comes_once_under_each_quirk() {
    let code = "const lists = [
          [{path: '/aps'}, 'mac'], [{path: '/query/ap'}, 'apMac'], [{path: '/query/client'}, 'clientMac'],
          [{method: 'POST', path: '/switch', surface: 'switchm'}, 'id'],
          [{method: 'POST', path: '/switch/ports/details', surface: 'switchm'}, 'id']];
        return Promise.all(lists.map(async ([request, key]) => {
          const {list, totalCount, complete, message} = await paginate(request, {fields: [key]});
          const distinct = new Set(list.map(row => row[key])).size;
          return complete && distinct === list.length && distinct === totalCount ? distinct : {request, message, distinct};
        }))";
    with_reader(|simulator, user| {
        let expected = user.result(code);
        assert_eq!(expected.as_array().unwrap()[..4], [250, 250, 600, 12], "{expected}");
        assert!(expected[4].as_u64() > Some(200), "{expected}");
        for (cap, has_more, counts_page) in
            [(100, HasMore::Always, false), (7, HasMore::Never, true), (12, HasMore::Always, true)]
        {
            simulator.cap_page_size(Some(cap));
            simulator.set_has_more(has_more);
            simulator.count_switch_pages_only(counts_page);
            assert_eq!(user.result(code), expected, "pages of {cap}");
        }
    });
}

#[test]
fn a_poisoned_ap_costs_only_its_page() {
    with_reader(|simulator, user| {
        let macs = user.result("(await paginate('/query/ap')).list.map(ap => ap.apMac)");
        let code = "const r = await paginate({path: '/query/ap', body: {limit: 50}}, {fields: ['apMac']});
                    return [r.list.length, r.totalCount, r.complete, r.failedPages.map(failed => failed.page)]";
        for (row, page) in [(0, 1), (120, 3)] {
            simulator.poison_ap(macs[row].as_str());
            assert_eq!(user.result(code), json!([200, 250, false, [page]]));
        }
    });
}

#[test]
fn following_the_sub_domains_finds_every_zone_that_has_an_ap() {
    let code = "const top = await paginate('/rkszones');
        const below = await Promise.all(top.subdomains.map(({id}) => paginate('/rkszones?domainId=' + id)));
        const ids = lists => new Set(lists.flatMap(zones => zones.list.map(zone => zone.id)));
        const used = new Set((await paginate('/aps')).list.map(ap => ap.zoneId));
        return [top.complete, used.isSubsetOf(ids([top])), used.isSubsetOf(ids([top, ...below]))]";
    with_reader(|_, user| assert_eq!(user.result(code), json!([false, false, true])));
}

#[test]
fn sub_domains_are_listed_on_request_and_a_failure_among_them_is_told() {
    let code = "const r = await paginate('/rkszones', {subdomains: true, fields: ['id']});
                return [new Set(r.list.map(zone => zone.id)).size, r.totalCount, r.ok, r.complete]";
    with_reader(|simulator, user| {
        let reply = user.run(code);
        assert_eq!(json!([reply["result"], reply["warnings"]]), json!([[57, 57, true, true], null]));
        for (fault, expected) in [
            (Fault::reply(403, "{}").on("/rkszones").after(1), json!([54, null, false, false])),
            (Fault::reply(403, "{}").on("/domains"), json!([45, null, true, false])),
            (Fault::reply(404, "{}").on("/domains"), json!([45, 45, true, true])),
        ] {
            simulator.inject(fault.times(1));
            assert_eq!(user.result(code), expected);
        }
        assert_eq!(user.run("paginate('/aps', {subdomains: true})")["error"]["code"], "runtime_error");
    });
}

#[test]
fn only_a_failure_that_paginate_cannot_overcome_makes_the_run_partial() {
    let code = "(await paginate({path: '/query/ap', body: {limit: 100}}, {fields: ['apMac']})).list.length";
    with_reader(|simulator, user| {
        let verdict = |code| {
            let reply = user.run(code);
            json!([reply["result"], reply["partial"], reply["calls"]["failed"].as_array().map(Vec::len)])
        };
        for (fault, expected) in [
            (Fault::reply(400, "{}").on("/query/ap").times(1), json!([250, null, null])),
            (Fault::reply(503, "{}").on("/query/ap").after(1).times(2), json!([250, null, null])),
            (Fault::reply(200, "<html></html>").on("/query/ap").after(1).times(1), json!([250, null, null])),
            (Fault::Truncate.on("/query/ap").times(1), json!([250, null, null])),
            (Fault::reply(503, "{}").on("/query/ap").times(2), json!([0, true, 1])),
        ] {
            simulator.inject(fault);
            assert_eq!(verdict(code), expected);
        }
        assert_eq!(
            verdict("(await paginate({path: '/rkszones/x/wlans', expect: [403]})).ok"),
            json!([false, null, null])
        );
        assert_eq!(verdict("(await paginate('/query/ap', {fields: ['name']})).complete"), json!([false, true, null]));
    });
}

#[test]
fn a_page_that_stalls_costs_only_itself() {
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(7));
    let simulator = network();
    let user = app.user(&simulator, READ);
    user.result("call('/aps?listSize=1')");
    simulator.inject(Fault::Stall(Duration::from_secs(60)).on("/aps").after(2).times(1));
    let reply =
        user.run("const r = await paginate('/aps?listSize=50'); [r.list.length, r.complete, r.failedPages.length]");
    assert_eq!(reply["result"], json!([200, false, 1]), "{reply}");
    assert_eq!(reply["warnings"].as_array().unwrap().len(), 1, "{reply}");
    assert_eq!(user.result("(await paginate('/aps?listSize=50')).complete"), true);
}

#[test]
fn a_request_that_changes_something_is_not_paged() {
    let app = TestApp::start();
    let simulator = network();
    let listing = app.user(&simulator, WRITE).result("paginate({path: '/rkszones', body: {name: 'Again'}})");
    assert_eq!((&listing["error"], &listing["complete"]), (&json!("invalid_request"), &json!(false)), "{listing}");
    assert!(simulator.changes().is_empty());
}

#[test]
fn a_list_too_slow_for_the_run_comes_back_in_part() {
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(7));
    let simulator = network();
    let user = app.user(&simulator, READ);
    user.result("call('/aps?listSize=1')");
    simulator.set_latency(Duration::from_millis(200));
    let reply = user.run("const {list, complete} = await paginate('/aps?listSize=1'); [list.length > 0, complete]");
    assert_eq!(reply["result"], json!([true, false]), "{reply}");
    assert!(reply["warnings"][0].as_str().unwrap().contains("time was nearly up"), "{reply}");
}

#[test]
fn the_built_ins_need_nothing_that_confinement_forbids() {
    let code = "[new Date(0).toLocaleString('en-GB', {timeZone: 'Asia/Tokyo'}), (1234.5).toLocaleString(),
        'ap-2'.localeCompare('ap-10', 'en', {numeric: true}), new URL('http://bücher.example').host,
        crypto.randomUUID().length]";
    let expected = json!(["01/01/1970, 09:00:00", "1,234.5", -1, "xn--bcher-kva.example", 36]);
    with_reader(|_, user| assert_eq!(user.result(code), expected));
}
