"""Attaches each trace, print and check to a context that already has its values, if one does."""

from collections import defaultdict

from pir.graph.analysis.scopes import Place, Scopes
from pir.graph.blueprint import TapSite
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Watch, streamed
from pir.graph.program.nodes import Assert, Bounds, Carry, Load, Message, Op, Tap, Trace, Value
from pir.passes.contexts.access_contexts import bounds_site
from pir.passes.state import ContextState


def watched_values(tap: Tap) -> list[Value]:
    return streamed([*_values(tap), tap.enable])


def may_be_held_up(scopes: Scopes) -> bool:
    """With FIFOs, later work may block for ever, so a tap must not wait with it."""
    return any(memory.space == "fifo" for memory in scopes.accesses)


def values_that_may_travel(tap: Tap, scopes: Scopes) -> list[Value]:
    """The values that may have to be sent to a context made for this tap."""
    values, place = watched_values(tap), scopes.places[tap]
    together = tap.enable is not None or isinstance(tap, Assert)
    if (together and len(values) > 1) or place.daemon:
        return values
    return [v for v in values if not isinstance(v, Op) or scopes.places[v][:2] != place[:2]]


def _values(tap: Tap) -> list[Value]:
    if isinstance(tap, Bounds):
        return [tap.value]
    assert isinstance(tap, Message)
    return [tap.condition, *tap.values] if isinstance(tap, Assert) else tap.values


def attach_taps(state: ContextState) -> None:
    graph = state.graph
    finder = _HostFinder(graph)
    sites: dict[object, int] = {}  # copies of a loop share their taps' sites
    for tap, place in list(graph.scopes.places.items()):
        if isinstance(tap, Tap):
            key = tap.order, isinstance(tap, Bounds) and tap.axis
            if key not in sites:
                sites[key] = _site(tap, state)
            for watch in _watches(tap, sites[key], len(place.loops)):
                finder.host(watch, place).watches.append(watch)


def _site(tap: Tap, state: ContextState) -> int:
    if isinstance(tap, Bounds):
        what = "slice bound" if tap.limit > tap.memory.shape[tap.axis] else "index"
        return bounds_site(state.source, tap.memory, tap.axis, tap.loc, what)
    assert isinstance(tap, Message)
    site = TapSite(kind="print", file=tap.loc.file, line=tap.loc.line)
    site.template, site.types = tap.template, list(tap.types)
    if isinstance(tap, Assert):
        site.kind = "assert"
    else:
        site.pieces = max(1, len(tap.values))
    if isinstance(tap, Trace):
        site.kind, site.key, site.buffer_size = tap.entry, tap.key, tap.buffer_size
    state.source.sites.append(site)
    return len(state.source.sites) - 1


def _watches(tap: Tap, site: int, level: int) -> list[Watch]:
    values, shared = _values(tap), (tap.enable, tap.loc)
    if isinstance(tap, Bounds):
        return [Watch("bounds", site, level, values, *shared, limit=tap.limit, order=tap.order)]
    if isinstance(tap, Assert):
        return [Watch("assert", site, level, values, *shared, order=tap.order)]
    limit = tap.buffer_size if isinstance(tap, Trace) else None
    return [
        Watch("record", site, level, values[n : n + 1], *shared, limit, order=tap.order, piece=n)
        for n in range(max(1, len(values)))
    ]


class _HostFinder:
    def __init__(self, graph: ContextGraph) -> None:
        self.graph = graph
        self.has: dict[Context, set[Value]] = {}
        self.by_task: dict[object, list[Context]] = defaultdict(list)
        for context in graph.contexts:
            self._add(context)
        self._after_get: dict[Value, bool] = {}

    def _add(self, context: Context) -> None:
        self.has[context] = {*self.graph.made(context), *self.graph.imports(context)}
        self.by_task[context.place.pin, context.place.daemon].append(context)

    def host(self, watch: Watch, place: Place) -> Context:
        """The last able context before the tap, else the first after it, else a new one."""
        able = [c for c in self.by_task[place.pin, place.daemon] if self._can_hold(c, watch, place)]
        earlier = [context for context in able if context.place.position <= place.position]
        if earlier:
            return max(earlier, key=lambda context: context.place.position)
        later = [context for context in able if context.place.loops == place.loops]
        if may_be_held_up(self.graph.scopes):
            later = [context for context in later if set(context.ops) & set(watch.needs())]
        if later:
            return min(later, key=lambda context: context.place.position)
        context = Context("compute", place, watch.loc, watches=[watch])
        self.graph.contexts.append(context)
        self._add(context)
        context.watches.clear()
        return context

    def _can_hold(self, context: Context, watch: Watch, place: Place) -> bool:
        here, needs = context.place, watch.needs()
        if here.loops[: watch.level] != place.loops or not self.has[context].issuperset(needs):
            return False
        if here.tasks[: len(place.tasks)] != place.tasks:
            return False
        access = context.access
        if access is not None:
            on_a_pcu = self.graph.plan.paths[access].linked or context.role == "response"
            loaded = isinstance(access, Load) and access in needs
            checked_too_soon = watch.kind != "record" and loaded and not on_a_pcu
            if checked_too_soon or (place.pin and not on_a_pcu):
                return False
            if context.role == "response" and not loaded:
                return False
        # Further in, a carry's register already holds a later value, and a check would be late.
        delicate = watch.kind != "record" or any(isinstance(value, Carry) for value in needs)
        if len(here.loops) > watch.level and delicate:
            return bool(needs) and all(value in self.graph.scopes.carries for value in needs)
        if place.daemon and context.ops:
            return any(map(self._follows_a_get, context.ops))
        return True

    def _follows_a_get(self, value: Value) -> bool:
        """In a daemon, anything else may run ahead, into iterations that never come."""
        if value not in self._after_get:
            got = isinstance(value, Load) and value.memory.space == "fifo"
            inputs = value.operands() if isinstance(value, Op | Load) else ()
            self._after_get[value] = got or any(map(self._follows_a_get, inputs))
        return self._after_get[value]
