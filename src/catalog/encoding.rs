//! How an operation takes its body.

use super::Document;
use super::operation::Parameter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Json,
    /// JSON that is labelled `text/plain`, as Switch Manager's health queries take it.
    JsonAsText,
    /// JSON in the form field `json`, as Switch Manager's CSV exports take it.
    JsonInForm,
    Text,
    Form,
    /// A form without files that is sent in parts.
    Multipart,
}

impl Encoding {
    /// `consumes` is the operation's list of media types.
    pub(super) fn of(consumes: &[String], parameters: &[Parameter], takes_query: bool) -> Encoding {
        let takes = |wanted| consumes.iter().any(|name| name.to_lowercase().starts_with(wanted));
        let fields: Vec<_> =
            parameters.iter().filter(|parameter| parameter.location.as_deref() == Some("formData")).collect();
        let has_body = parameters.iter().any(|parameter| parameter.location.as_deref() == Some("body"));
        let takes_form = takes("application/x-www-form-urlencoded");
        match fields.as_slice() {
            // An upload's encoding comes with its `files`.
            _ if fields.iter().any(|field| field.kind.as_deref() == Some("file")) => Encoding::Json,
            [_, ..] if takes("multipart/form-data") && !takes_form => Encoding::Multipart,
            [only] if only.name.as_deref() == Some("json") => Encoding::JsonInForm,
            [_, ..] => Encoding::Form,
            [] if takes("application/json") || takes("*/*") => Encoding::Json,
            [] if takes_form && has_body => Encoding::JsonInForm,
            [] if takes_form => Encoding::Form,
            [] if takes("text/plain") && takes_query => Encoding::JsonAsText,
            [] if takes("text/plain") => Encoding::Text,
            [] => Encoding::Json,
        }
    }
}

impl Document {
    /// JSON, for an operation that the document does not have.
    pub fn encoding(&self, method: &str, path: &str) -> Encoding {
        self.route(Some(method), path).map(|route| route.operation.encoding).unwrap_or_default()
    }
}
