//! The `arbitraitor-community` command.

use std::{
    io::{self, Write as _},
    path::PathBuf,
    process::ExitCode,
};

use arbitraitor_community::{Error, Options, Server, admin_token, report};
use arbitraitor_community_protocol::FEED_PATH;
use clap::Parser;

/// Collects and reviews threat indicators, and publishes them as a signed feed with a log
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the service; the first run makes its signing key and an administrator's token
    Serve(Box<Options>),
    /// Print a new token for the account `admin`, ending its old one; stop the service first
    AdminToken {
        /// The service's folder; made on first use
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve(options) => serve(&options),
        Command::AdminToken { data } => admin_token(&data).and_then(|it| say(&format!("{it}\n"))),
    };
    outcome.inspect_err(|error| report(error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve(options: &Options) -> Result<(), Error> {
    let server = Server::start(options.clone())?;
    let (url, key) = (server.url(), server.public_key());
    let public = options.public_url.as_ref().map_or(url, |it| it.as_str().trim_end_matches('/'));
    let mut text = format!("Public key: {key}\n");
    if let Some(token) = server.first_token() {
        text += &format!("Administrator's token, shown only now: {token}\n");
    }
    // The gate refuses plain HTTP and this machine's own addresses, unless it is told otherwise.
    let is_local = options.public_url.is_none() && options.listen.ip().is_loopback();
    let local = match (is_local, &options.tls_cert) {
        (true, None) => "[fetch]\nallow_http = true\nblock_private_ip = false\n\n",
        (true, Some(_)) => "[fetch]\nblock_private_ip = false\n\n",
        (false, _) => "",
    };
    text += &format!(
        "\nFor each client's configuration:\n\n{local}\
         [intel.feeds.community]\n\
         enabled = true\n\
         url = \"{public}{FEED_PATH}\"\n\
         minisign_key = \"{key}\"\n\
         {}api_key = \"secret://env/COMMUNITY_API_KEY\"\n\n\
         Listening on {url}\n",
        if options.private { "" } else { "# To submit:\n# " },
    );
    say(&text)?;
    server.wait();
    Ok(())
}

fn say(text: &str) -> Result<(), Error> {
    io::stdout().write_all(text.as_bytes()).map_err(|error| Error::File("stdout".into(), error))
}
