//! Sorts what a CycloneDX document says of models and data into the five SBOM-for-AI clusters.

use crate::record::{Notes, Record};
use crate::tree::{Node, Value};
use crate::values::{cut, words};

const SYSTEM: &str = "system-level-properties";
const DATA: &str = "data-properties";
const MODEL: &str = "model-properties";
const INFRASTRUCTURE: &str = "infrastructure";
const SECURITY: &str = "security-properties";

/// Where each part of a model card goes.
const CARD: [(&str, &str); 15] = [
    (MODEL, "modelParameters.approach"),
    (MODEL, "modelParameters.task"),
    (MODEL, "modelParameters.architectureFamily"),
    (MODEL, "modelParameters.modelArchitecture"),
    (MODEL, "modelParameters.inputs"),
    (MODEL, "modelParameters.outputs"),
    (MODEL, "quantitativeAnalysis.performanceMetrics"),
    (DATA, "modelParameters.datasets"),
    (SYSTEM, "considerations.users"),
    (SYSTEM, "considerations.useCases"),
    (SYSTEM, "considerations.technicalLimitations"),
    (SYSTEM, "considerations.performanceTradeoffs"),
    (INFRASTRUCTURE, "considerations.environmentalConsiderations"),
    (SECURITY, "considerations.ethicalConsiderations"),
    (SECURITY, "considerations.fairnessAssessments"),
];

pub fn read(components: &[&Node], record: &mut Record) {
    let is_model = |it: &Node| {
        it.get("type").str() == "machine-learning-model" || it.get("modelCard").exists()
    };
    let has_model = components.iter().any(|component| is_model(component));
    for &component in components {
        let kind = component.get("type").str();
        let cluster = match kind {
            _ if is_model(component) => MODEL,
            _ if kind == "data" || component.get("data").exists() => DATA,
            "platform" | "container" | "device" | "operating-system" if has_model => INFRASTRUCTURE,
            _ => continue,
        };
        let name = cut(&words(&[component.text("name"), component.text("version")]), 120);
        record.ai.add(cluster, Some(&format!("{name}: {}", cut(kind, 40))));
        for (cluster, path) in CARD {
            let part = path.split_once('.').map_or(path, |(_, part)| part);
            note(cluster, &name, part, component.get("modelCard").at(path), &mut record.ai);
        }
        note(DATA, &name, "data", component.get("data"), &mut record.ai);
    }
}

fn note(cluster: &str, name: &str, part: &str, node: &Node, notes: &mut Notes) {
    let mut found = Vec::new();
    leaves("", node, &mut found);
    if !found.is_empty() {
        notes.add(cluster, Some(&format!("{name}: {part}: {}", found.join(", "))));
    }
}

/// Each plain value below `node`, after its key. Embedded files and pictures are left out.
fn leaves(key: &str, node: &Node, found: &mut Vec<String>) {
    let text = match &node.value {
        // A note has no room for more.
        _ if found.len() == 512 => return,
        Value::Null => return,
        Value::Bool(value) => value.to_string(),
        Value::Number(value) => value.to_string(),
        Value::Text(text) => cut(text, 1024),
        Value::List(items) => return items.iter().for_each(|item| leaves(key, item, found)),
        Value::Record(fields) => {
            let is_wanted = |key: &str| !["attachment", "graphics", "bom-ref"].contains(&key);
            let wanted = fields.iter().filter(|(key, _)| is_wanted(key));
            return wanted.for_each(|(key, field)| leaves(key, field, found));
        }
    };
    found.push(if key.is_empty() { text } else { format!("{}={text}", cut(key, 40)) });
}
