# shellcheck disable=SC2154 # prelude.bash comes first.
# Uses a sample's home as programs do: by flags, exit codes, JSON and routes.

serve_site
serve_community
gate() { arbitraitor "$@" --json; }

reply version 0 gate version
reply inspect 10 gate inspect "$site/warn.sh" --explain
reply inspect-signed 0 gate inspect "$site/pass.sh" --minisign-key test-only.pub
reply inspect-documents 0 gate inspect "$given/documents/tool.sh" \
  --sbom "$given/documents/cyclonedx.json" --vex "$given/documents/openvex.json"
reply scan-blocked 30 gate scan site/block.sh
reply scan-listed 31 gate scan site/listed.sh
reply scan-excepted 0 gate scan site/prompt.sh
reply scan-mismatch 32 gate scan site/warn.sh --sha256 "$(digest site/pass.sh)"
reply scan-skipped 33 gate scan site/warn.sh --no-detectors
reply scan-sarif 10 arbitraitor scan site/warn.sh --sarif
reply scan-shellcheck 10 arbitraitor scan site/warn.sh --format shellcheck
reply graph 0 gate graph site/tool.tar.gz
reply diff 10 gate diff site/pass.sh site/warn.sh
reply explain-receipt 0 gate explain kept/receipt.json
reply explain-finding 0 gate explain kept:mark
reply fetch 0 gate fetch "$site/warn.sh" -o fetched.sh
reply unpack 0 gate unpack site/tool.tar.gz -o unpacked
reply run 50 gate run site/fail.sh
(cd app && reply pin 0 gate pin "$site/pass.sh")

echo 'detectors.max_archive_members = 1' >/tmp/small.toml
exits 1 arbitraitor fetch site/pass.sh -o fetched.sh
exits 2 arbitraitor scan --yes
exits 20 script -qec 'arbitraitor run site/pass.sh --network' /dev/null <<<''
exits 34 arbitraitor scan site/tool.tar.gz --config /tmp/small.toml
exits 40 arbitraitor inspect "$site/missing.sh"
exits 41 arbitraitor inspect "$site/pass.sh" --config /tmp/small.toml
exits 42 arbitraitor scan site/pass.sh --max-bytes 1
exits 60 unshare --map-root-user arbitraitor list

reply list 0 gate list
reply list-one 0 gate list tool
reply upgrade 10 gate upgrade tool --dry-run
reply undo 0 gate undo tool
reply install 21 gate install "$site/tool/install.sh" --name tool
request=$(field install request_id)
reply approvals-list 0 gate approvals list
reply approvals-show 0 gate approvals show "$request"
reply approvals-export 0 gate approvals export "$request" -o /tmp/request.json
reply approve 0 asked approve /tmp/request.json -o /tmp/approval.json --json
reply approvals-import 0 gate approvals import /tmp/approval.json
reply execute 0 gate execute "$request"
reply apply 50 asked apply --json --dir app --verify syntax -- sh -c 'echo { >bad.json'
reply approvals-reject 0 as runner gate approvals reject "$(<kept/waiting.id)"
reply approvals-key 0 as runner gate approvals key
reply approvals-revoke 0 as runner gate approvals revoke ~/kept/standing.json

reply allow 0 asked allow "sha256:$(digest site/warn.sh)" --scope user --expires 1d --reason why --json
reply allow-list 0 gate allow list
reply allow-revoke 0 gate allow revoke "sha256:$(digest site/warn.sh)"
reply report-false-positive 0 gate report false-positive kept:mark --reason why
reply report-list 0 gate report list
reply report-revoke 0 gate report revoke "$(field report-list 0 id)"

reply intel-update 0 gate intel update
reply intel-list 0 gate intel list
reply intel-lookup 31 gate intel lookup https://evil.invalid/a.sh
reply intel-submit 0 asked intel submit https://new.invalid/a.sh --tag loader --json
reply intel-log 0 gate intel log
id=$(field intel-submit id)
reply api-submit 0 api submitter POST indicators \
  '{"indicator": {"type": "package", "value": "pkg:npm/inert", "versions": ["1.0.0"]}, "source": "a test"}'
reply api-show 0 api submitter GET "indicators/$id"
reply api-queue 0 api admin GET queue
reply api-reject 0 api admin POST "indicators/$id/reject" '{"reason": "No payload"}'
reply api-dispute 0 api submitter POST "indicators/$id/dispute" '{"dispute_reason": "There is"}'
reply api-approve 0 api admin POST "indicators/$id/approve" '{"reason": "So there is"}'
reply api-retract 0 api admin POST "indicators/$id/retract" '{"reason": "Cleaned"}'
reply api-log 0 api admin GET log
reply api-feed 0 api admin GET feed
reply api-feed-alias 0 curl -fsS "$service/community/indicators"
reply api-issue 0 api admin POST tokens '{"name": "triage", "role": "reviewer"}'
reply api-change 0 api admin PATCH tokens/triage '{"tier": "trusted"}'
reply api-tokens 0 api admin GET tokens
reply api-revoke 0 api admin DELETE tokens/triage
reply api-error 22 api submitter GET queue

reply receipt-list 0 gate receipt list --limit 2
reply receipt-show 0 arbitraitor receipt show "$(field fetch id)"
reply receipt-export 0 arbitraitor receipt export kept/receipt.json
reply store-list 0 gate store list
reply store-inspect 0 gate store inspect "$(digest site/block.sh)"
reply store-quarantine 0 gate store quarantine
reply store-unhold 0 gate store unhold "$(digest site/block.sh)"
reply store-hold 0 gate store hold "$(digest site/pass.sh)" --reason why
reply store-dismiss 0 gate store dismiss --all
reply store-gc 0 gate store gc

reply policy 0 gate policy "$given/written/policy.toml"
reply policy-test 0 gate policy test "$given/written/policy.toml"
reply policy-update 0 as member gate policy update
reply config-show 0 gate config show fetch
PATH=~/.arbitraitor/shims:$PATH reply doctor 0 gate doctor --repair
reply wrappers-status 0 gate wrappers status
reply shim-list 0 gate shim list
reply shim-status 0 gate shim status
arbitraitor wrap curl -fsS "$site/pass.sh"
reply shim-receipt 0 arbitraitor receipt export --since 1h --source pass.sh
sed -i '$!d' /srv/replies/shim-receipt.json
(cd package && reply pm-run 0 arbitraitor pm run --json --tool npm -- install)
reply pm-list 0 gate pm list

reply rules-list 0 gate rules list --rules "$given/written/marked.yar"
reply rules-validate 0 gate rules validate "$given/written/marked.yar"
reply update-verify 0 gate update verify site/acme/index.json --key test-only.pub
reply registry-list 0 gate registry list
reply plugin-list 0 as runner gate plugin list
reply plugin-doctor 0 as runner gate plugin doctor
reply plugin-compile 0 as runner gate plugin compile
reply plugin-discover 0 as member gate plugin discover
reply plugin-info 0 gate plugin info kept
reply plugin-search 0 gate plugin search
reply plugin-update 0 gate plugin update --all
reply plugin-trust 0 gate plugin trust test-only.pub
reply plugin-disable 0 gate plugin disable kept
reply plugin-enable 0 gate plugin enable kept
reply plugin-remove 0 gate plugin remove kept
reply plugin-install 0 gate plugin install kept
reply registry-remove 0 gate registry remove acme
reply registry-add 0 gate registry add acme site/acme --key test-only.pub

reply daemon-start 0 gate daemon start
reply daemon-submit 10 gate daemon submit site/warn.sh
reply daemon-status 0 gate daemon status
reply status 0 gate status
reply socket-scan 0 daemon '{"op": "scan", "source": "/home/user/site/pass.sh"}'
reply socket-query-receipt 0 daemon "{\"op\": \"query_receipt\", \"id\": \"$(field scan-mismatch id)\"}"
reply socket-health 0 daemon '{"op": "health"}'
reply socket-error 0 daemon '{"op": "approve"}'
# This comes last, since nothing says when it ends.
reply socket-inspect 0 daemon "{\"op\": \"inspect\", \"source\": \"$site/pass.sh\", \"background\": true}"
reply daemon-stop 0 gate daemon stop

cd app || exit
cp ../site/warn.sh ../site/half.sh .
printf '\n[agent]\nhosts = ["localhost"]\n' >>~/.arbitraitor/config.toml
reply mcp-tools 0 mcp tools/list '{}'
reply mcp-inspect 0 tool inspect "{\"url\": \"$site/pass.sh\"}"
reply mcp-scan 0 tool scan '{"path": "warn.sh"}'
reply mcp-explain 0 tool explain '{"finding_id": "gate:web-page"}'
reply mcp-query-receipt 0 tool query_receipt "{\"receipt_id\": \"$(field mcp-scan result structuredContent receipt_id)\"}"
reply mcp-rehearse-install 0 tool rehearse_install '{"source": "warn.sh"}'
reply mcp-propose-change 0 tool propose_change '{"command": ["touch", "new.json"]}'
reply mcp-request-approval 0 tool request_approval "{\"receipt_id\": \"$(field mcp-propose-change result structuredContent receipt_id)\"}"
request=$(field mcp-request-approval result structuredContent request_id)
asked approve "$request"
reply mcp-approval-status 0 tool approval_status "{\"request_id\": \"$request\"}"
reply mcp-execute-approved 0 tool execute_approved "{\"request_id\": \"$request\"}"
reply mcp-error 0 tool scan '{"path": "../notes.txt"}'
