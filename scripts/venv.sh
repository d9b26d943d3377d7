# Sourced by the other scripts: `use_venv EXTRAS` puts clustergen on the PATH, in ./.venv.
# shellcheck shell=sh
use_venv() {
    if [ ! -x .venv/bin/python ]; then
        for python in python3 python3.14 python3.13 python3.12 python3.11 ''; do
            [ -n "$python" ] || { echo "clustergen needs Python 3.11 or newer" >&2; exit 1; }
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        "$python" -m venv .venv >&2 || {
            rm -rf .venv
            echo "Python's venv module is missing; on Debian: apt-get install python3-venv" >&2
            exit 1
        }
    fi
    if ! cmp -s pyproject.toml ".venv/installed-$1"; then
        echo "installing into .venv" >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${1:+[$1]}" >&2
        cp pyproject.toml ".venv/installed-$1"
    fi
    PATH="$PWD/.venv/bin:$PATH"
}
