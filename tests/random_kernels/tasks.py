"""Tasks and FIFOs. Each pattern gets what it puts, and no two tasks race on a memory."""

from dataclasses import replace

from tests.random_kernels.blocks import block, effect, production, some
from tests.random_kernels.expressions import DTYPES, below, condition, expression
from tests.random_kernels.scope import Memory
from tests.random_kernels.tree import line


def task_scopes(scope, count):
    """Gives each memory to one task, or a row of it to each, or lets all of them read it."""
    scopes = [scope.function(memories=[], in_task=True) for _ in range(count)]
    for turn, memory in enumerate(scope.rng.sample(scope.memories, len(scope.memories))):
        if memory.writable and len(memory.shape) > 1 and memory.shape[0] >= count:
            for row, each in enumerate(scopes):
                each.memories.append(memory.part(row))
        elif memory.writable and (turn < 2 or scope.chance(0.6)):
            scopes[-1 - turn % count].memories.append(memory)
        else:
            for each in scopes:
                each.memories.append(replace(memory, writable=False))
    return scopes


def start(scope, bodies, daemons=()):
    """Defines a task for each body, and runs them all."""
    definitions, tasks = [], []
    for body in [*bodies, *daemons]:
        name = scope.name("task")
        definitions.append(line(f"def {name}():", body=body))
        if len(tasks) >= len(bodies):
            name = f"pir.task({name}, daemon=True)"
        elif scope.depth == 0 and not scope.shared.pinned and scope.chance(0.2):
            scope.shared.pinned = True
            name = f"pir.task({name}, at=({scope.rng.randrange(8)}, {scope.rng.randrange(8)}))"
        tasks.append(name)
    scope.rng.shuffle(tasks)
    return [*definitions, line(f"pir.parallel({', '.join(tasks)})")]


class Fifo:
    def __init__(self, scope, dtype=None, least_depth=1):
        depth = max(least_depth, scope.rng.choice([1, 1, 2, 4, 20]))
        self.memory = Memory(scope.name("q"), dtype or scope.pick(DTYPES), (depth,), "fifo")
        self.name, self.type = self.memory.name, self.memory.type
        self.declaration = line(f"{self.name} = pir.fifo(pir.{self.memory.dtype}, {depth})")

    def put(self, scope):
        return [line(f"{self.name}.put({{}})", expression(scope, self.type), feature="FIFOs")]

    def get(self, scope):
        methods = ["peek", "get"] if scope.chance(0.2) else ["get"]
        return [
            line(f"{scope.declare('v', self.type, writable=False)} = {self.name}.{method}()")
            for method in methods
        ]


def repeat(scope, count, trips, *steps):
    """Performs the steps `count` times, in one of several shapes of loop."""
    inner = scope.loop(trips, exits=(), make_return=None)
    shape = scope.pick({"for": 4, "while": 1, "every other": 1})
    i = inner.declare("i", "i32", writable=False)
    body = [statement for step in steps for statement in step(inner)]
    if shape == "for":
        return [line(f"for {i} in range({count}):", body=body, feature="loop")]
    if shape == "every other":
        odd = line(f"if {i} % 2:", body=body)
        return [line(f"for {i} in range(2 * {count}):", body=[odd], feature="loop")]
    advance = line(f"{i} += 1", essential=True)
    return [line(f"{i} = 0"), line(f"while {i} < {count}:", body=[*body, advance], feature="while")]


def filler(scope):
    return some(scope, scope.rng.randint(0, 1))


def element_count(scope):
    trips = scope.trips(8)
    count = scope.name("n")
    value = trips if scope.chance(0.5) else below(scope, trips + 1)
    return line(f"{count} = {{}}", value), count, trips


@production(2.5, loops=True)
def pipeline(scope):
    """A source, perhaps a stage or a daemon, and one or two sinks that each see every element."""
    if scope.in_task:
        return None
    setup, count, trips = element_count(scope)
    middle = scope.pick({"none": 3, "stage": 1, "daemon": 3 * (scope.depth == 0)})
    source, stage, *sinks = task_scopes(scope, 2 + scope.pick({1: 3, 2: 1}))
    fifos = [Fifo(scope) for _ in range(1 if middle == "none" else 2)]
    bodies, daemons = [repeat(source, count, trips, filler, fifos[0].put)], []
    if middle == "stage":
        bodies.append(repeat(stage, count, trips, fifos[0].get, filler, fifos[1].put))
    if middle == "daemon":
        daemons.append(daemon(stage, *fifos))
    bodies += [repeat(sink, count, trips, fifos[-1].get, effect, filler) for sink in sinks]
    return [setup, *(fifo.declaration for fifo in fifos), *start(scope, bodies, daemons)]


def daemon(scope, source, target):
    # It lives on after `parallel`, so it may use nothing that changes later.
    scope.memories = []
    scope.variables = [each for each in scope.variables if each.name.startswith("x")]
    state = scope.declare("v", "i32")
    body = [replace(get, essential=True) for get in source.get(scope)]
    body += [line(f"{state} += {{}}", expression(scope, "i32", 1)), *target.put(scope)]
    return [line(f"{state} = 1"), line("while True:", body=body)]


@production(0.8, loops=True)
def filtered_stream(scope):
    """The sink learns how many elements there are only from a final -1."""
    if scope.in_task:
        return None
    setup, count, trips = element_count(scope)
    source, sink = task_scopes(scope, 2)
    fifo = Fifo(scope, "i32")

    def offer(inner):
        put = line(f"{fifo.name}.put({{}})", below(inner, 100, 1), feature="FIFOs")
        return [line("if {}:", condition(inner), body=[put])]

    send = [*repeat(source, count, trips, offer), line(f"{fifo.name}.put(-1)")]
    inner = sink.loop(trips, exits=())
    get = line(f"{inner.declare('v', 'i32', writable=False)} = {fifo.name}.get()", essential=True)
    loop = line(f"while {fifo.name}.peek() >= 0:", body=[get, *block(inner, 1)], feature="while")
    return [setup, fifo.declaration, *start(scope, [send, [loop, line(f"{fifo.name}.get()")]])]


@production(0.6, loops=True)
def request_and_reply(scope):
    if scope.in_task:
        return None
    setup, count, trips = element_count(scope)
    server, client = task_scopes(scope, 2)
    requests, replies = Fifo(scope), Fifo(scope)
    bodies = [
        repeat(client, count, trips, requests.put, replies.get, effect),
        repeat(server, count, trips, requests.get, filler, replies.put),
    ]
    return [setup, requests.declaration, replies.declaration, *start(scope, bodies)]


@production(0.8, loops=True)
def own_queue(scope):
    """One task fills a FIFO that is deep enough, and then empties it."""
    setup, count, trips = element_count(scope)
    fifo = Fifo(scope, least_depth=trips)
    fill = repeat(scope, count, trips, fifo.put)
    return [setup, fifo.declaration, *fill, *repeat(scope, count, trips, fifo.get, effect)]


@production(0.6, loops=True)
def unconnected_tasks(scope):
    return start(scope, [block(each, 2) for each in task_scopes(scope, 2)])
