cimport cython
from libc.stdint cimport int64_t

cdef int64_t LEAST_GAP, GAP_SHIFT


@cython.final
@cython.no_gc
cdef class Trail:
    cdef readonly Trail earlier
    cdef readonly object step
    cdef readonly int64_t until

    cdef Trail through(self, object step, int64_t now)
    cdef Trail grown(self, object step, int64_t now)


@cython.final
cdef class Marks:
    cdef int64_t wrap
    cdef list trails

    @cython.locals(number=int64_t)
    cdef void write(self, int64_t start, int64_t stop, Trail trail) noexcept
    cdef Trail of(self, int64_t number)
