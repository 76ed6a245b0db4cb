//! Checks the manual: every whole manifest in it can run, and every link leads somewhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex_lite::Regex;

use super::shared::manifest::{self, Kind};
use crate::plan::{CanaryPlan, Plan};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TASK_PAGES: [&str; 4] =
    ["gate-a-release.md", "test-a-broker-failure.md", "check-maintenance.md", "size-a-cluster.md"];

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> Vec<PathBuf> {
    let docs = files_in("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name))).collect()
}

/// The YAML blocks that are whole resources, and not fragments of one.
fn manifests_in(page: &str) -> Vec<&str> {
    let blocks = page.split("```yaml\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
    blocks.filter(|block| block.lines().any(|line| line.starts_with("apiVersion:"))).collect()
}

fn validate(yaml: &str) -> anyhow::Result<()> {
    let is_canary = yaml.contains("kind: KafkaCanary");
    for manifest in manifest::parse(yaml, if is_canary { Kind::Canary } else { Kind::Test })? {
        let spec = &manifest.resource["spec"];
        if is_canary { CanaryPlan::new(spec).map(drop) } else { Plan::new(spec).map(drop) }?;
    }
    Ok(())
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|character: char| !character.is_alphanumeric() && !"-_".contains(character), "")
    };
    prose.filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// The relative links in `text`, the content of `page`, whose file or heading does not exist.
fn broken_links(page: &Path, text: &str) -> Vec<String> {
    let exists = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let path = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        path.exists() && (anchor.is_empty() || anchors(&fs::read_to_string(path).unwrap()).contains(&anchor.to_owned()))
    };
    let link = Regex::new(r"\]\(([^)\s]+)\)").unwrap();
    let targets = link.captures_iter(text).map(|found| found[1].to_owned());
    targets.filter(|target| !target.contains("://") && !exists(target)).collect()
}

#[test]
fn every_manifest_in_the_manual_and_the_samples_can_run() {
    for page in pages() {
        for yaml in manifests_in(&fs::read_to_string(&page).unwrap()) {
            validate(yaml).unwrap_or_else(|error| panic!("{}: {error:#}\n{yaml}", page.display()));
        }
    }
    let samples =
        ["config/samples", "config/samples/known-bugs", "config/samples/canaries"].into_iter().flat_map(files_in);
    for sample in samples.filter(|path| path.is_file()) {
        validate(&fs::read_to_string(&sample).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error:#}", sample.display()));
    }
}

#[test]
fn each_task_page_opens_with_a_whole_manifest() {
    for name in TASK_PAGES {
        let page = fs::read_to_string(Path::new(ROOT).join("docs").join(name)).unwrap();
        let opening = page.split("\n## ").next().unwrap();
        assert_eq!(manifests_in(opening).len(), 1, "{name}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let links = broken_links(&page, &fs::read_to_string(&page).unwrap());
        broken.extend(links.iter().map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn an_invalid_manifest_and_a_broken_link_are_found() {
    let readme = Path::new(ROOT).join("README.md");
    let page = fs::read_to_string(&readme).unwrap();
    let misspelt = manifests_in(&page)[0].replace("bootstrapServers", "bootstrap");
    assert!(validate(&misspelt).is_err());

    let links = "[a](docs/cli.md#the-command-line) [b](docs/cli.md#absent) [c](docs/absent.md)";
    assert_eq!(broken_links(&readme, links), ["docs/cli.md#absent", "docs/absent.md"]);
}
