//! Why a document or a discovery call was refused, in a sentence for the model or the user.

use crate::config::ADVICE;
use crate::config::limits::grouped;
use crate::model::Surface;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CatalogError {
    #[error("The controller's Swagger document cannot be read: {0}. {advice}", advice = ADVICE.swagger_size)]
    Malformed(String),
    #[error("The controller's Swagger document has more than {} {unit}. {}", grouped(*.limit), ADVICE.swagger_size)]
    TooLarge { limit: usize, unit: &'static str },
    #[error("This operation's schemas expand to more than {} bytes. {}", grouped(*.0), ADVICE.details_size)]
    Explodes(usize),
    #[error("This operation's schemas nest more than {0} levels deep. {advice}", advice = ADVICE.swagger_nesting)]
    TooDeep(usize),
    #[error(
        "The controller serves no Swagger document{}. {}",
        .0.map(|surface| format!(" for the {surface} surface")).unwrap_or_default(),
        ADVICE.swagger_size
    )]
    NoDocument(Option<Surface>),
    #[error("{0}")]
    Arguments(String),
    /// An unknown tag, path or operation, with the nearest known ones.
    #[error("{0}")]
    Unknown(String),
}

/// The start of `text`, for quoting what a document or a program supplied.
pub(super) fn clipped(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

/// A name or value as a message quotes it.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", clipped(text, 100))
}
