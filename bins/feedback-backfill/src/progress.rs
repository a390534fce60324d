//! Showing progress. The bar draws only on a terminal.

use feedback_service::backfill::{Progress, Summary};
use indicatif::{ProgressBar, ProgressStyle};

pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new(total: Option<u64>) -> Self {
        let (bar, template) = match total.filter(|total| *total > 0) {
            Some(total) => (ProgressBar::new(total), "{bar:30} {percent:>3}%, {eta} left: {msg}"),
            None => (ProgressBar::new_spinner(), "{spinner} {msg}"),
        };
        Self(bar.with_style(ProgressStyle::with_template(template).expect("a valid template")))
    }

    pub fn finish(&self) {
        self.0.finish_and_clear();
    }
}

impl Progress for Terminal {
    fn advanced(&mut self, position: u64, summary: &Summary) {
        self.0.set_position(position);
        self.0.set_message(describe(summary));
    }

    fn note(&mut self, message: &str) {
        self.0.suspend(|| eprintln!("{message}"));
    }
}

pub fn describe(Summary { imported, duplicates, skipped, rejected, .. }: &Summary) -> String {
    format!("{imported} imported, {duplicates} duplicates, {skipped} skipped, {rejected} rejected")
}
