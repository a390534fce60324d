//! Editing a file of the checkout.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use feedback_git::Checkout;

use crate::output::print;

/// The checkout's root, or else the working folder.
pub fn root() -> PathBuf {
    Checkout::around(".".as_ref()).map(|checkout| checkout.root).unwrap_or_default()
}

/// Empty if there is no such file.
pub fn read(file: &Path) -> anyhow::Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| file.display().to_string()),
    }
}

/// Prints whether the file changed.
pub fn write(file: &Path, old: &str, new: &str) -> anyhow::Result<()> {
    if new != old {
        replace(file, new).with_context(|| file.display().to_string())?;
    }
    print(&format!("{} is {}.\n", file.display(), if new == old { "unchanged" } else { "written" }))
}

/// All at once, so that a failure loses nothing that people wrote there.
fn replace(file: &Path, content: &str) -> std::io::Result<()> {
    let Ok(real) = file.canonicalize() else {
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        return std::fs::write(file, content);
    };
    let mut new = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    new.write_all(content.as_bytes())?;
    new.as_file().set_permissions(real.metadata()?.permissions())?;
    Ok(new.persist(real).map(drop)?)
}
