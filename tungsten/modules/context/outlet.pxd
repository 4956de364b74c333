cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Link
from tungsten.modules.context.context cimport Context
from tungsten.modules.worker cimport Cause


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
