# shellcheck shell=bash
# Starts a throwaway bin/waypost in $work until the calling script ends, and points the CLI at it.
work=$(mktemp -d)
touch "$work/log" # The loop below can come before the server has opened it.
WAYPOST_KEY=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
WAYPOST_ADMIN_KEY=$WAYPOST_KEY bin/waypost serve --data "$work/data" \
	--listen 127.0.0.1:0 --api-listen 127.0.0.1:0 --ops-listen 127.0.0.1:0 >"$work/log" 2>&1 &
server=$!
trap 'kill $server; wait $server; rm -rf "$work"' EXIT
for _ in {1..300}; do
	WAYPOST_SERVER=$(sed -n 's|^ *Dashboard *\(http://[^/]*\).*|\1|p' "$work/log")
	[[ $WAYPOST_SERVER ]] && break
	sleep 0.1
done
[[ $WAYPOST_SERVER ]] || { cat "$work/log" >&2 && exit 1; }
export WAYPOST_SERVER WAYPOST_KEY
