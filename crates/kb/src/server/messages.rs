//! Reads one message before the SDK sees it, so that whatever is malformed or too large gets an answer.

use std::io::{BufReader, Read};

use rmcp::model::{CallToolResult, ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure};

use crate::answer::Answer;

/// Room for the largest page in JSON's escapes.
pub const REQUEST_BYTES: usize = 16 * 1024 * 1024;
/// How far a larger one is searched for its id, which some clients send last.
pub const SEARCHED_BYTES: usize = 4 * REQUEST_BYTES;
const CALL: &str = "tools/call";

/// What is said to a message that cannot be served.
#[derive(Debug)]
pub struct Refusal {
    /// A tool error for a tool's call, and a JSON-RPC error for the rest. Notifications and replies get none.
    pub reply: Option<Value>,
    pub too_large: bool,
}

/// The message that is all of `input`. At most [`REQUEST_BYTES`] of it are held.
pub fn read(mut input: impl Read) -> Result<ClientJsonRpcMessage, Refusal> {
    let mut bytes = Vec::new();
    // What a failed read leaves is refused like any other fragment.
    let _ = input.by_ref().take(REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes);
    let too_large = bytes.len() > REQUEST_BYTES;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut envelope = Envelope::default();
    if too_large {
        let all = BufReader::new(bytes.chain(input).take(SEARCHED_BYTES as u64));
        let _ = serde_json::Deserializer::from_reader(all).deserialize_map(&mut envelope);
        let reason = Diagnostic::error(Code::Limit, "this request is over 16 MiB").hint("send less at a time");
        let reply = envelope.refuse(ErrorCode::INVALID_REQUEST, reason);
        return Err(Refusal { reply, too_large });
    }
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut envelope);
    let is_call = envelope.method.as_deref() == Some(CALL);
    let (code, message) = match serde_json::from_slice::<ClientJsonRpcMessage>(bytes) {
        Ok(ClientJsonRpcMessage::Request(it))
            if is_call && !matches!(it.request, ClientRequest::CallToolRequest(_)) =>
        {
            (ErrorCode::INVALID_PARAMS, "a call needs the string `name` and the object `arguments`".to_owned())
        }
        Ok(ClientJsonRpcMessage::Notification(_)) if envelope.has_id => {
            (ErrorCode::INVALID_REQUEST, "an `id` is a string or an integer".to_owned())
        }
        Ok(message) => return Ok(message),
        Err(error) if error.is_data() => (ErrorCode::INVALID_REQUEST, "this is not a JSON-RPC 2.0 request".to_owned()),
        Err(error) => (ErrorCode::PARSE_ERROR, format!("this is not JSON: {}", one_line(&error.to_string(), 200))),
    };
    let is_notification = code != ErrorCode::PARSE_ERROR && envelope.method.is_some() && !envelope.has_id;
    let reason = Diagnostic::error(Code::MalformedRequest, message).hint("correct the request, and send it again");
    Err(Refusal { reply: envelope.refuse(code, reason).filter(|_| !is_notification), too_large })
}

/// The fields that say whom to answer, as far as the message can be read.
#[derive(Default)]
struct Envelope {
    has_id: bool,
    id: Option<RequestId>,
    method: Option<String>,
    is_reply: bool,
}

impl Envelope {
    fn refuse(&self, code: ErrorCode, reason: Diagnostic) -> Option<Value> {
        match (&self.id, self.method.as_deref()) {
            // Two peers must not answer each other's errors for ever.
            (_, None) if self.is_reply => None,
            (Some(id), Some(CALL)) => {
                let result = CallToolResult::structured_error(Answer::from(Failure::from(reason)).value);
                Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
            }
            (id, _) => Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": reason.message}})),
        }
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.is_reply |= key == "result" || key == "error";
            self.has_id |= key == "id";
            match key.as_str() {
                "id" => self.id = fields.next_value()?,
                "method" => self.method = Some(fields.next_value()?),
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
