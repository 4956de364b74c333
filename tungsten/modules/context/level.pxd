cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport lanes, native
from tungsten.modules.context.context cimport Context
from tungsten.modules.context.inlet cimport Inlet
from tungsten.modules.context.outlet cimport Outlet
from tungsten.modules.context.taps cimport Tap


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
