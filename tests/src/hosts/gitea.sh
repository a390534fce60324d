#!/bin/sh
# Runs a throw-away Gitea until standard input closes. Arguments: port, the admin's password.
set -eu
port=$1 password=$2 data=$(mktemp -d) server=
trap '[ -z "$server" ] || kill -9 "$server"; rm -rf "$data"' EXIT
trap 'exit' INT TERM HUP

# A copy, because its owner may not be able to reach the original.
cp "$(command -v gitea)" "$data/gitea"
cd "$data"
mkdir -p custom/conf
cat >custom/conf/app.ini <<INI
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = http://127.0.0.1:$port/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
INI

# Gitea refuses to run as root.
set -- env "HOME=$data" "$data/gitea" -w "$data"
if [ "$(id -u)" = 0 ]; then
    chown -R nobody .
    set -- setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env USER=nobody "$@"
fi
"$@" migrate </dev/null
"$@" admin user create --admin --username site-admin --password "$password" --email admin@example.invalid </dev/null
"$@" web </dev/null &
server=$!
cat >/dev/null
