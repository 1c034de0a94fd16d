//! What Python's standard library, and the usual packages beside it, do.

use arbitraitor_flow::Action::{self, *};
use arbitraitor_flow::{Codec, Known, Source};

/// What a dotted path stands for.
pub fn library(path: &str) -> Option<Known> {
    let (module, name) = path.rsplit_once('.').unwrap_or(("", path));
    Some(match (module, name) {
        ("", "builtins" | "__builtins__" | "__builtin__" | "six") | ("sys", "modules") => {
            Known::Alias("")
        }
        ("", "posix" | "nt") => Known::Alias("os"),
        ("", "posixpath" | "ntpath") => Known::Alias("os.path"),
        ("", "urllib2") => Known::Alias("urllib.request"),
        ("", "httplib") => Known::Alias("http.client"),
        ("", "httpx" | "aiohttp" | "urllib3") => Known::Alias("requests"),
        ("", "_winreg") => Known::Alias("winreg"),
        ("", "__file__") => Known::Text("…/${script}"),
        ("sys", "executable") => Known::Text("python3"),
        ("os" | "os.path", "sep") => Known::Text("/"),
        ("os", "devnull") => Known::Text("/dev/null"),
        ("", "aiofiles") => Known::Alias("io"),
        ("", "cPickle" | "_pickle" | "dill" | "cloudpickle") => Known::Alias("pickle"),
        ("os", "linesep") => Known::Text("\n"),
        ("os", "environ" | "environb") => Known::Environment,
        ("os", "O_WRONLY") => Known::Number(1),
        ("os", "O_RDWR") => Known::Number(2),
        ("os", "O_TRUNC") => Known::Number(0o1000),
        ("stat", "S_ISUID") => Known::Number(0o4000),
        ("", _) => Known::Does(builtin(name)?),
        ("os", _) => Known::Does(os(name)?),
        _ => Known::Does(
            data(module, name)
                .or_else(|| system(module, name))
                .or_else(|| network(module, name))?,
        ),
    })
}

/// What a method does, whatever it is called on.
pub fn method(name: &str) -> Option<Action> {
    Some(match name {
        "join" => Join,
        "split" => Split,
        "replace" => Replace,
        "format" => Format,
        "strip" | "rstrip" | "lstrip" => Trim,
        "lower" => Lower,
        "encode" => ToText,
        "decode" => Decode(Codec::Named),
        "decrypt" => Decode(Codec::Opaque),
        "translate" => Substitute,
        "encrypt" => Produce(Source::Cipher),
        "__getitem__" | "__getattribute__" | "get" => Lookup,
        "__getslice__" => Slice,
        "__call__" => Invoke,
        "items" => Entries,
        "values" => Values,
        "append" | "add" => Push,
        "extend" | "update" => Extend,
        "copy" | "expanduser" | "resolve" | "absolute" | "as_posix" => Same,
        "exists" | "is_file" | "is_dir" | "startswith" | "endswith" => Discard,
        "joinpath" => JoinPath,
        "iterdir" | "glob" | "rglob" => Glob,
        "walk" => Walk,
        "open" => Open,
        "read_text" | "read_bytes" => ReadFile,
        "write_text" | "write_bytes" => WriteFile,
        "unlink" => Delete,
        "rename" => Move,
        "symlink_to" | "hardlink_to" => Link,
        "truncate" => Truncate,
        "prctl" => RenameProcess,
        "runsource" | "runcode" => EvalOn,
        "chmod" => Chmod,
        "read" | "readline" | "readlines" | "recv" | "recvfrom" => Take,
        "write" | "writelines" | "writestr" | "send" | "sendall" | "sendto" | "sendfile"
        | "communicate" | "sendmail" | "send_message" | "storbinary" | "storlines" => Put,
        "add_header" | "putheader" => Header,
        "post" | "put" | "patch" | "request" => ClientRequest,
        "connect" | "connect_ex" => Connect,
        "bind" => Bind,
        "accept" => Accept,
        "wrap_socket" => Wrap,
        _ => return None,
    })
}

fn builtin(name: &str) -> Option<Action> {
    Some(match name {
        "__import__" => Import,
        "getattr" => Lookup,
        "globals" | "locals" => Library(""),
        "exec" | "eval" => Eval,
        "execfile" => RunFile,
        "compile" | "list" | "tuple" | "set" | "sorted" | "iter" | "vars" => Same,
        "str" => ToText,
        "repr" => Encode,
        "bytes" | "bytearray" => Bytes,
        "print" | "isinstance" | "hasattr" | "bool" | "type" | "any" | "all" => Discard,
        "chr" => Characters,
        "ord" => CodeAt,
        "int" => Integer,
        "len" => Length,
        "reversed" => Reverse,
        "range" => Range,
        "map" => Map,
        "zip" => Zip,
        "enumerate" => Enumerate,
        "dict" => Record,
        "open" => Open,
        _ => return None,
    })
}

fn os(name: &str) -> Option<Action> {
    Some(match name {
        "getenv" => Variable,
        "system" | "popen" => Shell,
        "startfile" => Spawn,
        "execl" | "execle" | "execlp" | "execv" | "execve" | "execvp" | "execvpe" | "execlpe"
        | "posix_spawn" | "posix_spawnp" => Exec,
        "spawnl" | "spawnle" | "spawnlp" | "spawnv" | "spawnve" | "spawnvp" => ExecInMode,
        "putenv" => SetVariable,
        "ftruncate" => Truncate,
        "dup2" => Redirect,
        "fork" => Fork,
        "setuid" | "seteuid" | "setreuid" | "setresuid" => SetUser,
        "getlogin" => Produce(Source::Identity),
        "fspath" | "fdopen" | "fsencode" => Same,
        "listdir" => ListNames,
        "scandir" => Glob,
        "walk" => Walk,
        "open" => Open,
        "read" => Take,
        "write" => Put,
        "truncate" => Create,
        "memfd_create" => NewFile("/proc/self/fd/…"),
        "link" | "symlink" => Copy,
        "rename" | "replace" => Move,
        "remove" | "unlink" | "removedirs" => Delete,
        "chmod" => Chmod,
        _ => return None,
    })
}

fn data(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("importlib", "import_module" | "__import__") => Import,
        ("base64", "b64decode" | "urlsafe_b64decode" | "standard_b64decode" | "decodebytes")
        | ("binascii", "a2b_base64") => Decode(Codec::Base64),
        ("base64", "b16decode")
        | ("binascii", "unhexlify" | "a2b_hex")
        | ("bytes" | "bytearray", "fromhex") => Decode(Codec::Hex),
        ("zlib" | "gzip", "decompress") => Decode(Codec::Deflate),
        ("urllib.parse", "unquote" | "unquote_to_bytes") => Decode(Codec::Percent),
        ("codecs", "decode") => Decode(Codec::Named),
        ("codecs", "encode") => ToText,
        ("base64", "b32decode" | "b85decode" | "a85decode")
        | ("bz2" | "lzma", "decompress")
        | ("marshal", "loads") => Decode(Codec::Opaque),
        ("base64", "b64encode" | "urlsafe_b64encode" | "b32encode" | "b16encode")
        | ("json", "dumps" | "loads" | "load")
        | ("pickle", "dumps")
        | ("urllib.parse", "urlencode" | "quote" | "quote_plus") => Encode,
        ("json" | "pickle", "dump") => Dump,
        ("pickle", "loads" | "load") => Deserialise,
        ("textwrap", "dedent")
        | ("shlex", "quote")
        | ("copy", "copy" | "deepcopy")
        | ("asyncio", "run") => Same,
        ("zlib", "decompressobj") => Library("zlib"),
        ("bz2", "BZ2Decompressor") | ("lzma", "LZMADecompressor") => Library("lzma"),
        ("operator", "attrgetter" | "itemgetter") => Getter,
        ("plistlib", "dump" | "dumps") => PropertyList,
        ("netrc", "netrc") | ("dotenv", "dotenv_values") => Produce(Source::Settings),
        ("re", "findall" | "sub") => Scan,
        ("shlex", "split") => Split,
        ("urllib.parse", "urljoin") => JoinPath,
        ("hashlib", _) | ("hmac", "new") => Digest,
        ("threading", "Thread") | ("multiprocessing", "Process") => Thread,
        ("atexit", "register") => Invoke,
        ("getpass", "getpass") => Produce(Source::Password),
        ("getpass", "getuser")
        | ("socket", "gethostname" | "getfqdn")
        | ("platform", "node")
        | ("uuid", "getnode") => Produce(Source::Identity),
        ("keyring", "get_password") => Produce(Source::Password),
        ("browser_cookie3", _) | ("win32crypt", "CryptUnprotectData") => Produce(Source::Keychain),
        ("pynput.keyboard", "Listener")
        | ("keyboard", "on_press" | "on_release" | "hook" | "record")
        | ("pyperclip", "paste")
        | ("PIL.ImageGrab", "grab")
        | ("pyautogui", "screenshot") => Produce(Source::Capture),
        _ => return None,
    })
}

fn system(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("subprocess", "run" | "call" | "check_call" | "check_output" | "Popen")
        | ("pty" | "pexpect", "spawn")
        | ("asyncio", "create_subprocess_exec") => Spawn,
        ("subprocess" | "commands", "getoutput" | "getstatusoutput")
        | ("asyncio", "create_subprocess_shell") => Shell,
        ("runpy", "run_path")
        | ("importlib.util", "spec_from_file_location")
        | ("ctypes", "CDLL")
        | ("ctypes.cdll", "LoadLibrary") => RunFile,
        ("sh" | "plumbum.cmd", _) if name.starts_with(char::is_lowercase) => Program,
        ("setproctitle", "setproctitle") | ("prctl", "set_name" | "set_proctitle") => RenameProcess,
        ("crontab", "CronTab") => Library("crontab"),
        ("crontab", "new") => Schedule,
        ("fileinput", "input" | "FileInput") => Open,
        ("timeit", "timeit") => Later,
        ("ctypes", "c_char_p" | "create_string_buffer") => Same,
        ("tempfile", "mkstemp") => NewNamedFile("/tmp/…"),
        ("types", "FunctionType") => Eval,
        ("ctypes", "memmove") | (_, "RtlMoveMemory") => CopyToMemory,
        ("os.path", "join") | ("pathlib", "Path" | "PosixPath" | "PurePath") => JoinPath,
        ("os.path", "expanduser" | "expandvars" | "abspath" | "realpath" | "normpath") => Same,
        ("os.path", "dirname") => Parent,
        ("os.path", "basename") => BaseName,
        ("os.path", "exists" | "isfile" | "isdir" | "getsize") => Discard,
        ("pathlib.Path", "home") => Text("~"),
        ("tempfile", "gettempdir") => Text("/tmp"),
        ("tempfile", "mkdtemp" | "mktemp" | "TemporaryDirectory") => Text("/tmp/…"),
        ("tempfile", "NamedTemporaryFile") => NewFile("/tmp/…"),
        ("site", "getsitepackages") => Texts("/usr/lib/…/site-packages"),
        ("site", "getusersitepackages") => Text("~/.local/lib/…/site-packages"),
        ("glob", "glob" | "iglob") => Glob,
        ("io" | "codecs" | "gzip", "open") | ("sqlite3", "connect") => Open,
        ("shutil", "copy" | "copy2" | "copyfile" | "copytree") => Copy,
        ("shutil", "move") => Move,
        ("shutil", "copyfileobj") => Pipe,
        ("shutil", "rmtree") => Delete,
        ("shutil", "which") => Same,
        ("shutil", "make_archive") => Pack,
        ("tarfile", "open") | ("zipfile", "ZipFile") => Archive,
        ("winreg", "OpenKey" | "OpenKeyEx" | "CreateKey" | "CreateKeyEx") => RegistryKey,
        ("winreg", "SetValue" | "SetValueEx") => RegistrySet,
        _ => return None,
    })
}

fn network(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("urllib.request" | "urllib", "urlopen" | "Request")
        | (
            "requests",
            "get" | "post" | "put" | "patch" | "head" | "delete" | "request" | "stream",
        ) => Request,
        ("urllib.request" | "urllib", "urlretrieve") | ("wget", "download") => Download,
        (
            "requests",
            "Session" | "session" | "Client" | "AsyncClient" | "ClientSession" | "PoolManager",
        ) => Library("requests"),
        ("http.client", "HTTPConnection" | "HTTPSConnection")
        | ("smtplib", "SMTP" | "SMTP_SSL")
        | ("ftplib", "FTP" | "FTP_TLS") => Client,
        ("socket", "socket" | "create_connection")
        | ("telnetlib", "Telnet")
        | ("asyncio", "open_connection")
        | ("websocket", "create_connection" | "WebSocket")
        | ("websockets", "connect") => Socket,
        ("socket", "create_server") | ("asyncio", "start_server") => Server,
        ("socket", "gethostbyname" | "gethostbyname_ex" | "getaddrinfo")
        | ("dns.resolver", "resolve" | "query") => Resolve,
        ("requests.headers", "update") => SessionHeaders,
        ("ssl", "wrap_socket") => Same,
        ("ssl", "_create_unverified_context") => InsecureTls,
        _ => return None,
    })
}
