cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.context.context cimport Context
from tungsten.modules.context.inlet cimport Inlet
from tungsten.modules.context.outlet cimport Outlet
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.context.taps cimport Tap

cdef int64_t MOST_FORESEEN


@cython.final
cdef class Move:
    cdef int32_t target, source, count
    cdef bint broadcast
    cdef public Move next

    cdef inline void run(self, uint32_t* registers) noexcept


@cython.final
cdef class Level:
    cdef readonly int64_t iteration, iterations
    cdef int64_t left, stride, instructions
    cdef public Move updates
    cdef char counts, owed, varies
    cdef public char looks_ahead, rotates, has_extras
    cdef int32_t proceed, index, first, lanes
    cdef int64_t origin, pace, firings, skip
    cdef uint64_t every_lane, last_lanes
    cdef public Level inner, outer
    cdef public Inlet inlets, carried
    cdef public Outlet outlets
    cdef public Move inits
    cdef readonly int64_t entries, number
    cdef public Tap taps
    cdef int64_t start, stop, step, enable

    cdef inline bint descend(self, Context context) except -1
    cdef void turn_back(self, Context context) noexcept
    cdef bint take_carried(self, Context context) except -1
    cdef bint enter(self, Context context) except -1
    @cython.locals(span=int64_t, trips=int64_t, last=int64_t)
    cdef int measure(self, RegisterFile file) except -1
    cdef inline void show_iteration(self, Context context) noexcept
    cdef inline void write_index(self, uint32_t* registers) noexcept
    cdef inline bint goes_on(self) noexcept
    cdef inline bint is_last(self) noexcept
    cdef inline bint has_room(self, int64_t now) noexcept
    cdef inline bint find_room(self, Context context) noexcept
    cdef int64_t firings_inside(self, int64_t number) noexcept
    cdef inline int ascend(self, Context context, int64_t now, int64_t delay) except -1
    cdef int close(self, Context context, int64_t now, int64_t delay) except -1
    cdef inline void count_iteration(self) noexcept
    cdef inline int go_on(self, Context context, int64_t now, int64_t delay) except -1
