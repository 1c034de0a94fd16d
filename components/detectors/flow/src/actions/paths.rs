//! Building paths. A folder's entries are all stood for by `*`.

use crate::machine::{Arguments, Machine};
use crate::taint::Taint;
use crate::value::{HOLE, Kind, Value};

impl Machine<'_> {
    pub fn join_path(&mut self, parts: &[Value]) -> Value {
        let is_home = |part: &Value| part.as_text().is_some_and(|text| text.starts_with("~/"));
        let is_empty = |part: &&Value| part.as_text() == Some("");
        let start = parts.iter().rposition(is_home).unwrap_or(0);
        let parts: Vec<Value> =
            parts[start..].iter().filter(|part| !is_empty(part)).cloned().collect();
        self.join(&parts, "/")
    }

    pub(super) fn parent(&mut self, path: &Value) -> Option<Value> {
        let text = self.readable(path)?;
        // An unknown last part may hold separators of its own.
        let known = text
            .rsplit_once('/')
            .filter(|(parent, name)| !parent.is_empty() && !name.contains(HOLE));
        known.map(|(parent, _)| Value::text(parent, path.taint))
    }

    pub(super) fn base_name(&mut self, path: &Value) -> Option<Value> {
        let text = self.readable(path)?;
        Some(Value::text(text.rsplit(['/', '\\']).next()?, path.taint))
    }

    pub(super) fn list_names(&mut self, arguments: &Arguments) -> Value {
        let names = self.list(vec![any_name()]);
        self.call_back(arguments, &names);
        names
    }

    pub(super) fn glob(&mut self, arguments: &Arguments) -> Option<Value> {
        let (first, second) = (arguments.get(0), arguments.get(1));
        let pattern = match second.as_text() {
            Some(_) => self.join_path(&[first, second]),
            None if first.as_text()?.contains('*') => first,
            None => self.join_path(&[first, any_name()]),
        };
        let pattern = self.map_text(&pattern, |text| text.replace("**/", ""))?;
        Some(self.list(vec![pattern]))
    }

    pub(super) fn walk(&mut self, arguments: &Arguments) -> Option<Value> {
        let root = arguments.get(0);
        // Trees of other kinds have a method of this name too.
        let is_path = |value: &Value| {
            !matches!(value.kind, Kind::Library(_) | Kind::Object(_) | Kind::Closure(_))
        };
        if !arguments.positional.iter().all(is_path) {
            return None;
        }
        let names = self.list(vec![any_name()]);
        let level = self.list(vec![root, names.clone(), names]);
        Some(self.list(vec![level]))
    }
}

fn any_name() -> Value {
    Value::text("*", Taint::default())
}
