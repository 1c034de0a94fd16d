//! What CSAF 2.0 and 2.1 require. What only one of them has is allowed in both.

use crate::openvex::JUSTIFICATION;
use crate::shape::Shape::{self, *};
use crate::shape::{DATE, URI, any_of};
use crate::values::{check_hash, fits};

pub const PRODUCT: &str = "product";
const GROUP: &str = "product group";

pub static ADVISORY: Shape = Record(&[
    ("document!", DOCUMENT),
    ("product_tree", TREE),
    ("vulnerabilities", Filled(&VULNERABILITY)),
]);

/// What 2.1 adds.
pub static SINCE_2_1: Shape = Record(&[
    ("$schema!", URI),
    ("document", Record(&[("distribution!", Record(&[("tlp!", Record(&[]))]))])),
]);

/// What the VEX profile adds.
pub static VEX: Shape = Record(&[
    ("product_tree!", Record(&[])),
    (
        "vulnerabilities!",
        List(&Ruled(&Record(&[("notes!", NOTES), ("product_status!", Record(&[]))]), |it| {
            let statuses = ["fixed", "known_affected", "known_not_affected", "under_investigation"];
            any_of(it, &["cve", "ids"]).and(any_of(it.get("product_status"), &statuses))
        })),
    ),
]);

const DOCUMENT: Shape = Record(&[
    ("category!", Text),
    ("title!", Text),
    ("publisher!", Record(&[("category!", PUBLISHER), ("name!", Text), ("namespace!", URI)])),
    ("tracking!", TRACKING),
    ("distribution", Record(&[("tlp", Record(&[("label!", TLP)]))])),
    ("notes", NOTES),
    ("references", REFERENCES),
]);

const PUBLISHER: Shape = OneOf("coordinator discoverer multiplier other translator user vendor");
const TLP: Shape = OneOf("CLEAR WHITE GREEN AMBER AMBER+STRICT RED");

const TRACKING: Shape = Record(&[
    ("id!", Text),
    ("status!", OneOf("draft final interim")),
    ("version!", Text),
    ("initial_release_date!", DATE),
    ("current_release_date!", DATE),
    (
        "revision_history!",
        Filled(&Record(&[("date!", DATE), ("number!", Text), ("summary!", Text)])),
    ),
    ("generator", Record(&[("engine!", Record(&[("name!", Text)])), ("date", DATE)])),
]);

const TREE: Shape = Record(&[
    ("branches", Filled(&BRANCH)),
    ("full_product_names", Filled(&FULL_NAME)),
    ("relationships", Filled(&RELATIONSHIP)),
    ("product_paths", Filled(&PATH)),
    ("product_groups", Filled(&Record(&[("group_id!", Text), ("product_ids!", PRODUCTS)]))),
]);

static BRANCH: Shape = Ruled(
    &Record(&[
        ("category!", BRANCH_CATEGORY),
        ("name!", Text),
        ("branches", Filled(&BRANCH)),
        ("product", FULL_NAME),
    ]),
    |it| any_of(it, &["branches", "product"]),
);

const BRANCH_CATEGORY: Shape = OneOf(
    "architecture host_name language legacy patch_level platform product_family product_name \
     product_version product_version_range service_pack specification vendor",
);

const FULL_NAME: Shape =
    Record(&[("name!", Text), ("product_id!", Text), ("product_identification_helper", HELPER)]);

const HELPER: Shape = Record(&[
    ("purl", Text),
    ("purls", Filled(&Text)),
    ("hashes", Filled(&Record(&[("filename!", Text), ("file_hashes!", Filled(&HASH))]))),
]);

const HASH: Shape = Ruled(&Record(&[("algorithm!", Text), ("value!", Text)]), |hash| {
    check_hash(hash.get("algorithm").str(), hash.get("value"))
});

const RELATIONSHIP: Shape = Record(&[
    ("category!", RELATION),
    ("full_product_name!", FULL_NAME),
    ("product_reference!", Ref(PRODUCT)),
    ("relates_to_product_reference!", Ref(PRODUCT)),
]);

const PATH: Shape = Record(&[
    ("full_product_name!", FULL_NAME),
    ("beginning_product_reference!", Ref(PRODUCT)),
    (
        "subpaths!",
        Filled(&Record(&[("category!", RELATION), ("next_product_reference!", Ref(PRODUCT))])),
    ),
]);

const RELATION: Shape = OneOf(
    "default_component_of external_component_of installed_on installed_with optional_component_of",
);

const VULNERABILITY: Shape = Record(&[
    ("cve", Like(is_cve, "a CVE id")),
    ("ids", Filled(&Record(&[("system_name!", Text), ("text!", Text)]))),
    ("discovery_date", DATE),
    ("release_date", DATE),
    ("disclosure_date", DATE),
    ("notes", NOTES),
    ("references", REFERENCES),
    ("product_status", STATUS),
    ("flags", Filled(&Ruled(&FLAG, |it| any_of(it, &["product_ids", "group_ids"])))),
    ("remediations", Filled(&Ruled(&REMEDIATION, |it| any_of(it, &["product_ids", "group_ids"])))),
    ("threats", Filled(&THREAT)),
    ("involvements", Filled(&Record(&[WHEN, OF_PRODUCTS, OF_GROUPS]))),
    ("first_known_exploitation_dates", Filled(&Record(&[WHEN, OF_PRODUCTS, OF_GROUPS]))),
    ("scores", Filled(&Record(&[("products!", PRODUCTS)]))),
    ("metrics", Filled(&Record(&[("products!", PRODUCTS)]))),
]);

const STATUS: Shape = Record(&[
    ("first_affected", PRODUCTS),
    ("known_affected", PRODUCTS),
    ("last_affected", PRODUCTS),
    ("known_not_affected", PRODUCTS),
    ("first_fixed", PRODUCTS),
    ("fixed", PRODUCTS),
    ("recommended", PRODUCTS),
    ("under_investigation", PRODUCTS),
    ("unknown", PRODUCTS),
]);

const FLAG: Shape = Record(&[("label!", JUSTIFICATION), WHEN, OF_PRODUCTS, OF_GROUPS]);

const REMEDIATION: Shape =
    Record(&[("category!", REMEDY), ("details!", Text), WHEN, OF_PRODUCTS, OF_GROUPS]);

const REMEDY: Shape = OneOf(
    "fix_planned mitigation no_fix_planned none_available optional_patch vendor_fix workaround",
);

const THREAT: Shape = Record(&[
    ("category!", OneOf("exploit_status impact target_set")),
    ("details!", Text),
    WHEN,
    OF_PRODUCTS,
    OF_GROUPS,
]);

const NOTES: Shape = Filled(&Record(&[
    ("category!", OneOf("description details faq general legal_disclaimer other summary")),
    ("text!", Text),
    OF_PRODUCTS,
    OF_GROUPS,
]));

const REFERENCES: Shape = Filled(&Record(&[("summary!", Text), ("url!", URI)]));
const PRODUCTS: Shape = Filled(&Ref(PRODUCT));
const WHEN: (&str, Shape) = ("date", DATE);
const OF_PRODUCTS: (&str, Shape) = ("product_ids", PRODUCTS);
const OF_GROUPS: (&str, Shape) = ("group_ids", Filled(&Ref(GROUP)));

fn is_cve(text: &str) -> bool {
    text.split_at_checked(13).is_some_and(|(start, rest)| {
        fits(start, "CVE-9999-9999") && rest.bytes().all(|byte| byte.is_ascii_digit())
    })
}
