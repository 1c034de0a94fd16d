//! A command with its evaluated arguments, and how they bind to parameters.

use crate::value::Value;
use crate::words::{listed, program_name};

/// Parameters of built-in commands that take no value.
const SWITCHES: &str = "force recurse usebasicparsing wait passthru nonewwindow append nonewline \
    raw verbose whatif confirm skipcertificatecheck usedefaultcredentials asbytestream file \
    directory hidden parent leaf resolve asplaintext update compress asynchronous unique";

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// In lower case, without folder, module or `.exe`. A method's starts with a dot.
    pub name: String,
    /// The name as it was given.
    pub path: Value,
    pub arguments: Vec<Passed>,
    /// What the pipeline brings, or a method's object.
    pub input: Value,
}

#[derive(Clone, Debug)]
pub enum Passed {
    /// A name alone may take the next argument as its value.
    Named(String, Option<Value>),
    Plain(Value),
}

impl Call {
    /// A call with no named arguments.
    pub fn plain(path: Value, arguments: impl IntoIterator<Item = Value>) -> Self {
        let arguments = arguments.into_iter().map(Passed::Plain).collect();
        Self { name: program_name(&path.string()), path, arguments, input: Value::default() }
    }

    /// The values for a built-in command's parameters, which are given in positional order.
    pub fn bind<const N: usize>(&self, parameters: [&str; N]) -> [Value; N] {
        let mut bound = self.bind_all(&parameters, SWITCHES).0.into_iter();
        std::array::from_fn(|_| bound.next().flatten().unwrap_or_default())
    }

    /// The value of each parameter, and the arguments left over. A parameter is a list of its
    /// names, and any of them may be abbreviated.
    pub fn bind_all(
        &self,
        parameters: &[&str],
        switches: &str,
    ) -> (Vec<Option<Value>>, Vec<Value>) {
        let mut bound = vec![None; parameters.len()];
        let mut positional = Vec::new();
        let mut arguments = self.arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let (name, attached) = match argument {
                Passed::Named(name, attached) => (name.to_ascii_lowercase(), attached),
                Passed::Plain(value) => {
                    positional.push(value.clone());
                    continue;
                }
            };
            let exact = parameters.iter().position(|names| listed(names, &name));
            if exact.is_none() && listed(switches, &name) {
                continue;
            }
            let slot = exact.or_else(|| parameters.iter().position(|names| begins(names, &name)));
            let mut value = attached.clone();
            if value.is_none()
                && (slot.is_some() || !begins(switches, &name))
                && let Some(Passed::Plain(next)) = arguments.peek()
            {
                value = Some(next.clone());
                arguments.next();
            }
            if let Some(slot) = slot {
                bound[slot] = value.or(bound[slot].take());
            }
        }
        let mut positional = positional.into_iter();
        for slot in bound.iter_mut().filter(|slot| slot.is_none()) {
            *slot = positional.next();
        }
        (bound, positional.collect())
    }

    /// Whether a switch is given, perhaps abbreviated, and is not `:$false`.
    pub fn has(&self, switch: &str) -> bool {
        self.arguments.iter().any(|argument| {
            matches!(argument, Passed::Named(name, value)
                if switch.starts_with(&name.to_ascii_lowercase())
                    && value.as_ref().is_none_or(|value| value.string() != "False"))
        })
    }

    /// The arguments as a program would receive them.
    pub fn words(&self) -> Vec<Value> {
        let words = |argument: &Passed| match argument {
            Passed::Plain(value) => value.items(),
            Passed::Named(name, None) => vec![Value::text(format!("-{name}"))],
            Passed::Named(name, Some(value)) => {
                [vec![Value::text(format!("-{name}"))], value.items()].concat()
            }
        };
        self.arguments.iter().flat_map(words).collect()
    }

    /// The word after a program's option, which is one of `names` in any case.
    pub fn option(&self, names: &str) -> Value {
        let mut words = self.words().into_iter().skip_while(|word| !listed(names, &word.lower()));
        words.nth(1).unwrap_or_default()
    }

    /// The input and arguments in lower case, each between spaces. An object shows its type.
    pub fn line(&self) -> String {
        let show =
            |word: Value| if word.kind().is_empty() { word.lower() } else { word.kind().into() };
        let words = self.input.items().into_iter().chain(self.words());
        format!(" {} ", words.map(show).collect::<Vec<_>>().join(" "))
    }

    /// `argument`, or the pipeline's input if that was not given.
    pub fn or_input(&self, argument: Value) -> Value {
        if argument.is_null() { self.input.clone() } else { argument }
    }

    /// Something unknown that was computed from the input and arguments.
    pub fn derived(&self) -> Value {
        Value::derived(&self.words()).tainted(&self.input)
    }
}

fn begins(names: &str, start: &str) -> bool {
    names.split(' ').any(|name| name.starts_with(start))
}
