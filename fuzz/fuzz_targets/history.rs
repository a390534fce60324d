#![no_main]

use std::ops::ControlFlow;

use feedback_formats::history::{AuditEvent, Layout, RuleRow, Table};

fn read<T: Layout>(table: Table<'_>) {
    let mut line = 1;
    let _ = table.read::<T>(|entry| {
        assert!(entry.line >= line, "line {} came after line {line}", entry.line);
        line = entry.line;
        ControlFlow::Continue(())
    });
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A table takes a path, because it may read the file twice.
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::io::Write::write_all(&mut file, bytes).expect("room for it");
    let table = Table { path: file.path(), syntax: None, date_order: None };
    read::<AuditEvent>(table);
    read::<RuleRow>(table);
});
