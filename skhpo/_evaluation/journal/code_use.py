"""Which outside names a piece of bytecode reads, and which it only writes to."""

import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD")
_STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR")
_SINKS = ("add", "append", "appendleft", "extend", "flush", "put", "write")


@dataclass
class Use:
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    imports: set[tuple[str, int]] = field(default_factory=set)  # module name, number of dots

    def only_writes(self, name: str) -> bool:
        """A log or a counter: its contents change as the search runs, but decide no score."""
        return name in self.written and name not in self.read


def use_of(*codes: CodeType) -> Use:
    use = Use()
    for code in codes:
        for part in _with_nested(code):
            _scan([i for i in dis.get_instructions(part) if i.opname != "EXTENDED_ARG"], use)
    return use


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _scan(instructions: list[dis.Instruction], use: Use) -> None:
    # In `counts[key] += 1` and `calls.append(x)`, the write begins where the name does.
    writes = {
        _start(instruction)
        for position, instruction in enumerate(instructions)
        if instruction.opname in _STORES or _is_sink_statement(instructions, position)
    } - {None}
    for position, instruction in enumerate(instructions):
        if instruction.opname in _LOADS:
            (use.written if _start(instruction) in writes else use.read).add(instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            use.read.add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            use.imports.add((instruction.argval, instructions[position - 2].argval))


def _is_sink_statement(instructions: list[dis.Instruction], position: int) -> bool:
    """A call such as `calls.append(x)`, whose value is thrown away."""
    method = instructions[position]
    if method.opname not in ("LOAD_ATTR", "LOAD_METHOD") or method.argval not in _SINKS:
        return False
    return any(i.opname == "POP_TOP" and _start(i) == _start(method) for i in instructions)


def _start(instruction: dis.Instruction) -> tuple[int | None, int] | None:
    positions = instruction.positions
    if positions is None or positions.col_offset is None:
        return None
    return positions.lineno, positions.col_offset
