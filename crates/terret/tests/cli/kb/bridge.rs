use serde_json::{Value, json};
use terret_testkit::{Sandbox, unpack};

use super::http::{Server, WRITER};
use super::{Client, each, note};

/// A project whose terret.toml ends in `tables`, with the bases `../team` and `../ops` beside it.
pub fn project(tables: &str) -> Sandbox {
    let config = format!("-- .terret/terret.toml --\nversion = 1\nclients = [\"claude\", \"codex\"]\n{tables}\n");
    let sandbox = crate::sandbox(&format!("{config}-- src/main.c --\n"));
    sandbox.git("init --quiet").ok();
    for name in ["team", "ops"] {
        unpack(&sandbox.base().join(name), &format!("-- {name}-page.md --\n{}", note(name, "needle")));
        sandbox.run(&format!("kb init ../{name}")).ok().says(&format!("`terret add ../{name}`"));
    }
    sandbox
}

fn bridge(sandbox: &Sandbox, arguments: &str) -> Client {
    Client::start(sandbox.command().args(arguments.split(' ')), json!({}))
}

fn give_user(sandbox: &Sandbox, name: &str) {
    let source = Value::from(sandbox.base().join(name).to_string_lossy());
    unpack(&sandbox.home(), &format!("-- .config/terret/terret.toml --\n[kb.{name}]\nsource = {source}\n"));
}

#[test]
fn the_projects_bases_are_found_from_a_subfolder() {
    let sandbox = project("[kb.team]\nsource = '../team'\n[kb.ops]\nsource = '../ops'\nread_only = true");
    let mut client = bridge(&sandbox, "-C src mcp");
    assert_eq!(client.search("needle"), ["ops-page", "team-page"]);
    let write = |kb: &str| json!({"kb": kb, "id": "new", "frontmatter": {"type": "Note"}});
    assert_eq!(client.refusal("concept_write", write("ops")), "read-only");
    client.call("concept_write", write("team"));
    assert!(sandbox.exists("../team/new.md"));
    sandbox.run("-C src kb search needle").ok().says("ops: ops-page").says("team: team-page");
    sandbox.run("kb search needle team").ok().never_says("ops");
    sandbox.run("kb lint").exits(2).says("name one");
    sandbox.run("kb graph team").ok().says("team-page");
}

#[test]
fn the_users_entry_serves_no_base_of_a_project() {
    let sandbox = project("[kb.team]\nsource = '../team'");
    give_user(&sandbox, "ops");
    assert_eq!(bridge(&sandbox, "mcp").search("needle"), ["team-page", "ops-page"]);
    assert_eq!(bridge(&sandbox, "mcp --user").search("needle"), ["ops-page"]);
}

#[test]
fn a_base_that_declares_a_repository_is_for_its_checkouts_only() {
    let sandbox = project("");
    give_user(&sandbox, "ops");
    sandbox.write("../ops/.terret/kb.toml", "version = 1\nrepos = ['example.com/team/api']\n");
    assert_eq!(bridge(&sandbox, "mcp --user").refusal("overview", json!({})), "no-base");
    sandbox.git("remote add origin git@example.com:team/api.git").ok();
    assert_eq!(bridge(&sandbox, "-C src mcp --user").search("needle"), ["ops-page"]);
}

#[test]
fn a_client_that_starts_it_elsewhere_is_asked_for_its_roots() {
    let sandbox = project("[kb.team]\nsource = '../team'");
    give_user(&sandbox, "ops");
    let mut client = Client::start(sandbox.command().arg("mcp").current_dir(sandbox.home()), json!({"roots": {}}));
    client.send("tools/call", json!({"name": "search", "arguments": {"query": "needle"}}));
    let asked = client.receive();
    assert_eq!(asked["method"], "roots/list");
    let path = sandbox.root().to_string_lossy().replace(' ', "%20").replace('\\', "/");
    client.send_line(
        json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"roots": [{"uri": format!("file://{path}")}]}}),
    );
    assert_eq!(each(&client.receive()["result"]["structuredContent"]["hits"], "kb"), ["team", "ops"]);
}

#[test]
fn a_repository_is_cloned_when_it_can_be_reached_and_writes_are_pushed() {
    let sandbox = project("");
    let url = Value::from(format!("file://{}", sandbox.base().join("team.git").display()));
    sandbox.write(".terret/terret.toml", format!("[kb.team]\nsource = {url}\nref = 'live'\n"));
    let mut client = bridge(&sandbox, "mcp");
    assert_eq!(client.refusal("overview", json!({})), "git");
    sandbox.git("clone --quiet --bare ../team ../team.git").ok();
    sandbox.git("-C ../team.git branch live").ok();
    assert_eq!(client.create("new", "")["sync"], "synced");
    sandbox.git("-C ../team.git log -1 live").says("Add new");
    sandbox.git("-C ../team.git log -1 HEAD").never_says("Add new");
    assert_eq!(bridge(&sandbox, "mcp").search("new"), ["new"]);
}

#[test]
fn a_remote_base_gets_the_token_and_the_writer_from_the_environment() {
    let server = Server::start("--tokens tokens.toml");
    let sandbox = project(&format!("[kb.far]\nurl = 'http://{}/mcp/team'\ntoken_env = 'FAR'", server.address));
    let start = |token: &str| {
        let variables = [("FAR", token), ("TERRET_KB_AUTHOR", "Zoë <zoe@example.com>")];
        Client::start(sandbox.command().arg("mcp").envs(variables), json!({}))
    };
    assert_eq!(start("${FAR}").refusal("overview", json!({})), "no-token");
    assert_eq!(start("wrong").refusal("overview", json!({})), "remote");
    sandbox.run("kb search needle").exits(2).says("`FAR`");
    let mut client = start(WRITER);
    client.create("new", "");
    assert_eq!(client.refusal("concept_write", json!({"id": "new", "body": "x"})), "exists");
    server
        .sandbox
        .git("-C team log -1")
        .says("Author: Zoë <zoe@example.com>")
        .says("Agent: tester/1")
        .says("Token: ci");
}

#[test]
fn a_mistake_in_the_configuration_is_told_by_the_tools() {
    let sandbox = project("[kb.team]\nsorce = '../team'");
    let refusal = bridge(&sandbox, "mcp").attempt("overview", json!({})).unwrap_err();
    assert_eq!((&refusal["errors"][0]["code"], &refusal["errors"][0]["line"]), (&json!("kb-config"), &json!(4)));
}
