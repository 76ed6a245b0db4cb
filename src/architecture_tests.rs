//! Holds the source's imports against the layer table in docs/architecture.md, and allows no cycle between files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex_lite::Regex;

/// Such as `["engine", "audit", "markers"]`.
type ModulePath = Vec<String>;

/// What one file says outside its tests. Paths start at the crate's root.
#[derive(Default)]
struct SourceFile {
    imports: Vec<ModulePath>,
    reexports: Vec<ModulePath>,
    definitions: BTreeSet<String>,
}

fn read_folder(folder: &Path, module: &[String], files: &mut BTreeMap<ModulePath, SourceFile>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module, std::slice::from_ref(&name)].concat();
        if name.ends_with("tests") || name == "main" || name == "lib" {
            continue;
        }
        if path.is_dir() {
            read_folder(&path, &child, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let module = if name == "mod" { module.to_vec() } else { child };
            files.insert(module.clone(), parse(&module, &fs::read_to_string(path).unwrap()));
        }
    }
}

/// It relies on rustfmt's layout, and on a file's tests coming last.
fn parse(module: &[String], source: &str) -> SourceFile {
    static PATTERNS: std::sync::LazyLock<[Regex; 3]> = std::sync::LazyLock::new(|| {
        [
            r"^(?:pub(?:\([a-z: ]+\))? )?(?:const )?(?:struct|enum|trait|type|fn|const|static) (\w+)",
            r"^(pub(?:\([a-z: ]+\))? )?use ([^;]+)$",
            r"\b(?:crate|super)(?:::\w+)+",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [definition, import, inline_path] = &*PATTERNS;
    let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let mut file = SourceFile::default();
    while let Some(line) = lines.next() {
        if import.is_match(line.trim_end_matches(';')) {
            let mut statement = line.to_owned();
            while !statement.ends_with(';') {
                statement += lines.next().unwrap().trim();
            }
            let parts = import.captures(statement.trim_end_matches(';')).unwrap();
            let paths = expand(&parts[2]).into_iter().map(|path| absolute(module, &path));
            if parts.get(1).is_some() { file.reexports.extend(paths) } else { file.imports.extend(paths) }
        } else if line.contains("crate::") || line.contains("super::") {
            file.imports.extend(inline_path.find_iter(line).map(|path| absolute(module, path.as_str())));
        }
        if !line.starts_with(' ') {
            file.definitions.extend(definition.captures(line).map(|parts| parts[1].to_owned()));
        }
    }
    file
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let mut prefixes = Vec::new();
    let mut paths = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).trim().split(" as ").next().unwrap();
        if piece.ends_with('{') {
            prefixes.push(name);
            continue;
        }
        if !name.is_empty() {
            paths.push(prefixes.concat() + name);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// A path into another crate comes out as one below `module` that names nothing.
fn absolute(module: &[String], path: &str) -> ModulePath {
    let mut absolute = module.to_vec();
    for segment in path.split("::") {
        match segment {
            "crate" => absolute.clear(),
            "super" => _ = absolute.pop(),
            "self" => {}
            name => absolute.push(name.to_owned()),
        }
    }
    absolute
}

/// The file that defines what the path names, through any re-exports.
fn resolve(files: &BTreeMap<ModulePath, SourceFile>, path: &[String]) -> Option<ModulePath> {
    let length = (1..=path.len()).rfind(|&length| files.contains_key(&path[..length]))?;
    let (module, rest) = path.split_at(length);
    let Some(name) = rest.first() else { return Some(module.to_vec()) };
    if files[module].definitions.contains(name) {
        return Some(module.to_vec());
    }
    let reexports =
        files[module].reexports.iter().filter(|reexport| [name, "*"].contains(&&**reexport.last().unwrap()));
    let candidates = reexports.map(|reexport| [&reexport[..reexport.len() - 1], std::slice::from_ref(name)].concat());
    candidates
        .filter(|candidate| !candidate.starts_with(module) || files.contains_key(&candidate[..=length]))
        .find_map(|candidate| resolve(files, &candidate))
}

/// For each file, the other files that it uses.
fn dependencies(files: &BTreeMap<ModulePath, SourceFile>) -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let of_file = |(module, file): (&ModulePath, &SourceFile)| {
        let used = file.imports.iter().filter_map(|path| resolve(files, path)).filter(|used| used != module);
        (module.clone(), used.collect())
    };
    files.iter().map(of_file).collect()
}

fn source_dependencies() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let mut files = BTreeMap::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut files);
    dependencies(&files)
}

/// The imports between files that lie on a cycle.
fn cycles(dependencies: &BTreeMap<ModulePath, BTreeSet<ModulePath>>) -> Vec<String> {
    let reachable = |from| {
        let mut seen = BTreeSet::new();
        let mut pending: Vec<&ModulePath> = vec![from];
        while let Some(file) = pending.pop() {
            pending.extend(dependencies[file].iter().filter(|&used| seen.insert(used)));
        }
        seen
    };
    let reachable: BTreeMap<_, _> = dependencies.keys().map(|file| (file, reachable(file))).collect();
    let imports = dependencies.iter().flat_map(|(file, used)| used.iter().map(move |used| (file, used)));
    let on_cycle = imports.filter(|(file, used)| reachable[used].contains(file));
    on_cycle.map(|(file, used)| format!("{} uses {}", file.join("::"), used.join("::"))).collect()
}

#[test]
fn each_module_uses_exactly_what_the_layer_table_says() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/architecture.md")).unwrap();
    let table =
        page.lines().skip_while(|line| !line.starts_with("| module |")).take_while(|line| line.starts_with('|'));
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<BTreeSet<_>>();
    let mut documented = BTreeMap::new();
    for row in table.skip(2) {
        let cells: Vec<_> = row.split('|').collect();
        documented.insert(names(cells[1]).pop_first().unwrap(), names(cells[3]));
    }
    let mut actual = BTreeMap::<_, BTreeSet<_>>::new();
    for (file, used) in source_dependencies() {
        let other_modules = used.into_iter().map(|used| used[0].clone()).filter(|module| *module != file[0]);
        actual.entry(file[0].clone()).or_default().extend(other_modules);
    }
    assert_eq!(actual, documented);

    // The table lists the layers from the bottom up.
    let position = |module: &String| page.find(&format!("\n| `{module}` |"));
    for (module, used) in &documented {
        assert!(used.iter().all(|used| position(used) < position(module)), "{module} uses a layer above it");
    }
}

#[test]
fn no_files_use_each_other() {
    assert_eq!(cycles(&source_dependencies()), [""; 0]);
}

#[test]
fn a_cycle_through_a_reexport_is_found() {
    let cycles_with = |second: &str| {
        let sources = [("a", "pub use one::*;"), ("a::one", "use crate::{b::Two, c};\npub struct One;"), ("b", second)];
        let files = sources.map(|(module, source)| {
            let module = absolute(&[], module);
            (module.clone(), parse(&module, source))
        });
        cycles(&dependencies(&files.into()))
    };
    assert_eq!(cycles_with("pub struct Two;"), [""; 0]);
    assert_eq!(cycles_with("pub struct Two(crate::a::One);"), ["a::one uses b", "b uses a::one"]);
}
