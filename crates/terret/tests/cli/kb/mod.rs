//! Knowledge bases, through the binary and its MCP server.

mod bridge;
mod commands;
mod documents;
mod durability;
mod http;
mod pack;
mod reads;
mod remotes;
mod review;
mod search;
mod sites;
mod unseen;
mod writes;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use terret_testkit::Sandbox;

/// A base in the sandbox's project folder, with `archive` committed.
fn base(archive: &str) -> Sandbox {
    let sandbox = crate::sandbox(archive);
    sandbox.run("kb init").ok();
    sandbox.git("add --all").ok();
    sandbox.git("commit --quiet --allow-empty --message fixture").ok();
    sandbox
}

fn note(title: &str, body: &str) -> String {
    format!("---\ntype: Note\ntitle: {title}\n---\n{body}\n")
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().expect("a list").iter().map(|item| item[field].as_str().unwrap_or_default().to_owned()).collect()
}

/// Requests that cannot be served, each with the id and the code of its answer.
fn bad_requests() -> Vec<(String, Value, Value)> {
    let call = |params: &str| format!(r#"{{"jsonrpc": "2.0", "method": "tools/call", "params": {params}, "id": "c"}}"#);
    let huge = json!({"name": "concept_write", "arguments": {"id": "huge", "body": "x".repeat(16 << 20)}});
    let vast =
        format!(r#"{{"jsonrpc": "2.0", "id": 6, "method": "tools/call", "params": "{}"}}"#, "x".repeat(80 << 20));
    vec![
        (call(&huge.to_string()), json!("c"), json!("limit")),
        (vast, json!(6), json!("limit")),
        (call(r#"{"name": "search", "arguments": "words"}"#), json!("c"), json!("malformed-request")),
        (call(r#"{"name": "nonsense"}"#), json!("c"), json!(-32602)),
        ("[]".into(), json!(null), json!(-32600)),
        (call("[]"), json!("c"), json!("malformed-request")),
        (r#"{"id": 7, "method": "tools/call", "params": {"na"#.into(), json!(7), json!("malformed-request")),
        (r#"{"id": 8, "method": "ping"}"#.into(), json!(8), json!(-32600)),
        (r#"{"jsonrpc": "2.0", "id": [], "method": "ping"}"#.into(), json!(null), json!(-32600)),
        ("{not json".into(), json!(null), json!(-32700)),
    ]
}

/// Two requests, a notification and something that is neither.
const BATCH: &str = r#"[{"jsonrpc": "2.0", "id": "a", "method": "ping"}, {"jsonrpc": "2.0", "method": "notifications/initialized"}, 7, {"jsonrpc": "2.0", "id": "b", "method": "tools/list"}]"#;

#[track_caller]
fn assert_answers_batch(reply: &Value) {
    let answers = reply.as_array().expect("a list");
    let to = |id: Value| answers.iter().find(|answer| answer["id"] == id).expect("an answer");
    assert_eq!((answers.len(), &to(json!("a"))["result"]), (3, &json!({})));
    assert!(to(json!("b"))["result"]["tools"].is_array() && to(Value::Null)["error"]["code"] == -32600, "{reply}");
}

#[test]
fn a_batch_of_messages_gets_one_list_of_answers() {
    let sandbox = base("");
    let mut client = Client::of(&sandbox);
    client.send_line(BATCH);
    assert_answers_batch(&client.receive());
    client.send_line(r#"[{"jsonrpc": "2.0", "method": "notifications/initialized"}]"#);
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
}

/// That of a tool's error, or else of the protocol's.
fn error_code(reply: &Value) -> &Value {
    let result = &reply["result"];
    if result["isError"] == true { &result["structuredContent"]["errors"][0]["code"] } else { &reply["error"]["code"] }
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox) {
    assert_eq!(sandbox.git("status --porcelain").ok().stdout, "");
}

/// An MCP client on stdio.
struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
}

impl Client {
    fn of(sandbox: &Sandbox) -> Self {
        Self::start(sandbox.command().args(["kb", "serve"]), json!({}))
    }

    fn start(command: &mut Command, capabilities: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, sent: 0 };
        let info = json!({"name": "tester", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info}),
        );
        client.send_line(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send_line(&mut self, line: impl std::fmt::Display) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.send_line(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("a reply")
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        std::iter::repeat_with(|| self.receive()).find(|reply| !reply["id"].is_null()).unwrap()
    }

    fn attempt(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let content = reply["result"]["structuredContent"].clone();
        if reply["result"]["isError"] == false { Ok(content) } else { Err(content) }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.attempt(tool, arguments).unwrap()
    }

    /// The code of the tool's error.
    #[track_caller]
    fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        each(&self.attempt(tool, arguments).unwrap_err()["errors"], "code").join(" ")
    }

    #[track_caller]
    fn create(&mut self, id: &str, body: &str) -> Value {
        self.call("concept_write", json!({"id": id, "frontmatter": {"type": "Note"}, "body": body}))
    }

    #[track_caller]
    fn hash(&mut self, id: &str) -> Value {
        self.call("concept_read", json!({"id": id}))["content_hash"].take()
    }

    /// Calls a tool that changes `id`, with its current hash.
    #[track_caller]
    fn change(&mut self, tool: &str, id: &str, mut arguments: Value) -> Value {
        (arguments["id"], arguments["if_match"]) = (id.into(), self.hash(id));
        self.call(tool, arguments)
    }

    #[track_caller]
    fn search(&mut self, query: &str) -> Vec<String> {
        each(&self.call("search", json!({"query": query}))["hits"], "id")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
