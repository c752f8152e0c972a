//! A document is a tenant's input.

use bytesize::ByteSize;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use sz_mcp::catalog::{Catalog, CatalogError, Document, classify};
use sz_mcp::config::Limits;
use sz_mcp::model::Surface::Wsg;

use super::{made_of, taking};

/// One operation whose body is `d0`, where each `d{n}` is `link` of a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Catalog {
    let definition = |n: usize| (format!("d{n}"), link(json!({"$ref": format!("#/definitions/d{}", n + 1)})));
    made_of(json!({"/fence": {"post": taking("d0")}}), (0..length).map(definition).collect())
}

fn details(catalog: &Catalog, format: &str) -> Result<Value, CatalogError> {
    catalog.get_endpoint_details(&json!({"path": "/fence", "format": format, "depth": 10}), &Limits::default())
}

fn assert_still_searchable(catalog: &Catalog) {
    assert_eq!(catalog.search_endpoints(&json!("fence"), &Limits::default()).unwrap()["count"], 1);
}

#[test]
fn what_is_no_document_is_refused_with_its_cause() {
    let deep = format!(r#"{{"paths": {}"#, "[".repeat(100_000));
    for (text, cause) in [
        (&b"<html>"[..], "a JSON object was expected"),
        (b"", "a JSON object was expected"),
        (b"{\"paths\": {\"/a\": {\"get\"", "EOF"),
        (b"{\"paths\": {}}", "no operation"),
        (b"{\"paths\": {\"/a\": {\"get\": {\"tags\": 1}}}}", "in GET \"/a\""),
        (b"{\"\xff\": 1}", "UTF-8"),
        (deep.as_bytes(), "EOF"),
    ] {
        let message = Document::parse(text, &Limits::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn sizes_and_counts_are_refused_just_past_their_limits() {
    let text = "\u{feff}{\"paths\": {\"/a\": {\"get\": {}, \"put\": {}}}, \"definitions\": {\"a\": {}, \"b\": {}}}";
    let size = text.len() as u64;
    let parse = |size, swagger_operations, swagger_definitions| {
        let limits =
            Limits { swagger_size: ByteSize::b(size), swagger_operations, swagger_definitions, ..Limits::default() };
        Document::parse(text.as_bytes(), &limits).map(|document| document.operation_count())
    };
    assert_eq!(parse(size, 2, 2), Ok(2));
    for refused in [parse(size - 1, 2, 2), parse(size, 1, 2), parse(size, 2, 1)] {
        assert!(matches!(refused, Err(CatalogError::TooLarge { .. })), "{refused:?}");
    }
}

#[test]
fn references_that_explode_are_refused_as_json_and_named_once_as_typescript() {
    let catalog =
        chain(30, |next| json!({"properties": Value::from_iter((0..10).map(|n| (format!("f{n}"), next.clone())))}));
    assert_eq!(details(&catalog, "json"), Err(CatalogError::Explodes(1 << 20)));
    assert!(details(&catalog, "typescript").unwrap().to_string().len() < 10_000);
    assert_still_searchable(&catalog);
}

#[test]
fn merging_counts_against_the_budget() {
    let wide = json!({"properties": Value::from_iter((0..2000).map(|n| (format!("f{n}"), json!({}))))});
    let merged = json!({"allOf": vec![json!({"$ref": "#/definitions/wide"}); 2000]});
    let catalog = made_of(json!({"/fence": {"post": taking("merged")}}), json!({"wide": wide, "merged": merged}));
    assert_eq!(details(&catalog, "typescript"), Err(CatalogError::Explodes(1 << 20)));
    assert_still_searchable(&catalog);
}

#[test]
fn endless_nesting_is_refused() {
    for catalog in [chain(5000, |next| json!({"items": next})), chain(5000, |next| next)] {
        assert_eq!(details(&catalog, "typescript"), Err(CatalogError::TooDeep(64)));
        assert!(catalog.check_request(Wsg, "POST", "/fence", &[], Some(&json!([[1]]))).is_empty());
        assert_still_searchable(&catalog);
    }
}

#[test]
fn a_cycle_stays_a_reference() {
    let node = json!({"properties": {"next": {"$ref": "#/definitions/node"}}});
    let catalog = made_of(json!({"/fence": {"post": taking("node")}}), json!({"node": node}));
    assert_eq!(details(&catalog, "json").unwrap()["requestBody"]["schema"], node);
    assert!(details(&catalog, "typescript").unwrap().as_str().unwrap().ends_with("type Body = {next?:unknown}"));
}

/// JSON made of Swagger's own words in the wrong places.
fn jumble() -> impl Strategy<Value = Value> {
    let word = "\\$ref|allOf|items|properties|additionalProperties|enum|type|required|schema|name|in|body|query|200|\
                array|minimum|description|#/definitions/d0|\\PC{0,3}";
    let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), word.prop_map(Value::from)];
    leaf.prop_recursive(5, 40, 5, move |inner| {
        let array = prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from);
        prop_oneof![array, prop::collection::vec((word, inner), 0..5).prop_map(Value::from_iter)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_schema_is_described(schema in jumble(), shared in jumble(), responses in jumble(), body in jumble()) {
        let mut operation = taking("d0");
        operation["responses"] = responses;
        let catalog = made_of(json!({"/fence": {"post": operation, "parameters": shared}}), json!({"d0": schema}));
        prop_assert!(details(&catalog, "json").is_ok() && details(&catalog, "typescript").is_ok());
        prop_assert!(catalog.check_request(Wsg, "POST", "/fence", &[], Some(&body)).len() <= 8);
        assert_still_searchable(&catalog);
    }

    #[test]
    fn any_text_is_safe_to_ask_with(text in "[a-zA-Z0-9 /{}.:é𝒳v-]{0,40}|\\PC{0,20}") {
        let catalog = made_of(json!({"/fence": {"get": {"summary": text, "tags": [text]}}}), json!({}));
        let limits = Limits::default();
        let query = format!("fence {text}"); let path = format!("/x{text}/a/b");
        prop_assert!(catalog.search_endpoints(&json!(query), &limits).is_ok());
        prop_assert!(catalog.get_endpoint_details(&json!(path), &limits).is_err());
        prop_assert!(classify(Wsg, "POST", &path, catalog.document(Wsg)).changes);
    }
}
