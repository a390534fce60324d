use std::process::Command;

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.toml"), "database = 'sqlite://file.db'").unwrap();
    let complaint = |environment: &[(&str, &str)], flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_feedback-api"));
        command
            .current_dir(&folder)
            .env_remove("FEEDBACK_DATABASE")
            .envs(environment.iter().copied());
        String::from_utf8(command.arg("verify").args(flags).output().unwrap().stderr).unwrap()
    };
    let environment = [("FEEDBACK_DATABASE", "sqlite://environment.db")];
    assert!(complaint(&[], &[]).contains("at feedback.db cannot be read: there is no database"));
    assert!(complaint(&[], &["--config", "config.toml"]).contains("file.db"));
    assert!(complaint(&environment, &["--config", "config.toml"]).contains("environment.db"));
    assert!(complaint(&environment, &["--database", "sqlite://flag.db"]).contains("flag.db"));
    assert!(complaint(&[], &["--config", "missing.toml"]).contains("missing.toml"));
}
