//! Job files and method files, and their validation.
//!
//! A [`JobConfig`] is a job file with the flags applied. [`JobPlan`] is that job after validation,
//! cut into the parts that stages need. A [`Method`] is a method file: candidate sources, feature
//! groups and a ranker. [`MethodVariants`] loads one by name and applies the overrides.

mod job;
mod limits;
mod method;
mod plan;
mod rankers;
mod share;
mod size;
mod target_filter;
mod toml_file;
mod variants;

pub use job::{FeatureRows, JobConfig};
pub use limits::Limits;
pub use method::{Method, ModelUse, Shortlist};
pub use plan::{JobPlan, RankingPlan, ResourcePlan, TargetPlan, methods_of};
pub use rankers::RankerChoice;
pub use share::Share;
pub use size::ByteSize;
pub use target_filter::TargetFilter;
pub use toml_file::is_toml;
pub use toml_file::parse_toml;
pub use variants::{MethodOverrides, MethodVariants};
