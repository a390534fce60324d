use std::process::Command;

#[test]
fn completions_need_no_server() {
    for shell in ["bash", "zsh", "fish"] {
        let output = Command::new(env!("CARGO_BIN_EXE_feedback"))
            .args(["completions", shell])
            .output()
            .unwrap();
        assert!(
            output.status.success()
                && String::from_utf8_lossy(&output.stdout).contains("proposals"),
            "{shell}"
        );
    }
}
