//! Scopes, and what branches do to their variables.

use crate::tree::Symbol;
use crate::value::Value;

/// All variables. The globals come first, one for each symbol.
pub struct Variables<'p> {
    /// The scope in which names are looked up.
    pub current: u32,
    slots: Vec<Slot>,
    scopes: Vec<Scope<'p>>,
    /// The scopes below this index may be referred to by a closure.
    captured: usize,
    arm: Arm,
    arms_begun: u32,
    /// What variables held before the open arms first changed them.
    journal: Vec<(usize, Option<Value>)>,
}

#[derive(Clone, Default)]
struct Slot {
    /// `None` for a global that the script has not set.
    value: Option<Value>,
    journalled_in: u32,
}

struct Scope<'p> {
    parent: u32,
    names: &'p [Symbol],
    first_slot: usize,
}

/// Code that may or may not run.
#[derive(Clone, Copy, Default)]
pub struct Arm {
    id: u32,
    /// The variables that are older than it.
    slots: usize,
    journal: usize,
}

impl<'p> Variables<'p> {
    pub fn new(globals: usize) -> Self {
        Self {
            current: 0,
            slots: vec![Slot::default(); globals],
            scopes: vec![Scope { parent: 0, names: &[], first_slot: 0 }],
            captured: 1,
            arm: Arm::default(),
            arms_begun: 0,
            journal: Vec::new(),
        }
    }

    pub fn get(&self, name: Symbol) -> Option<&Value> {
        self.slots[self.find(name)].value.as_ref()
    }

    pub fn set(&mut self, name: Symbol, value: Value) {
        let index = self.find(name);
        let slot = &mut self.slots[index];
        let old = slot.value.replace(value);
        if index < self.arm.slots && slot.journalled_in != self.arm.id {
            slot.journalled_in = self.arm.id;
            self.journal.push((index, old));
        }
    }

    /// Enters a new scope, and returns the one to give to [`close`](Self::close).
    pub fn open(&mut self, parent: u32, names: &'p [Symbol]) -> u32 {
        let first_slot = self.slots.len();
        let empty = Slot { value: Some(Value::NOTHING), journalled_in: 0 };
        self.slots.resize(first_slot + names.len(), empty);
        self.scopes.push(Scope { parent, names, first_slot });
        std::mem::replace(&mut self.current, self.scopes.len() as u32 - 1)
    }

    pub fn close(&mut self, previous: u32) {
        let closed = std::mem::replace(&mut self.current, previous) as usize;
        if closed >= self.captured {
            self.slots.truncate(self.scopes[closed].first_slot);
            self.scopes.truncate(closed);
        }
    }

    /// The current scope, which is kept from now on.
    pub fn capture(&mut self) -> u32 {
        self.captured = self.captured.max(self.current as usize + 1);
        self.current
    }

    pub fn in_arm(&self) -> bool {
        self.arm.id != 0
    }

    /// Starts an arm, and returns the one to give to [`end_arm`](Self::end_arm).
    pub fn begin_arm(&mut self) -> Arm {
        self.arms_begun += 1;
        let arm = Arm { id: self.arms_begun, slots: self.slots.len(), journal: self.journal.len() };
        std::mem::replace(&mut self.arm, arm)
    }

    /// Each variable that the arm changed may now hold either value.
    pub fn end_arm(&mut self, outer: Arm) {
        for (index, old) in self.journal.drain(self.arm.journal..) {
            let slot = &mut self.slots[index];
            if let (Some(old), Some(new)) = (old, &mut slot.value) {
                *new = old.or(std::mem::take(new));
            }
        }
        self.arm = outer;
    }

    fn find(&self, name: Symbol) -> usize {
        let mut index = self.current;
        while index != 0 {
            let scope = &self.scopes[index as usize];
            if let Ok(position) = scope.names.binary_search(&name) {
                return scope.first_slot + position;
            }
            index = scope.parent;
        }
        name as usize
    }
}
