cimport cython
from libc.stdint cimport int64_t

from tungsten.modules.context.level cimport Level


@cython.final
cdef class Shadow:
    cdef readonly list levels
    cdef readonly dict generations
    cdef int64_t oldest

    @cython.locals(level=Level, in_use=int64_t)
    cdef dict pages(self, int64_t generation)
