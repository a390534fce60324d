//! Writing rows out.

/// What a spreadsheet takes for the start of a formula, and the quote that stops it doing so.
const GUARDED: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

/// Rows as CSV in which every cell stays text when a spreadsheet opens it.
///
/// ```
/// let csv = feedback_formats::export::csv([["=1+1", "a, b"].map(String::from)]);
/// assert_eq!(csv, b"'=1+1,\"a, b\"\n");
/// ```
pub fn csv<R: IntoIterator<Item = String>>(rows: impl IntoIterator<Item = R>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        let guard = |cell: String| if needs_guard(&cell) { format!("'{cell}") } else { cell };
        writer
            .write_record(row.into_iter().map(guard))
            .expect("rows are of one length, and memory takes them");
    }
    writer.into_inner().expect("memory takes them")
}

fn needs_guard(cell: &str) -> bool {
    cell.trim_start_matches(' ').starts_with(GUARDED)
}

/// Makes a cell what it was before [`csv`] guarded it.
pub(crate) fn unguard(cell: &mut String) {
    if cell.strip_prefix('\'').is_some_and(needs_guard) {
        cell.remove(0);
    }
}
