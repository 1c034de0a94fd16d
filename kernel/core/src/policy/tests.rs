use proptest::prelude::*;
use strum::VariantArray as _;

use super::*;
use crate::{
    ContentType,
    finding::{Category, Confidence, Severity},
    provenance::{Attestation, Authority},
    receipt::SourceKind,
    settings::Document,
};

const SIGNER: &str = "minisign:somebody";

const CONDITIONS: [&str; 14] = [
    "when.finding = 'x:*'",
    "when.finding = ['x:one', 'y:one']",
    "when.finding = 'x:o*'",
    "when.severity = ['low', 'high']",
    "when.min_severity = 'high'",
    "when.min_severity = 'informational'",
    "when.host = '*.invalid'",
    "when.host = '*.b.invalid'",
    "when.host = 'b.invalid'",
    "when.pinned = true",
    "when.larger_than = 5",
    "when.larger_than = 10",
    "unless.finding = 'x:*'",
    "unless.min_severity = 'medium'",
];

fn parse(text: &str) -> Result<Layer, crate::Error> {
    Layer::from_document(&Document::decode("policy.toml".as_ref(), text.as_bytes()).unwrap())
}

fn policy(text: &str) -> Policy {
    Policy::new(Layer::defaults().under(parse(text).unwrap()), None, Layer::default())
}

fn finding(id: &str, severity: Severity) -> Finding {
    Finding {
        id: id.into(),
        detector: "test".into(),
        category: Category::Network,
        severity,
        confidence: Confidence::High,
        title: "".into(),
        description: "".into(),
        location: None,
        evidence: None,
        within: Vec::new(),
        intel: Vec::new(),
    }
}

fn context(hosts: &[&str]) -> Context {
    Context {
        purpose: Purpose::Run,
        source: SourceKind::Url,
        hosts: hosts.iter().map(|&host| host.to_owned()).collect(),
        content_type: ContentType::Shell,
        digest: Digest::of("script"),
        shim: false,
        pinned: false,
        size: 6,
        attestations: Some(Vec::new()),
        is_vouched_for: true,
    }
}

#[test]
fn passing_one_finding_does_not_pass_another() {
    let policy = policy("version = 1\nrules = [{id = 'a', action = 'pass', when.finding = 'x:*'}]");
    let excused = finding("x:one", Severity::Critical);
    assert_eq!(policy.decide(std::slice::from_ref(&excused), &context(&[])).action, Action::Pass);

    let decision = policy.decide(&[excused, finding("y:two", Severity::High)], &context(&[]));
    assert_eq!(decision.action, Action::Prompt);
    assert_eq!(decision.trace[0].rule.raw(), "thresholds.high");
}

#[test]
fn every_host_of_a_redirect_chain_is_judged() {
    let policy = policy(
        "version = 1\nrules = [{id = 'ours', action = 'pass', when.host = '*.ours.invalid'},\
         {id = 'others', action = 'block'}]",
    );
    for (hosts, action) in [
        (&["a.ours.invalid", "b.ours.invalid"][..], Action::Pass),
        (&["a.ours.invalid", "elsewhere.invalid"], Action::Block),
        (&["elsewhere.invalid", "a.ours.invalid"], Action::Block),
        (&["notours.invalid"], Action::Block),
        (&[], Action::Block),
    ] {
        assert_eq!(policy.decide(&[], &context(hosts)).action, action, "{hosts:?}");
    }
}

#[test]
fn each_condition_can_hold_and_fail() {
    let digest = format!("sha256 = '{}'", Digest::of("script"));
    let other = format!("sha256 = '{}'", Digest::of("other"));
    for (holds, fails) in [
        ("finding = 'x:one'", "finding = 'x:on'"),
        ("category = ['malware', 'network']", "category = 'blind-spot'"),
        ("severity = 'low'", "severity = 'informational'"),
        ("min_severity = 'low'", "min_severity = 'medium'"),
        ("operation = 'run'", "operation = 'fetch'"),
        ("source = 'url'", "source = 'file'"),
        ("host = 'A.invalid.'", "host = '*.a.invalid'"),
        ("content_type = 'shell'", "content_type = 'text/html'"),
        ("pinned = false", "pinned = true"),
        ("larger_than = 5", "larger_than = 6"),
        (&digest, &other),
    ] {
        for (when, action) in [(holds, Action::Block), (fails, Action::Pass)] {
            let policy =
                policy(&format!("version=1\n[[rules]]\nid='r'\naction='block'\nwhen.{when}"));
            let decision =
                policy.decide(&[finding("x:one", Severity::Low)], &context(&["a.invalid"]));
            assert_eq!(decision.action, action, "{when}");
        }
    }
}

#[test]
fn the_digest_follows_meaning_not_layout() {
    let plain = policy("version = 1\n[thresholds]\nmedium = 'block'\n");
    let fancy =
        policy("\u{feff}Version = 1 # one\r\n[policy.thresholds]\r\nMEDIUM = \"Block\"\r\n");
    assert_eq!(plain.digest(), fancy.digest());
    assert_ne!(plain.digest(), policy("version = 1").digest());
}

#[test]
fn mistakes_are_refused_with_their_line() {
    for (text, cause, remedy) in [
        ("", "line 1: the file has no `version`", "Add"),
        ("version = 2", "line 1: `version`", "version = 1"),
        ("version = 1\n[threshold]", "line 2: `threshold` is not a known key", "`thresholds`"),
        ("version = 1\n[thresholds]\nhigh = 'blok'", "line 3", "`block`"),
        ("version = 1\n[[rules]]\nid = 'a'", "line 2: rules has no `action`", "Add"),
        ("version = 1\nrules = [{id='a', action='pass', when.host=[]}]", "empty list", "Add"),
        ("version = 1\nrules = [{id='a', action='pass', when.host='*a.b'}]", "ASCII host", ""),
        ("version = 1\nrules = [{id='a', action='block', unless={}}]", "is empty", "Add"),
        ("version = 1\nrules = [{id='floor:a', action='pass'}]", "cannot start with", "Rename"),
        ("version = 1\ndefault_action = 'warn'\ndefault-action = 'pass'", "line 3", "Keep one"),
    ] {
        let error = parse(text).unwrap_err();
        let fault = error.fault();
        assert!(fault.cause.contains(cause) && fault.remedy.contains(remedy), "{text}: {fault:?}");
    }
}

fn any_layer() -> impl Strategy<Value = Layer> {
    let severity = || prop::sample::select(Severity::VARIANTS);
    let action = || prop::sample::select(Action::VARIANTS);
    let when = || {
        (prop::option::of(severity()), any::<Option<bool>>()).prop_map(|(min_severity, signed)| {
            rule::When { min_severity, signed, ..Default::default() }
        })
    };
    let rule = (action(), when(), prop::option::of(when())).prop_map(|(action, when, unless)| {
        Rule { id: "rule".into(), action, when, unless, place: None }
    });
    let overrides = (severity(), action()).prop_map(|(severity, action)| {
        let text = format!("version = 1\noverrides.'{SIGNER}'.{severity} = '{action}'");
        parse(&text).unwrap().overrides
    });
    let gate = (prop::sample::select(Gate::VARIANTS), prop::sample::select(Stance::VARIANTS));
    (
        prop::collection::btree_map(severity(), action(), 0..5),
        prop::collection::btree_map(gate.0, gate.1, 0..3),
        prop::collection::vec(rule, 0..3),
        overrides,
    )
        .prop_map(|(thresholds, gates, rules, overrides)| Layer {
            thresholds,
            gates,
            rules,
            overrides,
            ..Layer::default()
        })
}

fn signed(required_by: Authority) -> Attestation {
    Attestation {
        scheme: "minisign".into(),
        signer: Some(SIGNER.into()),
        name: None,
        claims: [].into(),
        signature: None,
        checksums: None,
        required_by,
        requirement: Digest::of("key"),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_project_file_and_no_further_finding_lowers_a_verdict(
        user in any_layer(),
        project in any_layer(),
        severities in prop::collection::vec(prop::sample::select(Severity::VARIANTS), 1..4),
        is_signed: bool,
    ) {
        let findings: Vec<_> = severities.iter().map(|&s| finding("x:one", s)).collect();
        let user = Layer::defaults().under(user);
        let alone = Policy::new(user.clone(), None, Layer::default());
        let both = Policy::new(user, None, project);
        let attestations = Some(Vec::from_iter(is_signed.then(|| signed(Authority::User))));
        let context = Context { attestations, ..context(&[]) };
        let verdict = |policy: &Policy, findings| policy.decide(findings, &context).action;

        prop_assert!(verdict(&both, &findings) >= verdict(&alone, &findings));
        prop_assert!(verdict(&both, &findings) >= verdict(&both, &findings[1..]));
        for &gate in Gate::VARIANTS {
            prop_assert!(both.stance(gate) >= alone.stance(gate));
        }
    }

    #[test]
    fn a_rule_that_is_called_unreachable_never_decides(
        whens in prop::collection::vec(prop::sample::subsequence(CONDITIONS.to_vec(), 0..3), 2..5),
    ) {
        let rule = |(at, when): (usize, &Vec<&str>)| {
            format!("[[rules]]\nid = 'r{at}'\naction = 'warn'\n{}\n", when.join("\n"))
        };
        let text: String = whens.iter().enumerate().map(rule).collect();
        // Two conditions on one key are no policy.
        let Ok(layer) = parse(&format!("version = 1\n{text}")) else { return Ok(()) };
        let policy = Policy::new(layer.clone(), None, Layer::default());
        let is_idle = |at: &usize| layer.rules[*at].why_idle(&layer.rules[..*at]).is_some();
        let idle: Vec<_> = (0..whens.len()).filter(is_idle).map(|at| format!("r{at}")).collect();
        let of = |id| Severity::VARIANTS.iter().map(move |&severity| finding(id, severity));
        let findings: Vec<_> = ["x:one", "x:two", "y:one"].into_iter().flat_map(of).collect();
        for (pinned, size) in [(true, 1), (true, 7), (false, 7), (false, 11)] {
            let context = Context { pinned, size, ..context(&["a.b.invalid", "b.invalid", "c.invalid"]) };
            let trace = policy.decide(&findings, &context).trace;
            prop_assert!(trace.iter().all(|step| !idle.iter().any(|id| id == step.rule.raw())));
        }
    }

    #[test]
    fn no_signer_that_a_project_chose_lowers_a_verdict(
        user in any_layer(),
        project in any_layer(),
        severity in prop::sample::select(Severity::VARIANTS),
    ) {
        let findings = [finding("x:one", severity)];
        let user = Layer::defaults().under(user);
        let alone = Policy::new(user.clone(), None, Layer::default());
        let attestations = Some(vec![signed(Authority::Project)]);
        let pinned = Context { attestations, ..context(&[]) };
        let after = Policy::new(user, None, project).decide(&findings, &pinned).action;
        prop_assert!(after >= alone.decide(&findings, &context(&[])).action);
    }
}
