use crate::sandbox;

#[test]
fn wrong_arguments_are_reported_as_json_when_json_was_asked_for() {
    let report = sandbox("").run("--json --no-such-flag").exits(2).json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["version"], 1);
    assert_eq!(report["diagnostics"][0]["code"], "usage");
}
