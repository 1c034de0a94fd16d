//! What the language's globals, its runtimes' modules and the usual packages do.

use arbitraitor_flow::Action::{self, *};
use arbitraitor_flow::{Codec, Known, Source};

/// What a dotted path stands for.
pub fn library(path: &str) -> Option<Known> {
    let (module, name) = path.rsplit_once('.').unwrap_or(("", path));
    Some(match (module, name) {
        ("", "globalThis" | "global" | "window" | "self" | "this" | "buffer" | "url") => {
            Known::Alias("")
        }
        ("module" | "process.mainModule" | "require.main", "require")
        | ("process", "getBuiltinModule")
        | ("module" | "module.constructor", "_load") => Known::Alias("require"),
        ("", "bun") => Known::Alias("Bun"),
        ("os", "devNull") => Known::Text("/dev/null"),
        ("", "https" | "http2") | ("follow-redirects", "http" | "https") => Known::Alias("http"),
        ("", "tls") => Known::Alias("net"),
        ("", "fs-extra" | "graceful-fs") => Known::Alias("fs"),
        ("", "node-fetch" | "cross-fetch") | ("undici", "fetch" | "request") => {
            Known::Alias("fetch")
        }
        ("", "got" | "request" | "superagent" | "needle" | "ky") => Known::Alias("axios"),
        ("path", "posix" | "win32") => Known::Alias("path"),
        ("", "__filename") => Known::Text("…/${script}"),
        ("process", "execPath") => Known::Text("node"),
        ("path", "sep") => Known::Text("/"),
        ("os", "EOL") => Known::Text("\n"),
        ("process" | "Deno" | "Bun", "env") => Known::Environment,
        ("", _) => Known::Does(global(name)?),
        ("fs", _) => Known::Does(files(name.trim_end_matches("Sync"))?),
        _ => {
            let name = name.trim_end_matches("Sync");
            Known::Does(
                data(module, name)
                    .or_else(|| system(module, name))
                    .or_else(|| network(module, name))?,
            )
        }
    })
}

/// What a method does, whatever it is called on.
pub fn method(name: &str) -> Option<Action> {
    Some(match name {
        "join" => Join,
        "split" => Split,
        "replace" | "replaceAll" => Replace,
        "trim" | "trimEnd" | "trimStart" => Trim,
        "match" => Scan,
        "toLowerCase" => Lower,
        "toString" => ToText,
        "concat" => Concatenate,
        "reverse" => Reverse,
        "slice" | "substring" => Slice,
        "charCodeAt" | "codePointAt" => CodeAt,
        "get" | "at" | "charAt" => Lookup,
        "map" | "forEach" | "flatMap" => Map,
        "reduce" => Reduce,
        "substr" => Substring,
        "filter" => Filter,
        "push" | "add" | "append" => Push,
        "includes" | "startsWith" | "endsWith" | "test" | "indexOf" | "has" => Discard,
        "call" => InvokeOn,
        "apply" => Apply,
        "bind" | "toObject" => Same,
        "then" => Then,
        "_compile" => EvalOn,
        "write" | "end" | "send" | "update" | "set" | "addLocalFile" | "addLocalFolder"
        | "directory" | "sendMail" | "emit" | "writeFile" | "appendFile" => Put,
        "truncate" => Truncate,
        "setHeader" | "setRequestHeader" => Header,
        "pipe" | "pipeTo" => Pipe,
        "post" | "put" | "patch" | "request" | "open" => ClientRequest,
        "connect" => Connect,
        "listen" => Bind,
        _ => return None,
    })
}

fn global(name: &str) -> Option<Action> {
    Some(match name {
        "require" => Import,
        "eval" => Eval,
        "Function" => Compile,
        "atob" => Decode(Codec::Base64),
        "unescape" | "decodeURIComponent" | "decodeURI" => Decode(Codec::Percent),
        "btoa" | "encodeURIComponent" | "escape" => Encode,
        "Buffer" | "Uint8Array" => Bytes,
        "String" => ToText,
        "URL" => Address,
        "encodeURI" => Same,
        "parseInt" | "Number" => Integer,
        "Boolean" => Discard,
        "setTimeout" | "setInterval" => Later,
        "winreg" => RegistryKey,
        "Promise" => Promise,
        "fetch" | "axios" | "Request" => Request,
        "WebSocket" | "ws" => Socket,
        "execa" | "cross-spawn" => Spawn,
        "rimraf" | "del" => Delete,
        "glob" | "fast-glob" | "globby" => Glob,
        "adm-zip" | "archiver" => Archive,
        "screenshot-desktop" => Produce(Source::Capture),
        _ => return None,
    })
}

fn files(name: &str) -> Option<Action> {
    Some(match name {
        "readFile" | "createReadStream" | "readJson" => ReadFile,
        "writeFile" | "outputFile" => WriteFile,
        "appendFile" => AppendFile,
        "createWriteStream" | "truncate" => Create,
        "ftruncate" => Truncate,
        "open" => Open,
        "write" => Put,
        "copyFile" | "cp" | "copy" | "link" | "symlink" => Copy,
        "rename" | "move" => Move,
        "glob" => Glob,
        "rm" | "rmdir" | "unlink" | "remove" | "emptyDir" => Delete,
        "chmod" => Chmod,
        "readdir" => ListNames,
        "mkdtemp" => Text("/tmp/…"),
        "realpath" => Same,
        _ => return None,
    })
}

fn data(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("module", "createRequire") => Library("require"),
        ("Reflect", "get") => Lookup,
        ("Reflect", "construct") => Construct,
        ("dotenv", "config") => Produce(Source::Settings),
        ("Reflect", "apply") => Apply,
        ("Buffer" | "Uint8Array", "from") => Bytes,
        ("Buffer", "concat") | ("JSON" | "querystring", "stringify" | "parse") => Encode,
        ("String", "fromCharCode" | "fromCodePoint") => Characters,
        ("Array", "from") => Collect,
        ("Object", "keys" | "freeze") | ("Promise", "resolve" | "all") | ("util", "promisify") => {
            Same
        }
        ("Array", "range") => Range,
        ("Object", "entries") => Entries,
        ("Object", "values") => Values,
        ("Object", "assign") => Extend,
        ("console" | "WebAssembly", _) => Discard,
        ("zlib", "inflate" | "inflateRaw" | "gunzip" | "unzip") => Decode(Codec::Deflate),
        ("zlib", "brotliDecompress") | ("crypto", "createDecipher" | "createDecipheriv") => {
            Decode(Codec::Opaque)
        }
        ("crypto", "createCipher" | "createCipheriv" | "publicEncrypt") => Produce(Source::Cipher),
        ("crypto", "createHash" | "createHmac") => Digest,
        ("os", "hostname" | "userInfo" | "networkInterfaces") | ("dns", "getServers") => {
            Produce(Source::Identity)
        }
        ("keytar", "findCredentials") => Produce(Source::Keychain),
        ("clipboardy", "read") => Produce(Source::Capture),
        _ => return None,
    })
}

fn system(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("child_process" | "shelljs" | "sudo-prompt", "exec")
        | ("execa", "command" | "execaCommand")
        | ("Bun" | "zx" | "execa", "$") => Shell,
        ("child_process", "spawn" | "execFile")
        | ("execa", "execa" | "sync")
        | ("Bun" | "node-pty", "spawn")
        | ("Deno", "Command") => Spawn,
        ("child_process", "fork") | ("worker_threads", "Worker") => RunFile,
        (
            "vm",
            "runInThisContext" | "runInNewContext" | "runInContext" | "Script" | "compileFunction",
        ) => Eval,
        ("shelljs", "rm" | "chmod" | "cp" | "mv" | "ln") => Program,
        ("repl", "start") => Console,
        ("cluster", "fork") => Fork,
        ("process", "setuid" | "seteuid") => SetUser,
        ("os", "homedir") => Text("~"),
        ("os", "tmpdir") => Text("/tmp"),
        ("path", "join" | "resolve") => JoinPath,
        ("path", "normalize") => Same,
        ("path", "dirname") => Parent,
        ("path", "basename") => BaseName,
        ("glob", "sync" | "glob") => Glob,
        ("rimraf", "sync" | "rimraf") | ("Deno", "remove") => Delete,
        ("Deno", "readFile" | "readTextFile") | ("Bun", "file") | ("sqlite3", "Database") => {
            ReadFile
        }
        ("Deno", "writeFile" | "writeTextFile") | ("Bun", "write") => WriteFile,
        ("stream", "pipeline") => Pipe,
        _ => return None,
    })
}

fn network(module: &str, name: &str) -> Option<Action> {
    Some(match (module, name) {
        ("http", "get" | "request")
        | ("axios", "get" | "post" | "put" | "patch" | "request" | "stream")
        | ("navigator", "sendBeacon") => Request,
        ("axios", "create" | "extend" | "defaults") => Library("axios"),
        ("net", "connect" | "createConnection" | "Socket")
        | ("dgram", "createSocket")
        | ("ws", "WebSocket")
        | ("Deno", "connect")
        | ("socket", "io-client")
        | ("socket.io-client", "io" | "connect") => Socket,
        ("nodemailer", "createTransport") | ("http", "connect") => Client,
        ("net" | "http", "createServer") => Server,
        ("dns", "lookup" | "resolve" | "resolve4" | "resolve6" | "resolveTxt" | "resolveAny") => {
            Resolve
        }
        _ => return None,
    })
}
