//! A base behind another machine's `terret kb serve --http`.
//!
//! Requests go through the `curl` program, which knows the system's certificates and proxies. The token travels on
//! its input, where other users of the machine cannot see it.

use std::io::Write;
use std::process::{Command, Stdio};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Result};

use crate::answer::Answer;
use crate::arguments::Arguments;
use crate::writer::Writer;

pub const AUTHOR_HEADER: &str = "terret-author";
pub const AGENT_HEADER: &str = "terret-agent";
/// The server keeps no sessions, so a call needs no handshake.
const PROTOCOL: &str = "2025-06-18";
const TIMEOUT_SECONDS: &str = "120";

pub struct Remote {
    pub url: String,
    pub token: Token,
}

pub enum Token {
    None,
    Given(String),
    /// The variable of this name was to hold it.
    Missing(String),
}

impl Remote {
    pub(crate) fn call(&self, tool: &str, arguments: Arguments, writer: &Writer) -> Result<Answer> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        let failed = |why: &str| Diagnostic::error(Code::Remote, format!("`{}` {}", self.url, one_line(why, 300)));
        if let Token::Missing(variable) = &self.token {
            let missing = Diagnostic::error(Code::NoToken, format!("`{}` needs a token in `{variable}`", self.url));
            return Err(missing.hint("set that variable, then start the client again").into());
        }
        let output = self
            .post(&request, writer)
            .map_err(|error| failed(&format!("needs `curl`: {error}")).hint("install curl"))?;
        if !output.status.success() {
            let why = format!("did not answer: {}", String::from_utf8_lossy(&output.stderr));
            return Err(failed(&why).hint("check the URL; before repeating a write, see `history`").into());
        }
        let output = String::from_utf8_lossy(&output.stdout);
        let (body, status) = output.rsplit_once('\n').unwrap_or_default();
        let mut reply: Value = serde_json::from_str(body).unwrap_or_default();
        match (status, reply.pointer_mut("/result/structuredContent").map(Value::take)) {
            ("200", Some(value @ Value::Object(_))) => {
                let said = value["errors"].as_array().into_iter().flatten().filter_map(|it| it["message"].as_str());
                let errors = said.map(|message| failed(&format!("said: {message}"))).collect();
                Ok(Answer { value, is_error: reply["result"]["isError"] == true, errors })
            }
            ("401" | "403", _) => {
                Err(failed("refused the token").hint("check the variable that `token_env` names").into())
            }
            _ => Err(failed(&format!("answered {status}: {body}")).hint("the URL ends in `/mcp/NAME`").into()),
        }
    }

    fn post(&self, request: &Value, writer: &Writer) -> std::io::Result<std::process::Output> {
        let mut body = tempfile::NamedTempFile::new()?;
        body.write_all(request.to_string().as_bytes())?;
        let identity =
            [(AUTHOR_HEADER, &writer.author), (AGENT_HEADER, &writer.agent)].into_iter().filter_map(|(name, value)| {
                Some(format!("{name}: {}", utf8_percent_encode(value.as_ref()?, NON_ALPHANUMERIC)))
            });
        let fixed = ["content-type: application/json", "accept: application/json, text/event-stream", "expect:"];
        let headers =
            fixed.map(str::to_owned).into_iter().chain([format!("mcp-protocol-version: {PROTOCOL}")]).chain(identity);
        let token = if let Token::Given(token) = &self.token { Some(token) } else { None };
        let token = token.map(|token| format!("authorization: Bearer {}", one_line(token, 8192)));
        let mut curl = Command::new("curl");
        curl.args([
            "--disable",
            "--silent",
            "--show-error",
            "--globoff",
            "--proto",
            "=http,https",
            "--connect-timeout",
            "10",
            "--max-time",
            TIMEOUT_SECONDS,
        ]);
        curl.args(["--noproxy", "*"].into_iter().filter(|_| self.url.starts_with("http:") && token.is_some()));
        curl.args([
            "--header",
            "@-",
            "--write-out",
            "\\n%{http_code}",
            "--data-binary",
            &format!("@{}", body.path().display()),
        ]);
        let mut child = curl
            .args(["--url", &self.url])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let headers = headers.chain(token).collect::<Vec<_>>().join("\n");
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(headers.as_bytes()))?;
        child.wait_with_output()
    }
}
