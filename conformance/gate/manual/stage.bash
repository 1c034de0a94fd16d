# shellcheck disable=SC2154,SC2034 # The samples' prelude comes first, and the manual's blocks follow.
# Gives each block of the manual a new home, with the files and servers that it names.

sample=$HOME
cp -r "$given/signed/." site
mkdir -p site/targets/linux
cp site/tool.tar.gz site/targets/linux
cp site/pass.sh site/script.sh
cp "$given/documents/openvex.json" site/tool.openvex.json
echo '{}' >site/api.json
minisign -GW -p minisign.pub -s /tmp/test.key
minisign -S -s /tmp/test.key -m site/install.sh site/tool.tar.gz
serve_site
serve_community

# Each call is at a terminal, and may end with a warning.
arbitraitor() { asked "$@" || (($? == 10)); }

stage() {
  echo "== $1" >&2
  HOME=$(mktemp -dp "$sample")
  export SHELL=/bin/bash
  mkdir -p ~/.arbitraitor/plugins ~/app/our-rules
  cd ~/app || exit
  cp -r "$given"/{signed,package}/. "$sample/minisign.pub" .
  printf '[fetch]\nallow_http = true\nblock_private_ip = false\n' >~/.arbitraitor/config.toml
  cp "$sample/site/install.sh.minisig" .
  cp install.sh "$sample/site"
  DIGEST=$(digest install.sh)

  case $1 in
  README.md | docs/install.md) echo 'mkdir -p ~/.example' >>"$sample/site/install.sh" ;;
  esac

  case $1 in
  README.md | docs/intel.md)
    sed "s|~|$sample|" "$sample/.arbitraitor/config.toml" >~/.arbitraitor/config.toml
    echo '- 3000:80' >compose.yaml
    arbitraitor intel update
    ;;
  docs/approvals.md | docs/install.md)
    reply waiting 21 command arbitraitor install "$sample/site/half.sh" --json
    ID=$(field waiting request_id)
    ;;
  docs/plugins.md)
    cp "$sample/test-only.pub" acme.pub
    cp -r "$sample/kept/plugin" kept
    ;;
  docs/receipts.md | docs/store.md | docs/exceptions.md)
    arbitraitor scan install.sh
    arbitraitor scan install.sh
    arbitraitor receipt key >gate.pub
    arbitraitor receipt export -o receipts.jsonl
    sed 1d receipts.jsonl >today.jsonl
    ;;
  docs/sbom.md)
    sed "s/$(digest "$given/documents/tool.sh")/$(digest tool.tar.gz)/" \
      "$given/documents/cyclonedx.json" >tool.cdx.json
    ;;
  docs/signatures.md | docs/tuf.md) rm tool.tar.gz ;;
  docs/yara.md) echo "$rules" >our-rules/hosts.yar ;;
  esac
}
