# shellcheck shell=bash
# Sourced by bin/start and bin/test. Written for bash 3.2, which macOS ships.

checkout=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
venv=$checkout/.venv
# Always `"$python" -m tool`: a console script's #! line breaks on a long path or a moved checkout.
python=$venv/bin/python
# Packages are installed uncompiled, and Python caches only the modules that we import.
unset PYTHONDONTWRITEBYTECODE

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "$*"
    exit 2
}

has() {
    command -v "$1" >/dev/null
}

is_recent_python() {
    "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

# pip is missing from an environment that uv made, and from one whose creation was interrupted.
has_usable_venv() {
    is_recent_python "$python" && [ -f "$venv/pyvenv.cfg" ] &&
        { "$python" -I -m pip --version || "$python" -I -m ensurepip; } >/dev/null 2>&1
}

# Arguments are Pythons to try before those on PATH.
create_venv() {
    local candidate without_venv=''
    for candidate in "$@" python3 python3.{11..20} python; do
        is_recent_python "$candidate" || continue
        if "$candidate" -I -c 'import ensurepip, venv' 2>/dev/null; then
            say "Creating $venv with $("$candidate" --version)."
            "$candidate" -I -m venv --clear "$venv" >&2 || fail "Could not create $venv. Fix the error above and try again."
            return
        fi
        without_venv=$candidate
    done
    if [ -n "$without_venv" ]; then
        fail "$(command -v "$without_venv") lacks the venv module. Install it (Debian, Ubuntu: apt install python3-venv)."
    fi
    fail "Python 3.11 or newer was not found on PATH. Install it and try again."
}

# A stamp is a copy of a requirement file, made once everything in it is installed.
stamp_of() {
    printf '%s' "$venv/installed-$1"
}

is_installed() {
    local file
    is_recent_python "$python" || return 1
    for file in "$@"; do
        cmp -s "$checkout/$file" "$(stamp_of "$file")" || return 1
    done
}

install_requirements() {
    local file options=()
    is_installed "$@" && return
    has_usable_venv || create_venv
    for file in "$@"; do
        rm -f "$(stamp_of "$file")"
        options+=(--requirement "$file")
    done
    say "Installing the packages in $*."
    (cd "$checkout" && "$python" -m pip install --quiet --no-compile --disable-pip-version-check "${options[@]}" >&2) ||
        fail "The packages could not be installed. Fix the error above and try again."
    for file in "$@"; do
        cp "$checkout/$file" "$(stamp_of "$file")"
    done
}
