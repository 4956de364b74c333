cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Link
from tungsten.modules.context.context cimport Context
from tungsten.modules.worker cimport Cause
from tungsten.runtime.trail cimport Trail


@cython.final
cdef class Outlet:
    cdef readonly Link link
    cdef public Outlet next
    cdef uint32_t* words
    cdef int64_t* stamps
    cdef int64_t wrap, mask, keep, slot
    cdef public char is_vector, spreads
    cdef public int32_t enable, foreseen
    cdef readonly Cause cause

    @cython.locals(wanted=bint)
    cdef inline bint find_room(self, Context context) noexcept
    cdef inline int send(self, Context context, int64_t now, int64_t delay, Trail trail) except -1
    cdef inline void write(self, Context context, uint32_t* registers, int64_t number, int64_t stamp) noexcept
    @cython.locals(most=int64_t)
    cdef inline int64_t await_next(self, Context context) noexcept
    cdef inline void store(self, Context context, uint32_t* registers, int64_t firing, int64_t stamp) noexcept
    cdef inline int send_run(self, int64_t now, int64_t count, Trail trail) except -1
    cdef inline bint have_room(self, int64_t now) noexcept
    cdef inline void foresee(self, int64_t* keys, int64_t count) noexcept
