//! Variables across branches, without copying the environment.
//!
//! Every branch is evaluated. An assignment is tagged with its branch, and hides earlier ones only
//! while that branch is open; afterwards the variable is a choice among them.

use std::rc::Rc;

use arbitraitor_knowledge::secret::is_secret_name;

use crate::syntax::{Slot, Symbols};
use crate::value::{SEPARATOR, Source, Values};

const MAX_ASSIGNMENTS: usize = 24;

/// Branches are numbered as they open, so all that are above an open one lie within it.
pub type Branch = usize;

#[derive(Default)]
pub struct Variables {
    pub symbols: Symbols,
    /// Every variable read or written, so that a function's dependencies can be found.
    pub touched: Vec<Slot>,
    slots: Vec<Variable>,
    /// What `local` has hidden.
    hidden: Vec<(Slot, Variable)>,
    open: Vec<Branch>,
    latest: Branch,
}

#[derive(Default)]
struct Variable {
    assignments: Vec<(Branch, Rc<str>)>,
    /// The value last worked out, and from how many of the assignments.
    merged: Option<(usize, Rc<str>)>,
}

impl Variables {
    pub fn enter_branch(&mut self) {
        self.latest += 1;
        self.open.push(self.latest);
    }

    pub fn leave_branch(&mut self) {
        self.open.pop();
    }

    pub fn branch(&self) -> Branch {
        self.open.last().copied().unwrap_or(0)
    }

    /// Whether what was done in `branch` has certainly been done by now.
    pub fn is_open(&self, branch: Branch) -> bool {
        branch == 0 || self.open.binary_search(&branch).is_ok()
    }

    pub fn set(&mut self, slot: Slot, value: &str) {
        let branch = self.branch();
        let variable = self.touch(slot);
        variable
            .assignments
            .retain(|(made, old)| *made < branch && (*made == 0 || **old != *value));
        if variable.assignments.len() == MAX_ASSIGNMENTS {
            variable.assignments.remove(1);
        }
        variable.assignments.push((branch, value.into()));
        variable.merged = None;
    }

    /// Adds elements to an array. They count as added whichever branch this is, since a choice
    /// among all the lists that a loop may have built would say no more than the longest does.
    /// Gives the length of the array's text.
    pub fn push(&mut self, slot: Slot, elements: &str) -> usize {
        let variable = self.touch(slot);
        variable.merged = None;
        match variable.assignments.last_mut() {
            Some((_, old)) if !old.is_empty() => {
                *old = format!("{old}{SEPARATOR}{elements}").into()
            }
            Some((_, old)) => *old = elements.into(),
            None => variable.assignments.push((0, elements.into())),
        }
        variable.assignments.last().map_or(0, |(_, all)| all.len())
    }

    pub fn get(&mut self, slot: Slot, values: &mut Values) -> Rc<str> {
        self.touch(slot);
        let variable = &self.slots[slot.0];
        let certain = variable.assignments.iter().rposition(|(made, _)| self.is_open(*made));
        let live = &variable.assignments[certain.unwrap_or(0)..];
        match (live, &variable.merged) {
            ([(_, only)], _) if certain.is_some() => return only.clone(),
            (_, Some((count, merged))) if *count == live.len() => return merged.clone(),
            _ => {}
        }
        let name = self.symbols.name(slot);
        let mut options: Vec<Rc<str>> = live.iter().rev().map(|(_, value)| value.clone()).collect();
        if certain.is_none() {
            options.push(inherited(&name, values).into());
        }
        let merged: Rc<str> = values.choice(&name, &options).into();
        self.slots[slot.0].merged = Some((live.len(), merged.clone()));
        merged
    }

    /// Hides the variable until [`Self::leave_scope`].
    pub fn make_local(&mut self, slot: Slot) {
        let outer = std::mem::take(self.touch(slot));
        self.hidden.push((slot, outer));
    }

    pub fn scope(&self) -> usize {
        self.hidden.len()
    }

    pub fn leave_scope(&mut self, scope: usize) {
        for (slot, outer) in self.hidden.drain(scope..).rev() {
            self.slots[slot.0] = outer;
        }
    }

    fn touch(&mut self, slot: Slot) -> &mut Variable {
        if self.slots.len() <= slot.0 {
            self.slots.resize_with(slot.0 + 1, Variable::default);
        }
        self.touched.push(slot);
        &mut self.slots[slot.0]
    }
}

/// What a variable holds before the script sets it.
fn inherited(name: &str, values: &mut Values) -> String {
    match name {
        "HOME" | "ZDOTDIR" => "~".to_owned(),
        "XDG_CONFIG_HOME" => "~/.config".to_owned(),
        "XDG_DATA_HOME" => "~/.local/share".to_owned(),
        "XDG_CACHE_HOME" => "~/.cache".to_owned(),
        "TMPDIR" => "/tmp".to_owned(),
        "IFS" => " \t\n".to_owned(),
        "SHELL" | "BASH" => "sh".to_owned(),
        "HISTFILE" => "~/.bash_history".to_owned(),
        "KUBECONFIG" => "~/.kube/config".to_owned(),
        "0" | "BASH_SOURCE" => values.named(super::OWN_PATH, vec![]),
        "USER" | "LOGNAME" | "HOSTNAME" => values.named(name, vec![Source::Identity]),
        _ if is_secret_name(name) => values.named(name, vec![Source::Secret(name.into())]),
        _ => values.named(name, vec![]),
    }
}
