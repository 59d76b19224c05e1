//! The source keeps the shape that `docs/architecture.md` describes.

mod imports;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use imports::{Crate, Module, Path};
use regex::Regex;

/// A part imports from its own layer and from those below it.
const LAYERS: [&[&str]; 9] = [
    &["cli", "app", "telemetry"],
    &["http", "client", "notify", "replay"],
    &["api"],
    &["local", "google"],
    &["engine"],
    &["intake"],
    &["rules"],
    &["policy"],
    &["model", "environment", "text_file"],
];

/// Files side by side in one folder, apart from `mod.rs`.
const FILE_LIMIT: usize = 13;

/// The beginnings of faults that are let pass. One that matches nothing fails the test, so the list can only shrink.
const EXCEPTIONS: &[&str] = &[];

/// `files` has each file's text by its path below `src/`.
fn faults(files: &BTreeMap<String, String>) -> BTreeSet<String> {
    let path_of = |file: &str| -> Path {
        file.trim_end_matches(".rs").split('/').filter(|part| !["mod", "lib"].contains(part)).map(Into::into).collect()
    };
    let modules = files.iter().filter(|(file, _)| *file != "main.rs").map(|(file, text)| (path_of(file), text));
    let product = modules.filter(|(path, _)| !path.iter().any(|part| part == "tests"));
    let source = Crate(product.map(|(path, text)| (path, Module::read(text))).collect());
    let imports: Vec<(&Path, Path)> = (source.0.keys().filter(|from| !from.is_empty()))
        .flat_map(|from| source.imports(from).into_iter().map(move |to| (from, to)))
        .collect();
    [upward_imports(&imports), cycles(&imports), impurities(&source), crowded_folders(files)]
        .into_iter()
        .flatten()
        .collect()
}

fn upward_imports(imports: &[(&Path, Path)]) -> Vec<String> {
    let layer = |path: &Path| {
        let layer = LAYERS.iter().position(|layer| layer.contains(&path[0].as_str()));
        layer.unwrap_or_else(|| panic!("give src/{} a place in LAYERS", path[0]))
    };
    let is_wrong = |from: &Path, to: &Path| layer(to) < layer(from) || from[0] == "client" && to[0] == "http";
    let wrong = imports.iter().filter(|(from, to)| !to.is_empty() && is_wrong(from, to));
    wrong.map(|(from, to)| format!("src/{} must not import {}", from.join("/"), to.join("::"))).collect()
}

/// In each folder, a subfolder counts as one with all that it holds.
fn cycles(imports: &[(&Path, Path)]) -> Vec<String> {
    let mut folders: BTreeMap<&[String], BTreeSet<(&str, &str)>> = BTreeMap::new();
    for (from, to) in imports {
        let depth = from.iter().zip(to).take_while(|(a, b)| a == b).count();
        let [importer, imported] = [from, to].map(|path| path.get(depth).map_or("mod", String::as_str));
        folders.entry(&from[..depth]).or_default().insert((importer, imported));
    }
    let cycles = folders.into_iter().filter_map(|(folder, mut edges)| {
        // An import that nothing leads to, or that leads no further, is on no cycle.
        while let Some(&loose) =
            edges.iter().find(|(from, to)| !edges.iter().any(|e| e.1 == *from) || !edges.iter().any(|e| e.0 == *to))
        {
            edges.remove(&loose);
        }
        let edges: Vec<_> = edges.iter().map(|(from, to)| format!("{from} > {to}")).collect();
        (!edges.is_empty()).then(|| format!("src/{} has a cycle: {}", folder.join("/"), edges.join(", ")))
    });
    cycles.collect()
}

fn impurities(source: &Crate) -> Vec<String> {
    let impure = Regex::new(r"(?-u:\b)(async|await|tokio|Clock|Instant|SystemTime|[A-Za-z]+::now)(?-u:\b)").unwrap();
    let rules = source.0.iter().filter(|(path, _)| path.first().is_some_and(|part| part == "rules"));
    let found = rules.filter_map(|(path, module)| Some((path.join("/"), impure.find(&module.code)?.as_str())));
    found.map(|(path, word)| format!("src/{path} is not pure: {word}")).collect()
}

fn crowded_folders(files: &BTreeMap<String, String>) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (folder, _) in files.keys().filter_map(|file| file.rsplit_once('/')).filter(|(_, name)| *name != "mod.rs") {
        *counts.entry(folder).or_default() += 1;
    }
    counts.retain(|_, count| *count > FILE_LIMIT);
    counts.iter().map(|(folder, count)| format!("src/{folder} has too many files: {count}")).collect()
}

fn files_of_src() -> BTreeMap<String, String> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut files, mut unread) = (BTreeMap::new(), vec![root.clone()]);
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
    files
}

#[test]
fn imports_point_down_and_form_no_cycle_the_rules_are_pure_and_folders_are_small() {
    let mut faults = faults(&files_of_src());
    let needless: Vec<_> =
        EXCEPTIONS.iter().filter(|exception| !faults.iter().any(|fault| fault.starts_with(*exception))).collect();
    faults.retain(|fault| !EXCEPTIONS.iter().any(|exception| fault.starts_with(exception)));
    assert!(faults.is_empty() && needless.is_empty(), "faults: {faults:#?}\nexceptions to delete: {needless:#?}");
}

/// Nothing else here builds the fuzz targets, and a missing crate is what breaks them.
#[test]
fn the_fuzz_targets_have_every_crate_that_the_parsers_use() {
    let crates = |manifest: &str| manifest.parse::<toml::Table>().unwrap()["dependencies"].as_table().unwrap().clone();
    let (ours, theirs) =
        (crates(include_str!("../../../Cargo.toml")), crates(include_str!("../../../.fuzz/Cargo.toml")));
    let files = files_of_src();
    let is_fuzzed = |file: &str| ["intake/", "model/", "policy/"].iter().any(|part| file.starts_with(part));
    let parsers = files.iter().filter(|(file, _)| is_fuzzed(file) && !file.contains("tests"));
    let code: String = parsers.map(|(_, text)| Module::read(text).code).collect();
    let is_used = |name: &&String| code.contains(&format!("{}::", name.replace('-', "_")));
    let (present, missing): (Vec<_>, Vec<_>) = ours.keys().filter(is_used).partition(|name| theirs.contains_key(*name));
    assert!(!present.is_empty() && missing.is_empty(), "add to .fuzz/Cargo.toml: {missing:?}");
}

#[test]
fn each_kind_of_fault_is_found() {
    let sound = [
        ("lib.rs", "mod client; mod http; mod model; mod rules;"),
        ("client/mod.rs", "use crate::{model::Target, rules};"),
        ("http/mod.rs", "pub fn router() {}"),
        ("model/mod.rs", "mod name;\nmod target;\npub use name::Name;\npub use target::*;\npub const LIMIT: u8 = 1;"),
        (
            "model/name.rs",
            "// crate::http\npub(super) struct Name;\n#[cfg(test)]\nmod tests { use super::super::Target; }",
        ),
        ("model/target.rs", "use super::{LIMIT, Name as Short};\npub struct Target;"),
        ("rules/mod.rs", "const WORDS: &str = \"async crate::http\";"),
    ];
    let with = |additions: &[(&str, &str)]| {
        let mut files: BTreeMap<String, String> = sound.map(|(file, text)| (file.into(), text.into())).into();
        additions
            .iter()
            .for_each(|(file, line)| files.entry((*file).into()).or_default().insert_str(0, &format!("{line}\n")));
        Vec::from_iter(faults(&files))
    };
    assert_eq!(with(&[]), [""; 0]);
    for (file, line, fault) in [
        ("model/name.rs", "use super::Target;", "src/model has a cycle: name > target, target > name"),
        ("model/mod.rs", "fn first() -> Target {}", "src/model has a cycle: mod > target, target > mod"),
        ("rules/mod.rs", "fn f() { crate::http::router() }", "src/rules must not import http"),
        ("client/mod.rs", "use crate::{http::{self, router}};", "src/client must not import http"),
        ("rules/mod.rs", "async fn f() {}", "src/rules is not pure: async"),
        ("rules/mod.rs", "fn f() { Timestamp::now() }", "src/rules is not pure: Timestamp::now"),
    ] {
        assert_eq!(with(&[(file, line)]), [fault]);
    }
    let siblings = [("http/mod.rs", "use crate::replay;"), ("replay.rs", "use crate::http;")];
    assert_eq!(with(&siblings), ["src/ has a cycle: http > replay, replay > http"]);
    let many: Vec<_> = (0..=FILE_LIMIT).map(|number| format!("http/route{number}.rs")).collect();
    assert_eq!(with(&Vec::from_iter(many.iter().map(|file| (file.as_str(), "")))), ["src/http has too many files: 14"]);
}
