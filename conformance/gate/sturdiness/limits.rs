//! Limits just under and just over. `conformance/sturdy/limits.py` tries those that take longer.

use crate::support::{plugins::*, *};

#[test]
fn a_plugin_gets_all_of_its_memory_and_no_more() {
    // It starts with 64 pages of 64 KiB.
    let growing_to = |pages: u32| {
        let grow = format!("(memory.grow (i32.const {}))", pages - 64);
        let body = format!("(if (i32.lt_s {grow} (i32.const 0)) (then unreachable))");
        User::with_detector(detector("", "", &body), "").pipe(PASS, "fetch -")
    };
    growing_to(2048).exits(0).prints(PASS);
    growing_to(2049).refuses(34, "max_memory");
}

#[test]
fn a_plugin_may_return_nearly_a_mebibyte() {
    // Each finding holds the text three times.
    let reporting = |findings| {
        User::with_detector(reporter("probe:found", 0, &"x".repeat(1000), findings), "")
            .pipe(PASS, "fetch -")
    };
    reporting(310).exits(0).prints(PASS);
    reporting(350).refuses(34, "more than 1 MiB");
}

#[test]
fn a_reply_with_too_many_headers_is_told_the_limit() {
    let fields = "A: a\r\n".repeat(201);
    let server = Server::plain(move |_, out| write!(out, "HTTP/1.1 200 OK\r\n{fields}\r\nbody"));
    let user = User::with_config(LOOPBACK);
    user.run(&format!("fetch {}", server.url("/"))).refuses(40, "64 KiB or 200 fields");
}

#[test]
fn a_contained_run_that_fails_is_told_its_limits() {
    if can_contain() {
        let user = User::with_config("[exec]\nmax_disk = '1MB'");
        user.write("big.sh", "#!/bin/sh\nhead -c 2000000 /dev/zero > big\n");
        user.run("run big.sh").exits(50).says("No space left").says("`[exec] max_disk`");
    }
}
