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
