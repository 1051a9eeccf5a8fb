//! Reads job and method files, with errors that name the line and suggest a key.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Whether a file's name ends in `.toml`, in any case.
pub fn is_toml(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Turns the name of a method, model or ranker into a path, if `base` holds such a file or model
/// folder.
pub fn resolve_name(name: &mut String, base: &Path) {
    let path = base.join(&name);
    if path.is_file() && name.contains('.') || path.join("config.json").exists() {
        *name = path.to_string_lossy().into_owned();
    }
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        crate::corpus::read_to_string(path).map_err(|cause| Error::Usage(cause.to_string()))?;
    parse_toml(&text, path)
}

pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|cause| {
        let line = 1 + text
            .bytes()
            .take(cause.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count();
        Error::Usage(format!("{}:{line}: {}", path.display(), with_suggestion(cause.message())))
    })
}

/// Shortens serde's message about an unknown key, which lists all known keys, to the one most like
/// it, if any is close.
pub fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let wrong = names.next().filter(|_| message.starts_with("unknown ")).unwrap_or_default();
    let likeness = |known: &str| strsim::jaro_winkler(&wrong.to_lowercase(), known);
    let closest = names
        .filter(|known| likeness(known) > 0.8)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match closest.zip(message.split_once(", expected")) {
        Some((closest, (complaint, _))) => format!("{complaint}; did you mean `{closest}`?"),
        None => message.into(),
    }
}
