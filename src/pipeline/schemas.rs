//! Keeps `schemas/` equal to the Rust types. `UPDATE_SCHEMAS=1 cargo test schemas` rewrites it.

use std::path::Path;

use serde::Serialize;

use super::{Job, Method, Variants};
use crate::features::definitions;
use crate::store::tables;

fn check(name: &str, schema: &impl Serialize) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas").join(name);
    let json = serde_json::to_string_pretty(schema).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &json).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|stored| stored == json),
        "schemas/{name} is stale"
    );
}

#[test]
fn schemas_are_current() {
    let features = tables::features(definitions(
        &Variants::load("fused", &<_>::default()).unwrap().generating.features,
    ));
    let others = [
        tables::sentences,
        tables::tokens,
        tables::targets,
        tables::substitutes,
        tables::neighbours,
        tables::contexts,
        tables::rejects,
    ];
    for table in others.map(|table| table()).iter().chain([&features]) {
        check(&format!("{}.json", table.name), table);
    }
    check("job.schema.json", &schemars::schema_for!(Job));
    check("method.schema.json", &schemars::schema_for!(Method));
}
