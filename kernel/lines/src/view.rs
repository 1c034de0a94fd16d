//! The reduced startup file that a script sees, and what its changes mean for the real one.

use std::collections::{HashMap, HashSet};
use std::slice;

use crate::align::Alignment;
use crate::edit::{Edit, Step};
use crate::line::{Line, is_blank, is_unterminated, join, split};
use crate::syntax::outline;
use crate::{Shell, harmless, mask};

/// What each placeholder holds, and so what gives away a copy of a view.
pub const MARK: &str = "[arbitraitor:hidden ";

/// A startup file reduced to harmless lines. It holds the hidden ones, so it has no `Debug`.
pub struct View {
    shell: Shell,
    parts: Vec<Part>,
    text: Vec<u8>,
}

struct Part {
    kind: Kind,
    /// What the script sees.
    seen: Vec<Line>,
    /// The statements that this stands for.
    real: Vec<Vec<Line>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Shown,
    /// One line, shown without its trailing comment.
    Commented,
    Hidden,
}

impl View {
    /// Reduces `real`. `installed` holds the lines that earlier installs added to it.
    pub fn of(real: &[u8], shell: Shell, installed: &[Line]) -> View {
        let installed: HashSet<&Line> = installed.iter().filter(|line| !is_secret(line)).collect();
        let lines = split(real);
        let outline = outline(&lines, shell);
        let mut view = View { shell, parts: Vec::new(), text: Vec::new() };
        let mut runs = 0;
        let count = outline.statements.len();
        let statements = outline.statements.into_iter().chain(outline.rest.chunks(1));
        for (index, statement) in statements.enumerate() {
            // Text appended to a last line with no newline would land in its comment.
            let exposed = index + 1 == count && outline.rest.is_empty() && is_unterminated(real);
            let is_known = |line| installed.contains(line) || is_blank(slice::from_ref(line));
            let seen = match statement {
                _ if outline.misread || index >= count => None,
                _ if statement.iter().all(is_known) => Some(statement.to_vec()),
                [line] => harmless::code(line, shell)
                    .filter(|code| code == line || !exposed)
                    .map(|code| vec![code]),
                _ => None,
            };
            match seen {
                Some(seen) => {
                    let kind = if seen == statement { Kind::Shown } else { Kind::Commented };
                    view.parts.push(Part { kind, seen, real: vec![statement.to_vec()] });
                }
                None => view.hide(statement, &mut runs),
            }
        }
        view.text = join(view.parts.iter().flat_map(|part| &part.seen), is_unterminated(real));
        view
    }

    /// What the script sees.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The edit to the real file, given what the script left of [`text`](Self::text).
    pub fn edit(&self, after: &[u8]) -> Edit {
        let lines = self.lines_of(after);
        let old: Vec<&[Line]> = self.parts.iter().map(|part| &part.seen[..]).collect();
        let new = pieces(&lines, self.shell);
        let gaps = align(&old, &new).gaps();
        let added = gaps.iter().flat_map(|(_, gap)| &new[gap.clone()]).copied().collect();
        let mut steps = Vec::new();
        for (old, gap) in gaps {
            self.replace(&self.parts[old.clone()], &new[gap], &added, &mut steps);
            if let Some(part) = self.parts.get(old.end) {
                part.keep(&added, &mut steps);
            }
        }
        // If the script lost the last placeholder, it says nothing about the file's end.
        let lost = self.last_placeholder().is_some_and(|last| {
            lines.last() != Some(last) && matches!(steps.last(), Some(Step::Hidden(_)))
        });
        let was_unterminated = is_unterminated(&self.text);
        let unterminated = if lost { was_unterminated } else { is_unterminated(after) };
        Edit::new(self.shell, steps, [was_unterminated, unterminated])
    }

    /// Adds a statement to the last hidden run, if only blank lines lie between, or starts one.
    fn hide(&mut self, statement: &[Line], runs: &mut usize) {
        let last = self.parts.iter().rposition(|part| !is_blank(&part.seen));
        if let Some(run) = last.filter(|&run| self.parts[run].kind == Kind::Hidden) {
            let blanks = self.parts.split_off(run + 1).into_iter().flat_map(|part| part.real);
            self.parts[run].real.extend(blanks.chain([statement.to_vec()]));
        } else {
            *runs += 1;
            let seen = vec![placeholder(*runs)];
            self.parts.push(Part { kind: Kind::Hidden, seen, real: vec![statement.to_vec()] });
        }
    }

    fn last_placeholder(&self) -> Option<&Line> {
        self.parts.last().filter(|part| part.kind == Kind::Hidden)?.seen.first()
    }

    /// The script's lines, with altered placeholders restored.
    fn lines_of(&self, after: &[u8]) -> Vec<Line> {
        let exposed = self.last_placeholder().filter(|_| is_unterminated(&self.text));
        let mut lines = Vec::new();
        for mut line in split(after) {
            // What was appended to a placeholder with no newline gets a line of its own.
            if let Some(last) = exposed
                && line.0.starts_with(&last.0)
                && line != *last
            {
                lines.push(last.clone());
                line.0.drain(..last.0.len());
            }
            lines.push(placeholder_number(&line).map_or(line, placeholder));
        }
        lines
    }

    /// Writes the steps for a stretch in which the script turned `old` into `new`.
    fn replace(&self, old: &[Part], new: &[&[Line]], added: &Added, steps: &mut Vec<Step>) {
        let add = |lines: &&[Line]| Step::Added(lines.to_vec());
        let mut new = new.iter().filter(|lines| !is_placeholder(lines)).peekable();
        // Lines that lost their placeholder go last, where settings override a template's.
        if old.iter().any(|part| part.kind == Kind::Hidden) {
            steps.extend(new.by_ref().map(add));
        }
        // Only after a line of a known form is a comment sure to stay a comment.
        let takes_comment = |lines: &&&[Line]| matches!(lines, [line] if harmless::code(line, self.shell).as_ref() == Some(line));
        for part in old {
            match part.kind {
                Kind::Hidden => part.keep(added, steps),
                Kind::Shown => {
                    steps.push(Step::Removed(part.seen.clone()));
                    steps.extend(new.next().map(add));
                }
                Kind::Commented => {
                    let code = new.next_if(takes_comment).map(|lines| lines[0].clone());
                    steps.push(Step::Recoded(part.seen[0].clone(), code.unwrap_or_default()));
                }
            }
        }
        steps.extend(new.map(add));
    }
}

type Added<'a> = HashSet<&'a [Line]>;

impl Part {
    fn keep(&self, added: &Added, steps: &mut Vec<Step>) {
        for statement in &self.real {
            // A hidden twin of the script's own text is noted, so that undo can tell them apart.
            let twin = added.contains(&statement[..]) && !is_blank(statement);
            if self.kind == Kind::Shown || twin && !is_placeholder(statement) {
                steps.push(Step::Kept(statement.clone()));
            } else if let Some(Step::Hidden(count)) = steps.last_mut() {
                *count += statement.len();
            } else {
                steps.push(Step::Hidden(statement.len()));
            }
        }
    }
}

/// Pairs statements, the surest landmarks first.
fn align<'a>(old: &'a [&'a [Line]], new: &'a [&'a [Line]]) -> Alignment<'a, &'a [Line]> {
    let mut copies: HashMap<&[Line], usize> = HashMap::new();
    for statement in old.iter().chain(new) {
        *copies.entry(statement).or_default() += 1;
    }
    let numbers = new.iter().filter_map(|lines| placeholder_number(&lines[0]));
    let in_order = numbers.is_sorted_by(|a, b| a < b);
    let is_code = |lines: &&[Line]| !is_blank(lines) && !is_placeholder(lines);
    let trusted = |lines: &&[Line]| is_code(lines) || in_order && is_placeholder(lines);
    let mut alignment = Alignment::of_ends(old, new);
    alignment.refine(|_, _| true, |lines| copies[lines] == 2 && trusted(lines));
    alignment.refine(|_, _| true, trusted);
    alignment.refine(|_, _| true, |lines| is_placeholder(lines));
    // Pairing a template's blank lines would scatter the hidden lines through it.
    let no_template = |old: &[&[Line]], new: &[&[Line]]| {
        !(old.iter().any(|lines| is_placeholder(lines)) && new.iter().any(is_code))
    };
    alignment.refine(no_template, |_| true);
    alignment
}

/// The script's statements, cut further so that each placeholder stands alone.
fn pieces(lines: &[Line], shell: Shell) -> Vec<&[Line]> {
    let outline = outline(lines, shell);
    let together = |a: &Line, b: &Line| placeholder_number(a).or(placeholder_number(b)).is_none();
    let statements = outline.statements.into_iter().chain([outline.rest]);
    statements.flat_map(|statement| statement.chunk_by(together)).collect()
}

fn placeholder(number: usize) -> Line {
    Line(format!("# {MARK}{number}]").into_bytes())
}

/// The number of the placeholder anywhere in this line; 0 if it has been damaged.
fn placeholder_number(line: &Line) -> Option<usize> {
    let text = line.text();
    let number = text.split_once(MARK)?.1.split(']').next()?;
    Some(number.parse().unwrap_or(0))
}

fn is_placeholder(lines: &[Line]) -> bool {
    matches!(lines, [line] if placeholder_number(line).is_some())
}

fn is_secret(line: &Line) -> bool {
    let text = line.text();
    mask(&text) != text || text.contains("PRIVATE KEY") || text.contains(MARK)
}
