"""Fills in templates. A page holds its own style and script, and escapes every value."""

import posixpath
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from pir.views.diagram import plural
from pir.views.pages import run_figures
from pir.views.source import Sources, place_text
from pir.views.subject import GSIM, Subject

VERSION = 1
FOLDER = Path(__file__).parent

# Control characters, and the lone surrogates that stand for a file name's undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def render(template: str, **values: object) -> str:
    return printable(_environment().get_template(template).render(values))


def render_page(template: str, subject: Subject, path: str | None, **values: object) -> str:
    """A page about a design, at `path` in the generated folder, or on its own."""
    return render(
        template,
        subject=subject,
        blueprint=subject.blueprint,
        sources=Sources(subject.blueprint),
        name=subject.blueprint.kernel,
        heading=subject.pages().get(path, "") if path else "",
        navigation=subject.navigation(path) if path else [],
        sections=subject.section_links(path) if path else [],
        overview=posixpath.relpath(f"/{GSIM}", posixpath.dirname(f"/{path}")),
        **values,
    )


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _prose(sentence: str) -> Markup:
    """A sentence of the report, with what it quotes in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


@cache
def _static(name: str) -> Markup:
    return Markup((FOLDER / "static" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(
        static=_static, place_text=place_text, version=VERSION, figures_of=run_figures
    )
    environment.filters.update(plural=plural, grouped="{:,}".format, percent="{:.0%}".format)
    environment.filters.update(
        basename=lambda file: Path(file).name, prose=_prose, rounded=_rounded
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
