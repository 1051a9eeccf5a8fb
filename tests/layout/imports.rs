//! Finds which source file imports which, by following each path to the file that defines its item.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module's path from the crate's root.
pub type Module = Vec<String>;

const TYPE_KEYWORDS: [&str; 4] = ["struct", "enum", "trait", "type"];

#[derive(Default)]
struct SourceFile {
    /// The paths that it imports or spells out in its code.
    paths: Vec<Vec<String>>,
    /// The paths that it only passes on, with `pub use`.
    reexports: Vec<Vec<String>>,
    types: Vec<String>,
}

pub struct SourceTree(BTreeMap<Module, SourceFile>);

impl SourceTree {
    pub fn read(root: &Path) -> Self {
        let root = &root.canonicalize().unwrap();
        let paths =
            glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap())));
        let files = paths.unwrap().map(Result::unwrap).map(|path| {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
            (name, fs::read_to_string(path).unwrap())
        });
        let files: Vec<_> = files.collect();
        Self::new(files.iter().map(|(name, text)| (name.as_str(), text.as_str())))
    }

    /// From each file's path under `src` and its text.
    pub fn new<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let modules = files.map(|(name, text)| {
            let name = name.trim_end_matches(".rs").trim_end_matches("/mod");
            (name.split('/').map(String::from).collect::<Module>(), text)
        });
        let is_product = |module: &Module| {
            !["lib", "main"].contains(&module[0].as_str())
                && !module.iter().any(|name| name == "tests" || name == "testing")
        };
        let modules = modules.filter(|(module, _)| is_product(module));
        Self(modules.map(|(module, text)| (module, SourceFile::parse(text))).collect())
    }

    /// Each pair of an importing file and an imported one.
    pub fn imports(&self) -> BTreeSet<(Module, Module)> {
        let pairs = self.0.iter().flat_map(|(from, file)| {
            file.paths.iter().filter_map(|path| Some((from.clone(), self.resolve(from, path)?)))
        });
        pairs.filter(|(from, to)| from != to).collect()
    }

    pub fn types(&self) -> impl Iterator<Item = (&Module, &String)> {
        self.0.iter().flat_map(|(module, file)| file.types.iter().map(move |name| (module, name)))
    }

    /// The file that defines what `path` names in the module `from`, or `None` for another crate's
    /// item.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let child = |module: &Module, name: &String| {
            Some([&module[..], std::slice::from_ref(name)].concat())
                .filter(|one| self.0.contains_key(one))
        };
        let mut module = match path[0].as_str() {
            "crate" => Vec::new(),
            "super" => from[..from.len() - 1].to_vec(),
            _ => child(from, &path[0])?,
        };
        for name in &path[1..] {
            if name == "super" {
                module.pop();
            } else if let Some(child) = child(&module, name) {
                module = child;
            } else {
                let mut reexports = self.0.get(&module)?.reexports.iter();
                let reexport = reexports.find(|path| path.last() == Some(name));
                return reexport.map_or(Some(module.clone()), |path| self.resolve(&module, path));
            }
        }
        Some(module)
    }
}

impl SourceFile {
    fn parse(text: &str) -> Self {
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = product.lines().map(|line| line.split("//").next().unwrap());
        let (code, mut file) = (lines.collect::<Vec<_>>().join("\n"), Self::default());

        for line in code
            .lines()
            .filter(|line| !line.trim_start().starts_with("type ") || line.starts_with('t'))
        {
            let mut words = line.split([' ', '<', '(', ';', ':']).filter(|word| !word.is_empty());
            let keyword = words.find(|word| !["pub", "super)", "crate)"].contains(word));
            if keyword.is_some_and(|keyword| TYPE_KEYWORDS.contains(&keyword)) {
                file.types
                    .extend(words.next().filter(|name| !name.starts_with('$')).map(String::from));
            }
        }

        for statement in code.split(';') {
            let start = statement
                .rfind("use ")
                .filter(|&at| at == 0 || statement[..at].ends_with(char::is_whitespace));
            match start.filter(|&at| !statement[at..].contains(['"', '('])) {
                Some(at) if statement[..at].ends_with("pub ") => {
                    file.reexports.extend(expand(&statement[at + 4..]))
                }
                Some(at) => file.paths.extend(expand(&statement[at + 4..])),
                None => {
                    let words =
                        statement.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
                    file.paths.extend(words.filter(|word| word.contains("::")).flat_map(expand));
                }
            }
        }

        // A name that the file both passes on and uses is an import too.
        let words: Vec<_> = code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let is_used = |path: &&Vec<String>| {
            let name = &path[path.len() - 1];
            *name != path[0] && words.iter().filter(|word| *word == name).count() > 1
        };
        file.paths.extend(file.reexports.iter().filter(is_used).cloned());
        file
    }
}

/// The paths of a `use` tree, such as `a::{b, c::d}`.
fn expand(tree: &str) -> Vec<Vec<String>> {
    let (mut paths, mut path, mut branch_points) = (Vec::new(), Vec::new(), vec![0]);
    for part in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (names, mark) = part.split_at(part.len() - 1);
        let names = names.split("::").filter_map(|name| name.split_whitespace().next());
        let length = path.len();
        path.extend(names.map(String::from));
        if mark == "{" {
            branch_points.push(path.len());
            continue;
        } else if path.len() > length {
            paths.push(path.iter().filter(|name| *name != "self").cloned().collect());
        }
        if mark == "}" {
            branch_points.pop();
        }
        path.truncate(*branch_points.last().unwrap());
    }
    paths
}
