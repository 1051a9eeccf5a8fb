//! Finds the user's cache folder, under which downloaded models and copies of indexes are kept.

use std::path::PathBuf;

/// `$XDG_CACHE_HOME`, or else `~/.cache`.
pub fn cache_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}
