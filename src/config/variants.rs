//! Loads a method by name or from a file, and applies the overrides of flags and job files.

use std::path::Path;

use serde_json::{Map, Value};

use super::method::Method;
use super::toml_file::{is_toml, parse_toml, read_toml};
use crate::error::{Error, Result};

const METHODS: [(&str, &str); 8] = [
    ("fused", include_str!("../../pipelines/fused.toml")),
    ("one-pass", include_str!("../../pipelines/one-pass.toml")),
    ("fast", include_str!("../../pipelines/fast.toml")),
    ("ngram", include_str!("../../pipelines/ngram.toml")),
    ("delex", include_str!("../../pipelines/delex.toml")),
    ("parals", include_str!("../../pipelines/parals.toml")),
    ("parals-star", include_str!("../../pipelines/parals-star.toml")),
    ("xlnet", include_str!("../../pipelines/xlnet.toml")),
];

/// The changes that flags or a job file make to a method.
#[derive(Clone, Debug, Default)]
pub struct MethodOverrides {
    /// The paraphraser's model.
    pub model: Option<String>,
    pub ranker: Option<String>,
    /// Other settings, each written like a line of a method file: `paraphraser.lookahead = 3`.
    pub settings: Vec<String>,
}

impl MethodOverrides {
    fn tables(&self) -> Result<Vec<Map<String, Value>>> {
        let quoted = |key: &str, text: &str| format!("{key} = {}", toml::Value::from(text));
        let model = self.model.iter().map(|model| quoted("paraphraser.model", model));
        let lines = model.chain(self.ranker.iter().map(|ranker| quoted("ranker", ranker)));
        let parse = |line: String| {
            // A shell may have removed the quotes around a name or a path.
            let requoted = || line.split_once('=').map(|(key, text)| quoted(key, text.trim()));
            let table = toml::from_str(&line).ok().or_else(|| toml::from_str(&requoted()?).ok());
            table.ok_or_else(|| Error::Usage(format!("the setting {line:?} is not KEY=VALUE")))
        };
        lines.chain(self.settings.iter().cloned()).map(parse).collect()
    }
}

/// The two forms of a method: one generates its own candidates, and the other ranks those that the
/// user gives.
#[derive(Clone)]
pub struct MethodVariants {
    pub generating: Method,
    pub given: Method,
}

impl MethodVariants {
    /// The models of both variants, each once.
    pub fn model_names(&self) -> indexmap::IndexSet<&String> {
        self.generating.models().chain(self.given.models()).map(|(_, name)| name).collect()
    }

    /// Whether [`Self::load`] would take `name` for a method.
    pub fn is_name(name: &str) -> bool {
        is_toml(name) || METHODS.iter().any(|embedded| embedded.0 == name)
    }

    /// Loads the built-in method `name`, or the method file at that path.
    pub fn load(name: &str, overrides: &MethodOverrides) -> Result<Self> {
        let path = Path::new(name);
        let method: Method = match METHODS.iter().find(|embedded| embedded.0 == name) {
            Some((_, text)) => parse_toml(text, path)?,
            None if is_toml(name) => {
                read_toml::<Method>(path)?.with_paths_from(path.parent().unwrap_or(path))
            }
            None => {
                let names = METHODS.map(|embedded| embedded.0).join(", ");
                return Err(Error::Usage(format!(
                    "unknown method {name:?}; choose {names}, or a .toml file"
                )));
            }
        };
        let settings: String = overrides.settings.iter().map(|line| format!(", {line}")).collect();
        let fail = |reason: String| Error::Usage(format!("{name}{settings}: {reason}"));
        let overrides = overrides.tables()?;
        let mut generating = method.changed(&overrides).map_err(fail)?;
        let given = [vec![generating.given.clone()], overrides].concat();
        let mut given = Method { shortlist: None, ..method.changed(&given).map_err(fail)? };
        generating.candidates.read_block_file()?;
        given.candidates.read_block_file()?;
        Ok(Self { generating, given })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_method_fits_its_rankers() {
        for (name, _) in METHODS {
            let MethodVariants { generating, given } =
                MethodVariants::load(name, &MethodOverrides::default()).unwrap();
            let first = generating.first_ranking().ok();
            for method in [generating, given].into_iter().chain(first) {
                assert_eq!(method.name, name);
                method.load_ranker().unwrap();
            }
        }
    }

    #[test]
    fn flags_outrank_the_settings_for_given_candidates() {
        let settings =
            ["paraphraser.lookahead=3", "bleurt.model=my/bleurt"].map(String::from).into();
        let plain = MethodVariants::load("parals-star", &MethodOverrides::default()).unwrap();
        assert_eq!(
            [plain.generating, plain.given].map(|method| method.paraphraser.lookahead),
            [2, 0]
        );
        let changed =
            MethodVariants::load("parals-star", &MethodOverrides { settings, ..<_>::default() })
                .unwrap();
        assert_eq!(changed.given.paraphraser.lookahead, 3);
        assert_eq!(changed.given.bleurt.model.as_deref(), Some("my/bleurt"));
    }
}
