//! The stdio transport: one message on each line.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Serialize;
use tokio::sync::mpsc;

use super::messages;

pub struct Lines(mpsc::Receiver<ClientJsonRpcMessage>);

impl Lines {
    /// Starts the thread that reads this process's input, and answers what it refuses.
    pub fn open() -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || -> io::Result<()> {
            let mut input = io::stdin().lock();
            while let Some(first) = input.fill_buf()?.first() {
                if first.is_ascii_whitespace() {
                    input.consume(1);
                    continue;
                }
                let mut line = Line { input: &mut input, ended: false };
                let message = messages::read(&mut line);
                io::copy(&mut line, &mut io::sink())?;
                match message {
                    Ok(message) => sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
                    Err(refusal) => refusal.reply.iter().try_for_each(write)?,
                }
            }
            Ok(())
        });
        Self(receiver)
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let written = tokio::task::spawn_blocking(move || write(&message));
        async { written.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line).and_then(|()| output.flush())
}

/// The input up to its next line break, as a stream.
struct Line<R> {
    input: R,
    ended: bool,
}

impl<R: BufRead> Read for Line<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let ready = self.input.fill_buf()?;
        let ready = &ready[..ready.len().min(buffer.len())];
        let end = ready.iter().position(|byte| *byte == b'\n');
        let length = end.unwrap_or(ready.len());
        buffer[..length].copy_from_slice(&ready[..length]);
        self.ended = end.is_some();
        self.input.consume(length + usize::from(self.ended));
        Ok(length)
    }
}
