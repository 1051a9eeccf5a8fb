//! Keeps `schemas/` and `docs/features.md` equal to the Rust types.
//! `UPDATE_SCHEMAS=1 cargo test schemas` rewrites them.

use std::path::Path;

use serde::Serialize;

use crate::config::{JobConfig, Method, MethodVariants};
use crate::features::{GroupId, definitions};
use crate::store::tables;

fn check(name: &str, schema: &impl Serialize) {
    check_text(&format!("schemas/{name}"), serde_json::to_string_pretty(schema).unwrap() + "\n");
}

fn check_text(name: &str, text: String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(&path).is_ok_and(|stored| stored == text), "{name} is stale");
}

#[test]
fn schemas_are_current() {
    let features = tables::features(definitions(
        &MethodVariants::load("fused", &<_>::default()).unwrap().generating.features,
    ));
    let others = [
        tables::records,
        tables::senses,
        tables::target_senses,
        tables::synonyms,
        tables::sentences,
        tables::tokens,
        tables::targets,
        tables::substitutes,
        tables::neighbours,
        tables::contexts,
        tables::rejects,
        tables::explanations,
    ];
    for table in others.map(|table| table()).iter().chain([&features]) {
        check(&format!("{}.json", table.name), table);
    }
    check("job.schema.json", &schemars::schema_for!(JobConfig));
    let mut method = schemars::schema_for!(Method);
    // The guide's example group exists in tests only.
    let groups = method.pointer_mut("/$defs/Group/oneOf").unwrap().as_array_mut().unwrap();
    groups.retain(|group| group["const"] != GroupId::Spelling.name());
    check("method.schema.json", &method);
}

#[test]
fn the_feature_reference_is_current() {
    let mut page = String::from(
        "# Features\n\nGenerated from `src/features/groups/`. A method lists its groups under `features`. Null means no\n\
         evidence, as for a word that the resources lack or a ratio with a zero denominator. It does not mean 0.\n",
    );
    for &group in GroupId::ALL.iter().filter(|&&group| group != GroupId::Spelling) {
        page += &format!("\n## `{}`\n\n{}\n", group.name(), group.get().summary());
        if group.width() > 0 {
            page += "\n| feature | meaning |\n| --- | --- |\n";
        }
        for (name, description) in definitions(&[group]) {
            page += &format!("| `{name}` | {description} |\n");
        }
    }
    check_text("docs/features.md", page);
}
