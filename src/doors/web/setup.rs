//! How each MCP client is pointed at this gateway.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::config::PublicUrl;

/// What clients call the server.
const NAME: &str = "smartzone";

pub(super) struct Setup {
    pub(super) id: &'static str,
    pub(super) name: &'static str,
    /// It calls from its maker's cloud, so it needs a public HTTPS address.
    pub(super) hosted: bool,
    /// A link that opens the client and adds the server.
    pub(super) install: Option<String>,
    /// What to do, and what to copy for it.
    pub(super) steps: Vec<(&'static str, Option<String>)>,
}

/// The configuration that makes a desktop client start `sz-mcp stdio`.
pub fn bridge_configuration(command: &str, gateway: &PublicUrl, token: &str) -> String {
    let env = json!({ "SZMCP_URL": gateway.as_str(), "SZMCP_TOKEN": token });
    pretty(json!({ "mcpServers": { NAME: { "command": command, "args": ["stdio"], "env": env } } }))
}

pub(super) fn claude_code_command(gateway: &PublicUrl) -> String {
    format!("claude mcp add --transport http --scope user {NAME} {gateway}/mcp")
}

fn pretty(configuration: Value) -> String {
    format!("{configuration:#}")
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub(super) fn all(gateway: &PublicUrl) -> [Setup; 6] {
    let url = format!("{gateway}/mcp");
    let local = |id, name, steps| Setup { id, name, hosted: false, install: None, steps };
    let hosted = |id, name, steps| Setup { hosted: true, ..local(id, name, steps) };
    let claude = vec![
        ("In Claude, open Customize → Connectors, and add a custom connector.", None),
        ("Name it SmartZone, and give it this URL:", Some(url.clone())),
        ("Press Connect, and approve it here.", None),
    ];
    let claude_code = vec![
        ("Run this in a terminal:", Some(claude_code_command(gateway))),
        ("In Claude Code, type /mcp, choose smartzone, and approve it here.", None),
    ];
    let chatgpt = vec![
        ("In ChatGPT's settings, turn on Developer mode, under Apps (or Connectors) → Advanced.", None),
        ("Press Create there, choose OAuth, and give it this URL:", Some(url.clone())),
        ("Approve it here, and turn it on in a chat.", None),
    ];
    let cursor = vec![
        ("Add this to ~/.cursor/mcp.json:", Some(pretty(json!({ "mcpServers": { NAME: { "url": url } } })))),
        ("In Cursor's MCP settings, press Connect, and approve it here.", None),
    ];
    let vscode = vec![
        (
            "Run “MCP: Open User Configuration”, and add this:",
            Some(pretty(json!({ "servers": { NAME: { "type": "http", "url": url } } }))),
        ),
        ("Start the server, and approve it here.", None),
    ];
    let bridge = vec![
        ("Install sz-mcp on your computer, and create a personal token below.", None),
        (
            "Add this to your client's settings, with the token and the full path of sz-mcp. Claude Desktop has them \
             under Settings → Developer → Edit Config.",
            Some(bridge_configuration("sz-mcp", gateway, "szmk_...")),
        ),
        ("Restart the client.", None),
    ];
    let cursor_config = escaped(&STANDARD.encode(json!({ "url": url }).to_string()));
    let cursor_link = format!("cursor://anysphere.cursor-deeplink/mcp/install?name={NAME}&config={cursor_config}");
    let vscode_config = escaped(&json!({ "name": NAME, "type": "http", "url": url }).to_string());
    [
        hosted("claude", "Claude", claude),
        local("claude-code", "Claude Code", claude_code),
        hosted("chatgpt", "ChatGPT", chatgpt),
        Setup { install: Some(cursor_link), ..local("cursor", "Cursor", cursor) },
        Setup { install: Some(format!("vscode:mcp/install?{vscode_config}")), ..local("vscode", "VS Code", vscode) },
        local("stdio", "Desktop bridge", bridge),
    ]
}
