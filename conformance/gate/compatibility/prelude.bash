# What a script on the samples' machine starts with. Frozen sessions use these, so none may go.
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
umask 022
cd

# The clock starts at $MOMENT. faketime itself would wait for every server and daemon to end.
FAKETIME=$(printf %+d $(($(date -ud "$MOMENT" +%s) - $(date +%s))))
LD_PRELOAD=$(faketime -m now printenv LD_PRELOAD)
export FAKETIME LD_PRELOAD NO_FAKE_STAT=1 DONT_FAKE_MONOTONIC=1

export site=http://localhost:8080 service=http://127.0.0.1:8470 given=/srv/given
export npm_config_offline=true npm_config_update_notifier=false npm_config_cache=/tmp/npm

# The gate, at a terminal whose person agrees to everything.
asked() { python3 -S /srv/person.py arbitraitor "$@"; }

# Runs a command in ~/site, with another state folder than the usual one.
as() (cd ~/site && ARBITRAITOR_HOME=~/$1 "${@:2}")

exits() {
  local code=0
  "${@:2}" || code=$?
  ((code == $1)) || { echo "exit $code, and not $1: ${*:2}" >&2 && return 1; }
}

# NAME CODE COMMAND: requires that exit code, and keeps what the command prints.
reply() { exits "${@:2}" >"/srv/replies/$1.json"; }

# NAME KEY...: what lies at that path in a reply.
field() {
  python3 -Sc 'import json, sys
value = json.load(sys.stdin)
for key in sys.argv[1:]: value = value[int(key) if key.isdigit() else key]
print(value)' "${@:2}" <"/srv/replies/$1.json"
}

digest() { sha256sum "$1" | cut -c1-64; }

# Until the server that was started last answers.
wait_for() { until curl -so /dev/null "$1"; do kill -0 $! && sleep 0.05 || return; done; }

serve_site() {
  python3 -S -m http.server -b 127.0.0.1 -d ~/site 8080 &>/dev/null &
  wait_for $site
}

serve_community() {
  arbitraitor-community serve --data ~/community >/dev/null &
  wait_for $service/api/v1/log
}

# WHO METHOD ROUTE [BODY]
api() {
  curl -sS --fail-with-body --oauth2-bearer "$(<~/kept/"$1".token)" -X "$2" \
    ${4:+--json "$4"} "$service/api/v1/$3"
}

# METHOD PARAMS: one request to a new MCP server.
mcp() {
  local hello='{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}'
  printf '{"jsonrpc":"2.0",%s}\n' "\"id\":1,\"method\":\"initialize\",\"params\":$hello" \
    '"method":"notifications/initialized"' "\"id\":2,\"method\":\"$1\",\"params\":$2" |
    arbitraitor mcp | sed 1d
}

tool() { mcp tools/call "{\"name\":\"$1\",\"arguments\":$2}"; }

# One request to the daemon's socket.
daemon() {
  python3 -Sc 'import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
client.sendall(sys.argv[2].encode() + b"\n")
print(client.makefile().readline(), end="")' ~/.arbitraitor/daemon/socket "$1"
}
