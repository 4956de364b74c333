"""The netlist as a diagram: an edge for each link, between units or between their modules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pir.graph.blueprint import Blueprint
from pir.graph.model import with_node_names
from pir.graph.units.context_text import link_text
from pir.graph.units.text import point_text
from pir.views.diagram import Diagram, Edge, Node, NodeKind, plural, shorten
from pir.views.layout.arrange import Layout, lay_out_diagrams
from pir.views.origins import places_of_units
from pir.views.source import Sources, place_text
from pir.views.subject import Subject
from tungsten.netlist import Client, Context, Link, Port, Unit

BACKWARD_ROLES = ("credit", "carry", "recurrence")
LONGEST_TITLE = 24
LONGEST_FIFO = 10
LONGEST_TIP = 12  # lines of any one list in a tooltip


def lay_out(blueprint: Blueprint) -> Layout:
    """The layout of the unit graph. It does not depend on placement, arguments or a run."""
    return lay_out_diagrams([unit_diagram(Subject(blueprint))])[0]


def unit_diagram(subject: Subject) -> Diagram:
    netlist, sources = subject.blueprint.netlist, Sources(subject.blueprint)
    edges = [
        _edge(link, link.source, [sink.unit for sink in link.sinks], subject, sources)
        for link in netlist.links
    ]
    nodes = unit_nodes(subject, sources)
    for node, group in zip(nodes, _groups(subject.blueprint), strict=True):
        node.group = group
    return _with_counts(Diagram(title="Units", nodes=nodes, edges=edges), subject)


def context_diagram(subject: Subject) -> Diagram:
    """A node for each context, merge, DRAM stream and the host."""
    netlist, sources = subject.blueprint.netlist, Sources(subject.blueprint)
    nodes: list[Node] = []
    senders: dict[int, int] = {}
    receivers: dict[int, list[int]] = defaultdict(list)
    for unit, group in zip(netlist.units, _groups(subject.blueprint), strict=True):
        for node, inputs, outputs in _modules(unit):
            node.group = group
            node.tip = _tip(f"{node.title}, in {unit.name}", sources.quote(node.file, node.line))
            node.title = shorten(node.title, LONGEST_TITLE)
            for port in filter(None, inputs):
                receivers[port.link].append(len(nodes))
            senders |= {link: len(nodes) for link in outputs if link is not None}
            nodes.append(node)
    edges = [
        _edge(link, senders[link.id], receivers[link.id], subject, sources)
        for link in netlist.links
    ]
    return _with_counts(Diagram(title="Contexts", nodes=nodes, edges=edges), subject)


def module_names(unit: Unit) -> list[str]:
    """The simulator's names for the modules in a unit."""
    return [node.title for node, _, _ in _modules(unit)]


def unit_nodes(subject: Subject, sources: Sources) -> list[Node]:
    pairs = zip(subject.blueprint.netlist.units, places_of_units(subject.blueprint), strict=True)
    return [replace(_unit_node(unit, subject, sources), places=places) for unit, places in pairs]


def _unit_node(unit: Unit, subject: Subject, sources: Sources) -> Node:
    variables = ", ".join(unit.variables)
    kind = _kind(unit, unit.contexts)
    named = variables and kind in ("memory", "dram")
    operations = plural(sum(len(context.ops) for context in unit.contexts), "op")
    caption = [shorten(unit.name, LONGEST_TITLE) if named else operations]
    if unit.line:
        caption.append(sources.short_name(unit.file, unit.line))
    site = f" at {point_text(unit.site)}" if unit.site else ""
    places = dict.fromkeys([(unit.file, unit.line), *((c.file, c.line) for c in unit.contexts)])
    activity = [f"{name}: active {subject.share(name):.0%}" for name in module_names(unit)]
    return Node(
        title=shorten(variables if named else unit.name, LONGEST_TITLE),
        caption="" if kind == "host" else " · ".join(caption),
        kind=kind,
        tip=_tip(
            f"{unit.name}: {unit.kind.upper()}{site}" + (f", for {variables}" if variables else ""),
            *_first([sources.quote(*place) for place in places]),
            *_first(activity if subject.state else []),
        ),
        file=unit.file,
        line=unit.line,
        name=unit.name,
    )


def link_tip(link: Link, subject: Subject, sources: Sources) -> str:
    units, name = subject.blueprint.netlist.units, link_text(link.id)
    sinks = ", ".join(_first([units[sink.unit].name for sink in link.sinks]))
    lanes = f", {link.lanes} lanes" if link.lanes > 1 else ""
    figures = [] if (count := subject.expected.get(link.id)) is None else [f"count={count}"]
    if counters := subject.counters(name):
        figures.append(f"sent={counters['active']} left={counters.get('nelem', 0)}")
    return _tip(
        f"{name}: {link.name + ', ' if link.name else ''}{link.kind} {link.role}{lanes}",
        sources.quote(link.file, link.line),
        f"{units[link.source].name} → {sinks}",
        " ".join(figures),
    )


def _kind(unit: Unit, contexts: list[Context]) -> NodeKind:
    kinds: dict[str, NodeKind] = {"pmu": "memory", "mc": "dram", "host": "host"}
    return kinds.get(unit.kind, "compute" if any(each.ops for each in contexts) else "idle")


def _tip(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _first(items: list[str]) -> list[str]:
    hidden = len(items) - LONGEST_TIP
    return [*items[:LONGEST_TIP], f"and {hidden} more"] if hidden > 0 else items


def _edge(link: Link, source: int, targets: list[int], subject: Subject, sources: Sources) -> Edge:
    memories = subject.blueprint.memories
    fifo = memories[link.memory].name if link.role == "fifo" and link.memory is not None else ""
    return Edge(
        id=link.id,
        label=f"{link.id} {shorten(fifo, LONGEST_FIFO)}".rstrip(),
        source=source,
        targets=targets,
        kind=link.kind,
        backward=link.role in BACKWARD_ROLES,
        tip=link_tip(link, subject, sources),
        file=link.file,
        line=link.line,
    )


def _with_counts(diagram: Diagram, subject: Subject) -> Diagram:
    """Adds what each node should send to its tooltip."""
    counts: dict[int, list[str]] = defaultdict(list)
    for link, edge in enumerate(diagram.edges, subject.blueprint.netlist.first_link):
        if (count := subject.expected.get(link)) is not None:
            counts[edge.source].append(f"sends {link_text(link)}: count={count}")
    for number, lines in counts.items():
        diagram.nodes[number].tip = _tip(diagram.nodes[number].tip, *_first(lines))
    return diagram


def _groups(blueprint: Blueprint) -> list[str]:
    """For each unit, the loop that most of its contexts end in, or else that of a feeder."""
    netlist = blueprint.netlist
    loops: list[int | None] = []
    for unit in netlist.units:
        nests = ([c.loop for c in each.counters if c.loop is not None] for each in unit.contexts)
        votes = Counter(nest[-1] for nest in nests if nest)
        loops.append(max(votes, key=votes.__getitem__, default=None))
    for link in netlist.links:
        for sink in link.sinks:
            if loops[sink.unit] is None and netlist.units[sink.unit].kind != "host":
                loops[sink.unit] = loops[link.source]
    titles = [
        with_node_names(f"{loop.kind} at line {loop.line}", blueprint.model)
        if blueprint.model
        else f"{loop.kind} at {place_text(loop.file, loop.line)}"
        for loop in blueprint.loops
    ]
    return ["outside loops" if loop is None else titles[loop] for loop in loops]


def _modules(unit: Unit) -> Iterator[tuple[Node, list[Port | None], list[int | None]]]:
    """Each module of a unit, with the ports that it reads and the links that it drives."""

    def node(name: str, note: str, file: str, line: int, contexts: list[Context]) -> Node:
        caption = shorten(f"{note} · {', '.join(unit.variables) or unit.name}", 32)
        return Node(title=name, caption=caption, kind=_kind(unit, contexts), file=file, line=line)

    def served(clients: list[Client]) -> list[Port | None]:
        return [port for client in clients for port in (client.request, client.data)]

    for context in unit.contexts:
        note = plural(len(context.ops), "op") if context.role == "compute" else context.role
        yield (
            node(context.name, note, context.file, context.line, [context]),
            [taken.port for taken in context.inputs],
            [
                *(sent.link for sent in context.outputs),
                context.access.link if context.access else None,
            ],
        )
    for merge in unit.merges:
        yield (
            node(merge.name, "merge", merge.file, merge.line, []),
            [*served(merge.clients), merge.reply],
            [*(client.reply for client in merge.clients), merge.request, merge.data],
        )
    if stream := unit.stream:
        ports = served([stream.client])
        yield node(stream.name, "DRAM", stream.file, stream.line, []), ports, [stream.client.reply]
    if host := unit.host:
        yield (
            Node(title=unit.name, kind="host", file=unit.file, line=unit.line),
            [*host.results, *host.done],
            [argument.link for argument in host.arguments],
        )
