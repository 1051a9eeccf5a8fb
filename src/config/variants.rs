//! Loads a method by name or from a file, and applies the overrides of flags and job files.

use std::path::Path;

use serde_json::{Map, Value};

use super::method::Method;
use super::toml_file::{is_toml, parse_toml, read_toml};
use crate::decode::{Bleurt, OnePass};
use crate::error::{Error, Result};

const METHODS: [(&str, &str); 9] = [
    ("fused", include_str!("../../pipelines/fused.toml")),
    ("one-pass", include_str!("../../pipelines/one-pass.toml")),
    ("fast", include_str!("../../pipelines/fast.toml")),
    ("ngram", include_str!("../../pipelines/ngram.toml")),
    ("delex", include_str!("../../pipelines/delex.toml")),
    ("parals", include_str!("../../pipelines/parals.toml")),
    ("parals-star", include_str!("../../pipelines/parals-star.toml")),
    ("xlnet", include_str!("../../pipelines/xlnet.toml")),
    ("fused-1", include_str!("../../pipelines/fused-1.toml")),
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
    ///
    /// Overrides that were written for the first release keep their meaning. Those that replace
    /// every model that a method had then, perhaps to run offline, do not get the one that it has
    /// gained. And a ranker that fits only `fused-1` runs with that method under the name `fused`.
    pub fn load(name: &str, overrides: &MethodOverrides) -> Result<Self> {
        let current = Self::load_exactly(name, overrides)?;
        if overrides.ranker.is_none() && overrides.settings.is_empty() {
            return Ok(current);
        }
        let earlier = |name: &str, setting: &str| {
            let mut overrides = overrides.clone();
            overrides.settings.insert(0, setting.into());
            Self::load_exactly(name, &overrides).ok().filter(Self::fits_its_rankers)
        };
        let earlier = match name {
            "fused" if current.keeps_only(name, OnePass::NAME)? || !current.fits_its_rankers() => {
                earlier("fused-1", "name = 'fused'")
            }
            "parals" | "parals-star" if current.keeps_only(name, Bleurt::NAME)? => {
                earlier(name, "bleurt.stand_in = ''")
            }
            _ => None,
        };
        Ok(earlier.unwrap_or(current))
    }

    /// Whether `scorer` alone still has the model that the built-in method `name` gives it.
    fn keeps_only(&self, name: &str, scorer: &str) -> Result<bool> {
        let plain = Self::load_exactly(name, &MethodOverrides::default())?.generating;
        let mut models = self.generating.models().zip(plain.models());
        Ok(models.all(|((own, model), (_, default))| (model == default) == (own.name() == scorer)))
    }

    fn fits_its_rankers(&self) -> bool {
        let first = self.generating.first_ranking().ok();
        first.iter().chain([&self.generating, &self.given]).all(|one| one.load_ranker().is_ok())
    }

    fn load_exactly(name: &str, overrides: &MethodOverrides) -> Result<Self> {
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
    fn a_ranker_that_was_trained_for_the_first_fused_still_runs_with_that_name() {
        let trained = |file: &str| {
            let ranker = Some(format!("{}/assets/{file}", env!("CARGO_MANIFEST_DIR")));
            let method =
                MethodVariants::load("fused", &MethodOverrides { ranker, ..<_>::default() });
            let method = method.unwrap().generating;
            method.load_ranker().unwrap();
            (method.name.clone(), method.feature_names().contains(&"op_log_prob".into()))
        };
        assert_eq!(trained("fused-1.json"), ("fused".into(), false));
        assert_eq!(trained("fused.json"), ("fused".into(), true));
    }

    #[test]
    fn a_command_that_names_the_three_models_of_the_first_fused_needs_no_other() {
        let models = |tables: &[&str]| {
            let settings = tables.iter().map(|table| format!("{table}.model=mine")).collect();
            let method =
                MethodVariants::load("fused", &MethodOverrides { settings, ..<_>::default() });
            Vec::from_iter(method.unwrap().generating.models().map(|(_, name)| name.clone()))
        };
        assert_eq!(models(&["paraphraser", "masked", "similarity"]), ["mine"; 3]);
        assert_eq!(models(&["paraphraser", "masked", "similarity", "one_pass"]), ["mine"; 4]);
        assert_eq!(models(&["paraphraser"])[3], "FacebookAI/roberta-large");
    }

    #[test]
    fn bleurt_or_a_command_that_names_both_other_models_displaces_the_stand_in() {
        let third_model = |tables: &[&str]| {
            let settings = tables.iter().map(|table| format!("{table}.model=mine")).collect();
            let method =
                MethodVariants::load("parals", &MethodOverrides { settings, ..<_>::default() });
            method.unwrap().given.models().nth(2).map(|(_, name)| name.clone())
        };
        assert_eq!(third_model(&["paraphraser"]).unwrap(), "cross-encoder/stsb-roberta-base");
        assert_eq!(third_model(&["bleurt"]).unwrap(), "mine");
        assert_eq!(third_model(&["paraphraser", "bartscore"]), None);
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
