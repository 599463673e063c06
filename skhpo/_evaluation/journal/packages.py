"""Tell installed code, which a version identifies, from the user's own, which changes freely."""

import ast
import sys
import sysconfig
from functools import cache
from hashlib import sha256
from os.path import isfile
from pathlib import Path

STANDARD_LIBRARY = sysconfig.get_path("stdlib")
# Their versions can be trusted. A private package may be installed again under an old one.
RELEASED = frozenset(
    {"joblib", "lightgbm", "numpy", "pandas", "polars", "pyarrow", "scipy", "sklearn", "xgboost"}
)


def installed_version(module_name: str | None) -> str | None:
    """What identifies the code of the module's package; None if it is not an installed one."""
    package = (module_name or "").partition(".")[0]
    module = sys.modules.get(package)
    if package == "skhpo" or package.startswith("_cython_"):
        return package  # `keys.SCORES_VERSION` stands for skhpo; Cython's types come with a package
    if package in RELEASED and module is not None:
        return str(module.__version__)
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if package in sys.stdlib_module_names and (file is None or file.startswith(sys.base_prefix)):
        return "standard library"
    if file and package != "__main__" and _is_installed(file):
        return f"{getattr(module, '__version__', '')} {_package_digest(Path(file))}"
    return None


def own_source(module_name: str | None) -> str | None:
    """A digest of a whole module of the user's, without its comments and layout.

    The running script is left out: it also holds the search's options, such as `n_iter`.
    """
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    if module_name in ("__main__", "__mp_main__") or not file or not Path(file).is_file():
        return None
    return _source_digest(Path(file).read_bytes())


def importable_source(name: str) -> str | None:
    """Like `own_source`, for the module that `name` would import, without importing it."""
    for folder in sys.path:
        if not _is_installed(folder) and not folder.startswith(STANDARD_LIBRARY):
            for ending in (".py", "/__init__.py"):
                if isfile(file := Path(folder, name.replace(".", "/") + ending)):
                    return _source_digest(file.read_bytes())
    return None


def _is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


@cache
def _source_digest(source: bytes) -> str:
    try:
        return sha256(ast.dump(ast.parse(source)).encode()).hexdigest()
    except SyntaxError, ValueError:  # a compiled module
        return sha256(source).hexdigest()


@cache
def _package_digest(location: Path) -> str:
    root = location.parent if location.stem == "__init__" else location
    digest = sha256()
    for file in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
        digest.update(file.read_bytes())
    return digest.hexdigest()
