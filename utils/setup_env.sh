#!/usr/bin/env bash
# Makes .venv in a checkout, with the pinned packages. Does nothing if it is up to date.
# Usage: utils/setup_env.sh [REQUIREMENTS]   (a file in the checkout; default: requirements.txt)
set -euo pipefail
root=$(cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
requirements=${1:-requirements.txt}
venv=$root/.venv
stamp=$venv/.installed-${requirements//\//-}

# A directory from `smallvox init` uses the environment that smallvox is installed in.
[ -f "$root/pyproject.toml" ] || exit 0
wanted=$(cat "$root/pyproject.toml" "$root/requirements.txt" "$root/$requirements" - <<<"$root" | cksum)
is_current() { [ -x "$venv/bin/python3" ] && [ -f "$stamp" ] && [ "$(<"$stamp")" = "$wanted" ]; }
is_current && exit 0

for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
  [ -n "$python" ] || { echo "error: smallvox needs Python 3.11 or newer, as python3 on PATH" >&2 && exit 1; }
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
done
exec 8>"$root/.venv.lock"
"$python" -c 'import fcntl; fcntl.flock(8, fcntl.LOCK_EX)' # two first runs take turns
is_current && exit 0

echo "Installing packages into $venv. This happens once, and takes a minute." >&2
trap 'echo "error: setting up $venv failed (see above); it needs pip, venv and a package index" >&2' ERR
# An environment holds its own path, so one that was moved, or never finished, is made again.
if [ ! -x "$venv/bin/python3" ] || [ "$(cat "$venv/.home" 2>/dev/null)" != "$root" ]; then
  python=$("$python" -c 'import sys; print(sys._base_executable)')
  "$python" -m venv --clear "$venv"
fi
(cd "$root" && "$venv/bin/python3" -m pip install --quiet -r "$requirements" --editable .) >&2
echo "$root" >"$venv/.home"
echo "$wanted" >"$stamp"
