//! How well, and how fast, reworded findings are recognised.

use feedback_core::text::Terms;
use feedback_tests::corpus;
use feedback_tests::rewording::{self, Row, TUNED_ON, on_line};

use crate::load::timed;
use crate::report;

pub fn run() {
    let Some(folder) = corpus("model-findings") else { return };
    let rows = rewording::rows(&folder);
    let (tuned, held_out): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| TUNED_ON.contains(&row.project.as_str()));
    let percent = |shares: &[f64]| {
        Vec::from_iter(shares.iter().map(|share| format!("{:.1}%", share * 100.0))).join(" | ")
    };

    println!(
        "\n| Projects | Rewordings settled | Settled or hinted | Different problems settled |\n|---|---|---|---|"
    );
    for (name, rows) in
        [("tuned on", &tuned), ("held out", &held_out), ("all", &rows.iter().collect())]
    {
        report(name, percent(&rewording::on_the_same_line(rows)));
    }
    println!(
        "\n| Cosine | Tuned on: same | different | Held out: same | different |\n|---|---|---|---|---|"
    );
    for least in [0.2, 0.25, 0.3, 0.35, 0.42, 0.5, 0.6] {
        let is_alike = |one: &str, other: &str| Terms::of(one).cosine(&Terms::of(other)) >= least;
        let shares = [&tuned, &held_out].map(|rows| rewording::shares(rows, is_alike));
        report(&least.to_string(), percent(shares.as_flattened()));
    }

    // No text of one run equals any of the other's, and all are in one file.
    let [first, second] = ["before", "after"].map(|word| {
        let texts = (0..1000).zip(rows.iter().cycle());
        Vec::from_iter(
            texts.map(|(n, row)| on_line(n + 1, &format!("{}, as seen {word} step {n}", row.text))),
        )
    });
    let mut times =
        [(); 9].map(|()| timed(|| _ = std::hint::black_box(rewording::rerun(&first, &second))));
    times.sort();
    println!("\n| Core | |\n|---|---|");
    report("1,000 free-text findings, then 1,000 against those", format!("{:.0?}", times[4]));
}
