use feedback_tests::*;

/// Runs the README's own commands, less those that start the server and name its token.
#[test]
fn the_walk_through_works_as_written() {
    if !has_programs(&["bash", "curl", "jq"]) {
        return;
    }
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let section =
        readme.split("\n\n## ").find(|section| section.starts_with("Walk-through")).unwrap();
    let blocks = section.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let script: String = blocks
        .flat_map(|block| block.split_inclusive('\n'))
        .filter(|line| !line.starts_with("export "))
        .collect();

    let server = Server::start(Database::sqlite());
    let mut bash = std::process::Command::new("bash");
    bash.current_dir(repository()).args(["-euo", "pipefail", "-c", &script]).env("NO_PROXY", "*");
    let output = Ran::of(
        bash.env("FEEDBACK_URL", &server.url).env("FEEDBACK_TOKEN", server.token.as_ref().unwrap()),
    )
    .ok();

    let snapshot = server.items("/runs")[0]["calibration_snapshot_id"].clone();
    assert!(output.contains(crate::text(&snapshot)), "{output}");
    // Every line of output that the README shows, up to any `…`, is really printed.
    let shown: Vec<&str> = section
        .split("```text\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().lines())
        .collect();
    assert!(shown.len() > 8);
    for line in shown {
        assert!(output.contains(line.split('…').next().unwrap()), "{line:?} is not in:\n{output}");
    }
}
