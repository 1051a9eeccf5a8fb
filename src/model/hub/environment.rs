//! The environment variables of the Hugging Face hub, read as its Python client reads them.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::store::io::cache_home;

pub struct HubEnvironment {
    pub cache: PathBuf,
    pub endpoint: String,
    pub offline: bool,
    pub token: Option<String>,
}

impl HubEnvironment {
    pub fn read() -> Result<Self> {
        let home = path("HF_HOME").or_else(|| Some(expand_home(cache_home()?).join("huggingface")));
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let cache = path("HF_HUB_CACHE").or(path("HUGGINGFACE_HUB_CACHE")).or(in_home("hub"));
        let saved_token =
            || std::fs::read_to_string(path("HF_TOKEN_PATH").or(in_home("token"))?).ok();
        let token = text("HF_TOKEN").or(text("HUGGING_FACE_HUB_TOKEN")).or_else(saved_token);
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Ok(Self {
            cache: cache.ok_or_else(|| {
                Error::Usage("no home folder for the model cache; set HF_HOME".into())
            })?,
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            offline: is_on("HF_HUB_OFFLINE"),
            token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
        })
    }
}

/// An empty variable counts as unset.
fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    text(name)
        .is_some_and(|value| ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str()))
}

fn path(name: &str) -> Option<PathBuf> {
    text(name).map(|path| expand_home(path.into()))
}

/// A container's or a scheduler's settings pass `~` and `$HOME` on as they are written.
fn expand_home(path: PathBuf) -> PathBuf {
    let below = ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok());
    below.zip(std::env::home_dir()).map_or(path.clone(), |(below, home)| home.join(below))
}
