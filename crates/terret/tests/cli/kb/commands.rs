use terret_testkit::Run;

use super::{assert_clean, base, each, note};

#[test]
fn init_keeps_what_is_there_and_needs_no_git_identity() {
    let sandbox = crate::sandbox(&format!("-- a.md --\n{}-- log.md --\n# Mine\n", note("A", "")));
    let mut init = sandbox.command();
    ["AUTHOR", "COMMITTER"]
        .iter()
        .for_each(|role| _ = init.env_remove(format!("GIT_{role}_NAME")).env_remove(format!("GIT_{role}_EMAIL")));
    Run::of(init.args(["kb", "init", "--title", "Team: notes"]), "").ok().says("my project'`");
    assert_eq!(sandbox.read("index.md"), "---\nokf_version: \"0.3\"\ntitle: \"Team: notes\"\n---\n");
    assert_eq!(sandbox.read("log.md"), "# Mine\n");
    assert_clean(&sandbox);
    assert_eq!(sandbox.run("kb init --json").ok().json()["created"], serde_json::json!([]));
}

#[test]
fn init_commits_pages_and_their_assets_and_nothing_else() {
    let others = "-- a.png --\n-- private.txt --\n-- .gitignore --\ndrafts/\n-- drafts/b.md --\n";
    let sandbox = crate::sandbox(&format!("-- a.md --\n{}{others}", note("A", "![a](a.png)")));
    sandbox.run("kb init").ok();
    assert_eq!(sandbox.git("ls-files").stdout, ".terret/kb.toml\na.md\na.png\nindex.md\nlog.md\n");
}

#[test]
fn lint_names_file_line_and_way_out() {
    let sandbox = base(
        "-- x/a.md --\n---\ntype: Note\nstale_after: 2020-01-01\n---\n\n[b](b.md)\n-- README.md --\nHi\n-- loose.md --\nHi\n",
    );
    let run = sandbox.run("-C x kb lint").ok().says("0 errors, 3 warnings").says("x/a.md:6: `b.md` does not exist");
    run.says("x/a.md:3").says("loose.md:1").never_says("README");
    sandbox.run("kb lint --strict").exits(1);
    sandbox.write("x/index.md", "---\ntitle: no\n---\n");
    sandbox.write("x/log.md", "## 2026-01-01\n## 2026-01-02\n");
    sandbox.write("x/latin.md", b"caf\xe9");
    let report = sandbox.run("kb lint --json").exits(1).json();
    assert_eq!(each(&report["diagnostics"], "code")[..3], ["reserved-file", "not-utf8", "reserved-file"]);
    sandbox.write(".terret/kb.toml", "version = 1\nfolder = 1\n");
    sandbox.run("kb lint").exits(2).says(".terret/kb.toml:2");
    sandbox.run("kb lint nowhere").exits(2).says("terret kb init");
}

#[test]
fn the_picture_loads_nothing_and_titles_stay_text() {
    let sandbox = crate::sandbox("");
    sandbox.write("a.md", note("</script><script>alert(1)</script>", "[b](b.md)"));
    sandbox.write("b.md", note("B", ""));
    sandbox.run("kb graph --out links.html").ok().says("2 concepts and 1 link");
    let html = sandbox.read("links.html");
    assert!(html.contains("\"links\":[[0,1]]") && html.contains("alert(1)"));
    assert!(html.matches("</script>").count() == 2 && !html.contains("://"));
}

#[test]
fn the_picture_replaces_only_an_earlier_one() {
    let sandbox = crate::sandbox(&format!("-- a.md --\n{}", note("A", "")));
    sandbox.run("kb graph --out a.md").exits(2).says("would be lost");
    assert!(sandbox.read("a.md").starts_with("---"));
    sandbox.run("kb graph --out links.html").ok();
    sandbox.run("kb graph --out links.html").ok();
}

#[test]
fn a_project_without_a_base_is_not_taken_for_one() {
    let sandbox = crate::sandbox("-- .terret/terret.toml --\nclients = [\"claude\"]\n");
    for command in ["kb lint", "kb search word", "kb graph"] {
        sandbox.run(command).exits(2).says("no knowledge base");
    }
    sandbox.run("kb lint .").ok();
}
