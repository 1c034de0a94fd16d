# shellcheck disable=SC2154 # prelude.bash comes first.
# Has today's programs write every stored format into an empty home.

mkdir kept app
cp -r "$given/site" site
cp -r "$given/package" package
echo 'alias ll="ls -l"' | tee .bashrc >.profile
echo mine | tee notes.txt >half.txt
echo 'port: 3000' >app/web.yaml
echo 'Every key and token in this home is for tests. They are public, so trust none.' >TEST-KEYS

# A state folder, whose signing key says what it is once its base64 is decoded.
state() {
  mkdir -m 700 "$1" "$1/keys"
  echo "base64:$(printf 'A TEST KEY, NEVER TO BE TRUSTED.' | base64)" >"$1/keys/signing.key"
  printf '[fetch]\nallow_http = true\nblock_private_ip = false\n%s\n' "${2-}" >"$1/config.toml"
}

# Sets: one to install from, one that is configured, and one that replaces the built-in set.
cargo-arbitraitor arbitraitor keygen test-only --no-passphrase
mkdir kept/plugin
cp /srv/detector.wasm kept/plugin/plugin.wasm
cat >kept/plugin/plugin.toml <<EOF
name = "kept"
world = "detector"
description = "Reports the lines that are marked"
content_types = ["*"]
findings = { "kept:mark" = "The line is marked." }
EOF
printf '[policy.thresholds]\nlow = "warn"\n' >kept/floor.toml
publish() (
  mkdir -p "/tmp/$1" && cd "/tmp/$1" || exit
  printf 'name = "%s"\nlifetime = "90 days"\nsigners = ["/home/user/test-only.pub"]\n%s\n' "$1" "$2" >set.toml
  printf '[[plugins]]\npath = "/home/user/kept/plugin"\nenabled = true\n' >>set.toml
  cargo-arbitraitor arbitraitor pack
  cargo-arbitraitor arbitraitor sign --key ~/test-only.key
  cargo-arbitraitor arbitraitor publish ~/site/"$1"
)
publish acme 'policy = "/home/user/kept/floor.toml"'
mkdir kept/older-set
cp site/acme/index.json* kept/older-set
publish acme 'policy = "/home/user/kept/floor.toml"'
publish whole 'replaces_builtin = true'
minisign -S -s test-only.key -m site/pass.sh site/feed.csv
rm test-only.key

arbitraitor-community admin-token --data community | grep -o 'arbc_[0-9a-f]*' >kept/admin.token
serve_site
serve_community
api admin POST tokens '{"name": "build-team"}' | grep -o 'arbc_[0-9a-f]*' >kept/submitter.token
id=$(api submitter POST indicators '{"indicator": {"type": "domain", "value": "reported.invalid"},
  "source": "a test", "confidence": "high"}' | grep -o 'ind-[0-9a-f]*')
api admin POST "indicators/$id/approve" '{"reason": "Confirmed"}'
grep -oP 'RW[A-Za-z0-9+/]{54}' community/head >kept/community.pub

# The usual state folder.
state .arbitraitor "
[intel.feeds.ours]
url = '$site/feed.csv'
minisign_key = '/home/user/test-only.pub'

[intel.feeds.community]
url = '$service/api/v1/feed'
minisign_key = '/home/user/kept/community.pub'
api_key = 'secret://file/~/kept/submitter.token'"
arbitraitor intel update
arbitraitor intel log
arbitraitor registry add acme "$site/acme" --key test-only.pub
arbitraitor plugin install kept
arbitraitor plugin enable kept
arbitraitor fetch "$site/pass.sh" --minisign-key test-only.pub --receipt kept/receipt.json \
  --export-intoto kept/statement.json
arbitraitor scan site/pass.sh --tuf-root "$given/tuf/root.json" --tuf-metadata "$given/tuf/newer"
(cd app && arbitraitor pin "$site/warn.sh")
exits 30 arbitraitor scan site/block.sh
arbitraitor store hold "$(digest site/block.sh)" --reason 'incident 7'
asked allow "sha256:$(digest site/prompt.sh)" --scope user --expires 30d --reason 'it is inert'
arbitraitor report false-positive shell:startup-edit --reason 'our own installer'
asked install "$site/tool/install.sh" --name tool
asked apply --dir app --name port --verify syntax -- sed -i s/3000/3001/ web.yaml
(cd package && arbitraitor pm run --tool npm -- install && asked pm approve dependency)
rm -r package/node_modules
arbitraitor wrappers install
arbitraitor wrappers init sh --install
arbitraitor receipt list
arbitraitor receipt export -o kept/receipts.jsonl
arbitraitor receipt key | tee kept/signing.pub >.arbitraitor/keys/signing.pub

# One that follows an organisation, abridges its receipts, and has a local plugin.
state member "
[organisation]
registry = '$site/acme'
key = '$(tail -1 test-only.pub)'

[receipt]
include_findings = false"
mkdir member/plugins
cp -r kept/plugin member/plugins/kept
as member arbitraitor policy update
as member arbitraitor plugin trust "$(as member arbitraitor plugin discover | grep -o 'sha256:[0-9a-f]\{64\}')"
exits 10 as member arbitraitor scan pass.sh --receipt ~/kept/abridged.json

# One that names a set in its configuration, and logs to a file.
state configured "
[[plugins.sets]]
path = '/home/user/site/acme'
key = '$(tail -1 test-only.pub)'

[logging]
level = 'info'
output = 'file'"
as configured arbitraitor scan pass.sh
as configured arbitraitor shim install npm --use-scripts --shim-dir ~/bin

# One whose commit is killed among its renames.
state killed
exits 21 as killed arbitraitor install half.sh --receipt /tmp/half.json
as killed asked approve /tmp/half.json -o /tmp/half.approval.json
exits 137 as killed strace -o /dev/null -e renameat2 -e inject=renameat2:signal=KILL:when=3 \
  arbitraitor execute /tmp/half.approval.json

# A plan binds its detectors, so one for approvals has none that a later release would change.
state runner "
[[policy.rules]]
id = 'marks-need-a-person'
action = 'prompt'
when.finding = 'kept:mark'"
export ARBITRAITOR_HOME=~/runner
cd site || exit
arbitraitor registry add whole whole --key ~/test-only.pub --replace-builtin
asked approvals key --new
reply seen 21 arbitraitor inspect pass.sh --receipt /tmp/seen.json --json
for name in waiting rejected; do
  reply $name 21 arbitraitor fetch pass.sh -o $name.sh --json
  field $name request_id >~/kept/$name.id
done
reply install 21 arbitraitor install later.sh --json
field install request_id >~/kept/install.id
arbitraitor approvals reject "$(<~/kept/rejected.id)"
arbitraitor approvals export "$(<~/kept/waiting.id)" -o ~/kept/request.json
asked approve /tmp/seen.json --fetch-to - --standing --expires 30d -o ~/kept/standing.json
for name in spent revoked unused; do
  asked approve /tmp/seen.json --fetch-to - -o ~/kept/$name.json
done
asked approve "$(field seen id)" --fetch-to -
arbitraitor execute ~/kept/spent.json
arbitraitor approvals revoke ~/kept/revoked.json
