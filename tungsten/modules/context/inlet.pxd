cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Sink
from tungsten.modules.context.context cimport Context
from tungsten.modules.worker cimport Cause
from tungsten.runtime.trail cimport Trail


@cython.final
cdef class Inlet:
    cdef readonly Sink sink
    cdef public Inlet next
    cdef uint32_t* words
    cdef int64_t wrap, skew, slot
    cdef public char is_vector
    cdef int32_t mask
    cdef readonly int32_t enable
    cdef public bint passes_mask
    cdef readonly Cause cause

    cdef inline bint read(self, Context context) noexcept
    cdef inline int take(self, Context context, int64_t now, Trail trail) except -1
    cdef inline bint arrives(self, Context context) noexcept
    cdef inline void copy(self, Context context, int64_t number) noexcept
    @cython.locals(most=int64_t)
    cdef inline int64_t await_next(self, Context context) noexcept
    cdef inline void load(self, Context context, uint32_t* registers, int64_t firing) noexcept
    cdef inline int take_run(self, int64_t now, int64_t count, Trail trail) except -1
    cdef inline void foresee(self, int64_t* keys, int64_t count) noexcept
