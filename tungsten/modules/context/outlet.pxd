cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Link
from tungsten.modules.context.context cimport Context
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.worker cimport Cause


@cython.final
cdef class Outlet:
    cdef readonly Link link
    cdef public Outlet next
    cdef readonly Cause cause
    cdef public int32_t enable, foreseen
    cdef uint32_t keep
    cdef readonly char copies_words, copies_mask, spreads
    cdef native.Column value, mask

    cpdef connect(self, RegisterFile file, int64_t slot, int64_t mask, bint is_innermost)
    @cython.locals(wanted=bint)
    cdef inline bint find_room(self, Context context) noexcept
    cdef inline int send(self, Context context, int64_t now, int64_t delay, int64_t trail) except -1
    @cython.locals(row=int64_t, place=int64_t)
    cdef inline void write(self, int64_t first, int64_t count) noexcept
    cdef inline int64_t await_next(self, Context context, int64_t most) noexcept
    cdef inline int64_t run_from(self, int64_t now, int64_t most) noexcept
    cdef inline void store(self, int64_t firing, int64_t count) noexcept
    cdef inline int send_run(self, int64_t now, int64_t count, int64_t delay, int64_t lost, int64_t trail) except -1
    cdef inline bint have_room(self, int64_t now) noexcept
