//! Requests: what they fetch, what they carry, and who is at the other end.

use arbitraitor_knowledge::secret::{Ownership, ownership};
use arbitraitor_knowledge::url::{HostKind, Url};
use arbitraitor_sdk::detector::{EffectKind, IndicatorKind};

use crate::eval::{Call, Evaluator};
use crate::rules;
use crate::taint::{DECODED, DNS, SOCKET, Secret, TYPED_PASSWORD, UNVERIFIED};
use crate::value::{HOLE, Value};
use crate::words::listed;

const MAX_ADDRESS: usize = 2048;
/// What judging an address costs, in steps.
const REQUEST_STEPS: usize = 50;
const UPLOAD_OPTIONS: &str = "-d --data --data-binary --data-raw --data-urlencode -F --form -T \
    --upload-file --json --post-data --post-file";

/// Why code from `address` should not be run, if there is a reason.
pub fn distrust(address: &str) -> Option<&'static str> {
    let url = Url::parse(address)?;
    if url.kind().is_suspect() {
        Some("from a host that nobody answers for")
    } else {
        url.is_plain().then_some("without encryption")
    }
}

impl Evaluator<'_> {
    pub(super) fn network_command(&mut self, call: &Call) -> Option<Value> {
        // In Windows PowerShell, `curl` and `wget` are also aliases of the cmdlet.
        let as_cmdlet =
            || call.words().iter().any(|word| listed("-uri -outfile -body", &word.lower()));
        Some(match call.name.as_str() {
            "invoke-webrequest" | "invoke-restmethod" => self.web_cmdlet(call),
            "curl" | "wget" if as_cmdlet() => self.web_cmdlet(call),
            "curl" | "wget" => self.web_program(call),
            "start-bitstransfer" => match call.bind(["source", "destination"]) {
                [file, address] if call.line().contains(" upload ") => {
                    let content = self.read_file(&file);
                    self.request(&address, &content, true)
                }
                [address, file] => self.download_to(&address, &file),
            },
            "certutil" | "bitsadmin" => {
                let mut words = call.words().into_iter();
                let address = words.find(|word| word.string().contains("://"))?;
                if call.name == "certutil" {
                    self.raise(rules::PROXY_EXECUTION, "It downloads with the certificate tool.");
                }
                self.download_to(&address, &words.next_back().unwrap_or_default())
            }
            "send-mailmessage" => {
                let files = self.read_file(&call.option("-attachments -attachment"));
                self.request(&call.option("-smtpserver"), &call.derived().tainted(&files), true)
            }
            "scp" => {
                let words = call.words();
                let [.., file, target] = &words[..] else { return None };
                target.string().find(':').filter(|&colon| colon > 1)?;
                let content = self.read_file(file);
                self.request(target, &content, true)
            }
            "resolve-dnsname" | "nslookup" | "ping" | "test-connection" | "test-netconnection" => {
                self.send("a DNS query", None, &call.derived());
                Value::unknown().marked(if call.line().contains("txt") { DNS } else { 0 })
            }
            _ => return None,
        })
    }

    pub(super) fn network_method(&mut self, call: &Call, arguments: &[Value; 3]) -> Option<Value> {
        let [first, second, third] = arguments;
        let client = &call.input;
        let address = client.field("address");
        let method = call.name[1..].trim_end_matches("async").trim_end_matches("task");
        Some(match (method, address) {
            ("downloadstring" | "downloaddata" | "getstring" | "getbytearray" | "getstream", _) => {
                self.request(first, client, false)
            }
            ("get", _) if call.name.ends_with("async") => self.request(first, client, false),
            ("openread", _) if client.kind() == "webclient" => self.request(first, client, false),
            ("downloadfile", _) => self.download_to(&first.clone().tainted(client), second),
            ("uploadfile", _) => {
                let content = self.read_file(if third.is_null() { second } else { third });
                self.request(first, &content.tainted(client), true)
            }
            ("uploadstring" | "uploaddata" | "uploadvalues" | "post" | "put", _)
                if !second.is_null() =>
            {
                self.request(first, &call.derived(), true)
            }
            ("create" | "createhttp", _) if client.kind().ends_with("webrequest") => {
                Value::object("request").with_field("address", first.clone())
            }
            ("getrequeststream", Some(_)) => client.clone(),
            ("getresponse", Some(address)) => self.request(&address, client, false),
            ("gethostaddresses" | "gethostentry" | "resolve", _) if client.kind() == "dns" => {
                self.send("a DNS query", None, first);
                Value::unknown()
            }
            ("write" | "writeline" | "send", address) if client.taint.has(SOCKET) => {
                self.uses_socket = true;
                self.send(
                    &address.map_or("a socket".into(), |host| host.string()),
                    None,
                    &call.derived(),
                );
                Value::default()
            }
            ("write" | "writeline" | "send", Some(address)) => {
                self.request(&address, &call.derived(), !first.is_null())
            }
            ("send", None) => self.request(
                &first.field("address")?,
                &call.derived(),
                first.field("content").is_some(),
            ),
            _ => return None,
        })
    }

    pub(super) fn socket(&mut self, arguments: &[Value]) -> Value {
        let host = arguments.first().cloned().unwrap_or_default();
        Value::object("socket")
            .with_field("address", host)
            .tainted(&Value::unknown())
            .marked(SOCKET)
    }

    /// Reports that `code` is run, if it was downloaded.
    pub fn run_download(&mut self, code: &Value) {
        let Some(origin) = &code.taint.origin else { return };
        let target = tidy(origin);
        self.evidence.effect(EffectKind::Run, &target, "downloaded");
        let unverified = code.taint.has(UNVERIFIED).then_some("without a certificate check");
        if self.setting.lasting {
            self.raise(rules::BACKDOOR, &format!("Each time, it runs code from {target}."));
        } else if self.setting.hidden {
            self.raise(rules::HIDDEN_RUN, &format!("A hidden shell runs code from {target}."));
        }
        match distrust(origin).or(unverified) {
            Some(reason) => {
                self.raise(
                    rules::RUN_UNTRUSTED_DOWNLOAD,
                    &format!("{target} is fetched {reason}."),
                );
            }
            None => self.raise(rules::RUN_DOWNLOAD, &target),
        }
    }

    /// Reports a request that carries `carried`, and gives the reply.
    pub(super) fn request(&mut self, address: &Value, carried: &Value, uploads: bool) -> Value {
        self.spend(REQUEST_STEPS);
        let mut text = address.string();
        text.truncate(text.floor_char_boundary(MAX_ADDRESS));
        let target = tidy(&text);
        let url = Url::parse(&text);
        if url.is_none_or(|url| url.kind() != HostKind::Loopback) {
            let mut sent = carried.clone();
            // Outside a body, a secret may only be signing the request in or choosing its address.
            if !uploads {
                sent.taint.demote(Secret::Password, Secret::Token);
            }
            sent = sent.tainted(address);
            if !uploads || url.is_none_or(|url| !is_known(url.host)) {
                sent.taint.demote(Secret::Credential, Secret::Personal);
            }
            self.send(&target, url, &sent);
        }
        if uploads {
            self.evidence.effect(EffectKind::Upload, &target, "");
            if url.is_some_and(|url| matches!(url.kind(), HostKind::Sink | HostKind::RawAddress)) {
                self.raise(rules::PRIVATE_DATA_SENT, &format!("Data goes to {target}."));
            }
        } else {
            self.evidence.effect(EffectKind::Download, &target, "");
            self.raise(rules::DOWNLOAD, &target);
        }
        if let Some(url) = url {
            self.judge_host(&url, address.is_exact());
        }
        // Encoding an address hides the code behind it just as well.
        let mut reply = Value::unknown().marked(address.taint.marks & DECODED);
        reply.taint.origin = Some(text.into());
        reply
    }

    fn download_to(&mut self, address: &Value, file: &Value) -> Value {
        let reply = self.request(address, &Value::default(), false);
        self.write_file(file, &reply);
        Value::default()
    }

    fn web_cmdlet(&mut self, call: &Call) -> Value {
        let [address, file, body, upload] = call.bind(["uri", "outfile", "body form", "infile"]);
        let carried = call.derived().tainted(&self.read_file(&upload));
        let is_piped = !address.is_null() && !call.input.is_null();
        let uploads = is_piped || !body.is_null() || !upload.is_null();
        let reply = self.request(&call.or_input(address), &carried, uploads);
        self.deliver(reply, &file, call.has("skipcertificatecheck"))
    }

    fn web_program(&mut self, call: &Call) -> Value {
        let words = call.words();
        let mut carried = call.derived();
        let (mut file, mut uploads, mut insecure) = (Value::default(), false, false);
        let mut operands = Vec::new();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let text = word.string();
            let is_cluster = text.starts_with('-') && !text.starts_with("--");
            let output = if call.name == "curl" { 'o' } else { 'O' };
            insecure |= listed("--insecure --no-check-certificate", &text)
                || (is_cluster && text.contains('k'));
            if text == "--output" || (is_cluster && text.ends_with(output)) {
                file = rest.next().cloned().unwrap_or_default();
            } else if listed(UPLOAD_OPTIONS, &text)
                && let Some(data) = rest.next()
            {
                uploads = true;
                let data = data.string();
                let whole = listed("-T --upload-file --post-file", &text).then_some(data.as_str());
                if let Some(path) = whole.or(data.split_once('@').map(|(_, path)| path)) {
                    carried = carried.tainted(&self.read_file(&Value::text(path)));
                }
            } else if !text.starts_with('-') {
                operands.push(word);
            }
        }
        let address =
            operands.iter().find(|word| word.string().contains("://")).or(operands.last());
        let Some(address) = address else { return Value::unknown() };
        let reply = self.request(address, &carried, uploads);
        self.deliver(reply, &file, insecure)
    }

    fn deliver(&mut self, mut reply: Value, file: &Value, unverified: bool) -> Value {
        if unverified {
            self.raise(
                rules::UNVERIFIED_REQUEST,
                &tidy(reply.taint.origin.as_deref().unwrap_or(HOLE)),
            );
            reply = reply.marked(UNVERIFIED);
        }
        self.write_file(file, &reply);
        reply
    }

    /// Reports the secrets in `data`. There is no `url` where no service could own them.
    fn send(&mut self, target: &str, url: Option<Url>, data: &Value) {
        let unaddressed = if target == HOLE { Ownership::Unclear } else { Ownership::Foreign };
        for (secret, name) in &data.taint.secrets {
            self.evidence.effect(EffectKind::Upload, target, name);
            let rule = match (secret, url.map_or(unaddressed, |url| owner(name, &url))) {
                (Secret::Credential, _) => rules::EXFILTRATION,
                (Secret::Password, _)
                    if url.is_none_or(|url| is_known(url.host)) && target != HOLE =>
                {
                    rules::PRIVATE_DATA_SENT
                }
                (Secret::Personal, _) | (_, Ownership::Foreign) => rules::PRIVATE_DATA_SENT,
                (_, Ownership::Unclear) => rules::TOKEN_SENT,
                (_, Ownership::Own) => continue,
            };
            self.raise(rule, &format!("{name} goes to {target}."));
        }
    }

    fn judge_host(&mut self, url: &Url, exact: bool) {
        let target = url.tidy();
        match url.kind() {
            HostKind::LookAlike => self.raise(rules::LOOK_ALIKE_HOST, url.host),
            HostKind::MiningPool => self.raise(rules::MINER, url.host),
            kind if kind.is_suspect() => self.raise(rules::SUSPECT_HOST, url.host),
            _ if url.asks_for_credentials() => self.raise(rules::METADATA_CREDENTIALS, &target),
            _ => {}
        }
        if url.is_plain() {
            self.raise(rules::PLAIN_HTTP, &target);
        }
        if is_known(url.host) && !url.scheme.is_empty() {
            let is_address = url.host.parse::<std::net::IpAddr>().is_ok();
            let kind = if is_address { IndicatorKind::Address } else { IndicatorKind::Domain };
            self.evidence.indicator(kind, url.host);
            if exact {
                self.evidence.indicator(IndicatorKind::Url, &format!("{}://{target}", url.scheme));
            }
        }
    }
}

/// Whether the token in the variable `name` belongs at `url`.
fn owner(name: &str, url: &Url) -> Ownership {
    let lower = name.to_ascii_lowercase();
    // A mirror keeps a project's files under the name that its token also bears.
    let project = lower.split('_').next().unwrap_or_default();
    let is_mirror = !url.rest.contains(name) && url.rest.split('/').any(|part| part == project);
    match ownership(name, url.host) {
        _ if url.kind().is_suspect() => Ownership::Foreign,
        _ if name == TYPED_PASSWORD => Ownership::Unclear,
        _ if !is_known(url.host) || lower.contains("proxy") => Ownership::Unclear,
        Ownership::Foreign if is_mirror => Ownership::Unclear,
        other => other,
    }
}

fn is_known(host: &str) -> bool {
    !host.contains(['$', '…'])
}

fn tidy(address: &str) -> String {
    Url::parse(address).map_or(HOLE.to_owned(), |url| url.tidy())
}
