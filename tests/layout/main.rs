//! Holds the source tree to the layout that `docs/architecture.md` describes. It reads the files as
//! text, and ignores code that only tests compile.

mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use imports::{Module, SourceTree};

/// A top-level module may import only those that come after it here.
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "python", "cli", "api",
    "cluster", "query", "report", "eval",
    "rewrite", "synonyms", "senses",
    "commands", "stages", "engine", "exec", "config",
    "rank", "features", "candidates", "decode", "model",
    "ngrams", "thesaurus", "patterns",
    "annotate", "lexicon", "corpus", "lang",
    "store", "util", "text", "error",
];
const MOST_ENTRIES: usize = 16;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// An entry of a folder, as a module path. The folder's own `mod.rs` is the folder's path.
type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// Lifts each import to the folder that holds both its ends, where a subfolder counts as one node.
/// Any cycle of files or of folders is then a cycle among the entries of some folder.
fn by_folder(tree: &SourceTree) -> BTreeMap<Module, Graph> {
    let mut folders: BTreeMap<_, Graph> = BTreeMap::new();
    for (from, to) in tree.imports() {
        let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let entry = |module: &Module| module[..module.len().min(depth + 1)].to_vec();
        let folder = folders.entry(from[..depth].to_vec()).or_default();
        folder.entry(entry(&from)).or_default().insert(entry(&to));
    }
    folders
}

/// The imports that lie on a cycle.
fn cycles(tree: &SourceTree) -> Vec<String> {
    let mut found = Vec::new();
    for graph in by_folder(tree).values() {
        let reaches = |start: &Module, goal: &Module| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
            while let Some(node) = next.pop() {
                next.extend(graph.get(node).into_iter().flatten().filter(|&to| seen.insert(to)));
            }
            seen.contains(goal)
        };
        for (from, imported) in graph {
            let on_cycle = imported.iter().filter(|to| reaches(to, from));
            found.extend(on_cycle.map(|to| format!("{} -> {}", from.join("::"), to.join("::"))));
        }
    }
    found
}

#[test]
fn no_import_cycle_between_files_or_folders() {
    assert_eq!(cycles(&SourceTree::read(&root().join("src"))), [""; 0]);
}

#[test]
fn cycles_are_found_through_reexports_inline_paths_and_parents() {
    let cycles_of = |files: &[(&str, &str)]| cycles(&SourceTree::new(files.iter().copied()));
    let a = ("a/mod.rs", "pub use x::X;");
    let x = ("a/x.rs", "use crate::{b::{self, B}};\npub struct X;");
    assert_eq!(cycles_of(&[a, x, ("b.rs", "pub struct B; // crate::a::X")]), [""; 0]);
    assert_eq!(cycles_of(&[a, x, ("b.rs", "pub struct B(crate::a::X);")]), ["a -> b", "b -> a"]);
    let parent = ("a/mod.rs", "fn helper() { x::run() }");
    let child = ("a/x.rs", "use super::helper;\npub fn run() {}");
    assert_eq!(cycles_of(&[parent, child]), ["a -> a::x", "a::x -> a"]);
}

#[test]
fn imports_point_down_the_layers() {
    let layer = |module: &Module| {
        let position = LAYERS.iter().position(|name| *name == module[0]);
        position.unwrap_or_else(|| panic!("{} is in no layer", module[0]))
    };
    let imports = SourceTree::read(&root().join("src")).imports();
    assert!(imports.len() > 1000, "the imports were not read");
    let upward = imports.iter().filter(|(from, to)| layer(from) > layer(to));
    let upward: Vec<_> = upward.collect();
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn one_name_means_one_type() {
    let (tree, mut modules) = (SourceTree::read(&root().join("src")), BTreeMap::<_, Vec<_>>::new());
    // The public types in `api` keep their released names.
    for (module, name) in tree.types().filter(|(module, _)| module[0] != "api") {
        modules.entry(name).or_default().push(module.join("::"));
    }
    modules.retain(|_, modules| modules.len() > 1);
    assert_eq!(modules, BTreeMap::new());
}

#[test]
fn no_folder_is_crowded() {
    let tops = ["benches", "docs", "kernels", "pipelines", "scripts", "src", "tests"];
    let mut folders = tops.map(|name| root().join(name)).to_vec();
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let entries: Vec<_> = entries.filter(|path| !path.ends_with("__pycache__")).collect();
        // `src` itself has an entry for each of the layers.
        let is_fine = entries.len() <= MOST_ENTRIES || folder == root().join("src");
        assert!(is_fine, "{} has {} entries", folder.display(), entries.len());
        folders
            .extend(entries.into_iter().filter(|one| one.is_dir() && !one.ends_with("version-1")));
    }
}
