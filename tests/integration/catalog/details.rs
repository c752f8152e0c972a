use serde_json::{Value, json};
use sz_mcp::config::Limits;

use super::{OLDER_WSG, WSG, load, made_of, operations, real};

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_operation_has_details_and_typescript_is_a_third_of_the_json() {
    for name in [WSG, OLDER_WSG] {
        let Some(catalog) = load(name) else { return };
        let mut ratios = Vec::new();
        for it in operations(name) {
            let details = |format, depth| {
                let surface = it.surface;
                let method = &it.method;
                let path = it.path();
                let arguments =
                    json!({"surface": surface, "method": method, "path": path, "format": format, "depth": depth});
                catalog.get_endpoint_details(&arguments, &Limits::default()).unwrap()
            };
            let plain = details("json", 3);
            let deepest = details("json", 10);
            let types = details("typescript", 3);
            assert_eq!(plain["path"], it.template);
            assert!(details("brief", 3).as_str().unwrap().len() < 2_000, "{}", it.template);
            assert!(!deepest.to_string().contains("\"$ref\""), "{}", it.template);
            assert!(it.template == "/serviceTicket" || !format!("{plain}{types}").contains("serviceTicket"));
            if it.surface == sz_mcp::model::Surface::Wsg {
                ratios.push(types.to_string().len() as f64 / plain.to_string().len() as f64);
            }
        }
        ratios.sort_by(f64::total_cmp);
        let median = ratios[ratios.len() / 2];
        println!("{name}: median TypeScript to JSON {median:.3}");
        assert!(median <= 1.0 / 3.0, "{median}");
    }
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn an_operation_can_be_named_in_many_ways() {
    let Some(catalog) = real() else { return };
    let limits = Limits::default();
    let found = catalog.search_endpoints(&json!("findApsByApMac"), &limits).unwrap();
    for arguments in [
        json!({"method": "get", "path": "/aps/{apMac}"}),
        json!({"path": "aps/00:11:22:33:44:55/"}),
        json!({"path": "https://sz.example:8443/wsg/api/public/v11_0/aps/00:11:22:33:44:55?serviceTicket=x"}),
        json!({"operation_id": "FINDAPSBYAPMAC"}),
        json!(" GET /APS/:mac "),
        json!("findApsByApMac"),
        found["results"][0].clone(),
    ] {
        assert_eq!(catalog.get_endpoint_details(&arguments, &limits).unwrap()["operationId"], "findApsByApMac");
    }
    let literal = catalog.get_endpoint_details(&json!("GET /aps/totalCount"), &limits).unwrap();
    assert_eq!(literal["path"], "/aps/totalCount");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn traps_appear_in_both_formats() {
    let Some(catalog) = real() else { return };
    for format in ["json", "typescript"] {
        let arguments = json!({"method": "PUT", "path": "/portSettings/7", "format": format});
        let details = catalog.get_endpoint_details(&arguments, &Limits::default()).unwrap();
        assert!(details.to_string().contains("Resets every field left out"), "{details}");
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

#[test]
fn references_past_the_depth_stay_references() {
    let paths = json!({"/a": {"post": super::taking("d1")}});
    let link = |level: usize| (format!("d{level}"), json!({"items": reference(&format!("d{}", level + 1))}));
    let catalog = made_of(paths, (1..6).map(link).collect());
    let details = catalog.get_endpoint_details(&json!("/a"), &Limits::default()).unwrap();
    assert_eq!(details["requestBody"]["schema"], json!({"items": {"items": {"items": reference("d4")}}}));
}

#[test]
fn typescript_merges_and_keeps_what_a_caller_needs() {
    let operation = json!({
        "summary": "Use this API command to paint\na fence.",
        "parameters": [
            {"in": "query", "name": "serviceTicket", "type": "string", "required": true},
            {"in": "query", "name": "dry-run", "type": "boolean", "default": false},
            {"in": "body", "name": "body", "schema": reference("fence")},
        ],
        "responses": {"201": {"schema": {"type": "array", "items": reference("side")}}, "400": {}},
    });
    let overlay = json!({"required": ["coats"], "properties": {
        "coats": {"type": "integer", "minimum": 1, "maximum": 3},
        "type": {"type": "array", "maxItems": 2, "items": {"enum": ["oil", "latex"]}},
        "front": reference("side"),
        "next": reference("fence"),
    }});
    let definitions = json!({
        "base": {"properties": {"coats": {}, "name": {"type": "string", "description": "The name"}}},
        "fence": {"allOf": [reference("base"), overlay]},
        "side": {"properties": {"width": {"type": "number", "description": "Metres between posts */ measured flat"}}},
    });
    let catalog = made_of(json!({"/fences": {"post": operation}}), definitions);
    let types = catalog.get_endpoint_details(&json!({"path": "/fences", "format": "TypeScript"}), &Limits::default());
    insta::assert_snapshot!(types.unwrap().as_str().unwrap());
}
