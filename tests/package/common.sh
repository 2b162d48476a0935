# shellcheck shell=bash
# Uses zkch from outside the checkout, as its users do. Sourced by the package test and by
# scripts/release-check, with the checkout as the working directory.

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
capture=$work/capture.jsonl
cp tests/data/trees/ch18-dead-host.jsonl "$capture"
cp -r examples "$work/examples"
gone=ch-3.lan
orphan=/clickhouse/tables/01/shop/orders/replicas/r3

die() {
  echo "FAILED: $1" >&2
  exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || die "$*"$'\n'"$(tail -n 60 "$work/log")"
}

# usage: finds_orphan EXIT_CODE COMMAND...
finds_orphan() {
  local output code=0
  output=$(cd "$work" && "${@:2}" 2>&1) || code=$?
  if ((code != $1)) || [[ $output != *"$orphan"* ]] || [[ ! $output =~ \[orphan\]|\"orphan\" ]]; then
    die "${*:2} exited with $code and printed:"$'\n'"$output"
  fi
  echo "found the orphan: ${2#"$work"/}"
}

# These take a directory of built examples, or a prefix.
check_examples() {
  # It exits with 1 because its plan is refused: only that replica has one of the parts.
  finds_orphan 1 "$1/remove_orphans" "$capture" "$gone"
  finds_orphan 1 "$1/list_orphans" "{\"from\": \"$capture\"}" "{\"gone_hosts\": [\"$gone\"]}"
}

# A second argument is the emulator that runs them.
check_tools() {
  finds_orphan 1 "${@:2}" "$1/bin/zkch-orphans" --from "$capture" --gone-host "$gone"
  finds_orphan 1 "${@:2}" "$1/bin/zkch" doctor --from "$capture" --gone-host "$gone"
  local program
  for program in zkch zkch-orphans zkch-rmtask; do
    quietly grep "^$program [0-9]" <("${@:2}" "$1/bin/$program" --version)
    quietly zgrep '^\.SH SYNOPSIS' "$1/share/man/man1/$program.1.gz"
    quietly grep "^complete .* $program$" "$1/share/bash-completion/completions/$program"
    quietly grep "^#compdef $program$" "$1"/share/zsh/*/"_$program"
  done
}

check_find_package() {
  local built
  built=$(mktemp -d "$work/find-package-XXX")
  quietly cmake -S "$work/examples" -B "$built" -G Ninja -DCMAKE_PREFIX_PATH="$1"
  quietly grep "^zkch_DIR:PATH=$1/" "$built/CMakeCache.txt"
  quietly cmake --build "$built" --target remove_orphans health_check list_orphans
  check_examples "$built"
}

check_pkg_config() {
  local built flags
  built=$(mktemp -d "$work/pkg-config-XXX")
  local -x PKG_CONFIG_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name zkch.pc)")
  local -x LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..
  read -ra flags < <(pkg-config --cflags --libs zkch)
  quietly "${CXX:-c++}" -std=c++20 "$work/examples/remove_orphans.cc" "${flags[@]}" -o "$built/remove_orphans"
  read -ra flags < <(pkg-config --cflags --libs zkch-c)
  quietly "${CC:-cc}" -std=c99 "$work/examples/list_orphans.c" "${flags[@]}" -o "$built/list_orphans"
  check_examples "$built"
}

# usage: check_notices FOLDER [PACKAGE]...
check_notices() {
  local notice
  for notice in libzookeeper-mt-dev libssl-dev libcurl4-openssl-dev libzstd-dev Apache-2.0 "${@:2}"; do
    [[ -s $1/third-party/$notice ]] || die "$1 lacks the notice $notice"
  done
}

# usage: compile_headers PREFIX together|alone
compile_headers() {
  local units header unit=all
  units=$(mktemp -d "$work/headers-XXX")
  while read -r header; do
    [[ $2 == together ]] || unit=${header//\//-}
    echo "#include <$header>" >>"$units/$unit.cc"
  done < <(find "$1/include" -name '*.h' -printf '%P\n')
  quietly xargs -0 -n 1 -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${CXX:-c++}" -std=c++20 -fsyntax-only \
    -Wall -Wextra -Wpedantic -Werror -I"$1/include" < <(find "$units" -type f -print0)
  echo "$(cat "$units"/*.cc | wc -l) headers compile $2"
}

# usage: check_moved_install BUILD_DIRECTORY
check_moved_install() {
  local place
  place=$(mktemp -d "$work/install-XXX")
  quietly cmake --install "$1" --prefix "$place/first"
  prefix=$place/moved
  mv "$place/first" "$prefix"
  if grep -rIlF -e "$checkout/" -e "$place/first" --exclude='*.md' "$prefix"; then
    die "those files name the checkout or the first prefix"
  fi
  check_tools "$prefix"
  check_find_package "$prefix"
  check_pkg_config "$prefix"
}
