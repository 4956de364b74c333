cimport cython
from libc.stdint cimport int64_t

cdef int64_t LEAST_GAP, GAP_SHIFT


@cython.final
cdef class Trail:
    cdef readonly Trail earlier
    cdef readonly object step
    cdef readonly int64_t until

    cdef Trail through(self, object step, int64_t now)
    cdef Trail grown(self, object step, int64_t now)


@cython.final
cdef class Marks:
    cdef Trail latest
    cdef int64_t since, wrap
    cdef list earlier

    @cython.locals(before=int64_t)
    cdef void change(self, int64_t number, Trail trail, int64_t keep) noexcept
    cdef Trail of(self, int64_t number)
