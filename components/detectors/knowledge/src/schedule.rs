//! Finding the commands in cron tables, service units, desktop entries and property lists.

/// The shell command lines that a scheduler or service manager would run from `text`.
///
/// Text in none of those formats, such as a script in `cron.daily`, comes back whole.
pub fn commands(text: &str) -> Vec<String> {
    if text.contains("<key>") {
        return vec![property_list_command(text)];
    }
    if text.starts_with("#!") {
        return vec![text.to_owned()];
    }
    let sectioned = text.lines().any(|line| {
        matches!(line.trim(), "[Unit]" | "[Service]" | "[Timer]" | "[Socket]" | "[Desktop Entry]")
    });
    let command = if sectioned || text.starts_with("Exec") { unit_command } else { cron_command };
    let found: Vec<String> = text.lines().filter_map(command).map(str::to_owned).collect();
    if found.is_empty() && !sectioned { vec![text.to_owned()] } else { found }
}

fn unit_command(line: &str) -> Option<&str> {
    let (key, command) = line.trim().split_once('=')?;
    key.starts_with("Exec").then(|| command.trim().trim_start_matches(['-', '@', '+', '!']))
}

fn cron_command(line: &str) -> Option<&str> {
    let mut rest = line.trim();
    let fields = match rest.bytes().next()? {
        b'@' => 1,
        b'*' | b'0'..=b'9' => 5,
        _ => return None,
    };
    for _ in 0..fields {
        rest = rest.split_once([' ', '\t'])?.1.trim_start();
    }
    // System tables name a user before the command.
    Some(match rest.split_once([' ', '\t']) {
        Some(("root" | "nobody" | "www-data" | "daemon", command)) => command,
        _ => rest,
    })
}

fn property_list_command(text: &str) -> String {
    let after_key = text.split_once("<key>Program").map_or("", |(_, rest)| rest);
    let arguments = after_key.split("<key>").next().unwrap_or_default();
    let quote = |item: &str| {
        let argument = item.split("</string>").next().unwrap_or_default();
        let argument = argument.replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&");
        format!("'{}'", argument.replace('\'', r"'\''"))
    };
    arguments.split("<string>").skip(1).map(quote).collect::<Vec<_>>().join(" ")
}
