"""One context as text: the loop nest that its counters, inputs, ops and outputs stand for."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pir.graph.blueprint import Line
from tungsten.netlist import Access, Context, Counter, Input, Op, Operand, Output, Port, Tap
from tungsten.ops import FLOAT, OPS


class _Statement(NamedTuple):
    text: str
    defines: Iterable[Operand | None] = ()
    uses: Iterable[Operand | None] = ()
    origin: Op | Tap | None = None  # if it has a source line of its own


def link_text(link: int) -> str:
    return f"go{link}"


def port_text(port: Port) -> str:
    """A link's name, followed by which of its sinks is meant if that is not the first."""
    return link_text(port.link) + (f".{port.sink}" if port.sink else "")


def context_listing(context: Context, depth: int = 0) -> list[Line]:
    """A heading at `depth`, and the context's nest below it. Links count as names."""
    lines: list[Line] = []

    def add(level: int, statements: Iterable[_Statement]) -> None:
        for text, defines, uses, origin in statements:
            place = origin if origin is not None and origin.line else context
            lines.append(
                Line(
                    text=text,
                    depth=depth + 1 + level,
                    file=place.file,
                    line=place.line,
                    defines=_names(defines),
                    uses=_names(uses),
                )
            )

    add(-1, [_Statement(f"context {context.name}: {context.role}")])
    add(0, _opening(context, 0))
    for level, counter in enumerate(context.counters, 1):
        add(level - 1, [_counter(counter)])
        add(level, _opening(context, level))
    innermost = len(context.counters)
    add(innermost, [*_body(context), *_closing(context, innermost)])
    if lines[-1].depth == depth + innermost:
        add(innermost, [_Statement("pass")])
    for level in reversed(range(innermost)):
        add(level, _closing(context, level))
    return lines


def _names(operands: Iterable[Operand | None]) -> list[str]:
    return list(dict.fromkeys(name for name in operands if isinstance(name, str)))


def _opening(context: Context, level: int) -> Iterator[_Statement]:
    for carry in context.carries:
        if carry.level == level:
            text = f"carry {carry.register} from {_word(carry.init)}"
            yield _Statement(text, [carry.register], [carry.init])
    yield from (_input(taken) for taken in context.inputs if taken.level == level)


def _body(context: Context) -> Iterator[_Statement]:
    yield from map(_op, context.ops)
    if context.access is not None:
        yield _access(context.access)
    for guard in context.guards:
        options = _options(level=(guard.level, 0), party=(guard.party, 0))
        yield _Statement(f"guard {guard.kind} shadow{guard.shadow}{options}")


def _closing(context: Context, level: int) -> Iterator[_Statement]:
    yield from (_tap(tap) for tap in context.taps if tap.level == level)
    yield from (_output(sent) for sent in context.outputs if sent.level == level)
    if level == len(context.counters):
        for carry in context.carries:
            text = f"next {carry.register} = {_word(carry.next)}"
            yield _Statement(text, [carry.register], [carry.next])


def _word(operand: Operand) -> str:
    """Words have no type, so one that is far from zero either way is shown in hexadecimal."""
    if isinstance(operand, str):
        return operand
    signed = operand - (1 << 32) if operand >= 1 << 31 else operand
    return str(signed) if abs(signed) <= 1 << 24 else f"0x{operand:08x}"


def _float(operand: Operand) -> str:
    """The shortest decimal that gives these bits back."""
    if isinstance(operand, str):
        return operand
    bits = struct.pack("<I", operand)
    (value,) = struct.unpack("<f", bits)
    for digits in range(1, 10):
        short = float(f"{value:.{digits}g}")
        if abs(short) < 3.40282356e38 and struct.pack("<f", short) == bits:
            return repr(short)
    return repr(value)


def _guard(enable: Operand) -> str:
    return "" if enable == 1 else f" if {_word(enable)}"


def _options(**options: tuple[object, object]) -> str:
    """Each option, given as (value, default), that is not at its default."""
    return "".join(
        f" {name}" if value is True else f" {name}={value}"
        for name, (value, default) in options.items()
        if value != default
    )


def _counter(counter: Counter) -> _Statement:
    stop = "..." if counter.stop is None else _word(counter.stop)
    step = "" if counter.step == 1 else f", {_word(counter.step)}"
    text = f"for {counter.index or '_'} in range({_word(counter.start)}, {stop}{step})"
    text += _options(
        lanes=(counter.lanes, 1),
        skip=(counter.skip, 0),
        stride=(counter.stride, counter.lanes),
        first=(counter.first, None),
    )
    if counter.proceed != 1:
        text += f" while {_word(counter.proceed)}"
    uses = [counter.start, counter.stop, counter.step, counter.enable, counter.proceed]
    return _Statement(f"{text}{_guard(counter.enable)}:", [counter.index, counter.first], uses)


def _input(taken: Input) -> _Statement:
    port = port_text(taken.port)
    text = f"wait {port}" if taken.register is None else f"{taken.register} = take {port}"
    if taken.init is not None:
        text += f" from {_word(taken.init)}"
    uses = [link_text(taken.port.link), taken.init, taken.enable]
    return _Statement(text + _guard(taken.enable), [taken.register], uses)


def _output(sent: Output) -> _Statement:
    link = link_text(sent.link)
    text = f"send {link}" + ("" if sent.value == 1 else f", {_word(sent.value)}")
    return _Statement(text + _guard(sent.enable), [link], [sent.value, sent.enable])


def _op(op: Op) -> _Statement:
    takes_floats = FLOAT in OPS[op.opcode].operands
    args = ", ".join(map(_float if takes_floats else _word, op.args))
    part = f" part={op.part.opcode} stages={op.part.stages}" if op.part else ""
    return _Statement(f"{op.result} = {op.opcode} {args}{part}", [op.result], op.args, op)


def _access(access: Access) -> _Statement:
    receives = access.kind in ("read", "pop", "peek")
    link = None if access.link is None else link_text(access.link)
    if access.queue is not None:
        text = f"{access.kind} queue{access.queue}"
    else:
        text = f"{access.kind} {link or 'sram'}[{_word(access.address)}]"
    if access.data is not None:
        text = f"{access.data} = {text}" if receives else f"{text}, {_word(access.data)}"
    text += _options(
        lanes=(access.lanes, 1),
        dense=(access.dense, False),
        masked=(access.masked, False),
        base=(access.base, 0),
        size=(access.size, 1),
        buffers=(access.buffers, 1),
        buffer_level=(access.buffer_level, 0),
    )
    defines = [access.data if receives else link]
    uses = [access.address, None if receives else access.data, access.enable]
    return _Statement(text + _guard(access.enable), defines, uses)


def _tap(tap: Tap) -> _Statement:
    text = f"tap {tap.kind}({', '.join(map(_word, tap.values))})"
    text += _options(
        limit=(tap.limit, None),
        dense=(tap.dense, False),
        site=(tap.site, None),
        piece=(tap.piece, 0),
    )
    return _Statement(text + _guard(tap.enable), uses=[*tap.values, tap.enable], origin=tap)
