//! `lexsub init` and `lexsub fetch`

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::HumanBytes;
use serde::Serialize;

use crate::cli::options::{CommonOptions, MethodOptions, print};
use crate::config::{JobConfig, methods_of};
use crate::error::{Error, IoContext, Result};
use crate::model::ModelFiles;
use crate::util::progress::Progress;

const TEMPLATE: &str = include_str!("../../../pipelines/template.toml");

pub fn write_job_file(path: &Path, common: &CommonOptions) -> Result<()> {
    if path == Path::new("-") {
        return print(TEMPLATE);
    } else if path.extension().is_none_or(|extension| extension != "toml") {
        return Err(Error::Usage(format!(
            "the name of a job file ends in .toml, unlike {}",
            path.display()
        )));
    }
    match std::fs::File::create_new(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
            return Err(Error::Usage(format!(
                "{} exists already; give another name",
                path.display()
            )));
        }
        file => file.and_then(|mut file| file.write_all(TEMPLATE.as_bytes())).at(path)?,
    }
    common.progress().note(&format!(
        "Wrote {0}. Name your input there, and then: lexsub run {0}",
        path.display()
    ));
    Ok(())
}

#[derive(Args)]
pub struct Fetch {
    /// A job file, whose methods' models are fetched
    #[arg(value_name = "JOB.toml")]
    job: Option<PathBuf>,
    #[command(flatten)]
    method: MethodOptions,
}

#[derive(Serialize)]
struct Fetched {
    name: String,
    revision: String,
    folder: PathBuf,
    bytes: u64,
}

impl Fetch {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let job = self
            .method
            .over(self.job.as_deref().map(JobConfig::read).transpose()?.unwrap_or_default());
        let methods = methods_of(&job)?;
        let names: indexmap::IndexSet<_> =
            methods.iter().flat_map(|method| method.model_names()).collect();
        let fetch = |name: &String| {
            let ModelFiles { folder, revision, weight_bytes } =
                ModelFiles::resolve(name, &common.progress())?;
            Ok(Fetched { name: name.clone(), revision, folder, bytes: weight_bytes })
        };
        common.print(&names.into_iter().map(fetch).collect::<Result<Vec<_>>>()?, |all| {
            match all.is_empty() {
                true => "This job needs no model.\n".into(),
                false => all
                    .iter()
                    .map(|one| {
                        format!(
                            "{} ({}) is in {}\n",
                            one.name,
                            HumanBytes(one.bytes),
                            one.folder.display()
                        )
                    })
                    .collect(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_shows_every_setting() {
        let is_setting = |line: &&str| !line.starts_with(' ');
        let lines =
            TEMPLATE.lines().map(|line| line.strip_prefix('#').filter(is_setting).unwrap_or(line));
        let text = lines.collect::<Vec<_>>().join("\n");
        let (job, shown): (JobConfig, toml::Table) =
            (toml::from_str(&text).unwrap(), text.parse().unwrap());
        let all = serde_json::json!(job);
        assert!(all.as_object().unwrap().keys().all(|key| shown.contains_key(key)));
        assert_eq!((job.ngrams, job.thesaurus), Default::default());
    }
}
