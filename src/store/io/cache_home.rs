//! Where the user's caches are kept.

use std::path::PathBuf;

/// The folder under which programs keep their caches.
pub fn cache_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}
