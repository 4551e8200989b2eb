# Sourced by the other tools: moves to the project's root, and makes its virtual environments.
set -euo pipefail
# Packages are installed uncompiled, so without stored bytecode every process would compile its imports anew.
unset PYTHONDONTWRITEBYTECODE
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Usage: install_main EXTRAS
install_main() {
    [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
    install_into .venv --editable ".[$1]"
}

# Usage: install_into ENVIRONMENT ARGUMENT... With uv, which unpacks torch's gigabytes in half of pip's time.
install_into() {
    [ -x "$1/bin/uv" ] || "$1/bin/python" -m pip install --quiet uv
    "$1/bin/uv" pip install --quiet --python "$1/bin/python" "${@:2}"
}

# The one k2 wheel that we can name without knowing a torch build is for x86-64 Linux and Python 3.11.
k2_python() {
    [ "$(uname -sm)" = "Linux x86_64" ] || return 1
    # pyenv hides every version that .python-version does not name.
    PYENV_VERSION=3.11 python3.11 -c 'import sys; print(sys.executable)' 2>/dev/null
}

install_k2() {
    [ -x .venv-k2/bin/python ] || "$(k2_python)" -m venv .venv-k2
    local pip=(.venv-k2/bin/python -m pip) wheels=.venv-k2/wheels
    if ! "${pip[@]}" show --quiet k2 2>/dev/null; then
        # The wheel's tag is malformed: its hash stops pip picking the 3.9 build, and a new name lets it install.
        "${pip[@]}" download --quiet --no-deps --dest "$wheels" --requirement tools/k2-requirement.txt
        mv "$wheels/k2-1.23.4-py3.11-none-any.whl" "$wheels/k2-1.23.4-cp311-none-any.whl"
        install_into .venv-k2 "$wheels/k2-1.23.4-cp311-none-any.whl" 'numpy<2'
        rm -r "$wheels"
    fi
    install_into .venv-k2 --editable '.[test]' 'numpy<2'
    .venv-k2/bin/python -c 'import k2'
}

# Kaldi's and OpenFst's programs are the peers of the benchmarks, and load our FSTs in the tests.
install_kaldi() {
    [ ! -x .bench/kaldi/bin/gmm-info ] || return 0
    local conda
    conda=$(command -v micromamba mamba conda | head -1) || true
    [ -n "$conda" ] || { echo "Installing Kaldi needs micromamba, mamba or conda" >&2; return 1; }
    "$conda" create --yes --quiet --prefix "$PWD/.bench/kaldi" --channel conda-forge 'kaldi=5.5.1172=cpu*'
}

# Usage: install_debian PROGRAM PACKAGE... Does nothing if PROGRAM is there, or this is not Debian.
install_debian() {
    if command -v "$1" >/dev/null || ! command -v apt-get >/dev/null; then return 0; fi
    local as_root
    as_root=$([ "$(id -u)" = 0 ] || echo "sudo -n")
    { $as_root apt-get update -qq && $as_root apt-get install -qq -y "${@:2}"; } >/dev/null || echo "Could not install ${*:2}"
}

# Kernels are cached apart, because this environment has another major version of NumPy.
in_k2() {
    NUMBA_CACHE_DIR=.venv-k2/numba .venv-k2/bin/python "$@"
}
