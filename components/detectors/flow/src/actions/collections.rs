//! List and record functions.

use crate::machine::{Arguments, Machine};
use crate::taint::{COUNTED, Taint};
use crate::value::{Kind, Shape, Value};

/// The longest range that is counted out. Longer ones are counts of retries, not indices.
const MAX_RANGE: i64 = 4096;

impl Machine<'_> {
    pub(super) fn lookup(&mut self, arguments: &Arguments) -> Option<Value> {
        if let Some(response) = self.client_request(arguments) {
            return Some(response);
        }
        let found = self.member(&arguments.get(0), arguments.positional.get(1)?);
        Some(arguments.get(2).or(found))
    }

    pub(super) fn range(&mut self, arguments: &Arguments) -> Option<Value> {
        let numbers: Option<Vec<i64>> = arguments.positional.iter().map(Value::as_number).collect();
        let (start, end, step) = match numbers?[..] {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step @ 1..=MAX_RANGE] => (start, end, step),
            _ => return None,
        };
        let length = end.checked_sub(start).filter(|length| (0..=MAX_RANGE).contains(length))?;
        let numbers = (start..end)
            .step_by(step as usize)
            .map(|number| Value::number(number, Taint::of(COUNTED)));
        self.budget.afford_items(length as usize).then(|| self.list(numbers.collect()))
    }

    pub(super) fn map(&mut self, first: &Value, second: &Value) -> Option<Value> {
        let is_function = |value: &Value| matches!(value.kind, Kind::Closure(_) | Kind::Library(_));
        if is_function(second) {
            return Some(self.iterate(first, |machine, item, index| match second.kind {
                Kind::Closure(_) => machine.call_with(second, vec![item, index]),
                _ => machine.call_with(second, vec![item]),
            }));
        }
        is_function(first)
            .then(|| self.iterate(second, |machine, item, _| machine.call_with(first, vec![item])))
    }

    pub(super) fn reduce(&mut self, arguments: &Arguments) -> Option<Value> {
        let (list, step) = (arguments.get(0), arguments.get(1));
        self.shaped(&list, &Shape::List)?;
        let mut total = arguments.positional.get(2).cloned();
        self.iterate(&list, |machine, item, index| {
            total = Some(match total.take() {
                Some(total) => machine.call_with(&step, vec![total, item, index]),
                None => item,
            });
            Value::NOTHING
        });
        total
    }

    pub(super) fn zip(&mut self, arguments: &Arguments) -> Option<Value> {
        let lists: Option<Vec<_>> =
            arguments.positional.iter().map(|list| self.items(list)).collect();
        let lists = lists?;
        let length = lists.iter().map(Vec::len).min()?;
        let tuple =
            |index: usize| self.list(lists.iter().map(|list| list[index].clone()).collect());
        let tuples = (0..length).map(tuple).collect();
        Some(self.list(tuples))
    }

    pub(super) fn entries(
        &mut self,
        record: &Value,
        entry: impl Fn(&mut Self, Value, Value) -> Value,
    ) -> Option<Value> {
        self.shaped(record, &Shape::Record)?;
        Some(self.iterate(record, |machine, key, _| {
            let value = machine.member(record, &key);
            entry(machine, key, value)
        }))
    }

    pub(super) fn push_all(&mut self, arguments: &Arguments) -> Option<Value> {
        let Some(list) = self.shaped(&arguments.get(0), &Shape::List) else {
            return self.put_all(arguments);
        };
        arguments.after(1).iter().for_each(|item| self.push(list, item.clone()));
        Some(Value::default())
    }

    pub(super) fn extend(&mut self, arguments: &Arguments) -> Option<Value> {
        let target = arguments.get(0);
        let Some(id) = self.shaped(&target, &Shape::List).or(self.shaped(&target, &Shape::Record))
        else {
            return self.put_all(arguments);
        };
        self.absorb_all(id, arguments.after(1), arguments.keywords);
        Some(target)
    }

    pub(super) fn new_record(&mut self, arguments: &Arguments) -> Value {
        let record = self.allocate(Shape::Record);
        self.absorb_all(record, &arguments.positional, arguments.keywords);
        Kind::Object(record).into()
    }

    fn absorb_all(&mut self, id: usize, others: &[Value], keywords: Option<usize>) {
        let named = keywords.map(|id| Value { kind: Kind::Object(id), taint: Taint::default() });
        others.iter().chain(&named).for_each(|other| self.absorb(id, other));
    }
}
