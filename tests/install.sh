# shellcheck shell=bash
# Sourced by tests/run: installs what the tests need, unless it is there, and puts it on PATH.

tools=$PWD/target/tools
export PATH=$PWD/tests/node_modules/.bin:$tools/venv/bin:$tools/conda/bin:$PATH
mkdir -p "$tools"

# once NAME FILE COMMAND...: runs the command unless it has succeeded with the file as it now is.
once() {
  local stamp=$tools/$1.installed file=$2
  shift 2
  cmp -s "$file" "$stamp" || { "$@" && cp "$file" "$stamp"; }
}

packages_from() { awk -v source="$1" '$1 == source { print $2 }' tests/tools.txt; }

install_debian() {
  local missing=() package as_root=()
  for package in $(packages_from debian); do
    dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_python() {
  python3 -m venv "$tools/venv" && "$tools/venv/bin/python" -m pip install --quiet -r tests/clients/python/requirements.txt
}

install_conda() {
  mapfile -t specs < <(packages_from conda-forge)
  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge "${specs[@]}"
}

install_debian
once node tests/package-lock.json npm ci --prefix tests --silent
once python tests/clients/python/requirements.txt install_python
if command -v micromamba >/dev/null; then
  once conda tests/tools.txt install_conda
else
  echo "micromamba is not installed, so the Helm chart's tests will be skipped" >&2
fi
