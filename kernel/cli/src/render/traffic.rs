//! What a run downloaded, and what it was denied.

use std::fmt::Display;

use arbitraitor_core::{
    policy::Verdict,
    receipt::{Download, Receipt},
    text::Untrusted,
    units,
};

use super::{
    Page, count,
    page::{BAD, BOLD, PLAIN},
};

/// What passed is cut short at this. What did not never is.
const MAX_PASSED: usize = 6;
const MAX_DENIED: usize = 6;

pub fn traffic(receipt: &Receipt, whole: bool) -> Page {
    let mut page = Page::default();
    let mut label = "Downloaded";
    let mut passed = 0;
    for download @ Download { verdict, .. } in &gathered(&receipt.downloads, whole) {
        passed += usize::from(*verdict == Verdict::Pass);
        if whole || *verdict > Verdict::Pass || passed <= MAX_PASSED {
            let style = if *verdict > Verdict::Warn { BAD } else { PLAIN };
            page.styled(BOLD, format_args!("{:<15} ", std::mem::take(&mut label)));
            page.styled(style, describe(download)).end();
        }
    }
    if passed > MAX_PASSED && !whole {
        row(&mut page, "", format_args!("and {} that passed", count(passed - MAX_PASSED, "other")));
    }
    if !label.is_empty() {
        row(&mut page, label, "nothing");
    }

    let mut denied: Vec<_> = receipt.denied.iter().collect();
    denied.sort_by_key(|denied| denied.kind);
    let most = if whole { usize::MAX } else { MAX_DENIED };
    let (mut label, mut remedies) = ("Denied attempts", Vec::new());
    for denied in denied.iter().take(most) {
        row(
            &mut page,
            std::mem::take(&mut label),
            format_args!("{:.200}: {}", denied.what, denied.cause),
        );
        if !remedies.contains(&&denied.remedy) {
            remedies.push(&denied.remedy);
            row(&mut page, "", format_args!("  {}", denied.remedy));
        }
    }
    match denied.len() {
        0 => row(&mut page, label, "none"),
        all if all > most => row(&mut page, "", format_args!("and {} more", all - most)),
        _ => {}
    }
    page
}

/// A labelled line, with room for this page's longer labels.
pub fn row(page: &mut Page, label: &str, text: impl Display) {
    page.styled(BOLD, format_args!("{label:<15} ")).line(text);
}

/// One for each address, since git asks the same one several times.
fn gathered(downloads: &[Download], whole: bool) -> Vec<Download> {
    let mut rows: Vec<Download> = Vec::new();
    for download in downloads {
        let is_plain = |it: &Download| !whole && it.verdict <= Verdict::Warn;
        let is_same =
            |row: &&mut Download| (&row.url, row.status) == (&download.url, download.status);
        match rows.iter_mut().find(is_same).filter(|row| is_plain(row) && is_plain(download)) {
            Some(row) => {
                // A HEAD has no bytes to sign, and the same bytes twice are one file.
                if row.size_bytes == 0 {
                    row.provenance.clone_from(&download.provenance);
                    (row.digest, row.size_bytes) = (download.digest, download.size_bytes);
                } else if row.digest != download.digest {
                    row.size_bytes += download.size_bytes;
                }
                row.verdict = row.verdict.max(download.verdict);
            }
            None => rows.push(download.clone()),
        }
    }
    // A redirect that was followed shows in the row of what it led to.
    let followed: Vec<_> = downloads.iter().flat_map(|it| &it.redirected_from).collect();
    rows.retain(|row| {
        let first = row.redirected_from.as_ref().unwrap_or(&row.url);
        whole || row.verdict > Verdict::Pass || row.status / 100 != 3 || !followed.contains(&first)
    });
    rows
}

fn describe(download: &Download) -> String {
    let Download { url, redirected_from, host, status, verdict, digest, .. } = download;
    let address = redirected_from.as_ref().unwrap_or(url).raw();
    let address = address.strip_prefix("https://").unwrap_or(address);
    let mut facts = vec![Untrusted::from(address.split('?').next().unwrap_or(address)).to_string()];
    let is_elsewhere =
        redirected_from.is_some() && !address.starts_with(&format!("{}/", host.raw()));
    facts.extend(is_elsewhere.then(|| format!("from {host}")));
    facts.push(units::size(download.size_bytes));
    facts.extend((*status != 200).then(|| format!("status {status}")));
    if download.provenance != Default::default() {
        facts.push(super::provenance::standing(&download.provenance, false).into());
    }
    facts.push(format!("inspected: {verdict}"));
    facts.extend((*verdict > Verdict::Warn).then(|| digest.to_string()));
    facts.join(", ")
}
