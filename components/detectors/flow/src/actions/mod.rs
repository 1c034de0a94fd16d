//! What library calls do. An action that does not apply to its arguments gives `None`, and is
//! then treated as an unknown call.

mod code;
mod collections;
mod concealment;
mod decode;
mod exfiltration;
mod files;
mod network;
mod paths;
mod process;
mod settings;
mod streams;
mod text;
mod writes;

use crate::machine::{Arguments, Machine};
use crate::taint::{CAPTURED, CREDENTIAL, ENCRYPTED, IDENTITY, SECRET, SETTINGS, Taint};
use crate::value::{Kind, Shape, Stream, Value};
use crate::{Action, Source};

impl Action {
    /// Whether it loads or runs code.
    pub(crate) fn runs_code(self) -> bool {
        use Action::*;
        matches!(self, Import | Eval | Compile | Shell | Spawn | Exec | ExecInMode)
    }

    /// Whether it can touch a file, a program or a host.
    pub(crate) fn reaches_outside(self) -> bool {
        use Action::*;
        matches!(self, Eval | Compile | RunFile | Shell | Spawn | Exec | Redirect)
            || matches!(self, Open | Create | ReadFile | WriteFile | AppendFile | Copy | Delete)
            || matches!(self, Move | Link | Program | ExecInMode)
            || matches!(self, Chmod | Request | Download | Client | Socket | Server | Resolve)
    }
}

impl Machine<'_> {
    /// Performs the action once for each alternative of its arguments.
    pub fn perform(&mut self, action: Action, arguments: &Arguments) -> Value {
        self.acts += usize::from(action.reaches_outside());
        let width = arguments.positional.iter().map(Value::width).max().unwrap_or(1);
        let mut result = Value::NOTHING;
        for index in 0..width {
            let positional = arguments.positional.iter().map(|value| value.choice(index)).collect();
            let arguments = Arguments { positional, ..*arguments };
            self.budget.steps += arguments.positional.len();
            let value = self.dispatch(action, &arguments);
            result = result.or(value.unwrap_or_else(|| self.call_unknown_method(&arguments)));
        }
        result
    }

    /// Performs an action on one value.
    pub fn apply(&mut self, action: Action, value: &Value) -> Value {
        self.perform(action, &Arguments { positional: vec![value.clone()], keywords: None })
    }

    /// A named argument, or a field of a record of options.
    fn option(&self, arguments: &Arguments, names: &[&str]) -> Option<Value> {
        let records = arguments.positional.iter().filter_map(|v| self.shaped(v, &Shape::Record));
        let mut records = arguments.keywords.into_iter().chain(records);
        records.find_map(|id| names.iter().find_map(|name| self.field(id, name)))
    }

    /// An argument that may be given by position or by name.
    fn argument(&self, arguments: &Arguments, index: usize, names: &[&str]) -> Value {
        let named = || names.iter().find_map(|name| self.field(arguments.keywords?, name));
        arguments.positional.get(index).cloned().or_else(named).unwrap_or(Value::NOTHING)
    }

    fn dispatch(&mut self, action: Action, arguments: &Arguments) -> Option<Value> {
        use Action::*;
        let (first, second) = (arguments.get(0), arguments.get(1));
        match action {
            Import => self.import_named(&first),
            Lookup => self.lookup(arguments),
            Variable => Some(second.or(self.environment_variable(&first))),
            Same => Some(first).filter(|first| !first.is_nothing()),
            Wrap => Some(second),
            Encode => Some(self.serialise(&first)),
            Discard => Some(self.print(arguments)),
            Library(path) => Some(self.client_of(path, arguments)),
            Text(text) => Some(Value::text(text, Taint::default())),
            Texts(text) => Some(self.list(vec![Value::text(text, Taint::default())])),
            Produce(source) => Some(self.produce(source, arguments)),

            Invoke => Some(self.call_with(&first, arguments.after(1).to_vec())),
            InvokeOn => Some(self.call_with(&first, arguments.after(2).to_vec())),
            Apply => Some(self.call_with_list(&first, &arguments.get(2))),
            Construct => Some(self.call_with_list(&first, &second)),
            Later if first.as_text().is_some() => Some(self.run_code(&first)),
            Later => Some(self.call_unknown(arguments)),
            Getter => Some(self.getter(first)),
            Thread => self.thread(arguments),
            Promise => Some(self.promise(&first)),
            Then => self.then(arguments),

            Decode(codec) => self.decode(codec, arguments),
            Bytes => self.bytes(arguments),
            ToText => self.convert_to_text(arguments),
            Characters => Some(self.characters(&arguments.positional)),
            CodeAt => self.code_at(&first, &second),
            Integer => self.integer(&first, &second),
            Join => self.join_items(&first, &second),
            Split => self.split(&first, &second),
            Replace => self.replace(arguments).or_else(|| self.scan(arguments)),
            Substitute => self.substitute(&first),
            Scan => self.scan(arguments),
            Format => self.format_braces(arguments),
            Trim => self.map_text(&first, |text| text.trim().to_owned()),
            Lower => self.lower_case(&first),
            Concatenate => self.concatenate(arguments),
            Reverse => self.reverse(&first),
            Slice => self.slice(arguments),
            Substring => self.substring(arguments),
            Length => Some(self.length(&first)),

            Range => self.range(arguments),
            Map => self.map(&first, &second),
            Filter => self.map(&first, &second).map(|_| first),
            Collect if second.is_nothing() => Some(first),
            Collect => self.map(&first, &second),
            Reduce => self.reduce(arguments),
            Zip => self.zip(arguments),
            Enumerate => Some(self.iterate(&first, |m, item, index| m.list(vec![index, item]))),
            Entries => self.entries(&first, |m, key, value| m.list(vec![key, value])),
            Values => self.entries(&first, |_, _, value| value),
            Push => self.push_all(arguments),
            Extend => self.extend(arguments),
            Record => Some(self.new_record(arguments)),

            Eval => Some(self.run_code(&first)),
            EvalOn => Some(self.run_code(&second)),
            Compile => Some(self.run_code(arguments.positional.last()?)),
            Deserialise => self.deserialise(&first),
            CopyToMemory => self.copy_to_memory(&second),
            RunFile => self.run_named_file(arguments),
            Shell | Spawn | Exec | Program => Some(self.start(action, arguments)),
            ExecInMode => {
                let positional = arguments.after(1).to_vec();
                Some(self.start(Exec, &Arguments { positional, ..*arguments }))
            }
            Console => self.console(arguments),
            RenameProcess => self.rename_process(
                arguments.positional.iter().rfind(|value| value.as_text().is_some())?,
            ),
            SetVariable => self.set_variable(&first, &second),
            Schedule => Some(self.schedule(&self.argument(arguments, 0, &["command"]))),
            Redirect => self.redirect(&first, &second),
            Fork => self.fork(),
            SetUser => self.set_user(&first),

            JoinPath => Some(self.join_path(&arguments.positional)),
            Parent => self.parent(&first),
            BaseName => self.base_name(&first),
            ListNames => Some(self.list_names(arguments)),
            Glob => self.glob(arguments),
            Walk => self.walk(arguments),
            Open => self.open(arguments),
            Create => Some(self.create(arguments)),
            NewFile(path) => Some(self.stream(Stream::File, path, Taint::default())),
            NewNamedFile(path) => {
                let file = self.stream(Stream::File, path, Taint::default());
                Some(self.list(vec![file, Value::text(path, Taint::default())]))
            }
            ReadFile => Some(self.read_file(arguments)),
            WriteFile | AppendFile => Some(self.write_file(arguments, action == AppendFile)),
            Copy => self.copy(arguments),
            Move => self.move_file(arguments),
            Link => self.copy(&Arguments { positional: vec![second, first], keywords: None }),
            Truncate => self.truncate(&first),
            Delete => self.delete(arguments),
            Chmod => self.chmod(
                &self.argument(arguments, 0, &["path"]),
                &self.argument(arguments, 1, &["mode"]),
            ),
            Archive => Some(self.archive(arguments)),
            Pack => Some(self.pack(arguments)),
            RegistryKey => self.registry_key(arguments),
            RegistrySet => self.registry_set(arguments),
            Digest => Some(self.digest(arguments)),

            Address => Some(self.url_object(first, second)),
            Request => Some(self.request(arguments)),
            ClientRequest => self.client_request(arguments),
            Download => Some(self.download(arguments)),
            Client => Some(self.client(Stream::Request, arguments)),
            Socket => Some(self.client(Stream::Socket, arguments)),
            Server => Some(self.server(arguments)),
            Connect | Bind => self.connect(arguments, action == Bind),
            Accept => self.stream_of(&first).map(|_| self.list(vec![first, Value::default()])),
            Resolve => self.resolve(arguments),
            InsecureTls => Some(self.tls_off()),

            Take => self.take(&first).or_else(|| self.load(&first, &second)),
            Put => self.put_all(arguments),
            Header => self.header(arguments),
            Pipe => self.pipe(arguments),
            Dump => {
                let data = self.serialise(&first);
                self.put(&second, &data)
            }
            SessionHeaders => {
                self.session_headers = Some(first);
                None
            }
            PropertyList => self.property_list(arguments),
        }
    }

    fn produce(&mut self, source: Source, arguments: &Arguments) -> Value {
        let (marks, origin) = match source {
            Source::Identity => (IDENTITY, "the machine's identity"),
            Source::Password => (SECRET, "password"),
            Source::Settings => (SETTINGS, "a file of settings"),
            Source::Keychain => (CREDENTIAL, "stored passwords"),
            Source::Capture => (CAPTURED, "captured keys, clipboard or screen"),
            Source::Cipher => (ENCRYPTED, "encrypted data"),
        };
        let data = Value::unknown(self.source(marks, origin) | self.taint_of_all(arguments));
        self.call_back(arguments, &data);
        data
    }

    fn call_with_list(&mut self, callee: &Value, list: &Value) -> Value {
        let positional = self.items_or_any(list);
        self.call_with(callee, positional)
    }

    fn getter(&mut self, key: Value) -> Value {
        let getter = self.allocate(Shape::Getter);
        self.push(getter, key);
        Kind::Object(getter).into()
    }

    fn thread(&mut self, arguments: &Arguments) -> Option<Value> {
        let target = self.option(arguments, &["target"])?;
        let list = self.option(arguments, &["args"]).unwrap_or_default();
        self.call_with_list(&target, &list);
        Some(Value::default())
    }

    /// A promise is modelled as the value that it resolves to.
    fn promise(&mut self, executor: &Value) -> Value {
        let results = self.allocate(Shape::List);
        self.call_with(executor, vec![Kind::Resolver(results).into(), Value::default()]);
        let results = std::mem::take(&mut self.heap[results].items);
        results.into_iter().reduce(Value::or).unwrap_or_default()
    }

    fn then(&mut self, arguments: &Arguments) -> Option<Value> {
        let handler = arguments.positional.get(1)?;
        Some(self.call_with(handler, vec![arguments.get(0)]))
    }
}
