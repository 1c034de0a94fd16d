//! What a detector tells the evaluation about its language.

use crate::tree::Program;

/// A language's parser and library.
pub struct Language {
    /// The prefix of its finding ids.
    pub name: &'static str,
    /// The media type of its programs.
    pub media_type: &'static str,
    /// Parses and lowers. With `recover`, code after a syntax error is kept where it can be.
    pub lower: fn(text: &str, recover: bool) -> Program,
    /// What a library's dotted path stands for. A global name is a path of one part.
    pub library: fn(path: &str) -> Option<Known>,
    /// What a method does. Its receiver becomes the action's first argument.
    pub method: fn(name: &str) -> Option<Action>,
    /// Members of a library that stand for the library itself.
    pub transparent: &'static [&'static str],
    /// The libraries that start programs, evaluate code or open sockets.
    pub launchers: &'static [&'static str],
    /// What an import adds to a name to find its file.
    pub extension: &'static str,
    /// The name of a class's initialiser.
    pub constructor: &'static str,
    /// What starts a comment that ends with its line.
    pub line_comment: &'static str,
    /// Whether a program could start with this text, which is no comment or white space.
    pub may_start: fn(code: &str) -> bool,
    /// A program that does anything worth reporting has one of these in it.
    pub marks: &'static [&'static str],
}

/// What a library's path stands for.
#[derive(Clone, Copy)]
pub enum Known {
    /// Another path. The empty one is the global namespace.
    Alias(&'static str),
    /// A string. `…` stands for an unknown part.
    Text(&'static str),
    /// An integer.
    Number(i64),
    /// The process's environment.
    Environment,
    /// A function.
    Does(Action),
}

/// Data that a call produces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Which machine and account this is.
    Identity,
    /// A password that is typed in.
    Password,
    /// A file of settings that often holds tokens.
    Settings,
    /// What a keychain or a browser holds.
    Keychain,
    /// Keys pressed, the clipboard or the screen.
    Capture,
    /// Something encrypted.
    Cipher,
}

/// An encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    /// Standard or URL-safe base64.
    Base64,
    /// Pairs of hex digits.
    Hex,
    /// gzip, zlib or raw deflate.
    Deflate,
    /// `%41`.
    Percent,
    /// Letters moved 13 places.
    Rot13,
    /// The one that the second argument names, if it names any.
    Named,
    /// One that is not undone here, such as a cipher or bytecode.
    Opaque,
}

/// What a call does. The arguments that matter are given in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// (name): loads a library.
    Import,
    /// (owner, key, default): an attribute or element.
    Lookup,
    /// (name, default): an environment variable.
    Variable,
    /// (value): returns it.
    Same,
    /// (wrapper, value): returns the value.
    Wrap,
    /// (value): serialises or encodes it.
    Encode,
    /// Returns nothing of its arguments.
    Discard,
    /// Returns the library at a path.
    Library(&'static str),
    /// Returns a string. `…` stands for an unknown part.
    Text(&'static str),
    /// Returns a list of one such string.
    Texts(&'static str),
    /// Returns, and passes to callbacks, data of some kind.
    Produce(Source),

    /// (function, arguments...): calls it.
    Invoke,
    /// (function, receiver, arguments...): calls it.
    InvokeOn,
    /// (function, receiver, list of arguments): calls it.
    Apply,
    /// (function, list of arguments): calls it.
    Construct,
    /// (function or code): runs it later.
    Later,
    /// (name): a function that looks that name up in its argument.
    Getter,
    /// (target=, args=): calls it in another thread.
    Thread,
    /// (function): yields what the function passes to its first parameter.
    Promise,
    /// (value, function): calls it with the value.
    Then,

    /// (text, encoding): decodes.
    Decode(Codec),
    /// (value, encoding): the text of a list of codes, or else decodes.
    Bytes,
    /// (value, encoding): the same text, unless an encoding such as base64 is named.
    ToText,
    /// (codes...): characters.
    Characters,
    /// (text, index): a character's code.
    CodeAt,
    /// (text, base): an integer.
    Integer,
    /// (list, separator), in either order.
    Join,
    /// (text, separator).
    Split,
    /// (text, old, new).
    Replace,
    /// (texts and functions...): matches a pattern, which is not computed.
    Scan,
    /// (text, table): swaps its characters for others.
    Substitute,
    /// (template, values...): fills `{}` fields.
    Format,
    /// (text): without white space at its ends.
    Trim,
    /// (text): in lower case.
    Lower,
    /// (values...): one after another.
    Concatenate,
    /// (text or list): backwards.
    Reverse,
    /// (text or list, start, end, step).
    Slice,
    /// (text, start, length).
    Substring,
    /// (text or list).
    Length,

    /// (start, end, step), or (end).
    Range,
    /// (list, function), in either order: the results.
    Map,
    /// (list, function): some of the list.
    Filter,
    /// (list, function): the results, or the list itself if there is no function.
    Collect,
    /// (list, function, start): folds it.
    Reduce,
    /// (lists...): tuples.
    Zip,
    /// (list): pairs of index and item.
    Enumerate,
    /// (record): pairs of key and value.
    Entries,
    /// (record).
    Values,
    /// (list, items...): adds them.
    Push,
    /// (list or record, others...): adds what they hold.
    Extend,
    /// (others...): a new record with what they hold.
    Record,

    /// (code): runs it in this interpreter.
    Eval,
    /// (module, code): runs it in this interpreter.
    EvalOn,
    /// (parameters..., code): makes a function of it.
    Compile,
    /// (data): loads objects in a format that can run code.
    Deserialise,
    /// (destination, bytes): copies into raw memory.
    CopyToMemory,
    /// (path) or (name, path): runs a file.
    RunFile,
    /// (command line): runs it in a shell.
    Shell,
    /// (program, list of arguments), (words...) or (list of words).
    Spawn,
    /// As [`Spawn`](Self::Spawn), with the program's name repeated as its first argument.
    Exec,
    /// (arguments...): runs the program that the function is named after.
    Program,
    /// (mode, program, arguments...): as [`Exec`](Self::Exec).
    ExecInMode,
    /// (options): an interactive interpreter that reads `input`.
    Console,
    /// (..., name): changes the name under which this process is listed.
    RenameProcess,
    /// (name, value): sets an environment variable.
    SetVariable,
    /// (command): adds it to the cron table.
    Schedule,
    /// (descriptor, descriptor): makes the second a copy of the first.
    Redirect,
    /// Duplicates the process.
    Fork,
    /// (user id): becomes that user.
    SetUser,

    /// (parts...): a path.
    JoinPath,
    /// (path): its folder.
    Parent,
    /// (path): its last part.
    BaseName,
    /// (folder): the names in it.
    ListNames,
    /// (folder, pattern) or (pattern): the paths that match.
    Glob,
    /// (folder): triples of folder, folders and files.
    Walk,
    /// (path, mode): a stream.
    Open,
    /// (path): a stream that replaces the file.
    Create,
    /// A stream to a new file at this path.
    NewFile(&'static str),
    /// A pair of such a stream and its path.
    NewNamedFile(&'static str),
    /// (path, callback): the contents.
    ReadFile,
    /// (path, data): replaces the contents.
    WriteFile,
    /// (path, data): adds to the contents.
    AppendFile,
    /// (from, to): copies or links.
    Copy,
    /// (path).
    Delete,
    /// (from, to): as [`Copy`](Self::Copy), and the first is gone.
    Move,
    /// (link, target): makes a link.
    Link,
    /// (stream): empties the file.
    Truncate,
    /// (path, mode).
    Chmod,
    /// (path or stream): an archive to which files are added by name.
    Archive,
    /// (base name, format, folder): packs a folder.
    Pack,
    /// (root, path): a key of the Windows registry.
    RegistryKey,
    /// (key, name, reserved, type, data).
    RegistrySet,
    /// (data): a stream that computes a checksum.
    Digest,

    /// (address) or (path, base): a URL object.
    Address,
    /// (address, body, options), possibly after a method's name.
    Request,
    /// (client, address, ...): a request, if the address or the client shows that it is one.
    ClientRequest,
    /// (address, path): saves a download.
    Download,
    /// (host): a client for HTTP, mail or file transfer.
    Client,
    /// (address, callback): a raw connection.
    Socket,
    /// (callback): a raw server.
    Server,
    /// (socket, address).
    Connect,
    /// (socket, address): listens there.
    Bind,
    /// (socket): a pair of connection and address.
    Accept,
    /// (name): looks it up in the DNS.
    Resolve,
    /// Turns off certificate checks.
    InsecureTls,

    /// (stream): what it holds.
    Take,
    /// (stream, data...): writes.
    Put,
    /// (request, name, value): sets a header.
    Header,
    /// (headers): sets them for every later request.
    SessionHeaders,
    /// (record, stream): serialises a property list.
    PropertyList,
    /// (from, to, ...): connects streams.
    Pipe,
    /// (value, stream): serialises into it.
    Dump,
}
