cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport lanes, native
from tungsten.modules.context.access cimport Access
from tungsten.modules.context.inlet cimport Inlet
from tungsten.modules.context.level cimport Level, Move
from tungsten.modules.context.outlet cimport Outlet
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.context.taps cimport Tap
from tungsten.modules.worker cimport Cause, Worker

cdef int64_t HOPS, LEAST_LEAD


cdef class Context(Worker):
    cdef public int64_t rows
    cdef int64_t limit, supplied, planned, produced, lost, run_length
    cdef int64_t lanes_fired
    cdef native.Column on_column
    cdef public Inlet inputs
    cdef public Outlet outputs
    cdef Cause delayer
    cdef readonly Level level, innermost
    cdef public Level top
    cdef public Move seeds, updates
    cdef uint32_t* registers
    cdef lanes.Instruction* program
    cdef int64_t delay
    cdef int32_t stop, lanes_on, stale
    cdef readonly int32_t interval
    cdef char has_turned, has_computed
    cdef public char computes_early, copies_inputs, copies_outputs, is_unforeseeable
    cdef readonly bint runs_ops
    cdef public Tap checks
    cdef public Access access
    cdef public Cause queue_cause, lone_cause
    cdef public Context rival
    cdef int64_t queue_due, unrivalled_until
    cdef Cause bank_cause, carry_cause
    cdef readonly RegisterFile values
    cdef readonly list levels
    cdef readonly object spec

    @cython.locals(awake=bint, loop=Level)
    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef inline bint falls_behind(self, Cause cause, Level loop) noexcept
    @cython.final
    @cython.locals(count=int64_t, ahead=int64_t)
    cdef inline bint advance(self, Level loop, int64_t now) except -1
    @cython.final
    @cython.locals(count=int64_t, is_free=bint)
    cdef inline int64_t ready_firings(self, int64_t ahead) noexcept
    @cython.final
    @cython.locals(is_waiting=bint, most=int64_t, count=int64_t)
    cdef bint prepare(self, Level loop, int64_t now) except -1
    @cython.final
    cdef inline bint wait(self, Cause cause, int64_t until) noexcept
    @cython.final
    cdef inline int settle(self) except -1
    @cython.final
    cdef inline void load(self, Level loop, int64_t firing, int64_t count) noexcept
    @cython.final
    cdef inline int compute(self, int64_t firing, int64_t count) except -1
    @cython.final
    @cython.locals(most=int64_t)
    cdef inline int commit(self, Level loop, int64_t count, int64_t ahead) except -1
    @cython.final
    @cython.locals(firing=int64_t)
    cdef inline int64_t produce(self, Level loop, int64_t count) except -1
    @cython.final
    @cython.locals(row=int64_t, fired=int64_t)
    cdef inline void count_lanes(self, int64_t firing, int64_t count) noexcept
    @cython.final
    cdef int finish_iteration(self, Level loop) except -1
    @cython.final
    cdef bint turn_back(self) except -1
    @cython.final
    cdef inline int conclude(self, int64_t now) except -1
    @cython.final
    cdef inline int end_run(self) except -1
    @cython.final
    cdef inline int book_run(self, int64_t start, int64_t count, int64_t trail) except -1
    @cython.final
    cdef inline int64_t limit_from(self, int64_t now) noexcept
    @cython.final
    cdef int64_t first_of_rivals(self, Context asker) noexcept
    cpdef Cause waits_for(self, int64_t cycle)
    cdef int64_t acts_from(self, int64_t level, int64_t hops) noexcept
