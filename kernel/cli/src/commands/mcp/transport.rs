//! JSON-RPC, a line at a time. rmcp's own transport is silent about a line that does not parse, and
//! a client that is told nothing waits for ever.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Write as _},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::{
    Deserializer as _,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::commands::daemon::protocol::read_line;

const MAX_MESSAGE: u64 = 1 << 20;
const TICK: Duration = Duration::from_millis(100);

pub struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Arc<Mutex<File>>,
    is_stopping: Arc<AtomicBool>,
    /// The ids of the requests that have had neither a reply nor a cancellation.
    owed: HashSet<String>,
}

impl Lines {
    pub fn start((input, output): (File, File), is_stopping: Arc<AtomicBool>) -> Self {
        let (output, (sender, incoming)) = (Arc::new(Mutex::new(output)), mpsc::channel(1));
        let errors = Arc::clone(&output);
        std::thread::spawn(move || {
            let mut input = BufReader::new(input);
            while let Some(line) = read_line(&mut input, MAX_MESSAGE) {
                let is_heard = match parse(line) {
                    Ok(None) => true,
                    Ok(Some(message)) => sender.blocking_send(message).is_ok(),
                    Err(error) => write(&errors, &error).is_ok(),
                };
                if !is_heard {
                    return;
                }
            }
        });
        Self { incoming, output, is_stopping, owed: HashSet::new() }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + 'static {
        let message = json!(message);
        self.owed.remove(&message["id"].to_string());
        std::future::ready(write(&self.output, &message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.is_stopping.load(SeqCst) && !arbitraitor_sandbox::was_interrupted() {
            match tokio::time::timeout(TICK, self.incoming.recv()).await {
                Ok(Some(message)) => {
                    match &message {
                        JsonRpcMessage::Request(it) => self.owed.insert(json!(it.id).to_string()),
                        // Of all notifications, only a cancellation names a request.
                        other => self.owed.remove(&json!(other)["params"]["requestId"].to_string()),
                    };
                    return Some(message);
                }
                // A client may close its end as soon as it has asked.
                Ok(None) if !self.owed.is_empty() => tokio::time::sleep(TICK).await,
                Ok(None) => break,
                Err(_) => {}
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(output: &Mutex<File>, message: &impl serde::Serialize) -> io::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    output.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes())
}

/// The message on a line, if it has one for the server, or else the error to reply with.
pub fn parse(line: Result<Vec<u8>, Vec<u8>>) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let refuse = |line: &[u8], ErrorCode(code), message: &str| json!({ "jsonrpc": "2.0", "id": id_of(line), "error": { "code": code, "message": message } });
    let too_long = "the message is longer than 1 MiB";
    let line = line.map_err(|start| refuse(&start, ErrorCode::INVALID_REQUEST, too_long))?;
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(line)
        .map_err(|_| refuse(line, ErrorCode::PARSE_ERROR, "the message is not JSON"))?;
    let has = |key| value.get(key).is_some();
    match serde_json::from_slice(line) {
        Ok(message @ JsonRpcMessage::Request(_)) => Ok(Some(message)),
        Ok(message @ JsonRpcMessage::Notification(_)) if !has("id") => Ok(Some(message)),
        // Nothing answers a notification or a reply, and this server never asks for a reply.
        _ if value["method"].is_string() && !has("id") => Ok(None),
        _ if !has("method") && (has("result") || has("error")) => Ok(None),
        _ => Err(refuse(line, ErrorCode::INVALID_REQUEST, "the message is no JSON-RPC request")),
    }
}

/// The id of a request that may be cut short or broken, if that comes before the damage, or last.
fn id_of(line: &[u8]) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key::<String>()? {
                match key.as_str() {
                    "id" => *self.0 = map.next_value()?,
                    _ => drop(map.next_value::<IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut id = Value::Null;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(Finder(&mut id));
    if let Some(at) = line.windows(4).rposition(|it| it == b"\"id\"").filter(|_| id.is_null()) {
        let end = serde_json::from_slice::<Value>(&[b"{", &line[at..]].concat());
        id = end.unwrap_or_default()["id"].take();
    }
    if id.is_string() || id.is_i64() { id } else { Value::Null }
}
