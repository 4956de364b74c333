cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport rings

cdef int64_t LEAST_GAP, GAP_SHIFT


@cython.final
@cython.no_gc
@cython.freelist(256)
cdef class Trail:
    cdef readonly Trail earlier
    cdef readonly object step
    cdef readonly int64_t until

    cdef inline Trail through(self, object step, int64_t now)
    cdef Trail grown(self, object step, int64_t now)


@cython.locals(trail=Trail)
cdef Trail new_trail(Trail earlier, object step, int64_t until)
