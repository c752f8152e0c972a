//! `paginate` against each paging style and fault in the controller's notes, played by a closure.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sz_mcp::engine::frame::Kind;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, simulator};
use crate::support::engine::{Answer, Outcome, TestEngine};

const STYLES: [&str; 5] = [
    "{path: '/aps'}",
    "{method: 'post', path: '/query/ap', body: {filters: [], page: 1}}",
    "{path: '/query/ap'}",
    "{path: '/byPage', surface: 'switchm'}",
    "{path: '/byPage?limit=400'}",
];

/// Turns an honest reply into a controller's.
type Quirk = fn(Value) -> Value;

#[derive(Clone, Copy)]
struct List {
    total: u64,
    cap: u64,
    ignores_paging: bool,
    /// The page that holds this row fails.
    bad_row: Option<u64>,
    quirk: Quirk,
}

const HONEST: List = List { total: 2_500, cap: u64::MAX, ignores_paging: false, bad_row: None, quirk: |reply| reply };

fn refusal(status: u16) -> Answer {
    Answer::Reply(json!({"ok": false, "status": status}), br#"{"message":"refused"}"#.into())
}

impl List {
    fn answer(&self, request: &Value) -> Answer {
        assert_eq!(request["readOnly"], true);
        let paging = &request[if request["method"] == "POST" { "body" } else { "query" }];
        let number = |name: &str| paging[name].as_u64().unwrap_or_else(|| panic!("no {name} in {request}"));
        let (first, size) = match request["path"].as_str().unwrap() {
            _ if self.ignores_paging => (0, self.cap),
            "/aps" | "/rkszones" | "/domains" => (number("index"), number("listSize").min(self.cap)),
            _ => ((number("page") - 1) * number("limit").min(self.cap), number("limit").min(self.cap)),
        };
        let range = first.min(self.total)..first.saturating_add(size).min(self.total);
        if self.bad_row.is_some_and(|row| range.contains(&row)) {
            return refusal(500);
        }
        // These rows have no `apMac`, so nothing tells them apart.
        let only_status = paging["attributes"] == json!(["status", "apMac"]);
        let row = |id| if only_status { json!({"status": "Online"}) } else { json!({"id": id, "status": "Online"}) };
        let reply = json!({"totalCount": self.total, "hasMore": range.end < self.total, "list": Value::from_iter(range.map(row))});
        Answer::ok((self.quirk)(reply).to_string())
    }

    /// The outcome, and the requests that were made.
    fn run(&self, code: &str) -> (Outcome, Vec<Value>) {
        let mut requests = Vec::new();
        let outcome = engine().run_with(code, |_, request| {
            requests.push(request.clone());
            self.answer(&request)
        });
        (outcome, requests)
    }
}

fn engine() -> TestEngine {
    let mut engine = TestEngine::default();
    engine.start.result_characters = 1_000_000;
    engine
}

fn with(mut reply: Value, name: &str, value: Value) -> Value {
    reply[name] = value;
    reply
}

fn ids(listing: &Value) -> Vec<u64> {
    listing["list"].as_array().unwrap().iter().map(|row| row["id"].as_u64().unwrap()).collect()
}

#[test]
fn every_style_gives_every_row_once_whatever_the_envelope_claims() {
    let quirks: [(&str, Quirk); 8] = [
        ("honest", |reply| reply),
        ("always more", |reply| with(reply, "hasMore", true.into())),
        ("never more", |reply| with(reply, "hasMore", false.into())),
        ("wrapped", |reply| json!({"success": true, "error": null, "data": reply})),
        ("no total", |reply| json!({"list": reply["list"]})),
        ("unfiltered total", |reply| with(reply, "rawDataTotalCount", 9_999.into())),
        ("null for none", |reply| if reply["list"] == json!([]) { with(reply, "list", Value::Null) } else { reply }),
        ("count of this reply", |reply| {
            let count = reply["list"].as_array().unwrap().len();
            json!({"totalCount": count, "rawDataTotalCount": reply["totalCount"], "hasMore": true, "list": reply["list"]})
        }),
    ];
    let mut engine = engine();
    for (name, quirk) in quirks {
        for (total, cap) in [(0, 1_000), (7, 1_000), (1_000, 1_000), (1_001, 1_000), (90, 30), (250, 20)] {
            for style in STYLES {
                let list = List { total, cap, quirk, ..HONEST };
                let outcome = engine.run_with(&format!("paginate({style})"), |_, request| list.answer(&request));
                let listing = outcome.value();
                let case = format!("{name}, {total} by {cap}, {style}: {:?}", outcome.warnings);
                assert!(ids(&listing).into_iter().eq(0..total), "{case}");
                assert_eq!(
                    json!([listing["ok"], listing["complete"], listing["totalCount"]]),
                    json!([true, true, total]),
                    "{case}"
                );
                assert!(outcome.warnings.is_empty(), "{case}");
            }
        }
    }
}

#[test]
fn no_request_is_wasted_on_an_honest_list() {
    for (total, expected) in [(0, 1), (7, 1), (2_000, 2), (2_500, 3)] {
        assert_eq!(List { total, ..HONEST }.run("paginate('/aps')").1.len(), expected);
    }
    let (outcome, requests) = List { total: 3, quirk: |reply| reply["list"].clone(), ..HONEST }.run("paginate('/aps')");
    assert_eq!((ids(&outcome.value()), requests.len()), (vec![0, 1, 2], 1));
}

#[test]
fn ten_pages_are_asked_for_together_and_no_more_until_the_first_is_taken() {
    let mut engine = engine();
    let list = List { total: 30, cap: 2, ..HONEST };
    engine.begin("await paginate('/aps', {}, {onPage: rows => console.log(rows[0].id)})");
    let question = |engine: &mut TestEngine| {
        let (header, _, body) = engine.receive();
        assert_eq!(header.kind, Kind::Ask, "{body}");
        (header.id, list.answer(&serde_json::from_str(&body).unwrap()))
    };
    let (id, answer) = question(&mut engine);
    engine.answer(id, answer);
    assert_eq!(engine.receive().2, "0");
    let together: Vec<_> = (0..10).map(|_| question(&mut engine)).collect();
    together.into_iter().rev().for_each(|(id, answer)| engine.answer(id, answer));
    assert!((1..=10).all(|page| engine.receive().2 == (page * 2).to_string()));
}

#[test]
fn a_failed_page_is_named_and_the_others_are_kept() {
    for (bad_row, page) in [(5, 1), (1_005, 2), (2_005, 3)] {
        let (outcome, _) = List { bad_row: Some(bad_row), ..HONEST }.run("paginate('/query/ap')");
        let listing = outcome.value();
        assert!(ids(&listing).into_iter().eq((0..2_500).filter(|id| id / 1_000 + 1 != page)));
        assert_eq!(listing["failedPages"], json!([{"page": page, "status": 500, "message": "refused"}]));
        assert_eq!(json!([listing["ok"], listing["complete"], listing["totalCount"]]), json!([false, false, 2_500]));
        assert!(outcome.warnings[0].contains(&format!("page {page} (500) failed")), "{:?}", outcome.warnings);
    }
}

#[test]
fn a_refusal_comes_back_as_call_gives_it_and_a_dead_controller_is_left_alone() {
    let listing = engine().run_with("paginate('/aps')", |_, _| refusal(403)).value();
    assert_eq!(
        json!([listing["ok"], listing["complete"], listing["status"], listing["body"]]),
        json!([false, false, 403, {"message": "refused"}])
    );
    let listing = engine().run_with("paginate('/aps')", |_, _| Answer::ok(r#"{"id":1}"#)).value();
    assert!(listing["ok"] == false && listing["message"].as_str().unwrap().contains("no list"));

    let mut asked = 0;
    let outcome = engine().run_with("paginate('/aps')", |_, request| {
        asked += 1;
        if asked == 1 { List { cap: 10, ..HONEST }.answer(&request) } else { refusal(503) }
    });
    assert!(asked <= 16 && outcome.value()["complete"] == false && outcome.warnings.len() == 1);
}

#[test]
fn a_partial_list_is_never_called_complete() {
    let shifting: Quirk =
        |reply| if reply["hasMore"] == true { reply } else { with(reply, "totalCount", 2_499.into()) };
    for (list, rows, reason) in [
        (List { ignores_paging: true, cap: 100, ..HONEST }, 100, "ignores paging"),
        (List { quirk: |reply| with(reply, "totalCount", 50_000.into()), ..HONEST }, 2_500, "fewer rows"),
        (List { quirk: shifting, ..HONEST }, 2_500, "changed while"),
    ] {
        let (outcome, _) = list.run("paginate('/aps')");
        assert_eq!((ids(&outcome.value()).len(), &outcome.value()["complete"]), (rows, &json!(false)), "{reason}");
        assert!(outcome.warnings.len() == 1 && outcome.warnings[0].contains(reason), "{:?}", outcome.warnings);
    }
    let (outcome, _) = List { ignores_paging: true, ..HONEST }.run("paginate('/aps')");
    assert_eq!((ids(&outcome.value()).len(), &outcome.value()["complete"]), (2_500, &json!(true)));
}

#[test]
fn it_stops_while_there_is_time_to_return() {
    let mut engine = engine();
    engine.start.wall_clock_ms = 3_000;
    let outcome = engine.run_with("paginate('/aps')", |_, request| {
        std::thread::sleep(Duration::from_millis(300));
        List { cap: 10, ..HONEST }.answer(&request)
    });
    assert!((10..=100).contains(&ids(&outcome.value()).len()) && outcome.value()["complete"] == false);
    assert!(outcome.warnings.len() == 1 && outcome.warnings[0].contains("time was nearly up"));
}

#[test]
fn max_asks_for_no_more_than_it_needs() {
    for (max, rows, requests, complete) in
        [(5, 5, 1, false), (1_200, 1_200, 2, false), (2_500, 2_500, 3, true), (9_000, 2_500, 3, true)]
    {
        let (outcome, made) = HONEST.run(&format!("paginate({{path: '/aps'}}, {{max: {max}}})"));
        let listing = outcome.value();
        assert_eq!(
            (ids(&listing).len(), made.len(), &listing["complete"], &listing["totalCount"]),
            (rows, requests, &json!(complete), &json!(2_500))
        );
    }
}

#[test]
fn fields_keeps_those_columns_and_asks_a_query_for_them() {
    let (outcome, requests) = HONEST.run("paginate({path: '/query/ap'}, {fields: ['status']})");
    assert_eq!(
        (&outcome.value()["list"], &outcome.value()["complete"]),
        (&json!(vec![json!({"status": "Online"}); 2_500]), &json!(true))
    );
    assert_eq!(requests[0]["body"]["attributes"], json!(["status", "apMac"]));

    let (outcome, requests) = HONEST.run("paginate({path: '/aps', fields: ['id']})");
    assert_eq!((&outcome.value()["list"][1], requests[0].get("body")), (&json!({"id": 1}), None));

    let outcome = engine().run_with("paginate({path: '/query/ap'}, {fields: ['id']})", |_, request| {
        if request["body"].get("attributes").is_some() { refusal(400) } else { HONEST.answer(&request) }
    });
    assert!(ids(&outcome.value()).into_iter().eq(0..2_500));
}

#[test]
fn a_controller_that_leaves_out_the_columns_is_asked_for_whole_rows() {
    for narrow in [json!({}), json!({"status": "Online"}), json!({"id": null, "status": null})] {
        let outcome = engine().run_with("paginate('/things/query', {}, {fields: ['id', 'status']})", |_, request| {
            match request["body"].get("attributes") {
                Some(_) => Answer::ok(json!({"totalCount": 2_500, "list": vec![&narrow; 1_000]}).to_string()),
                None => HONEST.answer(&request),
            }
        });
        assert!(ids(&outcome.value()).into_iter().eq(0..2_500), "{narrow}");
        assert!(outcome.value()["complete"] == true && outcome.warnings.is_empty(), "{narrow}");
    }
}

#[test]
fn a_column_that_no_row_has_is_a_fault_unless_the_swagger_declares_it() {
    for (column, complete, words) in
        [("state", false, "no row has state. Rows have id, status"), ("note", true, "no row has a value for note")]
    {
        let code = format!("paginate('/aps', {{}}, {{fields: ['id', '{column}']}})");
        let outcome = engine().run_with(&code, |name, request| match name {
            "call" => HONEST.answer(&request),
            _ => Answer::Value(json!({"responses": {"200": {"schema": {"properties": {
                "state": {},
                "list": {"items": {"properties": {"note": {}}}},
            }}}}})),
        });
        assert_eq!(outcome.value()["complete"], complete);
        assert!(outcome.warnings.len() == 1 && outcome.warnings[0].contains(words), "{:?}", outcome.warnings);
    }
}

#[test]
fn only_the_members_of_a_row_count_as_declared() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    simulator.inject(Fault::reply(200, r#"{"totalCount":1,"list":[{"apMac":"a"}]}"#).on("/query/ap"));
    for (column, complete) in [("deviceName", true), ("totalCount", false), ("list", false)] {
        let code = format!("(await paginate('/query/ap', {{}}, {{fields: ['{column}']}})).complete");
        assert_eq!(user.run(&code)["result"], complete, "{column}");
    }
}

/// A list of 5,000 whose rows are `row(page, place)`, cut to the columns that were asked for.
fn shifting(code: &str, row: impl Fn(u64, u64) -> Value) -> Outcome {
    engine().run_with(code, |_, request| {
        let page = request["body"]["page"].as_u64().unwrap();
        let mut rows: Vec<_> = (0..1_000).map(|place| row(page, (page - 1) * 1_000 + place)).collect();
        if let Some(columns) = request["body"]["attributes"].as_array() {
            for row in &mut rows {
                row.as_object_mut().unwrap().retain(|name, _| columns.contains(&json!(name)));
            }
        }
        Answer::ok(json!({"totalCount": 5_000, "hasMore": page < 5, "list": rows}).to_string())
    })
}

#[test]
fn rows_that_shift_under_a_steady_total_are_noticed_and_given_once() {
    for (path, identity) in [("/query/ap", "apMac"), ("/query/client", "clientMac"), ("/things/query", "id")] {
        for options in
            ["{}", "{fields: ['rx']}", "{body: {attributes: ['rx']}}", "{body: {attributes: ['tx']}, fields: ['rx']}"]
        {
            for (shift, words) in [(300, "1200 rows came twice"), (24, "96 rows came twice")] {
                let code = format!(
                    "const {{list, complete, changed}} = await paginate('{path}', {options});
                     return [list.length, new Set(list.map(row => row.rx)).size, complete, changed ?? null]"
                );
                let outcome = shifting(&code, |page, place| {
                    let number = place - (page - 1) * shift;
                    json!({identity: format!("row-{number}"), "rx": number})
                });
                let rows = 5_000 - 4 * shift;
                assert_eq!(outcome.value(), json!([rows, rows, false, null]), "{path} {options}");
                assert!(outcome.warnings[0].contains(words), "{:?}", outcome.warnings);
            }
        }
    }
}

#[test]
fn shifted_rows_are_noticed_when_narrow_rows_lack_their_identity_or_a_page_has_one_twice() {
    for (options, has_twin) in
        [("{fields: ['rx']}", false), ("{body: {attributes: ['rx']}}", false), ("{fields: ['rx']}", true)]
    {
        let code = format!("const {{list, complete}} = await paginate('/query/ap', {options}); [list[0], complete]");
        let outcome = engine().run_with(&code, |_, request| {
            let first = (request["body"]["page"].as_u64().unwrap() - 1) * 700;
            let is_narrow = !has_twin && request["body"].get("attributes").is_some();
            let rows = (first..first + 1_000).map(|rx| match is_narrow {
                true => json!({"rx": rx}),
                false => json!({"rx": rx, "apMac": rx.max(has_twin.into())}),
            });
            Answer::ok(json!({"totalCount": 5_000, "list": Value::from_iter(rows)}).to_string())
        });
        assert_eq!(outcome.value(), json!([{"rx": 0}, false]), "{options}");
        assert!(outcome.warnings[0].contains("1200 rows came twice"), "{:?}", outcome.warnings);
    }
}

#[test]
fn a_few_rows_may_be_missing_only_if_the_total_moved() {
    for (growth, changed) in [(0, Value::Null), (1, json!(true))] {
        let outcome = engine().run_with("paginate('/things/query')", |_, request| {
            let page = request["body"]["page"].as_u64().unwrap() - 1;
            let rows = Value::from_iter((0..1_000).map(|place| json!({"id": page * 998 + place})));
            Answer::ok(json!({"totalCount": 2_998 + page * growth, "list": rows}).to_string())
        });
        assert_eq!(json!([outcome.value()["complete"], outcome.value()["changed"]]), json!([false, changed]));
    }
}

#[test]
fn a_short_page_past_a_low_total_does_not_end_the_list() {
    let quirk: Quirk = |mut reply| {
        reply["list"].as_array_mut().unwrap().retain(|row| row["id"] != 1_999);
        with(reply, "totalCount", 1_000.into())
    };
    let listing = List { total: 5_000, quirk, ..HONEST }.run("paginate('/query/ap')").0.value();
    assert_eq!(json!([ids(&listing).len(), listing["totalCount"], listing["complete"]]), json!([4_999, 5_000, false]));
}

#[test]
fn rows_that_are_alike_by_right_raise_no_alarm() {
    let code = "const {list, complete} = await paginate('/things/query'); [list.length, complete]";
    for id in [|place| json!(place % 7), |_| Value::Null, |_| json!("[masked]")] as [fn(u64) -> Value; 3] {
        let outcome = shifting(code, |_, place| json!({"id": id(place), "vlan": place % 13}));
        assert_eq!((outcome.value(), outcome.warnings.len()), (json!([5_000, true]), 0));
    }
}

#[test]
fn full_pages_that_promise_more_are_followed_past_the_total() {
    let quirks: [Quirk; 3] = [
        |reply| with(reply, "totalCount", 2_000.into()),
        |reply| with(reply, "totalCount", 0.into()),
        |reply| with(with(reply, "totalCount", 1_000.into()), "rawDataTotalCount", 1_000.into()),
    ];
    for quirk in quirks {
        let listing = List { total: 4_500, quirk, ..HONEST }.run("paginate('/query/ap')").0.value();
        assert!(ids(&listing).into_iter().eq(0..4_500));
        assert_eq!(json!([listing["complete"], listing["totalCount"]]), json!([true, 4_500]));
    }
    // This controller promises more for ever, and gives its last page for any later one.
    let list = List { total: 3_000, quirk: |reply| with(reply, "hasMore", true.into()), ..HONEST };
    let outcome = engine().run_with("paginate('/query/ap')", |_, mut request| {
        request["body"]["page"] = request["body"]["page"].as_u64().min(Some(3)).into();
        list.answer(&request)
    });
    assert_eq!((ids(&outcome.value()).len(), &outcome.value()["complete"]), (3_000, &json!(true)));
}

#[test]
fn a_page_is_retried_once_and_never_before_its_retry_after() {
    for (retry_after, complete) in
        [(json!(1), true), (json!(3_600), false), (json!("Fri, 01 Jan 2100 00:00:00 GMT"), false)]
    {
        let mut times = Vec::new();
        let outcome = engine().run_with("paginate('/query/ap')", |_, request| {
            if request["body"]["page"] == 2 {
                times.push(Instant::now());
                if times.len() == 1 {
                    return Answer::Value(json!({"ok": false, "status": 429, "retry_after": retry_after}));
                }
            }
            HONEST.answer(&request)
        });
        assert_eq!((&outcome.value()["complete"], times.len()), (&json!(complete), if complete { 2 } else { 1 }));
        assert!(times[1..].iter().all(|time| *time - times[0] >= Duration::from_millis(990)));
    }
    let requests = List { bad_row: Some(1_005), ..HONEST }.run("paginate('/query/ap')").1;
    assert_eq!(requests.iter().filter(|request| request["body"]["page"] == 2).count(), 2);
}

#[test]
fn on_page_gets_more_rows_than_memory_could_hold() {
    let mut engine = engine();
    engine.start.memory_bytes = 16 << 20;
    let code = "let rows = 0;
        const {list, complete} = await paginate({path: '/query/client'}, {onPage: async page => { await 0; rows += page.length }});
        return [rows, list, complete]";
    let padding = "x".repeat(600);
    let outcome = engine.run_with(code, |_, request| {
        let rows = vec![format!(r#"{{"page":{},"padding":"{padding}"}}"#, request["body"]["page"]); 1_000];
        Answer::ok(format!(r#"{{"totalCount":100000,"list":[{}]}}"#, rows.join(",")))
    });
    assert_eq!(outcome.value(), json!([100_000, [], true]));
}

#[test]
fn listing_zones_says_when_sub_domains_were_left_out() {
    let zones = |code: &str, domains: fn(&Value) -> Answer| {
        let outcome = engine().run_with(code, |_, request| {
            if request["path"] == "/domains" { domains(&request) } else { List { total: 3, ..HONEST }.answer(&request) }
        });
        (outcome.value()["complete"].clone(), outcome.value()["subdomains"].clone(), outcome.warnings.len())
    };
    let one = |request: &Value| List { total: 1, ..HONEST }.answer(request);
    assert_eq!(zones("paginate('/rkszones')", one), (json!(false), json!([{"id": 0}]), 1));
    assert_eq!(zones("paginate('/rkszones?domainId=d')", one), (json!(true), Value::Null, 0));
    assert_eq!(
        zones("paginate('/rkszones')", |request| List { total: 0, ..HONEST }.answer(request)),
        (json!(true), Value::Null, 0)
    );
    assert_eq!(zones("paginate('/rkszones')", |_| refusal(404)), (json!(true), Value::Null, 0));
    assert_eq!(zones("paginate('/rkszones')", |_| refusal(403)), (json!(true), Value::Null, 1));
}

#[test]
fn a_mistaken_argument_is_named() {
    let mut engine = engine();
    for (code, words) in [
        ("paginate()", "needs a path"),
        ("paginate({path: '/aps'}, {pageSize: 5})", "no option pageSize"),
        ("paginate({path: '/aps'}, {fields: 'name'})", "array of column names"),
        ("paginate({path: '/aps'}, {max: 0})", "1 or more"),
        ("paginate({path: '/query/ap', body: []})", "body must be an object"),
    ] {
        assert!(engine.run(code).failure().message.contains(words), "{code}");
    }
}
