//! What CycloneDX 1.7 requires. Earlier versions allow a part of the same.

use crate::shape::Shape::{self, *};
use crate::shape::{DATE, TEXTS, any_of, not_both};
use crate::values::{check_hash, fits};

pub static BOM: Shape = Record(&[
    ("bomFormat!", Like(|text| text == "CycloneDX", "CycloneDX")),
    ("serialNumber", Like(is_serial_number, "a `urn:uuid:`")),
    ("version", Count),
    ("metadata", METADATA),
    ("components", List(&COMPONENT)),
    ("services", List(&SERVICE)),
    ("externalReferences", LINKS),
    ("dependencies", List(&Record(&[("ref!", REF), ("dependsOn", REFS), ("provides", REFS)]))),
    ("compositions", List(&Record(&[("aggregate!", AGGREGATE)]))),
    ("vulnerabilities", List(&VULNERABILITY)),
    ("annotations", List(&Record(&[("subjects!", TEXTS), ("timestamp!", DATE), ("text!", Text)]))),
    ("properties", PROPERTIES),
]);

/// What 1.6 began to require.
pub static SINCE_1_6: Shape = Record(&[
    ("properties", List(&Record(&[("name!", Text)]))),
    ("metadata", Same(&SINCE_1_6)),
    ("component", Same(&SINCE_1_6)),
    ("components", List(&SINCE_1_6)),
]);

const METADATA: Shape = Record(&[
    ("timestamp", DATE),
    ("lifecycles", List(&Ruled(&LIFECYCLE, |it| any_of(it, &["phase", "name"])))),
    ("tools", ListOr(&List(&Record(&[("name", Text), ("hashes", HASHES)])), &TOOLS)),
    ("authors", List(&NAMED)),
    ("manufacturer", NAMED),
    ("supplier", NAMED),
    ("component", Same(&COMPONENT)),
    ("licenses", LICENCES),
    ("properties", PROPERTIES),
    (
        "distributionConstraints",
        Record(&[("tlp", OneOf("CLEAR GREEN AMBER AMBER_AND_STRICT RED"))]),
    ),
]);

const TOOLS: Shape = Record(&[("components", List(&COMPONENT)), ("services", List(&SERVICE))]);

const LIFECYCLE: Shape = Record(&[
    ("phase", OneOf("design pre-build build post-build operations discovery decommission")),
    ("name", Text),
]);

static COMPONENT: Shape = Record(&[
    ("type!", COMPONENT_TYPE),
    ("name!", Text),
    ("group", Text),
    ("version", Text),
    ("purl", Text),
    ("cpe", Text),
    ("scope", OneOf("required optional excluded")),
    ("supplier", NAMED),
    ("manufacturer", NAMED),
    ("authors", List(&NAMED)),
    ("hashes", HASHES),
    ("licenses", LICENCES),
    ("swid", Record(&[("tagId!", Text), ("name!", Text)])),
    ("pedigree", Record(&[("patches", List(&PATCH))])),
    ("externalReferences", LINKS),
    ("properties", PROPERTIES),
    ("components", List(&COMPONENT)),
    ("modelCard", Record(&[("modelParameters", Record(&[("approach", APPROACH)]))])),
    ("data", List(&DATA)),
    ("cryptoProperties", CRYPTO),
]);

const COMPONENT_TYPE: Shape = OneOf(
    "application framework library container platform operating-system device device-driver \
     firmware file machine-learning-model data cryptographic-asset",
);

const APPROACH: Shape = Record(&[(
    "type",
    OneOf("supervised unsupervised reinforcement-learning semi-supervised self-supervised"),
)]);

const DATA: Shape =
    Record(&[("type!", OneOf("source-code configuration dataset definition other"))]);

const CRYPTO: Shape =
    Record(&[("assetType!", OneOf("algorithm certificate protocol related-crypto-material"))]);

const PATCH: Shape = Record(&[
    ("type!", OneOf("unofficial monkey backport cherry-pick")),
    ("resolves", List(&Record(&[("type!", OneOf("defect enhancement security"))]))),
]);

static SERVICE: Shape = Record(&[
    ("name!", Text),
    ("data", List(&Record(&[("flow!", FLOW), ("classification!", Text)]))),
    ("licenses", LICENCES),
    ("services", List(&SERVICE)),
]);

const FLOW: Shape = OneOf("inbound outbound bi-directional unknown");

const HASHES: Shape = List(&Ruled(&Record(&[("alg!", ALGORITHM), ("content!", Text)]), |hash| {
    check_hash(hash.get("alg").str(), hash.get("content"))
}));

const ALGORITHM: Shape = OneOf(
    "MD5 SHA-1 SHA-256 SHA-384 SHA-512 SHA3-256 SHA3-384 SHA3-512 BLAKE2b-256 BLAKE2b-384 \
     BLAKE2b-512 BLAKE3 Streebog-256 Streebog-512",
);

const LICENCES: Shape =
    List(&Ruled(&Record(&[("license", LICENCE), ("expression", Text)]), |it| {
        any_of(it, &["license", "expression"]).and(not_both(it, ["license", "expression"]))
    }));

const LICENCE: Shape = Ruled(
    &Record(&[
        ("id", Text),
        ("name", Text),
        ("text", Record(&[("content!", Text), ("encoding", OneOf("base64"))])),
    ]),
    |it| any_of(it, &["id", "name"]).and(not_both(it, ["id", "name"])),
);

const AGGREGATE: Shape = OneOf(
    "complete incomplete incomplete_first_party_only incomplete_first_party_proprietary_only \
     incomplete_first_party_opensource_only incomplete_third_party_only \
     incomplete_third_party_proprietary_only incomplete_third_party_opensource_only unknown \
     not_specified",
);

static VULNERABILITY: Shape = Record(&[
    ("id", Text),
    ("references", List(&Record(&[("id!", Text)]))),
    (
        "ratings",
        List(&Record(&[("severity", OneOf("critical high medium low info none unknown"))])),
    ),
    ("created", DATE),
    ("published", DATE),
    ("updated", DATE),
    ("rejected", DATE),
    ("analysis", ANALYSIS),
    ("affects", List(&Record(&[("ref!", REF), ("versions", List(&VERSION))]))),
]);

const ANALYSIS: Shape = Record(&[
    (
        "state",
        OneOf("resolved resolved_with_pedigree exploitable in_triage false_positive not_affected"),
    ),
    (
        "justification",
        OneOf(
            "code_not_present code_not_reachable requires_configuration requires_dependency \
             requires_environment protected_by_compiler protected_at_runtime \
             protected_at_perimeter protected_by_mitigating_control",
        ),
    ),
    ("response", List(&OneOf("can_not_fix will_not_fix update rollback workaround_available"))),
    ("detail", Text),
    ("firstIssued", DATE),
    ("lastUpdated", DATE),
]);

const VERSION: Shape = Ruled(
    &Record(&[
        ("version", Text),
        ("range", Text),
        ("status", OneOf("affected unaffected unknown")),
    ]),
    |it| any_of(it, &["version", "range"]),
);

const LINKS: Shape = List(&Record(&[("url!", Text), ("type!", Text), ("hashes", HASHES)]));
const PROPERTIES: Shape = List(&Record(&[("name", Text), ("value", Text)]));
const NAMED: Shape = Record(&[("name", Text)]);
const REF: Shape = Ref("component or service");
const REFS: Shape = List(&REF);

fn is_serial_number(text: &str) -> bool {
    fits(text, "urn:uuid:########-####-####-####-############")
}
