use std::io::Write;
use std::net::TcpStream;

use super::*;

fn send(stand_in: &StandIn, target: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(stand_in.url.trim_start_matches("http://")).unwrap();
    let head = "Host: x\r\nConnection: close\r\nContent-Type: application/json";
    write!(stream, "POST {target} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
    stream.write_all(body).unwrap();
    io::read_to_string(stream).unwrap()
}

fn reply(stand_in: &StandIn, target: &str, body: Value) -> Value {
    serde_json::from_str(send(stand_in, target, body.to_string().as_bytes()).split_once("\r\n\r\n").unwrap().1).unwrap()
}

fn look() -> ToolCall {
    ToolCall { tool: "look".into(), namespace: None, input: json!({"at": "a"}) }
}

#[test]
fn each_api_plays_the_script_then_ends_its_turn() {
    for (path, call, word) in [
        ("/v1/messages", "/content/0/name", "/content/0/text"),
        ("/v1/responses", "/output/0/name", "/output/0/content/0/text"),
        ("/v1/chat/completions", "/choices/0/message/tool_calls/0/function/name", "/choices/0/message/content"),
        ("/m:generateContent", "/candidates/0/content/parts/0/functionCall/name", "/candidates/0/content/parts/0/text"),
    ] {
        let stand_in = StandIn::start(Script { calls: vec![look()], ..Script::default() }).unwrap();
        assert_eq!(reply(&stand_in, path, json!({"text": "a title"})).pointer(word).unwrap(), "done");
        assert_eq!(reply(&stand_in, path, json!({"tools": [1], "text": "one"})).pointer(call).unwrap(), "look");
        assert_eq!(reply(&stand_in, path, json!({"tools": [1], "text": ["two"]})).pointer(word).unwrap(), "done");
        assert_eq!(stand_in.finish(), ["one\n", "two\n"]);
    }
}

#[test]
fn tools_are_listed_in_the_form_of_each_api_but_not_those_of_a_side_job() {
    let script = Script { side_tools: vec!["title".into()], ..Script::default() };
    let stand_in = StandIn::start(script).unwrap();
    for request in [
        json!({"tools": [{"name": "title"}]}),
        json!({"tools": [{"name": "a"}, {"type": "function", "function": {"name": "b"}}, {"type": "c"}]}),
        json!({"tools": [{"functionDeclarations": [{"name": "d"}]}, {"e": {}}]}),
        json!({"input": [{"type": "message"}, {"tools": [{"name": "group", "tools": [{"name": "f"}]}]}]}),
    ] {
        reply(&stand_in, "/messages", request);
    }
    assert_eq!(String::from_iter(stand_in.tools()), "abcdef");
    assert_eq!(stand_in.requests(), 3);
}

#[test]
fn a_compressed_request_gets_a_stream() {
    let stand_in = StandIn::start(Script { calls: vec![look()], ..Script::default() }).unwrap();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(br#"{"stream": true, "tools": ["t"]}"#).unwrap();
    let answer = send(&stand_in, "/v1/messages?beta=true", &packer.finish().unwrap());
    assert!(answer.contains("event: content_block_delta\n") && answer.contains(r#"{\"at\":\"a\"}"#), "{answer}");
}

#[test]
fn the_model_idles_until_what_it_awaits_has_come() {
    let script = Script { awaited: vec!["late".into()], idle: Some(look()), ..Script::default() };
    let stand_in = StandIn::start(script).unwrap();
    assert_eq!(reply(&stand_in, "/messages", json!({"tools": ["early"]}))["stop_reason"], "tool_use");
    assert_eq!(reply(&stand_in, "/messages", json!({"tools": ["late"]}))["stop_reason"], "end_turn");
}

#[test]
fn the_server_names_its_tool_over_http_and_stdio() {
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let stand_in = StandIn::start(Script::default()).unwrap();
    let over_http = reply(&stand_in, "/mcp/mark", list.clone());
    assert_eq!(over_http["result"]["tools"][0]["name"], "mark");
    let mut output = Vec::new();
    mcp::serve_lines("mark", format!("{{\"method\":\"note\"}}\nnoise\n{list}\n").as_bytes(), &mut output).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output).unwrap(), over_http);
}
