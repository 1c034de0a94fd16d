//! Lets the targets in conformance/fuzz reach what reads a reply's headers. It opens no socket.

use hyper::{Response, header::SET_COOKIE};

use super::{Facts, Jar, Request};
use crate::target::Target;

/// The facts of a reply from `url` whose headers are the lines of `head`.
///
/// # Panics
///
/// If a redirect drops TLS, or a cookie goes to a stranger.
pub fn reply(url: &str, head: &[u8]) -> Option<Facts> {
    let request = Request::new("GET", url, &[], None).ok()?;
    let target = Target::new(request.url()?).ok()?;
    let text = String::from_utf8_lossy(head);
    let fields = text.lines().filter_map(|line| line.split_once(": "));
    let reply = fields.fold(Response::builder(), |reply, (name, value)| reply.header(name, value));
    let reply = reply.body(()).ok()?;
    if let Ok(next) = target.redirect(reply.headers()) {
        assert!(next.is_https() || !target.is_https());
    }

    let mut jar = Jar::default();
    for cookie in reply.headers().get_all(SET_COOKIE) {
        jar.set(&target.url, &String::from_utf8_lossy(cookie.as_bytes()));
    }
    let stranger = "https://nobody-else.test/".parse().ok()?;
    assert_eq!(jar.sent_to(&stranger).count(), 0);
    jar.load(&(jar.lines(true) + &text), true);
    jar.sent_to(&target.url).for_each(drop);

    let mut facts = Facts::new(&request);
    facts.answered(&reply, vec![head.to_vec()]);
    Some(facts)
}
