//! Judging where secret variables go, once every use of each is known.
//!
//! Installers have one download function that adds a token if the address is its service's. Since
//! conditions are not decided, that command seems to send the token everywhere. So a command that
//! sends a token to its own service is excused for the other hosts that it is given.

use std::rc::Rc;

use arbitraitor_sdk::detector::EffectKind;

use super::Machine;
use crate::rules::{self, Rule};
use crate::syntax::Offset;

/// Past this many, a use is reported at once.
const MAX_HELD: usize = 256;

/// One command sending one token to one host.
pub struct TokenUse {
    name: Rc<str>,
    at: Offset,
    own: bool,
    rule: &'static Rule,
    particulars: String,
    host: String,
}

impl Machine {
    /// Notes that the variable `name` goes to `host`, which `own` says is its service.
    pub fn token_sent(
        &mut self,
        name: &Rc<str>,
        own: bool,
        rule: &'static Rule,
        particulars: &str,
        host: &str,
    ) {
        let (at, uses) = (self.written_at, &mut self.token_uses);
        // The commands in computed text share one place, so cannot be told apart.
        if uses.len() == MAX_HELD || self.mode.planted || self.mode.computed {
            self.report_token(rule, particulars, host);
        } else if !uses
            .iter()
            .any(|it| it.at == at && it.rule.id == rule.id && it.particulars == particulars)
        {
            let (particulars, host) = (particulars.to_owned(), host.to_owned());
            uses.push(TokenUse { name: name.clone(), at, own, rule, particulars, host });
        }
    }

    pub(super) fn judge_tokens(&mut self) {
        let uses = std::mem::take(&mut self.token_uses);
        for it in &uses {
            let excused =
                uses.iter().any(|other| other.own && other.at == it.at && other.name == it.name);
            let rule = if excused { &rules::TOKEN_USE } else { it.rule };
            self.at = it.at;
            self.report_token(rule, &it.particulars, &it.host);
        }
    }

    fn report_token(&mut self, rule: &'static Rule, particulars: &str, host: &str) {
        self.find(rule, particulars);
        if rule.id != rules::TOKEN_USE.id {
            self.effect(EffectKind::Upload, host, "a secret variable");
        }
    }
}
