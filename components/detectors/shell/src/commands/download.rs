//! Programs that fetch from the web.

use arbitraitor_knowledge::path;
use arbitraitor_sdk::detector::EffectKind;

use super::flows::{self, Channel};
use super::options::Options;
use super::{Call, Handler};
use crate::eval::{Change, Machine};
use crate::rules;
use crate::value::{self, Source};

/// The detail of a saved download, until the script is seen to verify something.
pub const NO_CHECKSUM: &str = "no checksum";

const CURL_BODY: &str =
    "d F data data-binary data-raw data-ascii data-urlencode form form-string json url-query";
const CURL_VALUED: &str = "o H d F T u A e b c w m x X K C D E r y Y z output header data data-binary \
    data-raw data-ascii data-urlencode form form-string json url-query upload-file user user-agent \
    referer cookie cookie-jar write-out max-time proxy request config continue-at dump-header cert \
    key cacert capath range url retry retry-delay retry-max-time connect-timeout proto proto-redir \
    ciphers max-redirs speed-limit speed-time netrc-file output-dir resolve limit-rate noproxy \
    oauth2-bearer unix-socket";
const WGET_VALUED: &str = "O o P U T t a e i w output-document output-file directory-prefix \
    user-agent timeout tries header post-data post-file body-data body-file method user password \
    waitretry connect-timeout read-timeout secure-protocol ciphers progress ca-certificate referer";

pub fn handler(name: &str) -> Option<Handler> {
    Some(match name {
        "curl" => curl,
        "wget" | "wget2" => wget,
        "fetch" | "aria2c" | "axel" | "http" | "https" | "xh" | "lynx" | "lwp-download" | "GET" => {
            other_client
        }
        _ => return None,
    })
}

#[derive(Default)]
struct Request<'a> {
    addresses: Vec<&'a str>,
    headers: String,
    body: String,
    /// Where the reply is saved. A name that ends in `/` is a folder.
    file: Option<String>,
    unverified: bool,
    /// Only the reply's headers are wanted.
    probe: bool,
}

fn curl(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, CURL_VALUED);
    if options.has("h help V version") {
        return machine.values.unknown();
    }
    let config: String =
        options.values("K config").map(|file| upload(machine, call, file)).collect();
    let configured = config.split(['"', ' ', '\n']).filter(|word| word.contains("://"));
    let mut request = Request {
        addresses: options
            .operands
            .iter()
            .copied()
            .chain(options.values("url"))
            .chain(configured)
            .collect(),
        headers: options.values("H header u user oauth2-bearer").chain([config.as_str()]).collect(),
        body: options.values("A user-agent e referer b cookie").collect(),
        unverified: options.has("k insecure"),
        probe: options.has("I head"),
        file: options.value("o output").map(str::to_owned),
    };
    if options.has("O remote-name") {
        request.file = Some(format!("{}/", options.value("output-dir").unwrap_or(".")));
    }
    for file in options.values("H header").filter_map(|header| header.strip_prefix('@')) {
        request.headers += &upload(machine, call, file);
    }
    for data in options.values(CURL_BODY) {
        let file = data.split_once('@').or_else(|| data.split_once("=<"));
        request.body += &match file.filter(|(field, _)| !field.contains(['"', ' ', '&'])) {
            Some((_, file)) => upload(machine, call, file.split(';').next().unwrap_or(file)) + data,
            None => data.to_owned(),
        };
    }
    for file in options.values("T upload-file") {
        request.body += &upload(machine, call, file);
    }
    perform(machine, &request)
}

fn wget(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, WGET_VALUED);
    if options.has("h help V version") {
        return machine.values.unknown();
    }
    let folder = || format!("{}/", options.value("P directory-prefix").unwrap_or("."));
    let mut request = Request {
        addresses: options.operands.clone(),
        headers: options.values("header user password").collect(),
        body: options.values("post-data body-data U user-agent referer").collect(),
        file: Some(options.value("O output-document").map_or_else(folder, str::to_owned)),
        unverified: options.has("no-check-certificate"),
        probe: options.has("spider"),
    };
    for file in options.values("post-file body-file") {
        request.body += &upload(machine, call, file);
    }
    perform(machine, &request)
}

fn other_client(machine: &mut Machine, call: &Call) -> String {
    let options = Options::parse(call.arguments, "o output out");
    let (mut addresses, rest): (Vec<&str>, Vec<&str>) =
        options.operands.iter().partition(|it| it.contains("://"));
    if addresses.is_empty() {
        addresses.extend(rest.last());
    }
    let saves = matches!(call.name, "fetch" | "aria2c" | "axel" | "lwp-download").then_some("./");
    let file = options.value("o output out").or(saves).map(str::to_owned);
    perform(
        machine,
        &Request { addresses, file, body: rest.concat() + call.input, ..Request::default() },
    )
}

fn upload(machine: &mut Machine, call: &Call, file: &str) -> String {
    if matches!(file, "-" | "." | "/dev/stdin") {
        call.input.to_owned()
    } else {
        machine.read(file)
    }
}

fn perform(machine: &mut Machine, request: &Request) -> String {
    let mut output = String::new();
    let has_scheme =
        |machine: &Machine, address: &str| machine.values.show(address).contains("://");
    let mut addresses: Vec<&str> =
        request.addresses.iter().copied().filter(|it| has_scheme(machine, it)).collect();
    if addresses.is_empty() {
        // Unknown words before the address are most likely options.
        let named = request.addresses.iter().rfind(|address| address.contains(['.', '/']));
        addresses.extend(named.or(request.addresses.iter().rfind(|it| !value::is_constant(it))));
    }
    for address in addresses {
        // Without a scheme, these tools use plain HTTP.
        let bare = address.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !has_scheme(machine, address);
        let address = &*if bare { format!("http://{address}") } else { address.to_owned() };
        let Some(mut reply) = flows::contact(machine, address) else {
            output += &address
                .strip_prefix("file://")
                .map(|file| machine.read(file))
                .unwrap_or_else(|| machine.values.unknown());
            continue;
        };
        let shown = flows::show_address(machine, address);
        machine.charge(request.headers.len() + request.body.len());
        flows::send(machine, address, &request.headers, Channel::Header);
        flows::send(machine, address, &[address, &request.body].concat(), Channel::Request);
        if request.unverified {
            machine
                .find(&rules::TLS_OFF, &format!("It does not check the certificate of {shown}."));
            reply.push(Source::Unverified);
        }
        let content = machine.values.named("", reply);
        let file = request.file.as_deref().filter(|file| !matches!(*file, "-" | "/dev/stdout"));
        if !request.probe && file != Some("/dev/null") {
            machine.effect(
                EffectKind::Download,
                &shown,
                if file.is_some() { NO_CHECKSUM } else { "" },
            );
        }
        match file {
            _ if request.probe => output += &content,
            Some(folder) if folder.ends_with('/') => {
                let name = machine.map(address, |it| {
                    it.split('?').next().map(|it| path::file_name(it).to_owned())
                });
                machine.write(&format!("{folder}{name}"), &content, Change::Replace);
            }
            Some(file) => machine.write(file, &content, Change::Replace),
            None => output += &content,
        }
    }
    if output.is_empty() { machine.values.unknown() } else { output }
}
