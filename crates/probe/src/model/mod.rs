//! A stand-in for a model API on the loopback interface. It records requests and plays scripted tool calls.

pub mod mcp;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use terret_clients::ToolCall;
use tokio::sync::{mpsc, oneshot};

use wire::{Api, MODEL_NAME, Turn};

const LARGEST_REQUEST: usize = 256 << 20;
const EVENTS: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "text/event-stream")];
/// The pauses before each further look for what [`Script::awaited`] names.
const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(4)];

/// What the model does: each call once, in order, then it ends its turn.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Script {
    pub calls: Vec<ToolCall>,
    /// Texts that may come late, as the tools of a server that is still starting do.
    pub awaited: Vec<String>,
    /// The calls need what is awaited, so the model waits for it before the first, and not after the last.
    pub awaits_first: bool,
    /// The call that buys another request while one of those texts is missing. `{turn}` makes each differ, since a
    /// client may take equal calls for a loop.
    pub idle: Option<ToolCall>,
    /// The client offers no tools, so every request belongs to the conversation.
    pub without_tools: bool,
    /// A request that offers only these tools does not belong to it.
    pub side_tools: Vec<String>,
}

struct Session {
    script: Script,
    /// The text of each request that offered tools. The others are side jobs, such as finding a title.
    requests: Vec<String>,
    /// The names of the tools that those offered.
    tools: BTreeSet<String>,
    /// How many requests were answered, recorded or not.
    turns: usize,
    /// The model has ended a turn.
    done: bool,
    /// The open event stream of each MCP server on the older transport.
    streams: HashMap<String, mpsc::UnboundedSender<String>>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Session>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Serves until it is dropped.
pub struct StandIn {
    pub url: String,
    session: Shared,
    _stop: oneshot::Sender<()>,
}

impl StandIn {
    pub fn start(script: Script) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let session = Shared(Arc::new(Mutex::new(Session {
            script,
            requests: Vec::new(),
            tools: BTreeSet::new(),
            turns: 0,
            done: false,
            streams: HashMap::new(),
        })));
        let routes = Router::new()
            .route("/mcp/{tool}", post(mcp_request))
            .route("/sse/{tool}", get(mcp_stream))
            .route("/sse/{tool}/inbox", post(mcp_message))
            .fallback(model_request)
            .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
            .with_state(session.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(axum::serve(listener, routes).into_future());
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(Self { url, session, _stop: stop })
    }

    pub fn is_done(&self) -> bool {
        self.session.lock().done
    }

    /// How many requests of the conversation have come.
    pub fn requests(&self) -> usize {
        self.session.lock().requests.len()
    }

    pub fn tools(&self) -> BTreeSet<String> {
        self.session.lock().tools.clone()
    }

    /// The text of the conversation's requests. Request `n + 1` holds the result of call `n`.
    pub fn finish(self) -> Vec<String> {
        std::mem::take(&mut self.session.lock().requests)
    }
}

impl Session {
    /// Answers a request as [`Self::advance`] does, unless it is a side job.
    fn take(&mut self, request: &Value) -> (usize, Option<ToolCall>, Duration) {
        let tools = tools_of(request);
        if !self.script.without_tools && tools.iter().all(|tool| self.script.side_tools.contains(tool)) {
            return Default::default();
        }
        self.tools.extend(tools.into_iter().filter(|name| !name.is_empty()));
        self.advance(text_of(request))
    }

    /// Records a request, and gives its number, the call to make and how long to wait first.
    fn advance(&mut self, text: String) -> (usize, Option<ToolCall>, Duration) {
        let (number, step) = (self.turns, self.requests.len());
        self.turns += 1;
        self.requests.push(text);
        let is_seen = |text: &String| self.requests.iter().rev().any(|request| request.contains(text));
        let waited = match self.script.awaits_first {
            true => (step == 0).then_some(number),
            false => step.checked_sub(self.script.calls.len()),
        };
        let pause = waited.and_then(|times| PAUSES.get(times)).filter(|_| !self.script.awaited.iter().all(is_seen));
        if let Some(pause) = pause {
            if self.script.awaits_first {
                self.requests.clear();
            }
            return (number, self.script.idle.as_ref().map(|idle| idle.with("{turn}", &number.to_string())), *pause);
        }
        let call = self.script.calls.get(step).cloned();
        self.done |= call.is_none();
        (number, call, Duration::ZERO)
    }
}

async fn model_request(State(session): State<Shared>, method: Method, uri: Uri, body: Bytes) -> Response {
    // Where the network cannot be cut off the stand-in is the client's proxy, and forwards nothing.
    if method == Method::CONNECT || uri.host().is_some_and(|host| host != "127.0.0.1") {
        return StatusCode::FORBIDDEN.into_response();
    }
    if uri.path().contains("/.well-known/") {
        return StatusCode::NOT_FOUND.into_response();
    }
    if method != Method::POST {
        let models = json!({"object": "list", "data": [{"id": MODEL_NAME, "object": "model"}], "models": []});
        return Json(models).into_response();
    }
    let Some(api) = Api::of(uri.path()) else {
        return Json(json!({"input_tokens": 1, "totalTokens": 1})).into_response();
    };
    let Some(request) = decode(&body) else { return StatusCode::BAD_REQUEST.into_response() };
    let (number, call, pause) = session.lock().take(&request);
    tokio::time::sleep(pause).await;
    let turn = Turn { number, call: call.as_ref() };
    if request["stream"] == true || uri.path().contains(":stream") {
        (EVENTS, api.streamed(&turn)).into_response()
    } else {
        Json(api.whole(&turn)).into_response()
    }
}

fn decode(body: &[u8]) -> Option<Value> {
    const GZIP: [u8; 2] = [0x1f, 0x8b];
    if body.starts_with(&GZIP) {
        let plain = flate2::read::GzDecoder::new(body).take(LARGEST_REQUEST as u64);
        return serde_json::from_reader(io::BufReader::new(plain)).ok();
    }
    serde_json::from_slice(body).ok()
}

/// The name of each tool that a request offers. The Responses API also takes tools as an item of the input.
fn tools_of(request: &Value) -> Vec<String> {
    fn names(tool: &Value) -> Vec<String> {
        if let Some(group) = ["tools", "functionDeclarations"].iter().find_map(|key| tool[key].as_array()) {
            return group.iter().flat_map(names).collect();
        }
        // A tool that the vendor's side runs has only a type, or only a key.
        let name = [&tool["name"], &tool["function"]["name"], &tool["type"]].into_iter().find_map(Value::as_str);
        vec![name.or_else(|| Some(tool.as_object()?.keys().next()?.as_str())).unwrap_or_default().to_owned()]
    }
    let holders = [request].into_iter().chain(request["input"].as_array().into_iter().flatten());
    holders.filter(|holder| holder["tools"].is_array()).flat_map(names).collect()
}

/// Every string of a request, a line each: what the model reads, whatever the API.
fn text_of(request: &Value) -> String {
    fn collect(value: &Value, text: &mut String) {
        match value {
            Value::String(found) => text.extend([found, "\n"]),
            Value::Array(list) => list.iter().for_each(|inner| collect(inner, text)),
            Value::Object(map) => map.values().for_each(|inner| collect(inner, text)),
            _ => {}
        }
    }
    let mut text = String::new();
    collect(request, &mut text);
    text
}

async fn mcp_request(Path(tool): Path<String>, Json(message): Json<Value>) -> Response {
    mcp::answer(&tool, &message).map_or(StatusCode::ACCEPTED.into_response(), |reply| Json(reply).into_response())
}

async fn mcp_stream(State(session): State<Shared>, Path(tool): Path<String>) -> Response {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let _ = sender.send(format!("event: endpoint\ndata: /sse/{tool}/inbox\n\n"));
    session.lock().streams.insert(tool, sender);
    let events =
        futures_util::stream::poll_fn(move |task| receiver.poll_recv(task).map(|next| next.map(Ok::<_, Infallible>)));
    (EVENTS, Body::from_stream(events)).into_response()
}

async fn mcp_message(
    State(session): State<Shared>,
    Path(tool): Path<String>,
    Json(message): Json<Value>,
) -> StatusCode {
    if let (Some(reply), Some(stream)) = (mcp::answer(&tool, &message), session.lock().streams.get(&tool)) {
        let _ = stream.send(format!("event: message\ndata: {reply}\n\n"));
    }
    StatusCode::ACCEPTED
}
