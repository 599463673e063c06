"""Tell installed code, which a version identifies, from the user's own, which changes freely."""

import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

# Their versions can be trusted. A private package may be installed again under an old one.
RELEASED = frozenset(
    {"joblib", "lightgbm", "numpy", "pandas", "polars", "pyarrow", "scipy", "sklearn", "xgboost"}
)


def installed_version(module_name: str | None) -> str | None:
    """What identifies the code of the module's package; None if it is not an installed one."""
    package = (module_name or "").partition(".")[0]
    module = sys.modules.get(package)
    if package in RELEASED and module is not None:
        return str(module.__version__)
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if package in sys.stdlib_module_names and (file is None or file.startswith(sys.base_prefix)):
        return "standard library"
    if file is None or package == "__main__":
        return None
    if package == "skhpo" or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return f"{getattr(module, '__version__', '')} {_source_digest(Path(file))}"
    return None


@cache
def _source_digest(location: Path) -> str:
    root = location.parent if location.stem == "__init__" else location
    digest = sha256()
    for file in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
        digest.update(file.read_bytes())
    return digest.hexdigest()
