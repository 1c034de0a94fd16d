//! What is left of "everything" once a script has picked from it.

use crate::taint::{ENVIRONMENT, Secret};
use crate::value::{HOLE, Value};
use crate::words::mentioned;

/// A filter with one of these may keep the secrets among the environment's variables.
const KEEPS_SECRETS: &str = "key token secret pass cred auth aws azure api -not -ne -first -last";

/// What a filter, written as `condition` in lower case, lets through.
pub fn narrowed(items: &Value, condition: &str) -> Value {
    if is_environment(items) {
        let tests_name = mentioned("name key", condition).is_some();
        let condition = condition.replace(".key", "");
        let is_harmless = tests_name && mentioned(KEEPS_SECRETS, &condition).is_none();
        return if is_harmless { Value::unknown() } else { items.clone() };
    }
    if items.kind() == "win32_shadowcopy" {
        return Value::object("win32_shadowcopy_chosen");
    }
    let Some(folder) = items.string().strip_suffix('*').map(str::to_owned) else {
        return items.clone();
    };
    let mut some = Value::text(folder + HOLE).tainted(items);
    some.taint.demote(Secret::Credential, Secret::Personal);
    some
}

/// All of the environment's variables.
pub fn environment() -> Value {
    Value::unknown().secret(Secret::Credential, ENVIRONMENT)
}

pub fn is_environment(value: &Value) -> bool {
    matches!(&value.taint.secrets[..], [(_, name)] if &**name == ENVIRONMENT)
}
