//! What SPDX 2.2 and 2.3 require.

use crate::shape::Shape::{self, *};
use crate::shape::{DATE, URI};
use crate::values::check_hash;

pub static DOCUMENT: Shape = Record(&[
    ("dataLicense!", OneOf("CC0-1.0")),
    ("SPDXID!", OneOf("SPDXRef-DOCUMENT")),
    ("name!", Text),
    ("documentNamespace!", URI),
    ("creationInfo!", Record(&[("created!", DATE), ("creators!", Filled(&CREATOR))])),
    ("externalDocumentRefs", List(&OTHER_DOCUMENT)),
    ("documentDescribes", List(&REF)),
    ("packages", List(&PACKAGE)),
    ("files", List(&FILE)),
    ("snippets", List(&Record(&[("SPDXID!", ID), ("snippetFromFile!", REF)]))),
    ("relationships", List(&RELATIONSHIP)),
    ("hasExtractedLicensingInfos", List(&Record(&[("licenseId!", Text)]))),
    ("annotations", ANNOTATIONS),
]);

/// What 2.3 made optional.
pub static BEFORE_2_3: Shape = Record(&[
    (
        "packages",
        List(&Record(&[
            ("licenseConcluded!", Text),
            ("licenseDeclared!", Text),
            ("copyrightText!", Text),
        ])),
    ),
    ("files", List(&Record(&[("licenseConcluded!", Text), ("copyrightText!", Text)]))),
]);

const PACKAGE: Shape = Record(&[
    ("name!", Text),
    ("SPDXID!", ID),
    ("downloadLocation!", Text),
    ("versionInfo", Text),
    ("supplier", PARTY),
    ("originator", PARTY),
    ("filesAnalyzed", Bool),
    ("checksums", List(&CHECKSUM)),
    ("licenseConcluded", Text),
    ("licenseDeclared", Text),
    ("externalRefs", List(&EXTERNAL)),
    ("hasFiles", List(&REF)),
    ("primaryPackagePurpose", PURPOSE),
    ("releaseDate", DATE),
    ("builtDate", DATE),
    ("validUntilDate", DATE),
    ("annotations", ANNOTATIONS),
]);

const FILE: Shape = Record(&[
    ("fileName!", Text),
    ("SPDXID!", ID),
    ("checksums!", Filled(&CHECKSUM)),
    ("fileTypes", List(&FILE_TYPE)),
    ("annotations", ANNOTATIONS),
]);

const FILE_TYPE: Shape =
    OneOf("SOURCE BINARY ARCHIVE APPLICATION AUDIO IMAGE TEXT VIDEO DOCUMENTATION SPDX OTHER");

// The specification's text and its schema differ on hyphens, here and in the next.
const PURPOSE: Shape = OneOf(
    "APPLICATION FRAMEWORK LIBRARY CONTAINER OPERATING-SYSTEM OPERATING_SYSTEM DEVICE FIRMWARE \
     SOURCE ARCHIVE FILE INSTALL OTHER",
);

const EXTERNAL: Shape = Record(&[
    (
        "referenceCategory!",
        OneOf("SECURITY PACKAGE-MANAGER PACKAGE_MANAGER PERSISTENT-ID PERSISTENT_ID OTHER"),
    ),
    ("referenceType!", Text),
    ("referenceLocator!", Text),
]);

const CHECKSUM: Shape =
    Ruled(&Record(&[("algorithm!", ALGORITHM), ("checksumValue!", Text)]), |it| {
        check_hash(it.get("algorithm").str(), it.get("checksumValue"))
    });

const ALGORITHM: Shape = OneOf(
    "SHA1 SHA224 SHA256 SHA384 SHA512 SHA3-256 SHA3-384 SHA3-512 BLAKE2b-256 BLAKE2b-384 \
     BLAKE2b-512 BLAKE3 MD2 MD4 MD5 MD6 ADLER32",
);

const OTHER_DOCUMENT: Shape =
    Record(&[("externalDocumentId!", Text), ("spdxDocument!", URI), ("checksum!", CHECKSUM)]);

const RELATIONSHIP: Shape = Record(&[
    ("spdxElementId!", REF),
    ("relationshipType!", RELATION),
    ("relatedSpdxElement!", REF),
]);

const RELATION: Shape = OneOf(
    "DESCRIBES DESCRIBED_BY CONTAINS CONTAINED_BY DEPENDS_ON DEPENDENCY_OF DEPENDENCY_MANIFEST_OF \
     BUILD_DEPENDENCY_OF DEV_DEPENDENCY_OF OPTIONAL_DEPENDENCY_OF PROVIDED_DEPENDENCY_OF \
     TEST_DEPENDENCY_OF RUNTIME_DEPENDENCY_OF EXAMPLE_OF GENERATES GENERATED_FROM ANCESTOR_OF \
     DESCENDANT_OF VARIANT_OF DISTRIBUTION_ARTIFACT PATCH_FOR PATCH_APPLIED COPY_OF FILE_ADDED \
     FILE_DELETED FILE_MODIFIED EXPANDED_FROM_ARCHIVE DYNAMIC_LINK STATIC_LINK DATA_FILE_OF \
     TEST_CASE_OF BUILD_TOOL_OF DEV_TOOL_OF TEST_OF TEST_TOOL_OF DOCUMENTATION_OF \
     OPTIONAL_COMPONENT_OF METAFILE_OF PACKAGE_OF AMENDS PREREQUISITE_FOR HAS_PREREQUISITE \
     REQUIREMENT_DESCRIPTION_FOR SPECIFICATION_FOR OTHER",
);

const ANNOTATIONS: Shape = List(&Record(&[
    ("annotator!", Text),
    ("annotationDate!", DATE),
    ("annotationType!", OneOf("REVIEW OTHER")),
    ("comment!", Text),
]));

const CREATOR: Shape = Like(
    |text| is_party(text) || text.starts_with("Tool:"),
    "a `Person:`, `Organization:` or `Tool:`",
);

const PARTY: Shape = Like(
    |text| is_party(text) || text == "NOASSERTION",
    "a `Person:`, an `Organization:` or NOASSERTION",
);

/// The specification allows fewer characters, but npm copies a version's `+` into the id.
const ID: Shape = Like(
    |text| text.strip_prefix("SPDXRef-").is_some_and(|id| !id.is_empty() && !id.contains(' ')),
    "`SPDXRef-` and a word",
);

const REF: Shape = Ref("element");

fn is_party(text: &str) -> bool {
    text.starts_with("Person:") || text.starts_with("Organization:")
}
