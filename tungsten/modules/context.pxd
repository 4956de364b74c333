cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten cimport lanes, native
from tungsten.link cimport Link, Sink
from tungsten.modules.access cimport Access
from tungsten.modules.register_file cimport RegisterFile
from tungsten.modules.taps cimport Tap
from tungsten.worker cimport Cause, Worker


@cython.final
cdef class Inlet:
    cdef readonly Sink sink
    cdef public Inlet next
    cdef int32_t slot, enable, mask
    cdef Cause cause


@cython.final
cdef class Outlet:
    cdef readonly Link link
    cdef public Outlet next
    cdef int32_t mask
    cdef uint32_t keep
    cdef public int32_t slot, scalar, enable, foreseen
    cdef Cause cause


@cython.final
cdef class Move:
    cdef int32_t target, source, count
    cdef bint broadcast
    cdef public Move next


@cython.final
cdef class Level:
    cdef readonly int64_t iteration, iterations
    cdef int64_t trips, stride, origin, pace
    cdef int32_t proceed, index, first, lanes, instructions
    cdef char begun, last, owed
    cdef public char looks_ahead, rotates
    cdef public Level inner
    cdef public Inlet inlets, carried
    cdef public Outlet outlets
    cdef public Tap taps
    cdef public Level outer
    cdef public Move inits
    cdef readonly int64_t number, entries
    cdef int64_t start, stop, step, enable, skip


cdef class Context(Worker):
    cdef uint32_t* registers
    cdef uint64_t* masks
    cdef uint32_t* program
    cdef readonly Level level
    cdef int32_t lanes_on, delay, interval, stale, stop
    cdef public int32_t port_mask
    cdef bint descended
    cdef readonly bint runs_ops
    cdef public Move updates
    cdef public Tap checks
    cdef public Access access
    cdef public Cause queue_cause
    cdef Cause bank_cause, carry_cause
    cdef readonly RegisterFile values
    cdef readonly list levels
    cdef readonly object spec

    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef inline int64_t descend(self, int64_t now) except -1
    @cython.final
    cdef inline int enter(self, Level level) except -1
    @cython.final
    cdef inline void begin(self, Level level) noexcept
    @cython.final
    cdef inline int64_t read(self, Inlet inlet, int64_t now) noexcept
    @cython.final
    cdef inline int take(self, Inlet inlet, int64_t now) except -1
    @cython.final
    cdef inline void move(self, Move move) noexcept
    @cython.final
    cdef inline int compute(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t find_room(self, int64_t now) noexcept
    @cython.final
    @cython.locals(lost=int64_t)
    cdef inline int64_t commit(self, int64_t now) except -1
    @cython.final
    cdef inline int end_iteration(self, int64_t now, Level level, int64_t delay) except -1
    @cython.final
    @cython.locals(inlet=Inlet)
    cdef inline int64_t next_step(self, Level level) noexcept
