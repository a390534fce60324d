//! How good the core's decisions are, and what they cost with no server around them.

use feedback_core::scanner;
use feedback_tests::replay::{Hidden, plain, product, replay};
use feedback_tests::{corpus, simulation};

use crate::load::timed;
use crate::report;

const TRIALS: u64 = 400;

pub fn run() {
    println!(
        "\n| Drop | Flagged within 50 runs | 100 | 200 | 400 | Any other rule flagged |\n|---|---|---|---|---|---|"
    );
    for drop in [0.0, 0.4, 0.6, 0.8, 1.0] {
        let trials =
            Vec::from_iter((0..TRIALS).map(|seed| simulation::trial(1000 + seed, drop, 400)));
        let share = |count: usize| format!("{:.1}%", count as f64 * 100.0 / TRIALS as f64);
        let within = [50, 100, 200, 400].map(|runs| {
            share(
                trials
                    .iter()
                    .filter(|one| one.first_rule_after.is_some_and(|after| after <= runs))
                    .count(),
            )
        });
        report(
            &format!("{:.0}% | {}", drop * 100.0, within.join(" | ")),
            share(trials.iter().filter(|one| one.for_any_other).count()),
        );
    }

    let Some((findbugs, comments)) = corpus("findbugs").zip(corpus("comments")) else { return };
    println!(
        "\n| Project | Noise | Real | Hidden by proposals | By the plain rule |\n|---|---|---|---|---|"
    );
    let (file, mut projects) = (findbugs.join("history.csv"), Default::default());
    let took = timed(|| projects = replay(&file, product));
    let [ours, plain] = [projects, replay(&file, plain)].map(|projects| {
        let total = Hidden::total(projects.values());
        Vec::from_iter(projects.into_iter().chain([("all".to_owned(), total)]))
    });
    let hidden = |one: Hidden| format!("{} noise, {} real", one.noise_hidden, one.real_hidden);
    for ((name, ours), (_, plain)) in ours.into_iter().zip(plain) {
        report(
            &format!("{name} | {} | {} | {}", ours.noise, ours.real, hidden(ours)),
            hidden(plain),
        );
    }
    println!("\n| Core | |\n|---|---|");
    report("that replay", format!("{took:.0?}"));
    let text = std::fs::read_to_string(comments.join("human.jsonl")).expect("a readable file");
    let scan_all = || text.lines().filter_map(scanner::scan).count();
    std::hint::black_box(scan_all());
    report(
        "scanner",
        format!(
            "{:.0} MB/s",
            text.len() as f64 / 1e6 / timed(|| _ = std::hint::black_box(scan_all())).as_secs_f64()
        ),
    );
}
