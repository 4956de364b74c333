"""The bounds that make the front end refuse an absurd kernel quickly. The manual lists them."""

MAX_PAR = 4096
MAX_UNROLL = 65_536  # items of one `pir.static` loop or comprehension
MAX_IMPLICIT_UNROLL = 64  # items of a loop over a list that is not marked `pir.static`
MAX_EARLY_ITERATIONS = 10_000  # of all the loops that run at compile time to give a size
MAX_STEPS = 500_000  # expressions evaluated, with all calls inlined and loops unrolled
MAX_STATEMENTS = 50_000  # of the program
MAX_CALL_DEPTH = 64
MAX_NESTING = 256  # of run-time loops, branches and tasks; each `elif` or early exit is a level
MAX_ELEMENTS = 1 << 26  # of a scratchpad, a table, a FIFO or a Python sequence
MAX_INTEGER_BITS = 1 << 21  # of a compile-time integer
MAX_TASKS = 4096
MAX_IDLE_ROUNDS = 1000  # iterations in a row in which a daemon gets nothing
MAX_TYPING_ROUNDS = 64
PYTHON_FRAMES = 12_000  # to walk an expression of thousands of operations
