cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten cimport lanes, native
from tungsten.link cimport Link, Sink
from tungsten.modules.access cimport Access
from tungsten.modules.register_file cimport RegisterFile
from tungsten.modules.taps cimport Tap
from tungsten.worker cimport Cause, Worker


cdef class Context


@cython.final
cdef class Inlet:
    cdef Sink sink
    cdef public Inlet next
    cdef int32_t slot, enable, mask
    cdef public bint passes_mask
    cdef Cause cause

    cdef inline int64_t read(self, Context context, int64_t now) noexcept
    cdef inline int take(self, Context context, int64_t now) except -1
    cdef inline bint have_arrived(self, int64_t now) noexcept
    cdef inline int pull(self, Context context, int64_t now) except -1
    cdef inline void load(self, Context context) noexcept
    cdef inline int drop(self, Context context, int64_t now) except -1
    cdef inline int64_t foresee(self, Context context, int64_t cycle) noexcept
    cdef int64_t block(self, Context context) noexcept


@cython.final
cdef class Outlet:
    cdef Link link
    cdef public Outlet next
    cdef int32_t mask
    cdef uint32_t keep
    cdef public int32_t slot, scalar, enable, foreseen
    cdef Cause cause

    cdef inline int64_t find_room(self, Context context, int64_t now) noexcept
    cdef inline bint have_room(self, int64_t now) noexcept
    cdef inline int send(self, Context context, int64_t now, int64_t delay) except -1
    cdef inline int push(self, Context context, int64_t now) except -1
    cdef inline int put(self, Context context, int64_t now, int64_t delay) except -1
    cdef int64_t block(self, Context context) noexcept


@cython.final
cdef class Move:
    cdef int32_t target, source, count
    cdef bint broadcast
    cdef public Move next

    cdef inline void run(self, uint32_t* registers) noexcept


@cython.final
cdef class Level:
    cdef readonly int64_t iteration, iterations
    cdef int64_t steady_until, stride
    cdef public Inlet inlets
    cdef public Outlet outlets
    cdef public Move updates
    cdef int32_t instructions
    cdef public char is_bare
    cdef char counts, begun, last, owed
    cdef int64_t trips, origin, pace
    cdef int32_t proceed, index, first, lanes
    cdef public char looks_ahead, rotates, repeats
    cdef public Level inner
    cdef public Inlet carried
    cdef public Tap taps
    cdef public Level outer
    cdef public Move inits
    cdef readonly int64_t number, entries
    cdef int64_t start, stop, step, enable, skip

    cdef inline int64_t descend(self, Context context, int64_t now) except -1
    cdef int64_t turn_back(self, Context context, int64_t now) noexcept
    cdef int64_t take_carried(self, Context context, int64_t now) except -1
    cdef int64_t enter(self, Context context, int64_t now, Inlet latched) except -1
    cdef inline void begin(self, Context context) noexcept
    cdef inline int64_t find_room(self, Context context, int64_t now) noexcept
    cdef inline void write_index(self, uint32_t* registers) noexcept
    cdef inline bint can_repeat(self, int64_t now) noexcept
    cdef inline int64_t repeat(self, Context context, int64_t now) except -1
    cdef inline int ascend(self, Context context, int64_t now, int64_t delay) except -1


cdef class Context(Worker):
    cdef readonly Level level
    cdef uint32_t* registers
    cdef uint64_t* masks
    cdef uint32_t* program
    cdef int32_t delay, stop, lanes_on, stale
    cdef readonly int32_t interval
    cdef public int32_t port_mask
    cdef bint descended
    cdef readonly bint runs_ops
    cdef public Tap checks
    cdef public Access access
    cdef public Cause queue_cause
    cdef Cause bank_cause, carry_cause
    cdef readonly RegisterFile values
    cdef readonly list levels
    cdef readonly object spec

    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef int64_t advance(self, int64_t now) except -1
    @cython.final
    cdef inline int compute(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t commit(self, int64_t now) except -1
    @cython.final
    cdef int64_t complete(self, int64_t now) except -1
    @cython.final
    @cython.locals(lost=int64_t)
    cdef inline int64_t conclude(self, int64_t now) except -1
