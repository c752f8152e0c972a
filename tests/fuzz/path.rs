//! No server on the way can read an accepted path as another one than the gateway classified, or as a logon.

use percent_encoding::percent_decode_str;
use sz_mcp::model::Surface;
use sz_mcp::smartzone::{ApiPath, Request};

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    for surface in Surface::ALL {
        let Ok(Request { path, .. }) = Request::new(surface, "POST", text, Vec::new()) else { continue };
        let sent = path.encoded().to_string();
        assert!(sent.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~:%".contains(&byte)), "{sent}");

        let full = format!("{}/v13_1{sent}", surface.api_root());
        let url = url::Url::parse(&format!("https://sz.example{full}")).expect("it makes a URL");
        assert_eq!(url.path(), full);

        let classified: Vec<_> = path.as_str().split('/').skip(1).collect();
        let decoded_once = percent_decode_str(&sent).decode_utf8_lossy();
        assert_eq!(as_a_lenient_server_reads(&sent), classified);
        assert_eq!(as_a_lenient_server_reads(&decoded_once), classified, "behind a proxy that decodes");

        let names: Vec<_> = classified.iter().map(|segment| as_a_lenient_router_matches(segment)).collect();
        assert!(names[0] != "session" && !names.iter().any(|name| name == "serviceticket"), "{sent}");

        // Encoding can take a path past the limit on length.
        if sent.len() <= 2_000 {
            assert_eq!(ApiPath::parse(surface, &sent).ok(), Some(path));
        }
    }
}

/// Every liberty that nginx or Tomcat can be set to take.
fn as_a_lenient_server_reads(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let path = decoded.split(['?', '#', '\0']).next().unwrap_or_default();
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match trimmed(segment.split(';').next().unwrap_or_default()) {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name.to_owned()),
        }
    }
    segments
}

/// Spring can be set to ignore a suffix, stray spaces and case.
fn as_a_lenient_router_matches(segment: &str) -> String {
    trimmed(segment.split('.').next().unwrap_or_default()).to_ascii_lowercase()
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| character <= ' ' || character.is_whitespace())
}
