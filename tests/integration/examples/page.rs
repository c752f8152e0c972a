//! The Examples page.

use sz_mcp::examples;

use crate::support::app::{READ, TestApp};
use crate::support::assert_mentions;

#[test]
fn the_page_shows_every_example_as_text_and_offers_the_types() {
    let app = TestApp::start();
    let browser = app.browser(app.user_without_controller(READ).id);
    let page = browser.get("/examples");
    for example in examples::ALL {
        assert_mentions(&page.text, &format!(r#"href="/console?example={}""#, example.name));
    }
    assert_mentions(&page.text, "There is no GET for one client.");
    assert!(page.text.contains("paginate&#60;Ap&#62;") && !page.text.contains("<Ap>"));
    assert_eq!(browser.get("/examples/globals.d.ts").text, examples::GLOBALS);
    assert_eq!(app.visitor().get("/examples").status, 303);
}
