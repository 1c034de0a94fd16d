//! Has a system shell parse a text without running it.

use std::{
    io::{self, Read, Write},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use arbitraitor_core::text::Untrusted;

const FOLDERS: [&str; 3] = ["/bin", "/usr/bin", "/usr/local/bin"];
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_COMPLAINT: u64 = 64 * 1024;
/// Shells number the lines of a named file; zsh does not for its standard input.
const INPUT: &str = "/dev/stdin";

/// The shell's own words quote the text, which may hold secrets, so only a line number is kept.
pub fn error(shell: &str, text: &[u8]) -> io::Result<Option<Untrusted>> {
    let options: &[&str] = match shell {
        "sh" => &["-n"],
        // Startup files turn this on before they use it, which a mere parse never does.
        "bash" => &["--norc", "--noprofile", "-O", "extglob", "-n"],
        "zsh" => &["-f", "-n"],
        "fish" => &["--no-config", "--no-execute"],
        _ => return Ok(None),
    };
    let mut programs = FOLDERS.iter().map(|folder| Path::new(folder).join(shell));
    let Some(program) = programs.find(|program| program.is_file()) else { return Ok(None) };
    // fish makes its folders in its home, and without one looks up the real one.
    let folder = (shell == "fish").then(tempfile::tempdir).transpose()?;
    let home = folder.as_ref().map_or(Path::new("/"), |folder| folder.path());
    let complaint = |said: String| match line_number(&said) {
        Some(line) => format!("{shell} finds a syntax error at line {line}").into(),
        None => format!("{shell} finds a syntax error").into(),
    };
    Ok(parse(&program, options, home, text)?.map(complaint))
}

/// What the shell said, if it refused the text.
fn parse(program: &Path, options: &[&str], home: &Path, text: &[u8]) -> io::Result<Option<String>> {
    let mut child = Command::new(program)
        .args(options)
        .arg(INPUT)
        .env_clear()
        .env("HOME", home)
        .current_dir(home)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let (Some(mut input), Some(mut errors)) = (child.stdin.take(), child.stderr.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (sender, receiver) = mpsc::channel();
    let text = text.to_vec();
    // A shell stops reading at the first error.
    thread::spawn(move || input.write_all(&text));
    thread::spawn(move || {
        let mut said = Vec::new();
        let _ = errors.by_ref().take(MAX_COMPLAINT).read_to_end(&mut said);
        let _ = io::copy(&mut errors, &mut io::sink());
        sender.send(said)
    });
    let Ok(said) = receiver.recv_timeout(TIME_LIMIT) else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::ErrorKind::TimedOut.into());
    };
    let code = child.wait()?.code().ok_or_else(|| io::Error::other("it was killed"))?;
    Ok((code != 0).then(|| String::from_utf8_lossy(&said).into_owned()))
}

/// The number straight after the file's name, in any of the four shells' forms.
fn line_number(complaint: &str) -> Option<u32> {
    // fish can put `~` before it.
    let rest =
        complaint.lines().find_map(|line| line.trim_start_matches('~').strip_prefix(INPUT))?;
    let rest = rest.trim_start_matches([':', ' ', '(']).trim_start_matches("line ");
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
