"""Compiles, simulates and checks apps, in the passes

  genpir     front end
  gentst     lowering to units
  runp2p     simulation on the ideal network
  runproute  place and route
  runhybrid  simulation on the routed network

A pass is reused until something that it depends on changes."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from pir.cli.console import Narrator, say_if_slow
from pir.cli.parsing import (
    FAILED,
    PASSED,
    WRONG_USAGE,
    Parser,
    add_options,
    assignments,
    config_from,
    positive,
)
from pir.errors import ConfigError, Error
from pir.flow.gendir.status import PASSES, ending
from pir.flow.harness.app import App
from pir.flow.harness.app_run import Job, run_app
from pir.flow.harness.registry import builtin_apps, find_apps
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.options.settings import OPTIONS
from tungsten.formats import values

EXAMPLES = """\
pir test -a GEMM_0
pir test -a 'DotProduct_*' -a my_kernels.py -t 4
pir test -a DotProduct_0 --param N=4096 --net p2p -T
pir test -a GEMM_0 --arch hbm --what-if
pir test --list"""


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "-a",
        "--app",
        help="a name, a wildcard, FILE.py[:NAME] or MODEL.onnx; may repeat",
        **repeated,
    )
    add("--list", action="store_true", help="list the apps and their parameters, and run none")
    add("--param", metavar="K=V", help="override a parameter; may repeat", **repeated)
    add("-T", dest="logs", action="store_true", help="print each pass's log")
    add("-t", dest="width", metavar="N", type=positive, default=1, help="run N apps at once")
    add("-r", dest="rerun", metavar="PASS|all", help="rerun, with what depends on it", **repeated)
    add("-b", dest="backend", default="Tst", help="the folder is gen/BACKEND_PROJECT/APP")
    add("-p", dest="project", default="pirTest", help="see -b")
    add("-H", action="store_true", help="has no effect")
    add("--what-if", action="store_true", help="rerun with ideal parts, and with the advice")
    add_options(parser, OPTIONS)


def run(arguments: Namespace) -> int:
    config = config_from(arguments)
    if arguments.list:
        for app in find_apps(arguments.app) or builtin_apps().values():
            print(app.name, *(f"{name}={value}" for name, value in app.parameters().items()))
        return PASSED
    if not arguments.app:
        raise ConfigError("name an app with -a; `pir test --list` shows them")
    layered(config).chip()
    broken = [pattern for pattern in arguments.app if not _loads(pattern)]
    apps = find_apps(pattern for pattern in arguments.app if pattern not in broken)
    if not apps:
        return FAILED
    jobs = _jobs(apps, config, arguments, alone=len(apps) == 1 and not broken)
    say_if_slow()
    return _run_one(jobs[0], arguments.logs) if jobs[0].alone else _run_all(jobs, broken, arguments)


def _loads(pattern: str) -> bool:
    """A file that fails as it is imported must not stop the other apps."""
    try:
        find_apps([pattern])
    except ConfigError:
        raise
    except Error as error:
        print(ending(error)[1])
        return False
    return True


def _run_one(job: Job, logs: bool) -> int:
    print(job.app.name)
    status = run_app(job, Narrator(logs))
    if status.error:
        print(status.error)
    print(f"{status.app} {status.status}")
    return PASSED if status.status == "passed" else WRONG_USAGE if status.misused else FAILED


def _run_all(jobs: list[Job], broken: list[str], arguments: Namespace) -> int:
    from pir.cli.live_table import LiveTable

    ended = LiveTable(jobs, arguments.logs).run(arguments.width)
    passed = sum(status.status == "passed" for status in ended)
    failed = broken + [status.app for status in ended if status.status != "passed"]
    summary = [f"{passed} passed"]
    summary += [f"{len(failed)} failed ({', '.join(failed)})"] if failed else []
    summary += [f"{len(jobs) - len(ended)} not started"] if len(ended) < len(jobs) else []
    print(", ".join(summary))
    return PASSED if passed == len(jobs) and not broken else FAILED


def _jobs(apps: list[App], config: Config, arguments: Namespace, alone: bool) -> list[Job]:
    texts = assignments("--param", arguments.param)
    overrides = [app.read_overrides(texts) for app in apps]
    for name in texts:
        if not any(name in own for own in overrides):
            names = dict.fromkeys(known for app in apps for known in app.overridable())
            raise ConfigError(f"unknown parameter {name!r}.{values.suggest(name, names)}")
    if "/" in arguments.backend + arguments.project:
        raise ConfigError("-b and -p take names, not paths; --gendir takes a path")
    return [
        Job(
            app,
            own,
            config,
            parent=Path("gen", f"{arguments.backend}_{arguments.project}"),
            alone=alone,
            draws=arguments.backend == "Tst",
            rerun=_passes_named(arguments.rerun),
            what_if=arguments.what_if,
        )
        for app, own in zip(apps, overrides, strict=True)
    ]


def _passes_named(words: list[str]) -> frozenset[str]:
    try:
        names = {
            values.parse_choice(n, (*PASSES, "all")) for word in words for n in word.split(",")
        }
    except ValueError as error:
        raise ConfigError(f"the pass to rerun {error}") from None
    return frozenset(PASSES if "all" in names else names)
