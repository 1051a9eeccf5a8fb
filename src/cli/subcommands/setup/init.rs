//! `lexsub init`: writes a job file in which every setting is explained.

use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::cli::options::{CommonOptions, print};
use crate::error::{Error, IoContext, Result};
use crate::util::progress::Progress;

const TEMPLATE: &str = include_str!("../../../../pipelines/template.toml");

/// Writes the template to a new file, or to standard output if `path` is `-`.
pub fn write_job_file(path: &Path, common: &CommonOptions) -> Result<()> {
    if path == Path::new("-") {
        return print(TEMPLATE);
    } else if !crate::config::is_toml(path) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::JobConfig;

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
