//! Word lists and command lines.

/// Whether `word` is in a list separated by spaces.
pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|entry| entry == word.as_bytes())
}

/// The first entry of a list separated by spaces that `text` contains.
pub fn mentioned(list: &'static str, text: &str) -> Option<&'static str> {
    list.split(' ').find(|entry| text.contains(entry))
}

/// The commands in a Windows command line, each as its words.
pub fn split_commands(line: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quoted = false;
    let mut characters = line.chars().chain(['\n']).peekable();
    while let Some(c) = characters.next() {
        match c {
            '\\' if characters.peek() == Some(&'"') && quoted && !word.ends_with(':') => {
                word.extend(characters.next());
            }
            '"' => quoted = !quoted,
            '^' if !quoted => word.extend(characters.next_if(|&next| next != '\n')),
            ' ' | '\t' | '&' | '|' | '\n' if !quoted || characters.peek().is_none() => {
                if !word.is_empty() {
                    words.push(std::mem::take(&mut word));
                }
                // What follows PowerShell on its line is most likely its own pipeline.
                let inside = words.first().is_some_and(|name| is_powershell(&program_name(name)));
                if matches!(c, '&' | '|') && inside {
                    words.push(c.to_string());
                } else if !matches!(c, ' ' | '\t') && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(c),
        }
    }
    commands
}

/// `C:\Tools\Name.exe` and `Module\Name` both give `name`.
pub fn program_name(command: &str) -> String {
    let name = command.rsplit(['/', '\\']).next().unwrap_or(command).trim().to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

pub fn is_powershell(name: &str) -> bool {
    matches!(name, "powershell" | "pwsh")
}
