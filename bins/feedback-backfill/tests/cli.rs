use std::process::Command;

#[test]
fn a_missing_file_or_database_is_named_and_nothing_is_created() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, named) in [(&["--from", "absent.csv"][..], "absent.csv"), (&[], "feedback.db")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_feedback-backfill"));
        let output = command
            .current_dir(&folder)
            .env_remove("FEEDBACK_DATABASE")
            .args(flags)
            .output()
            .unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(named)
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
