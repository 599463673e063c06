"""Digest data, objects and the code behind them, alike in every process."""

import copyreg
import sys
import threading
from collections.abc import Iterable
from hashlib import sha256
from importlib import import_module
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from skhpo._evaluation.journal.code_use import Use, use_of
from skhpo._evaluation.journal.packages import installed_version

ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
LOCKS = (type(threading.Lock()), type(threading.RLock()))
BLOCK_BYTES = 1 << 24


def fingerprint(value: Any, name: str) -> bytes:
    """`name` says in an error what could not be fingerprinted."""
    hasher = _Hasher()
    try:
        hasher.add(value)
    except (TypeError, RecursionError, NotImplementedError, RuntimeError) as error:
        trail = " > ".join(hasher.trail)
        raise TypeError(
            f"The journal cannot fingerprint {name} ({trail}: {error}), so it could not tell a "
            "stale score from a valid one. Create that object inside fit, or set journal=None."
        ) from error
    return hasher.digest.digest()


class _Hasher:
    def __init__(self) -> None:
        self.digest = sha256()
        self.trail: list[str] = []
        self._open: dict[int, int] = {}  # objects being digested, which a cycle leads back to
        self._code_seen: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> None:
        if type(value) in ATOMS:
            self._text(repr(value))
        elif id(value) in self._open:
            self._text(f"cycle {self._open[id(value)]}")
        elif id(value) in self._code_seen:
            self._text(f"code {self._code_seen[id(value)][0]}")
        elif isinstance(value, type | FunctionType):
            self._code_seen[id(value)] = len(self._code_seen), value
            self.trail.append(value.__qualname__)
            (self._class if isinstance(value, type) else self._function)(value)  # type: ignore[arg-type]
            self.trail.pop()
        else:
            self._open[id(value)] = len(self._open)
            self.trail.append(type(value).__name__)
            self._container(value)
            self.trail.pop()
            del self._open[id(value)]

    def _text(self, text: str) -> None:
        self.digest.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def _each(self, tag: str, values: Iterable[Any]) -> None:
        values = list(values)
        self._text(f"{tag} {len(values)}")
        if set(map(type, values)).issubset(ATOMS):
            self._text(repr(values))
        else:
            for value in values:
                self.add(value)

    def _container(self, value: Any) -> None:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if kind in (list, tuple):
            self._each(kind.__name__, value)
        elif kind in (dict, MappingProxyType):
            self._each("dict", (part for item in value.items() for part in item))
        elif kind in (set, frozenset):  # their order differs between processes
            self._each("set", sorted(fingerprint(item, "a set") for item in value))
        elif kind in (np.ndarray, np.memmap):
            self._array(value)
        elif sparse.issparse(value):
            rows = value.tocsr()
            self._each(kind.__name__, (rows.shape, rows.data, rows.indices, rows.indptr))
        elif package == "pandas" and (hasattr(value, "iloc") or hasattr(value, "nlevels")):
            self._pandas(value)
        elif package == "polars" and kind.__name__ in ("DataFrame", "Series"):
            self._polars(value)
        elif kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars
            self._each("code", (value.co_code, value.co_exceptiontable, value.co_consts, names))
        elif kind is property:
            self._each("property", (value.fget, value.fset))
        elif isinstance(value, ModuleType):
            self._module(value, None)
        elif kind in LOCKS or value is sys.stdout or value is sys.stderr:
            self._text("decides no score")
        else:
            self._instance(value)

    def _array(self, array: Any) -> None:
        self._text(f"array {array.dtype} {array.shape}")
        if array.dtype.names:  # the padding between fields holds garbage
            self._each("fields", (array[name] for name in array.dtype.names))
        elif array.dtype.hasobject:
            self._each("objects", array.ravel().tolist())
        elif array.size:
            rows = np.atleast_1d(array)
            step = max(1, BLOCK_BYTES * len(rows) // max(rows.nbytes, 1))
            for start in range(0, len(rows), step):
                self.digest.update(rows[start : start + step].tobytes())

    def _pandas(self, value: Any) -> None:
        self.add(type(value))
        if hasattr(value, "columns"):
            self._each("frame", (value.index, value.columns))
            columns = [column for _, column in value.items()]
        elif hasattr(value, "iloc"):
            self._each("series", (value.index, value.name))
            columns = [value]
        else:
            self._each("index", (list(value.names), getattr(value, "freqstr", None)))
            columns = [value.get_level_values(level) for level in range(value.nlevels)]
        for column in columns:
            self._text(str(column.dtype))
            if column.dtype == "category":
                codes = column.array.codes
                self._each("category", (column.dtype.categories, column.dtype.ordered, codes))
            elif isinstance(column.dtype, np.dtype):
                self._array(column.to_numpy())
            else:
                hashes = sys.modules["pandas"].util.hash_pandas_object(column, index=False)
                self._each("extension", (hashes.to_numpy(), np.asarray(column.isna())))

    def _polars(self, value: Any) -> None:
        self.add(type(value))
        for column in value.get_columns() if hasattr(value, "columns") else [value]:
            plain = column.dtype.is_numeric() and not column.null_count()
            values = column.to_numpy() if plain else column.to_list()
            self._each("column", (column.name, str(column.dtype), values))

    def _instance(self, value: Any) -> None:
        """What pickle would store, and the code of the class."""
        self.add(type(value))
        if isinstance(value, staticmethod | classmethod):
            self.add(value.__func__)
            return
        reduce = copyreg.dispatch_table.get(type(value))
        parts: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(parts, str):  # stored by name, like a built-in or a cached function
            version = installed_version(getattr(value, "__module__", None) or "builtins")
            if version is None and not hasattr(value, "__wrapped__"):
                raise TypeError(f"{parts} is compiled code outside any installed package")
            self._each("named", (parts, version or value.__wrapped__))
        else:
            self._each("state", (*parts[:3], *(list(items or ()) for items in parts[3:5])))

    def _class(self, kind: type) -> None:
        version = installed_version(kind.__module__)
        self._each("class", (kind.__qualname__, version and kind.__module__, version))
        if version is None:
            members = {
                name: member
                for name, member in sorted(vars(kind).items())
                if isinstance(member, FunctionType) or not _is_bookkeeping(name)
            }
            use = use_of(*(code for member in members.values() for code in _codes(member)))
            self._each("bases", kind.__bases__)
            self._named(members, use)

    def _function(self, function: FunctionType) -> None:
        version = installed_version(function.__globals__.get("__name__"))
        code = function.__code__
        if version and installed_version(function.__module__) and "<" not in function.__qualname__:
            self._each("function", (function.__module__, function.__qualname__, version))
            return
        # The user's function, or a library's wrapper around one.
        use = use_of(code)
        self._each("function", (code, function.__defaults__, function.__kwdefaults__))
        self._named(_closure(function), use)
        self._named(vars(function), use)
        if version is None:
            used = sorted((use.read | use.written) & function.__globals__.keys())
            self._named({name: function.__globals__[name] for name in used}, use)
            for name, dots in sorted(use.imports):
                self._import("." * dots + name, function.__globals__.get("__package__"), use)

    def _import(self, name: str, package: str | None, use: Use) -> None:
        try:
            self._module(import_module(name, package), use)
        except ImportError:
            self._text(f"no module {name}")

    def _module(self, module: ModuleType, use: Use | None) -> None:
        version = installed_version(module.__name__)
        self._each("module", (module.__name__, version))
        if version is None:
            names = vars(module).keys() & use.read if use else vars(module).keys()
            members = {n: vars(module)[n] for n in sorted(names) if not _is_bookkeeping(n)}
            self._named(members, use or Use())

    def _named(self, values: dict[str, Any], use: Use) -> None:
        for name, value in values.items():
            if use.only_writes(name) and not callable(value):
                continue
            self._text(name)
            self.trail.append(name)
            if isinstance(value, ModuleType) and id(value) not in self._open:
                self._open[id(value)] = len(self._open)
                self._module(value, use)
                del self._open[id(value)]
            else:
                self.add(value)
            self.trail.pop()


def _is_bookkeeping(name: str) -> bool:
    return name == "_abc_impl" or (name.startswith("__") and name.endswith("__"))


def _closure(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells if "empty" not in repr(cell)}


def _codes(member: Any) -> Iterable[CodeType]:
    while member is not None:
        if isinstance(member, FunctionType):
            yield member.__code__
        member = getattr(member, "__wrapped__", None)
