//! The five methods that a server with one tool needs.

use actix_web::http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::message::{Fault, INVALID_PARAMS, METHOD_NOT_FOUND, Message};
use super::revision::{Revision, VERSIONS};
use super::{Mcp, tool};
use crate::model::Caller;
use crate::runs::{OnDisconnect, Report, Waiting};

const SERVER_INFO: &str = concat!(r#"{"name":"sz-mcp","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// How long clients may cache what changes only with a release, the settings or the token.
const CACHE_MS: u32 = 300_000;

impl Mcp {
    /// The result, as JSON.
    pub(super) async fn answer(
        &self,
        message: &Message<'_>,
        revision: Revision,
        caller: &Caller,
        progress: Option<watch::Sender<Report>>,
    ) -> Result<String, Fault> {
        let capabilities = || json!({ "tools": {} });
        let cacheable = |scope: &str, mut result: Value| {
            if revision == Revision::Modern {
                result["ttlMs"] = CACHE_MS.into();
                result["cacheScope"] = scope.into();
            }
            result.to_string()
        };
        let result = match (message.method.as_str(), revision) {
            ("tools/call", _) => self.call_tool(message, revision, caller, progress).await?,
            // The tool's hints depend on the token.
            ("tools/list", _) => cacheable(
                "private",
                json!({ "tools": [tool::definition(self.services.limits(), caller.access.level)] }),
            ),
            ("server/discover", Revision::Modern) => cacheable(
                "public",
                json!({ "supportedVersions": VERSIONS, "capabilities": capabilities(), "instructions": tool::INSTRUCTIONS }),
            ),
            ("initialize", Revision::Legacy) => {
                let asked = message.params.protocol_version.as_deref().filter(|asked| VERSIONS[1..].contains(asked));
                let result = json!({
                    "protocolVersion": asked.unwrap_or(VERSIONS[1]),
                    "capabilities": capabilities(),
                    "instructions": tool::INSTRUCTIONS,
                });
                extended(result.to_string(), format_args!(r#""serverInfo":{SERVER_INFO}"#))
            }
            ("ping", Revision::Legacy) => "{}".to_owned(),
            (unknown, _) => {
                let status = if revision == Revision::Modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
                let message = format!("there is no method {unknown:.50}: this server has tools/list and tools/call");
                return Err(Fault::new(status, METHOD_NOT_FOUND, message));
            }
        };
        Ok(match revision {
            Revision::Legacy => result,
            Revision::Modern => extended(
                result,
                format_args!(
                    r#""resultType":"complete","_meta":{{"io.modelcontextprotocol/serverInfo":{SERVER_INFO}}}"#
                ),
            ),
        })
    }

    async fn call_tool(
        &self,
        message: &Message<'_>,
        revision: Revision,
        caller: &Caller,
        progress: Option<watch::Sender<Report>>,
    ) -> Result<String, Fault> {
        let malformed = |why| Err(Fault::new(StatusCode::OK, INVALID_PARAMS, why));
        if message.params.name.as_deref() != Some(tool::NAME) {
            return malformed("unknown tool: the only one is code_mode");
        }
        let arguments = message.params.arguments.map_or("{}", |arguments| arguments.get());
        if !arguments.starts_with('{') {
            return malformed("params.arguments must be an object");
        }
        // Only the modern protocol gives a closed connection that meaning.
        let on_disconnect = if revision == Revision::Modern { OnDisconnect::Cancel } else { OnDisconnect::Finish };
        let report = self.runs.run(caller.clone(), arguments, Waiting { progress, ..on_disconnect.into() }).await;
        // Text alone: some clients drop it when there is structured content too.
        let text = Value::String(report.to_json());
        let is_error = report.error.is_some();
        Ok(format!(r#"{{"content":[{{"type":"text","text":{text}}}],"isError":{is_error}}}"#))
    }
}

/// Adds members to the JSON of an object that has some.
fn extended(mut object: String, members: std::fmt::Arguments) -> String {
    object.pop();
    format!("{object},{members}}}")
}
