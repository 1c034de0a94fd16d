//! Properties, methods and constructors of .NET objects.

use super::filters::is_environment;
use super::{Call, Evaluator, operators, strings};
use crate::rules;
use crate::syntax::{Node, Step};
use crate::taint::{ASSEMBLED, DECODED, SOCKET, UNKNOWN};
use crate::value::{Shape, Value};
use crate::words::listed;

/// Properties that give the value itself, as far as is known.
const TRANSPARENT: &str = "content fullname path source definition name value result rawcontent \
    currentuserallhosts currentusercurrenthost allusersallhosts alluserscurrenthost absoluteuri \
    scriptblock basestream providerpath root";
/// Methods that nobody has an honest reason to disguise.
const SENSITIVE: &str = "downloadstring downloadfile downloaddata frombase64string load invoke";
/// Methods that put their arguments into their object.
const ABSORBING: &str = "add addrange append appendline write writeline setrequestheader \
    tryaddwithoutvalidation addscript";

impl Evaluator<'_> {
    pub(super) fn access(&mut self, base: &Node, steps: &[Step]) -> Value {
        let mut value = self.evaluate(base);
        let mut steps = steps.iter().peekable();
        while let Some(step) = steps.next() {
            value = match step {
                Step::Index(index) => match self.evaluate(index) {
                    name if is_environment(&value) && name.is_exact() => {
                        self.variable(&format!("env:{}", name.string()))
                    }
                    index => operators::index(&value, &index),
                },
                Step::Member(name) => {
                    let name = self.evaluate(name);
                    // `$object.Method.Invoke(...)` is a call of the method.
                    let is_method = listed(SENSITIVE, &name.lower());
                    match steps.next_if(|next| is_method && matches!(next, Step::Call(..))) {
                        Some(Step::Call(_, arguments)) => self.call(base, &value, &name, arguments),
                        _ => property(&value, &name.lower()),
                    }
                }
                Step::Call(name, arguments) => {
                    let name = self.evaluate(name);
                    self.call(base, &value, &name, arguments)
                }
            };
            if !self.charge(value.size()) {
                break;
            }
        }
        value
    }

    pub(super) fn method(&mut self, owner: &Value, name: &Value, arguments: &[Value]) -> Value {
        let method = name.lower();
        if name.taint.has(ASSEMBLED | DECODED) && listed(SENSITIVE, &method) {
            self.raise(rules::HIDDEN_COMMAND, &method);
        }
        let mut call = Call::plain(Value::default(), arguments.iter().cloned());
        if let Some(function) = self.functions.get(&format!("::{method}")).cloned() {
            let output = self.call_function(&function, &call);
            if !listed(SENSITIVE, &method) {
                return output;
            }
        }
        let is_code = matches!(owner.shape, Shape::Code(_)) || owner.kind() == "scriptblock";
        let is_text = matches!(owner.shape, Shape::Text(_) | Shape::Number(_) | Shape::Code(_));
        let known = match (method.as_str(), arguments) {
            ("new", _) => Some(self.construct(owner, arguments)),
            ("invoke" | "invokereturnasis", _) if is_code => Some(self.invoke(owner, &call)),
            ("invokescript" | "addscript", [code, ..]) => Some(self.invoke(code, &Call::default())),
            ("foreach", _) => Some(self.for_each(owner, arguments)),
            (
                "where" | "getenumerator" | "toarray" | "getawaiter" | "getresult"
                | "getnewclosure",
                _,
            )
            | ("readtoend" | "readline" | "getstream", []) => Some(owner.clone()),
            ("connectasync" | "beginconnect" | "pending" | "poll", _) => Some(Value::unknown()),
            ("createdecryptor", _) => Some(Value::unknown().marked(DECODED)),
            ("createencryptor", _) => {
                self.encrypts = true;
                Some(Value::unknown())
            }
            _ if is_text && let Some(result) = strings::method(owner, &method, arguments) => {
                Some(result)
            }
            _ => self.convert(owner.kind(), &method, arguments),
        };
        if owner.taint.has(SOCKET) && method.starts_with("read") {
            self.uses_socket = true;
        }
        call.name = format!(".{method}");
        call.input = owner.clone();
        known.or_else(|| self.acting_method(&call, arguments)).unwrap_or_else(|| call.derived())
    }

    pub(super) fn construct(&mut self, kind: &Value, arguments: &[Value]) -> Value {
        let name = kind.lower();
        let name = name.trim_matches(['[', ']']).rsplit('.').next().unwrap_or_default();
        let first = arguments.first().cloned().unwrap_or_default();
        if let Some(constructor) = self.functions.get(&format!("::{name}")).cloned() {
            self.call_function(&constructor, &Call::plain(Value::default(), arguments.to_vec()));
        }
        match name {
            "gzipstream" | "deflatestream" | "zlibstream" => self.inflate(&first),
            "memorystream" if arguments.len() > 3 => Value::array(arguments.to_vec()),
            "streamreader" | "filestream"
                if first.string().contains(['\\', '/'])
                    && first.size() < 260
                    && !first.taint.has(DECODED) =>
            {
                self.read_file(&first)
            }
            "memorystream" | "streamreader" | "streamwriter" | "binaryreader" | "sslstream"
            | "uri" | "stringcontent" | "stringbuilder"
                if !first.is_null() =>
            {
                first
            }
            "string" => strings::join(&Value::array(arguments.to_vec()).items(), ""),
            _ => self.acting_constructor(name, arguments),
        }
    }

    /// Calls a method, and applies what it does to the variables that hold its operands.
    fn call(&mut self, base: &Node, owner: &Value, name: &Value, nodes: &[Node]) -> Value {
        let arguments = self.evaluate_all(nodes);
        self.evidence.at = base.at;
        let result = self.method(owner, name, &arguments);
        match (name.lower().as_str(), nodes) {
            ("reverse", [list, ..]) => self.update(list, strings::reverse),
            ("copyto", [target, ..]) => self.update(target, |old| owner.clone().tainted(old)),
            ("send", _) if owner.field("address").is_some() => {
                self.update(base, |old| old.clone().tainted(&result))
            }
            ("read" | "readasync" | "receive" | "receiveasync", [buffer, ..]) => {
                self.update(buffer, |_| owner.blurred())
            }
            ("open" | "connect", [.., _]) if matches!(owner.shape, Shape::Object(..)) => {
                let address =
                    arguments[usize::from(name.lower() == "open").min(nodes.len() - 1)].clone();
                self.update(base, |old| old.with_field("address", address));
            }
            (method, _) if listed(ABSORBING, method) => {
                self.update(base, |old| absorb(old, &arguments))
            }
            _ => {}
        }
        result
    }
}

fn property(owner: &Value, name: &str) -> Value {
    match (&owner.shape, name) {
        _ if let Some(field) = owner.field(name) => field,
        (Shape::Text(_), "length") if owner.is_exact() => Value::number(owner.size() as i64),
        (Shape::List(items), "length" | "count") if owner.is_exact() => {
            Value::number(items.len() as i64)
        }
        (_, "length" | "count" | "statuscode" | "exitcode") => Value::unknown(),
        (_, "connected" | "localendpoint" | "remoteendpoint" | "port" | "available")
            if owner.taint.has(SOCKET) =>
        {
            Value::unknown()
        }
        (Shape::Type(_), "currentuser") => {
            Value::object("registrykey").with_field("path", Value::text("HKCU:"))
        }
        (Shape::Type(_), "localmachine") => {
            Value::object("registrykey").with_field("path", Value::text("HKLM:"))
        }
        (Shape::Type(_), "newline") => Value::text("\n"),
        (Shape::Type(_), "empty") => Value::text(""),
        // Most other static properties are members of an enumeration.
        (Shape::Type(_), _) => Value::text(name).marked(UNKNOWN),
        (_, "historysavepath") => Value::text(r"~\ConsoleHost_history.txt"),
        (_, "specialfolders") => Value::object(name),
        (_, "actions") => Value::object("taskactions"),
        (_, "startinfo") => Value::object("processstartinfo"),
        _ if listed(TRANSPARENT, name) => owner.clone(),
        _ => owner.blurred(),
    }
}

fn absorb(container: &Value, arguments: &[Value]) -> Value {
    match (&container.shape, arguments) {
        (Shape::Object(..), [key, value]) if container.kind() == "hashtable" => {
            container.with_field(&key.lower(), value.clone())
        }
        (Shape::Object(..), [bytes, ..]) if container.kind() == "memorystream" => bytes.clone(),
        _ => container.clone().tainted(&Value::derived(arguments)),
    }
}
