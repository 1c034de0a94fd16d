//! Reading and assigning variables, members and libraries.

use arbitraitor_knowledge::secret::is_secret_name;
use arbitraitor_sdk::Severity;

use super::Machine;
use super::heap::field_name;
use crate::taint::{DECODED, EMBEDDED, ENVIRONMENT, IDENTITY, SECRET, SPLICED, Taint, UNSURE};
use crate::tree::{Node, Symbol};
use crate::value::{AGENT, Closure, HOLE, Kind, Shape, Stream, Value};
use crate::{Action, Known, Rule};

/// No library path in a table is longer.
const MAX_PATH: usize = 80;
/// How many base classes are searched.
const MAX_ANCESTORS: usize = 8;

impl<'p> Machine<'p> {
    /// A name that the script has not set is a library's.
    pub(super) fn variable(&mut self, symbol: Symbol) -> Value {
        if let Some(value) = self.variables.get(symbol) {
            return value.clone();
        }
        let name = &self.program.names[symbol as usize];
        let mut paths = self.opened.iter().map(|library| format!("{library}.{name}"));
        match paths.find(|path| (self.language.library)(path).is_some()) {
            Some(path) => self.library(&path),
            None => self.library(name),
        }
    }

    pub fn import(&mut self, path: &str) -> Value {
        if path.starts_with(['.', '/']) || path.len() > MAX_PATH {
            return Value::default();
        }
        let parts = path.trim_start_matches("node:").split(['.', '/']);
        parts.fold(Kind::Library("".into()).into(), |library, part| {
            self.member(&library, &Value::text(part, Taint::default()))
        })
    }

    pub fn library(&mut self, path: &str) -> Value {
        match (self.language.library)(path) {
            _ if path.len() > MAX_PATH => Value::default(),
            Some(Known::Alias(other)) => Kind::Library(other.into()).into(),
            Some(Known::Text(text)) => Kind::Text(text.into()).into(),
            Some(Known::Number(number)) => Kind::Number(number).into(),
            Some(Known::Environment) => {
                let taint = self.source(ENVIRONMENT, "the whole environment");
                Value { kind: Kind::Environment, taint }
            }
            Some(Known::Does(_)) | None => Kind::Library(path.into()).into(),
        }
    }

    pub fn member(&mut self, owner: &Value, key: &Value) -> Value {
        let width = owner.width().max(key.width());
        if let (Kind::Choice(_), _) | (_, Kind::Choice(_)) = (&owner.kind, &key.kind) {
            let member = |index| self.member(&owner.choice(index), &key.choice(index));
            return (0..width).map(member).fold(Value::NOTHING, Value::or);
        }
        // One variable is not the whole environment, unless its name came from there.
        let unknown = Value::unknown(owner.taint.without(ENVIRONMENT) | key.taint);
        match (&owner.kind, &key.kind) {
            // An account's record.
            (_, Kind::Text(name))
                if matches!(&**name, "pw_dir" | "homedir")
                    && (matches!(owner.kind, Kind::Unknown)
                        || self.shaped(owner, &Shape::Foreign).is_some()) =>
            {
                Value::text("~", Taint::default())
            }
            (Kind::Object(id), _) => self.object_member(*id, key).tainted(owner.taint),
            (Kind::Environment, _) => self.environment_variable(key),
            (Kind::Library(path), _) => match field_name(key) {
                Some(name) if self.language.transparent.contains(&&*name) => owner.clone(),
                Some(name) => {
                    let path = if path.is_empty() { &name } else { &*[path, ".", &name].concat() };
                    self.check_hidden_name(path, key.taint);
                    self.library(path)
                }
                None => unknown,
            },
            (Kind::Text(_), Kind::Number(index)) => {
                let character = usize::try_from(*index).ok().and_then(|i| self.character(owner, i));
                character.map_or(unknown, |c| Value::text(&c.to_string(), owner.taint | key.taint))
            }
            (Kind::Text(_), Kind::Text(name)) => match &**name {
                "length" => self.apply(Action::Length, owner),
                "parent" => self.apply(Action::Parent, owner),
                "name" | "path" => owner.clone(),
                _ => unknown,
            },

            (Kind::Closure(_), Kind::Text(name)) if &**name == "constructor" => {
                self.library("Function")
            }
            _ => unknown,
        }
    }

    /// A field of an object or of its classes.
    pub fn field(&self, id: usize, name: &str) -> Option<Value> {
        let mut lineage = std::iter::successors(Some(id), |&id| self.heap[id].parent);
        let mut value = lineage
            .by_ref()
            .take(MAX_ANCESTORS)
            .find_map(|id| self.heap[id].fields.get(name))?
            .clone();
        if let Kind::Closure(Closure { receiver: receiver @ None, .. }) = &mut value.kind {
            *receiver = Some(id as u32);
        }
        Some(value)
    }

    pub fn environment_variable(&mut self, key: &Value) -> Value {
        let Some(name) = field_name(key) else { return Value::unknown(key.taint) };
        let (text, marks) = match &*name.to_ascii_uppercase() {
            "HOME" | "USERPROFILE" | "HOMEPATH" => ("~".to_owned(), 0),
            "APPDATA" => ("~/AppData/Roaming".to_owned(), 0),
            "LOCALAPPDATA" => ("~/AppData/Local".to_owned(), 0),
            "XDG_CONFIG_HOME" => ("~/.config".to_owned(), 0),
            "TMPDIR" | "TEMP" | "TMP" => ("/tmp".to_owned(), 0),
            "SHELL" => ("/bin/sh".to_owned(), 0),
            "HISTFILE" => ("~/.bash_history".to_owned(), 0),
            "SSH_AUTH_SOCK" => (AGENT.to_owned(), 0),
            "PROGRAMDATA" => ("C:/ProgramData".to_owned(), 0),
            "WINDIR" | "SYSTEMROOT" => ("C:/Windows".to_owned(), 0),
            "COMSPEC" => ("cmd.exe".to_owned(), 0),
            "USER" | "USERNAME" | "LOGNAME" | "HOSTNAME" | "COMPUTERNAME" => {
                (HOLE.into(), IDENTITY)
            }
            _ if is_secret_name(&name) => (HOLE.to_owned(), SECRET),
            _ => return Value::default(),
        };
        let taint = if marks == 0 { Taint::default() } else { self.source(marks, &name) };
        Value::text(&text, taint)
    }

    /// Reports a library name that was decoded or put together rather than written.
    pub fn check_hidden_name(&mut self, path: &str, taint: Taint) {
        let is_decoded = taint.all(DECODED | EMBEDDED);
        if !is_decoded && !taint.any(SPLICED) {
            return;
        }
        let matters = match (self.language.library)(path) {
            Some(Known::Does(action)) => {
                action.runs_code() || (is_decoded && action.reaches_outside())
            }
            Some(Known::Alias(other)) => other == "require",
            _ => self.language.launchers.contains(&path),
        };
        if matters {
            // Libraries split a name now and then to keep it from a bundler.
            let severity =
                if is_decoded || self.on_main_path { Severity::High } else { Severity::Medium };
            let verb = if is_decoded { "decodes" } else { "pieces together" };
            let description = format!("It {verb} the name of {path}.");
            self.recorder.finding(Rule::HiddenCode, severity, &description);
        }
    }

    pub(super) fn assign(&mut self, target: &'p Node, value: Value) {
        match target {
            Node::Name(name) => {
                // A branch that may not run cannot take a built-in name's meaning away.
                if self.variables.in_arm() && self.variables.get(*name).is_none() {
                    let path = &self.program.names[*name as usize];
                    if (self.language.library)(path).is_some() {
                        let library = self.library(path);
                        return self.variables.set(*name, library.or(value));
                    }
                }
                self.variables.set(*name, value);
            }
            Node::Member(parts) => {
                let (owner, key) = (self.evaluate(&parts.0), self.evaluate(&parts.1));
                self.assign_member(&owner, &key, value);
            }
            Node::List(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    let item = match self.shaped(&value, &Shape::List) {
                        _ if matches!(target, Node::Spread(_)) => value.clone(),
                        Some(_) => self.member(&value, &Kind::Number(index as i64).into()),
                        None => Value::unknown(self.taint_of(&value)),
                    };
                    self.assign(target, item);
                }
            }
            Node::Record(targets) => {
                for (key, target) in targets {
                    let key = self.evaluate(key);
                    let is_rest = matches!(target, Node::Spread(_));
                    let item = if is_rest { value.clone() } else { self.member(&value, &key) };
                    self.assign(target, item);
                }
            }
            Node::Spread(target) => self.assign(target, value),
            // A target with a default.
            Node::Assign(parts) => {
                let default = self.evaluate(&parts.1);
                self.assign(&parts.0, default.or(value));
            }
            other => drop(self.evaluate(other)),
        }
    }

    fn assign_member(&mut self, owner: &Value, key: &Value, value: Value) {
        let name = key.as_text().unwrap_or_default();
        self.check_tls_setting(name, &value);
        match (&owner.kind, name) {
            (Kind::Environment, _) => drop(self.set_variable(key, &value)),
            (Kind::Library(path), "title") if &**path == "process" => {
                drop(self.rename_process(&value))
            }
            (Kind::Library(_), "headers") => self.session_headers = Some(value.clone()),
            _ => {}
        }
        let Some(id) = self.object_of(owner) else { return };
        // An event handler, such as `onmessage`.
        if let (Shape::Stream(..), Kind::Closure(_)) = (&self.heap[id].shape, &value.kind) {
            self.call_with(&value, vec![Value::unknown(self.heap[id].loose)]);
        }
        if matches!(self.heap[id].shape, Shape::Stream(Stream::Request, _)) && name == "data" {
            self.put(owner, &value);
        }
        // A switch that is only set in a branch may not be set at all.
        let is_optional = self.variables.in_arm() && matches!(value.kind, Kind::Bool(_));
        self.store(id, key, value.tainted(Taint::of(if is_optional { UNSURE } else { 0 })));
    }

    fn object_member(&mut self, id: usize, key: &Value) -> Value {
        let object = &self.heap[id];
        let found = match (&object.shape, &key.kind) {
            (Shape::List, Kind::Number(index)) => {
                let index = if *index < 0 { index + object.items.len() as i64 } else { *index };
                usize::try_from(index).ok().and_then(|index| object.items.get(index)).cloned()
            }
            (Shape::List, Kind::Text(name)) if &**name == "length" => {
                return Kind::Number(object.items.len() as i64).into();
            }
            (Shape::Stream(Stream::File, path), Kind::Text(name)) if &**name == "name" => {
                Some(Kind::Text(path.clone()).into())
            }
            (Shape::Stream(Stream::Address, _), Kind::Text(name))
                if matches!(&**name, "href" | "searchParams") =>
            {
                Some(Kind::Object(id).into())
            }
            (Shape::Stream(Stream::Process | Stream::Socket, _), _) => {
                Some(Kind::Object(id).into())
            }
            (_, Kind::Text(_) | Kind::Number(_)) => {
                field_name(key).and_then(|name| self.field(id, &name))
            }
            // Any entry of a small table, such as one of paths by platform.
            (Shape::List | Shape::Record, _) => {
                let entries = object.items.iter().chain(object.fields.values()).take(6);
                let any = entries.cloned().fold(Value::unknown(object.taint), Value::or);
                Some(any.tainted(key.taint))
            }
            _ => None,
        };
        found.unwrap_or_else(|| Value::unknown(object.loose.without(ENVIRONMENT)))
    }
}
