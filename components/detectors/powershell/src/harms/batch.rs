//! Command lines as `cmd` reads them: variables, keywords, switches and redirections.

use arbitraitor_knowledge::text::excerpt;

use crate::eval::{Call, Evaluator, environment, expand_environment, join};
use crate::rules;
use crate::taint::{ASSEMBLED, DECODED, GUESSED};
use crate::value::Value;
use crate::words::{is_powershell, listed, program_name, split_commands};

/// Commands whose switches need no space before them, as in `rd/s/q`.
const BUILT_IN: &str = "rd rmdir del erase cmd start format";

impl Evaluator<'_> {
    /// Runs a Windows command line.
    pub(super) fn run_line(&mut self, line: &Value) -> Value {
        if line.taint.has(DECODED) || line.is_hole() {
            self.judge_code(line);
        }
        let mut output = Value::default();
        if !self.charge(line.size() * 8) {
            return output;
        }
        for words in split_commands(&expand_environment(&line.string())) {
            if !self.spend(words.len()) {
                break;
            }
            let (words, marks) = without_keywords(words);
            let (words, files) = without_redirections(separate_switches(words));
            if words.first().is_some_and(|name| name.contains('%') && name.contains(":~")) {
                self.raise(rules::HIDDEN_COMMAND, "It cuts a command's name out of variables.");
            }
            let words = words.iter().map(|word| self.expanded(line, word).marked(marks)).collect();
            output = self.run_words(words, output);
            for file in files {
                let file = self.expanded(line, &file);
                self.write_file(&file, &output);
            }
        }
        output
    }

    fn run_words(&mut self, words: Vec<Value>, input: Value) -> Value {
        let Some((name, rest)) = words.split_first() else { return Value::default() };
        match name.lower().as_str() {
            "rem" | "::" => Value::default(),
            "echo" => join(rest, " "),
            "set" if rest.is_empty() => environment(),
            "set" => {
                let assignment = join(rest, " ");
                if let Some((name, value)) = assignment.string().split_once('=') {
                    self.set_variable(&format!("env:{name}"), word_of(&assignment, value));
                }
                Value::default()
            }
            _ => {
                let call = Call { input, ..Call::plain(name.clone(), rest.to_vec()) };
                self.deeper(|this| this.dispatch(call))
            }
        }
    }

    /// Replaces each `%NAME%` or `!NAME!` that the script has set, or that holds a secret.
    fn expanded(&mut self, line: &Value, word: &str) -> Value {
        let Some(mark) = ['%', '!'].into_iter().find(|&mark| word.matches(mark).count() > 1) else {
            return word_of(line, word);
        };
        let mut parts = Vec::new();
        let mut rest = word;
        while let Some((before, after)) = rest.split_once(mark)
            && let Some((name, after)) = after.split_once(mark)
        {
            let value = self.variable(&format!("env:{name}"));
            if !self.charge(value.size() + 64) {
                break;
            }
            let is_telling = value.is_exact() || !value.taint.secrets.is_empty();
            let value = if is_telling { value } else { Value::text(format!("{mark}{name}{mark}")) };
            parts.extend(Some(word_of(line, before)).filter(|part| part.size() > 0));
            parts.push(value);
            rest = after;
        }
        parts.extend(Some(word_of(line, rest)).filter(|part| part.size() > 0));
        join(&parts, "")
    }
}

/// One word of `line`. Only a word with an unknown part can hold what tainted the line.
pub fn word_of(line: &Value, word: &str) -> Value {
    let mut value = Value::text(word).marked(line.taint.marks & GUESSED);
    if word.contains(['$', '…']) {
        value = value.tainted(line);
        value.taint.marks &= !ASSEMBLED;
    }
    value
}

/// The command that `if`, `for` or `start` leads to, and the marks that its words deserve.
fn without_keywords(mut words: Vec<String>) -> (Vec<String>, u16) {
    /// Keywords rarely nest, and each costs a pass over the words.
    const MAX_KEYWORDS: usize = 8;
    const LONGEST_ITEM: usize = 260;
    let mut marks = 0;
    for _ in 0..MAX_KEYWORDS {
        let Some(first) = words.first_mut() else { break };
        *first = first.trim_start_matches(['@', '(']).to_owned();
        let position =
            |list| words.iter().position(|word| listed(list, &word.to_ascii_lowercase()));
        let skipped = match words[0].to_ascii_lowercase().as_str() {
            "" | "else" => 1,
            "start" => 1 + words[1..].iter().take_while(|word| word.starts_with('/')).count(),
            "if" => match position("exist defined errorlevel == equ neq") {
                Some(test) => test + 2,
                None => words.iter().position(|word| word.contains("==")).unwrap_or(0) + 1,
            },
            "for" => {
                let Some((set, body)) = position("in").zip(position("do")) else { break };
                let variable = words[set - 1].clone();
                let item = words.get(set + 1).map_or("", |item| item.trim_matches(['(', ')']));
                let item = excerpt(item, LONGEST_ITEM);
                if variable.starts_with('%') {
                    words.iter_mut().for_each(|word| *word = word.replacen(&variable, &item, 1));
                }
                marks = GUESSED;
                body + 1
            }
            _ => break,
        };
        words.drain(..skipped.min(words.len()));
    }
    (words, marks)
}

fn separate_switches(words: Vec<String>) -> Vec<String> {
    let name = words.first().and_then(|first| first.split('/').next()).unwrap_or_default();
    if !listed(BUILT_IN, &program_name(name)) {
        return words;
    }
    let mut separate = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let mut pieces = word.split('/');
        let start = pieces.next().unwrap_or_default();
        if (index == 0 || start.is_empty()) && pieces.clone().all(|piece| piece.len() == 1) {
            separate.extend(Some(start.to_owned()).filter(|start| !start.is_empty()));
            separate.extend(pieces.map(|piece| format!("/{piece}")));
        } else {
            separate.push(word.clone());
        }
    }
    separate
}

/// The command's own words, and the files that its output goes to.
fn without_redirections(words: Vec<String>) -> (Vec<String>, Vec<String>) {
    if words.first().is_some_and(|name| is_powershell(&program_name(name))) {
        return (words, Vec::new());
    }
    let (mut kept, mut files) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        // A word with a space in it was quoted.
        match word.split_once('>').filter(|(before, _)| !before.contains(' ')) {
            Some((before, file)) => {
                kept.extend(Some(before.to_owned()).filter(|word| word.len() > 1));
                let file = Some(file.trim_start_matches('>').to_owned());
                files.extend(file.filter(|file| !file.is_empty()).or_else(|| words.next()));
            }
            None => kept.push(word),
        }
    }
    (kept, files)
}
