#!/bin/sh
# Runs a throw-away PostgreSQL cluster until standard input closes. Arguments: programs' folder, port.
set -eu
bin=$1 port=$2 data=$(mktemp -d)
trap 'owner "$bin/pg_ctl" -D "$data" -m immediate stop || true; rm -rf "$data"' EXIT
trap 'exit' INT TERM HUP

# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
    chown nobody "$data"
    owner() { setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"; }
else
    owner() { "$@"; }
fi

cd /
owner "$bin/initdb" -D "$data" -U feedback -A trust -E UTF8 --no-locale --no-sync </dev/null
owner "$bin/pg_ctl" -D "$data" -l "$data/log" -o "-p $port -h 127.0.0.1 -k $data -N 400" start </dev/null
cat >/dev/null
