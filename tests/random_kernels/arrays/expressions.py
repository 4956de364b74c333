"""Array expressions of a wanted shape, as text. NumPy later weeds out those that are invalid."""

from dataclasses import dataclass, field, replace
from math import prod
from random import Random
from typing import NamedTuple

SIZES = 1, 2, 3, 3, 4, 5, 7, 16, 17, 19, 33
MOST_SMALL = 3  # of the run-time integers that serve as offsets and lengths


class Open(NamedTuple):
    """A length that only the run knows."""

    text: str
    most: int

    def __str__(self):
        return self.text


def most(length):
    return length.most if isinstance(length, Open) else length


def is_fixed(shape):
    return not any(isinstance(length, Open) for length in shape)


@dataclass
class Scope:
    rng: Random
    arrays: dict[str, tuple[int, ...]] = field(default_factory=dict)
    smalls: list[str] = field(default_factory=list)  # from 0 to MOST_SMALL

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, share):
        return self.rng.random() < share

    def inside(self, *smalls):
        return replace(self, arrays=dict(self.arrays), smalls=[*self.smalls, *smalls])

    def length(self, may_be_open=True):
        if may_be_open and self.chance(0.2):
            extra = self.pick(0, 1, 1, 2, 15)
            return Open(f"{self.pick(*self.smalls)} + {extra}".removesuffix(" + 0"), extra + 3)
        return self.pick(*SIZES)

    def shape(self, may_be_open=True):
        while True:
            shape = tuple(self.length(may_be_open) for _ in range(self.pick(1, 1, 2, 2, 2, 3)))
            if prod(map(most, shape)) <= 250:
                return shape


def _slice(s, size, length):
    spare = size - most(length)
    if spare >= MOST_SMALL and s.chance(0.3):
        start = s.pick(*s.smalls)
        return f"{start} : {start} + {length}"
    if isinstance(length, Open):
        start = s.rng.randint(0, spare)
        return s.pick(f": {length}", f"{start} : {start} + {length}", f"{size} - ({length}) :")
    step = s.pick(*(n for n in (1, 1, 1, 2, 3) if (length - 1) * n < size))
    start = s.rng.randrange(size - (length - 1) * step)
    end = start + (length - 1) * step
    if s.chance(0.2):
        return f"{end} : {start - 1 if start else ''} : {-step}"
    stop = s.pick("", size + 5) if end + step >= size else s.pick(end + 1, end + 1 - size)
    return f"{start or ''} : {stop} : {step if step > 1 else ''}"


def _index(s, size):
    return (
        s.pick(*s.smalls) if size > MOST_SMALL and s.chance(0.4) else s.rng.randrange(-size, size)
    )


def view(s, shape, name=None):
    """A part of a named array, or None if none is large enough."""
    for _ in range(30):
        text = name or s.pick(*s.arrays)
        sizes = s.arrays[text]
        if sizes == shape and s.chance(0.5):
            return text
        if text.startswith("a") and s.chance(0.25):  # an argument, so a reshape is a view
            rows = s.pick(*(n for n in range(1, 20) if prod(sizes) % n == 0))
            text, sizes = f"{text}.reshape({rows}, -1)", (rows, prod(sizes) // rows)
        if len(sizes) < len(shape):
            continue
        axes = s.rng.sample(range(len(sizes)), len(shape))
        axes = sorted(axes) if s.chance(0.6) else axes
        kept = dict(zip(axes, shape, strict=True))
        if all(most(length) <= sizes[axis] for axis, length in kept.items()):
            parts = [
                _slice(s, n, kept[k]) if k in kept else _index(s, n) for k, n in enumerate(sizes)
            ]
            order = tuple(map(sorted(axes).index, axes))
            turn = "" if axes == sorted(axes) else ".T" if order == (1, 0) else f".transpose{order}"
            return f"{text}[{', '.join(map(str, parts))}]{turn}"
    return None


def _leaf(s, shape):
    if found := view(s, shape):
        return found
    sizes = tuple(map(most, shape))
    name, cuts = s.pick(*s.arrays), ", ".join(f": {length}" for length in shape)
    times = -(-prod(sizes) // prod(s.arrays[name]))
    source = s.pick(f"np.tile({name}.ravel(), {times})", f"np.arange({prod(sizes)}) % 5")
    return f"({source})[: {prod(sizes)}].reshape{sizes}[{cuts}]"


def operand(s, shape, depth):
    """Something that broadcasts to the shape."""
    if s.chance(0.25):
        return s.pick("1", "2", "3", "0.5", "h", s.pick(*s.smalls), array(s, (), depth))
    if s.chance(0.3):
        shape = tuple(1 if s.chance(0.4) else n for n in shape[s.rng.randrange(len(shape) + 1) :])
    return array(s, shape, depth)


def condition(s, shape, depth):
    return f"({array(s, shape, depth)} {s.pick('<', '>', '>=', '!=')} {operand(s, shape, depth)})"


def indices(s, shape, size):
    return f"({array(s, shape, 1)}.astype(np.int32) % {size})"


def array(s, shape, depth):
    if depth <= 0 or s.chance(0.15) or prod(map(most, shape)) > 1500:
        return _leaf(s, shape)
    makers = [_elementwise] * 3 + [_reduced, _product]
    makers += [_rearranged, _rearranged, _gathered] if shape and is_fixed(shape) else []
    return s.pick(*makers)(s, shape, depth - 1)


def _elementwise(s, shape, depth):
    a, b = array(s, shape, depth), operand(s, shape, depth)
    first, second = s.pick((a, b), (b, a))
    return s.pick(
        *(f"({first} {sign} {second})" for sign in ("+", "+", "-", "-", "*", "*", "&", "^")),
        *(f"np.{name}({first}, {second})" for name in ("minimum", "maximum")),
        *(f"({a} {sign} {s.pick(2, 3, -4)})" for sign in ("//", "%")),
        *[f"np.where({condition(s, shape, depth)}, {first}, {second})"] * 2,
        s.pick(f"(-{a})", f"abs({a})", f"(({a} + 0) ** 2)", f"({a} / 2)", f"np.clip({a}, -2, {b})"),
        f"{a}.astype({s.pick('np.int32', 'np.float32', 'float', 'np.int16')})",
        condition(s, shape, depth),
    )


def _with(shape, axis, *lengths):
    return (*shape[:axis], *lengths, *shape[axis:])


def _reduced(s, shape, depth):
    axis, name = s.rng.randint(0, len(shape)), s.pick("sum", "sum", "max", "min", "argmax", "any")
    if s.chance(0.15) and not shape:
        inner = s.shape(may_be_open=False)
        return f"({array(s, inner, depth)})[{condition(s, inner, 0)}].sum()"
    if s.chance(0.2) and name != "argmax":
        a = array(s, _with(shape, axis, s.length(), s.pick(2, 3)), depth)
        return f"np.{name}({a}, axis={axis, axis + 1})"
    if 1 in shape and s.chance(0.7):
        axis = shape.index(1)
        a = array(s, (*shape[:axis], s.length(), *shape[axis + 1 :]), depth)
        return f"{a}.{name}({axis}, keepdims=True)"
    return f"{array(s, _with(shape, axis, s.length()), depth)}.{name}({axis})"


def _product(s, shape, depth):
    inner = s.length()
    if len(shape) > 2 or s.chance(0.3):
        kept = dict(zip("ijklmnop", shape, strict=False))
        sides = {label: s.pick({0}, {1}, {0, 1}) for label in kept} | {"z": {0, 1}}
        labels = [[x for x in sides if side in sides[x]] for side in (0, 1)]
        labels = ["".join(s.rng.sample(own, len(own))) for own in labels]
        a, b = (array(s, tuple(kept.get(x, inner) for x in own), depth) for own in labels)
        return f"np.einsum('{','.join(labels)}->{''.join(kept)}', {a}, {b})"
    cut = 1 if len(shape) == 2 else s.rng.randint(0, len(shape))
    a, b = array(s, (*shape[:cut], inner), depth), array(s, (inner, *shape[cut:]), depth)
    return s.pick(f"({a} @ {b})", f"np.dot({a}, {b})")


def _rearranged(s, shape, depth):
    axis = s.rng.randrange(len(shape))
    size, cut = shape[axis], s.rng.randrange(shape[axis])

    def sized(length=size):
        return array(s, (*shape[:axis], length, *shape[axis + 1 :]), depth)

    def padded():
        widths = [(cut // 2, cut - cut // 2) if k == axis else (0, 0) for k in range(len(shape))]
        mode = s.pick("constant", "constant", "edge", "wrap", "reflect")
        return f"np.pad({sized(size - cut)}, {widths}, '{mode}')"

    def windows():
        a = f"np.lib.stride_tricks.sliding_window_view({sized(size + 2)}, 3, {axis})"
        return s.pick(f"{a}.sum(-1)", f"{a}.max(-1)", f"{a}[..., 1]")

    return s.pick(
        lambda: f"np.concatenate([{sized(size - cut)}, {sized(cut) if cut else ''}], {axis})",
        lambda: f"np.roll({sized()}, {s.pick(1, -2, *s.smalls)}, {axis})",
        lambda: f"np.flip({sized()}, {axis})",
        lambda: f"np.cumsum({sized()}, {axis})",
        lambda: f"np.diff({sized(size + 1)}, axis={axis})",
        lambda: f"np.repeat({sized(1)}, {size}, {axis})",
        lambda: f"{array(s, tuple(s.rng.sample(shape, len(shape))), depth)}.reshape{shape}",
        lambda: f"{array(s, shape[::-1], depth)}.T",
        lambda: f"np.{s.pick('triu', 'tril')}({sized()}, 1)" if shape[1:] else f"{sized()}.copy()",
        padded,
        windows,
    )()


def _gathered(s, shape, depth):
    axis, size = s.rng.randrange(len(shape)), s.length(may_be_open=False)
    a = array(s, (*shape[:axis], size, *shape[axis + 1 :]), depth)
    return f"{a}[{':, ' * axis}{indices(s, shape[axis : axis + 1], size)}]"
