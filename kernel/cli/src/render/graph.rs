//! The payload graph, as a tree.

use std::collections::HashMap;

use arbitraitor_core::{
    finding::{Finding, Severity},
    inspection::Inspection,
    text::Untrusted,
    units,
};

use super::{
    Page,
    page::{BAD, DIM, PLAIN},
};

pub fn graph(inspection: &Inspection) -> Page {
    // Findings come worst first, so reversing leaves each payload's worst in the map.
    let worst: HashMap<&[Untrusted], &Finding> =
        inspection.findings.iter().rev().map(|found| (found.within.as_slice(), found)).collect();
    let mut page = Page::default();
    let (mut path, mut rails) = (Vec::new(), Vec::new());
    for (node, is_last) in inspection.graph.iter().zip(last_of_siblings(inspection)) {
        path.truncate(node.depth - 1);
        path.push(node.name.clone());
        rails.truncate(node.depth - 1);
        page.styled(
            DIM,
            format_args!("{}{}", rails.concat(), if is_last { "└── " } else { "├── " }),
        );
        rails.push(if is_last { "    " } else { "│   " });

        let facts = match (node.content_type, node.digest, node.member) {
            (Some(kind), Some(digest), _) => {
                format!("{kind}, {}, sha256:{}…", units::size(node.size_bytes), digest.short())
            }
            (.., member) => member.map(|kind| kind.to_string()).unwrap_or_default(),
        };
        page.styled(PLAIN, format_args!("{:.200}  ", node.name)).styled(DIM, facts);
        if let Some(found) = worst.get(path.as_slice()) {
            let style = if found.severity >= Severity::High { BAD } else { PLAIN };
            page.styled(style, format_args!("  {}: {:.80}", found.severity, found.title));
        }
        page.end();
    }
    if inspection.graph.is_empty() {
        page.line("No members or decoded payloads.");
    }
    page
}

/// For each node, whether no later one has the same parent.
fn last_of_siblings(inspection: &Inspection) -> Vec<bool> {
    let mut followed = Vec::new();
    let mut last: Vec<_> = (inspection.graph.iter().rev())
        .map(|node| {
            followed.resize(node.depth + 1, false);
            !std::mem::replace(&mut followed[node.depth], true)
        })
        .collect();
    last.reverse();
    last
}
