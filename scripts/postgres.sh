#!/bin/sh
# A throwaway PostgreSQL on loopback, for the tests and benchmarks.
#
#   export MAYFLOW_TEST_POSTGRES=$(scripts/postgres.sh start DIR [PORT])   # installs one if there is none
#   scripts/postgres.sh crash DIR    # stops it with no checkpoint, as a loss of power would; `start` recovers it
#   scripts/postgres.sh stop DIR
#   scripts/postgres.sh bin          # the folder of its programs
set -eu
action=${1:?start, crash, stop or bin}
conda=${XDG_CACHE_HOME:-$HOME/.cache}/mayflow-postgres

find_bin() {
  for each in "$(pg_config --bindir 2>/dev/null || true)" /usr/lib/postgresql/*/bin "$conda/bin"; do
    if [ -x "$each/initdb" ]; then echo "$each" && return; fi
  done
}

if [ -z "$(find_bin)" ]; then
  if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql; } >&2
  elif command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$conda" -c conda-forge postgresql >&2
  else
    echo "Install PostgreSQL, and put its pg_config on PATH." >&2 && exit 1
  fi
fi
bin=$(find_bin)
if [ "$action" = bin ]; then echo "$bin" && exit; fi

mkdir -p "${2:?a folder for the data}"
cd "$2"
# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
  chown nobody .
  run() { runuser -u nobody -- "$@"; }
else
  run() { "$@"; }
fi

# The system hands out higher ports to any connection, which could take ours before the server starts or restarts.
free_port() {
  node -e 'const server = net.createServer();
    const attempt = () => server.listen(20000 + Math.floor(Math.random() * 12000), "127.0.0.1");
    server.on("error", attempt).on("listening", () => { console.log(String(server.address().port)); server.close(); });
    attempt();'
}

case $action in
  start)
    if [ ! -d data ]; then
      run sh -c 'umask 077 && od -An -N16 -tx1 /dev/urandom | tr -d " \n" >password'
      echo "${3:-$(free_port)}" >port
      run "$bin/initdb" -D data -U mayflow -E UTF8 --locale=C -A scram-sha-256 --pwfile=password --no-sync >/dev/null
    fi
    run "$bin/pg_ctl" -D data status >/dev/null ||
      run "$bin/pg_ctl" -D data -l log -s -w -o "-h 127.0.0.1 -p $(cat port) -k ''" start >&2 </dev/null
    echo "postgres://mayflow:$(cat password)@127.0.0.1:$(cat port)/postgres"
    ;;
  crash) run "$bin/pg_ctl" -D data -s -w -m immediate stop ;;
  stop) run "$bin/pg_ctl" -D data -s -w -m fast stop ;;
  *) echo "Unknown action: $action" >&2 && exit 1 ;;
esac
