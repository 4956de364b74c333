"""The pages that show diagrams, each with its dot file where it has one."""

from pir.views.diagram import Diagram, shorten
from pir.views.diagrams.annotations import FORMATS, annotate, choose_format
from pir.views.diagrams.block_graph import operation_diagrams, program_diagrams
from pir.views.diagrams.link_graph import context_diagram, lay_out, unit_diagram
from pir.views.layout.arrange import Layout, lay_out_diagrams
from pir.views.pages.dot import dot_text
from pir.views.pages.drawing import Drawing
from pir.views.pages.rendering import render_page
from pir.views.subject import CONTEXTS, GLOBAL, GSIM, OPERATIONS, TOP, Subject

LONGEST_NOTE = 9
LONGEST_TRAY_NOTE = 22


def top_pages(subject: Subject) -> dict[str, str]:
    return {TOP: _blocks_page(subject, TOP, program_diagrams(subject.blueprint))}


def operation_pages(subject: Subject) -> dict[str, str]:
    diagrams = operation_diagrams(subject)
    return _files(OPERATIONS, _blocks_page(subject, OPERATIONS, diagrams), dot_text(diagrams[1:]))


def context_pages(subject: Subject) -> dict[str, str]:
    diagram = context_diagram(subject)
    dot = dot_text([diagram])
    (layout,) = lay_out_diagrams([diagram])
    return _files(CONTEXTS, _design_page(subject, CONTEXTS, diagram, layout), dot)


def global_pages(subject: Subject) -> dict[str, str]:
    diagram = unit_diagram(subject)
    dot = dot_text([diagram])
    return _files(GLOBAL, _design_page(subject, GLOBAL, diagram, _unit_layout(subject)), dot)


def gsim_pages(subject: Subject, format: str | None = None) -> dict[str, str]:
    """The unit graph after a run. The format follows from how the run ended, unless given."""
    diagram = unit_diagram(subject)
    page = _run_page(subject, GSIM, diagram, format)
    return _files(GSIM, page, dot_text([diagram]))


def lone_page(subject: Subject) -> str:
    """The unit graph, annotated if there was a run, with no links to other pages."""
    diagram = unit_diagram(subject)
    if subject.state is None:
        return _design_page(subject, None, diagram, _unit_layout(subject))
    return _run_page(subject, None, diagram, None)


def _files(path: str, page: str, dot: str) -> dict[str, str]:
    return {path: page, path.removesuffix(".html") + ".dot": dot}


def _unit_layout(subject: Subject) -> Layout:
    return subject.layout or lay_out(subject.blueprint)


def _blocks_page(subject: Subject, path: str, diagrams: list[Diagram]) -> str:
    drawings = list(map(Drawing, diagrams, lay_out_diagrams(diagrams)))
    return render_page("blocks.html", subject, path, drawings=drawings, of_program=path == TOP)


def _design_page(subject: Subject, path: str | None, diagram: Diagram, layout: Layout) -> str:
    """Writes each link's name into `diagram`, in the room that a run's figures would take."""
    for edge, link in zip(diagram.edges, subject.blueprint.netlist.links, strict=True):
        name = link.name or link.role
        if edge.branches:
            first, _, rest = name.partition(" ")
            edge.notes = ["", shorten(first, LONGEST_NOTE), shorten(rest, LONGEST_NOTE)]
        else:
            edge.notes = [shorten(name, LONGEST_TRAY_NOTE)]
    return render_page("links.html", subject, path, drawing=Drawing(diagram, layout))


def _run_page(subject: Subject, path: str | None, diagram: Diagram, format: str | None) -> str:
    """Writes the run's figures into `diagram`. The page can switch to the other format."""
    shown = choose_format(subject, format)
    links = [link.id for link in subject.blueprint.netlist.links]
    formats = {each: {link: annotate(subject, link, each) for link in links} for each in FORMATS}
    blamed = set(subject.findings("edges"))
    for edge, annotation in zip(diagram.edges, formats[shown].values(), strict=True):
        edge.notes, edge.tone = annotation
        edge.blamed = edge.id in blamed
    drawing = Drawing(diagram, _unit_layout(subject))
    return render_page("run.html", subject, path, drawing=drawing, shown=shown, formats=formats)
