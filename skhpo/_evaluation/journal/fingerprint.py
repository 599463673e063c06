"""Digest data by its content, and other objects by what pickle would store, in any process alike.

Pickle's own bytes will not do: they depend on which equal objects happen to be the same object.
`format_1.py` builds on this encoding, so a change to it must leave that file's digests alone.
"""

import copyreg
import sys
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, MutableSequence, MutableSet
from hashlib import sha256
from inspect import isroutine
from io import IOBase
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from skhpo._evaluation.journal.packages import importable_source, installed_version, own_source

ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
BLOCK_BYTES = 1 << 24


class Fingerprint:
    """The digest of one value, and what it cannot vouch for.

    `needs_check` says that the value holds code of the user's own, or an object that cannot be
    read, so that an equal digest does not prove equal scores. `variables` holds, by name, the
    values that such code can see. They stay out of the digest, as some are only logs or counters.
    """

    def __init__(self) -> None:
        self.needs_check = False
        self.variables: dict[str, Any] = {}
        self._hash = sha256()
        self._open: dict[int, int] = {}  # objects being digested, which a cycle leads back to
        self._code_seen: dict[int, tuple[int, Any]] = {}

    @classmethod
    def of(cls, value: Any) -> Self:
        fingerprint = cls()
        fingerprint._add(value)
        fingerprint._code_seen.clear()
        return fingerprint

    @property
    def digest(self) -> bytes:
        return self._hash.digest()

    def _add(self, value: Any) -> None:
        if type(value) in ATOMS:
            self._text(repr(value))
        elif id(value) in self._open:
            self._text(f"cycle {self._open[id(value)]}")
        elif id(value) in self._code_seen:
            self._text(f"code {self._code_seen[id(value)][0]}")
        elif isinstance(value, type | FunctionType):
            self._code_seen[id(value)] = len(self._code_seen), value
            (self._class if isinstance(value, type) else self._function)(value)  # type: ignore[arg-type]
        else:
            self._open[id(value)] = len(self._open)
            try:
                self._object(value)
            except Exception:  # a lock or a connection, say: pickle's hooks may raise anything
                self.needs_check = True
            del self._open[id(value)]

    def _text(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def _each(self, tag: str, values: Iterable[Any]) -> None:
        values = list(values)
        self._text(f"{tag} {len(values)}")
        if set(map(type, values)).issubset(ATOMS):
            self._text(repr(values))
        else:
            for value in values:
                self._add(value)

    def _object(self, value: Any) -> None:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if kind in (list, tuple):
            self._each(kind.__name__, value)
        elif kind in (dict, MappingProxyType):
            self._each("dict", (part for item in value.items() for part in item))
        elif kind in (set, frozenset):  # their order differs between processes
            items = [self.of(item) for item in value]
            self.needs_check |= any(item.needs_check for item in items)
            self._each("set", sorted(item.digest for item in items))
        elif kind in (np.ndarray, np.memmap):
            self._array(value)
        elif sparse.issparse(value):
            rows = value.tocsr()
            self._each(kind.__name__, (rows.shape, rows.data, rows.indices, rows.indptr))
        elif package == "pandas" and (hasattr(value, "iloc") or hasattr(value, "nlevels")):
            self._pandas(value)
        elif package == "polars" and kind.__name__ in ("DataFrame", "Series"):
            self._polars(value)
        elif package == "pyarrow" and hasattr(value, "take"):
            self._arrow(value)
        elif kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars
            self._each("code", (value.co_code, value.co_exceptiontable, value.co_consts, names))
        elif kind is property:
            self._each("property", (value.fget, value.fset))
        elif isinstance(value, staticmethod | classmethod):
            self._add(value.__func__)
        elif isinstance(value, ModuleType):
            self._module(value)
        elif isinstance(value, IOBase | WeakKeyDictionary) and not hasattr(value, "getvalue"):
            self.needs_check = True  # a file or a cache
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
                self._hash.update(rows[start : start + step].tobytes())

    def _pandas(self, value: Any) -> None:
        self._add(type(value))
        self._attrs(getattr(value, "attrs", {}))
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
            elif hasattr(column.dtype, "pyarrow_dtype"):
                self._arrow_column(column)
            else:
                self._extension_column(column)

    def _attrs(self, attrs: dict[Any, Any]) -> None:
        self._add(attrs)

    def _arrow_column(self, column: Any) -> None:
        self._arrow(column.array.__arrow_array__())

    def _extension_column(self, column: Any) -> None:
        hashes = sys.modules["pandas"].util.hash_pandas_object(column, index=False)
        self._each("extension", (hashes.to_numpy(), np.asarray(column.isna())))

    def _polars(self, value: Any) -> None:
        self._add(type(value))
        for column in value.get_columns() if hasattr(value, "columns") else [value]:
            plain = column.dtype.is_numeric() and not column.null_count()
            values = column.to_numpy() if plain else column.to_list()
            self._each("column", (column.name, str(column.dtype), values))
            if "'ns'" in str(column.dtype) or "Time" in str(column.dtype):
                self._add(column.to_physical().to_list())  # Python's times end at microseconds

    def _arrow(self, value: Any) -> None:
        self._add(type(value))
        pyarrow = sys.modules["pyarrow"]
        table = pyarrow.table(value if hasattr(value, "schema") else {"": value}).combine_chunks()
        stream = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        self._hash.update(stream.getvalue())

    def _instance(self, value: Any) -> None:
        self._add(type(value))
        reduce = copyreg.dispatch_table.get(type(value))
        parts: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(parts, str):  # stored by name, like a built-in or a cached function
            module = getattr(value, "__module__", None) or "builtins"
            version = installed_version(module)
            self.needs_check |= version is None
            self._each("named", (parts, version or getattr(value, "__wrapped__", module)))
            return
        if len(parts) > 2 and type(parts[2]) is dict:
            parts = (*parts[:2], self._state(value, parts[2]), *parts[3:])
        self._each("state", (*parts[:3], *(list(items or ()) for items in parts[3:5])))

    def _state(self, value: Any, state: dict[str, Any]) -> dict[str, Any]:
        """An object's attributes, without those that differ from run to run to no effect."""
        module = next(kind.__module__ for kind in type(value).__mro__ if "__init__" in vars(kind))
        if module.startswith(("sklearn.", "imblearn.")) and "memory" in state:
            return state | {"memory": None}  # a cache, often in a new temporary folder
        if module.startswith("scipy.stats."):
            return state | {"_random_state": None}  # NumPy's global generator, or a copy of it
        return state

    def _class(self, kind: type) -> None:
        version = installed_version(kind.__module__)
        self._each("class", (kind.__qualname__, version and kind.__module__, version))
        if version is None:
            self._each("bases", kind.__bases__)
            self._own(kind.__module__, kind.__qualname__, vars(kind))

    def _function(self, function: FunctionType) -> None:
        module, code = function.__globals__.get("__name__"), function.__code__
        version = installed_version(module)
        if version and installed_version(function.__module__) and "<" not in function.__qualname__:
            self._each("function", (function.__module__, function.__qualname__, version))
            return
        # The user's function, or a library's wrapper around one.
        self._each("function", (code, function.__defaults__, function.__kwdefaults__))
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        enclosed = [(name, cell.cell_contents) for name, cell in cells if _is_filled(cell)]
        for name, value in (*enclosed, *vars(function).items()):
            self._text(name)
            if version is None and isinstance(value, MutableMapping | MutableSequence | MutableSet):
                self.variables[f"{function.__qualname__}.{name}"] = value
            else:
                self._add(value)
        if version is None:
            names, visible = set(_names_in(code)), function.__globals__
            self._own(module, str(module), {name: visible[name] for name in names & visible.keys()})
            for name in names - visible.keys():  # any of them may be imported inside the function
                if name[:1].isidentifier() and (source := importable_source(name)):
                    self.variables[f"import {name}"] = source

    def _module(self, module: ModuleType) -> None:
        version = installed_version(module.__name__)
        self._each("module", (module.__name__, version))
        if version is None:
            # Which of a package's modules are loaded varies, so they count as variables.
            inner = {n: v for n, v in vars(module).items() if isinstance(v, ModuleType)}
            self.variables |= {f"{module.__name__}.{n}": v for n, v in inner.items()}
            members = {n: v for n, v in vars(module).items() if n not in inner}
            self._own(module.__name__, module.__name__, members)

    def _own(self, module: str | None, owner: str, members: Mapping[str, Any]) -> None:
        """The source of a user's module, and the code among `members` as it is loaded now."""
        self.needs_check = True
        self._add(own_source(module))
        for name, member in sorted(members.items()):
            if isroutine(member) or isinstance(member, type | property | ModuleType):
                self._text(name)
                self._add(member)
            elif not name.startswith("__"):
                self.variables[f"{owner}.{name}"] = member


def _is_filled(cell: Any) -> bool:
    return not repr(cell).endswith(": empty>")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
