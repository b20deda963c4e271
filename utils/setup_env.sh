#!/usr/bin/env bash
# Makes .venv in a checkout or a recipe's directory, with the pinned packages. Does nothing if it is up to date.
# Usage: utils/setup_env.sh [REQUIREMENTS]   (a file in the checkout; default: requirements.txt)
set -euo pipefail
root=$(cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
requirements=${1:-requirements.txt}
venv=$root/.venv
stamp=$venv/.installed-${requirements//\//-}

# A directory from `smallvox init` has no library of its own if the installed one can train.
[ -d "$root/src/smallvox" ] || exit 0
checksum() { cat "$root/requirements.txt" "$root/$1" - <<<"$root" | cksum; }
wanted=$(checksum "$requirements")
is_current() { [ -x "$venv/bin/python3" ] && [ -f "$stamp" ] && [ "$(<"$stamp")" = "$wanted" ]; }
is_current && exit 0

fail() { echo "error: $*" >&2 && exit 1; }
# The first Python for which a condition holds.
find_python() {
  for python in python3 python3.15 python3.14; do
    "$python" -c "from sys import version_info as v; $1" 2>/dev/null && return
  done
  return 1
}
# The pins have wheels up to 3.15, so a later Python is the last resort.
if ! find_python 'import ensurepip, venv; raise SystemExit(not (3, 14) <= v < (3, 16))' &&
  ! find_python 'import ensurepip, venv; raise SystemExit(v < (3, 14))'; then
  find_python 'raise SystemExit(v < (3, 14))' || fail "smallvox needs Python 3.14 or newer, as python3 on PATH"
  fail "$("$python" -V) lacks its venv or ensurepip module; on Debian or Ubuntu, run: sudo apt install python3-venv"
fi

# Two first runs take turns, where the file system has locks.
exec 8>"$root/.venv.lock"
"$python" -c 'import contextlib, fcntl
with contextlib.suppress(OSError): fcntl.flock(8, fcntl.LOCK_EX)'
is_current && exit 0

echo "Installing packages into $venv. This happens once, and takes a minute." >&2
# An environment holds its own path, so one that was moved is made again, as is one that was never
# finished or whose Python is too old.
if ! "$venv/bin/python3" -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null ||
  [ "$(cat "$venv/.home" 2>/dev/null)" != "$root" ]; then
  python=$("$python" -c 'import sys; print(sys._base_executable)')
  "$python" -m venv --clear "$venv" >&2 || fail "$python couldn't make $venv; the cause is above"
fi
log=$venv/pip.log
if ! (cd "$root" && "$venv/bin/python3" -m pip install --disable-pip-version-check \
  --only-binary :all: -r requirements.txt -r "$requirements") >"$log" 2>&1; then
  missing=$(sed -n 's/.*No matching distribution found for \([^ ;]*\).*/\1/p' "$log" | head -n 1)
  # pip also says "no matching distribution" when it got no answer, so the network comes first.
  if grep -qE 'Retrying \(|Could not fetch URL|(Connection|Proxy|SSL|Timeout)Error|HTTP error' "$log"; then
    fail "the package index can't be reached; check the network, or pip's proxy and index settings (see $log)"
  elif [ -n "$missing" ]; then
    fail "the package index has no wheel of $missing for $("$venv/bin/python3" -V) on $(uname -sm);" \
      "put a 64-bit Python 3.14 or 3.15 first on PATH as python3, and remove $venv (see $log)"
  fi
  fail "pip couldn't install into $venv: $(tail -n 3 "$log") (see $log)"
fi
"$venv/bin/python3" -c 'import pathlib, site, sys
pathlib.Path(site.getsitepackages()[0], "smallvox.pth").write_text(sys.argv[1], "utf-8")' "$root/src"
printf '#!/usr/bin/env bash\nexec %q -P -m smallvox "$@"\n' "$venv/bin/python3" >"$venv/bin/smallvox"
chmod +x "$venv/bin/smallvox"
echo "$root" >"$venv/.home"
checksum requirements.txt >"$venv/.installed-requirements.txt"
echo "$wanted" >"$stamp"
