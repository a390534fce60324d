//! Tables for people, JSON for scripts.

use std::io::{ErrorKind, Write};

use comfy_table::{Table, presets};
use feedback_core::text::one_line;
use serde::Serialize;

use crate::Session;

/// A reader that has had enough, as `head` has, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl Session {
    pub fn show<T: Serialize>(
        &self,
        value: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        print(&if self.json {
            serde_json::to_string_pretty(value)? + "\n"
        } else {
            for_people(value)
        })
    }
}

/// No cell can break its row or send the terminal a control code.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.map(|cell| one_line(&cell, 100))));
    format!("{}\n", if table.is_empty() { if_empty.to_owned() } else { table.trim_fmt() })
}
