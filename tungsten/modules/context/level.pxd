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
    cdef native.Column target, source
    cdef int32_t count
    cdef bint broadcast
    cdef public Move next

    cpdef Move between_slots(self, RegisterFile file, int64_t target, int64_t source)
    cpdef Move from_column(self, RegisterFile file, int64_t target, int64_t source)
    cpdef Move into_column(self, RegisterFile file, int64_t slot)
    cdef inline void run(self, int64_t firing) noexcept


@cython.final
cdef class Level:
    cdef readonly int64_t iteration, iterations, entries
    cdef int64_t left, stride, firings, skip, span
    cdef char has_index, has_first, is_ragged, restarts, shows_outer, owed, varies
    cdef public char looks_ahead, rotates, has_extras
    cdef int32_t instructions
    cdef public Level inner, outer
    cdef public Inlet inlets, carried
    cdef public Outlet outlets
    cdef public Move inits
    cdef public Tap taps
    cdef int32_t proceed, lanes
    cdef int64_t origin, pace
    cdef native.Column index, first, mask
    cdef uint64_t every_lane, last_lanes
    cdef readonly int64_t number
    cdef int64_t start, stop, step, enable
    cdef RegisterFile file

    cdef inline bint descend(self, Context context) except -1
    cdef void turn_back(self, Context context) noexcept
    cdef bint take_carried(self, Context context) except -1
    cdef bint enter(self, Context context) except -1
    @cython.locals(span=int64_t, trips=int64_t, last=int64_t)
    cdef int measure(self) except -1
    @cython.locals(own=int64_t)
    cdef inline int64_t firings_ahead(self) noexcept
    @cython.locals(iteration=int64_t, left=int64_t, end=int64_t)
    cdef inline void show(self, int64_t firing, int64_t count) noexcept
    @cython.locals(iteration=int64_t, left=int64_t, end=int64_t)
    cdef void show_outer(self, int64_t firing, int64_t count, int64_t held) noexcept
    @cython.locals(index=int64_t, step=int64_t, row=int64_t)
    cdef inline void write_indices(self, int64_t firing, int64_t count, int64_t iteration, int64_t stride) noexcept
    @cython.locals(ends=int64_t)
    cdef inline void pass_over(self, int64_t count) noexcept
    cdef inline bint goes_on(self) noexcept
    cdef inline bint is_last(self) noexcept
    cdef inline bint has_room(self, int64_t now) noexcept
    cdef inline bint find_room(self, Context context) noexcept
    cdef int64_t firings_inside(self, int64_t number) noexcept
    cdef inline int ascend(self, Context context, int64_t now, int64_t delay) except -1
    cdef int close(self, Context context, int64_t now, int64_t delay) except -1
    cdef inline int go_on(self, Context context, int64_t now, int64_t delay) except -1
