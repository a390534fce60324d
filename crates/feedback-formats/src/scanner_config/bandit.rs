//! Bandit: `skips` under `[tool.bandit]`.

use toml_edit::Item;

use super::edits::Edits;
use super::require_ending;
use super::toml_lists::TomlFile;

pub fn write(edits: &mut Edits<'_>, name: &str, old: &str) -> Result<String, String> {
    require_ending(name, &[".toml"])?;
    let mut file = TomlFile::parse(old)?;
    let chosen = file.get(&["tool", "bandit", "tests"]).and_then(Item::as_array);
    let test = |id: &str| {
        let is_number =
            |digits: &str| digits.len() == 3 && digits.bytes().all(|c| c.is_ascii_digit());
        // B001 stands for every test of calls and imports.
        if !id.strip_prefix('B').is_some_and(is_number) || id == "B001" {
            Err("it is not the id of one Bandit test")
        } else if chosen.into_iter().flatten().any(|test| test.as_str() == Some(id)) {
            Err("the file lists it under `tests`, and Bandit refuses a test that is in both lists")
        } else {
            Ok(id.to_owned())
        }
    };
    let expressed = edits.express(test, |_| Err("Bandit cannot exclude a path for one rule only"));
    file.set(&["tool", "bandit", "skips"], &expressed.disabled)?;
    file.text()
}
