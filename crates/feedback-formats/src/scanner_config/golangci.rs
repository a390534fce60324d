//! golangci-lint 2: a marked part of `linters.exclusions.rules`.

use yaml_rust2::{Yaml, YamlLoader};

use super::edits::{Edits, quoted};
use super::{pattern, require_ending};
use crate::marked::{into_yaml_list, marked, spliced};

pub const FILES: [&str; 4] =
    [".golangci.json", ".golangci.toml", ".golangci.yaml", ".golangci.yml"];
const KEYS: [&str; 3] = ["linters", "exclusions", "rules"];

pub fn write(edits: &mut Edits<'_>, name: &str, old: &str) -> Result<String, String> {
    require_ending(name, &[".yml", ".yaml"])?;
    let linter = |id: &str| match id {
        "typecheck" => Err("it stands for compiler errors, which golangci-lint always reports"),
        _ if id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) => Ok(quoted(id)),
        _ => Err("it is not the name of a linter"),
    };
    let expressed = edits.express(linter, pattern::for_golangci);
    // `linters.disable` fails on a name that the installed version lacks; an exclusion does not.
    let everywhere = (".*".to_owned(), expressed.disabled);
    let mut items = Vec::new();
    for (path, linters) in [everywhere].into_iter().chain(expressed.by_path) {
        if !linters.is_empty() {
            items.push(format!("- path: {}", quoted(&path)));
            items.push(format!("  linters: [{}]", Vec::from_iter(linters).join(", ")));
        }
    }
    if old.trim().is_empty() && items.is_empty() {
        return Ok(old.to_owned());
    }
    let old = if old.trim().is_empty() { "version: \"2\"\n" } else { old };
    let version = &parse(old)?["version"];
    if version.as_str() != Some("2") && version.as_i64() != Some(2) {
        return Err("it lacks `version: \"2\"`; run `golangci-lint migrate` first".to_owned());
    }
    let new = into_yaml_list(old, &KEYS, &items).map_err(|cause| cause.to_string())?;
    check(old, &new, &items)?;
    Ok(new)
}

fn parse(text: &str) -> Result<Yaml, String> {
    let documents = YamlLoader::load_from_str(text).map_err(|cause| cause.to_string())?;
    let [document] = documents.try_into().map_err(|_| "it must hold one YAML document")?;
    Ok(document)
}

/// The edit goes by lines, so a parser confirms that the list gained our items and nothing else.
fn check(old: &str, new: &str, items: &[String]) -> Result<(), String> {
    let list = |text: &str| {
        let document = parse(text).ok()?;
        let list = KEYS.iter().fold(&document, |yaml, key| &yaml[*key]);
        Some(list.as_vec().map_or(0, Vec::len))
    };
    let ours = marked(old).map_err(|cause| cause.to_string())?.unwrap_or_default();
    let expected = list(&spliced(old, ours, "")).map(|theirs| theirs + items.len() / 2);
    // Keys that are added beside a `<<` would replace those that it brings in.
    let has_merge = |yaml: &Yaml| !yaml["<<"].is_badvalue();
    let root = parse(old)?;
    let is_merged = [&root, &root["linters"], &root["linters"]["exclusions"]].map(has_merge);
    if expected.is_none() || list(new) != expected || (new != old && is_merged.contains(&true)) {
        return Err(format!("{} is not written as a block that can be added to", KEYS.join(".")));
    }
    Ok(())
}
