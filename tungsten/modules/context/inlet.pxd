cimport cython
from libc.stdint cimport int32_t, int64_t

from tungsten.runtime cimport native
from tungsten.link cimport Sink
from tungsten.modules.context.context cimport Context
from tungsten.modules.worker cimport Cause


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
