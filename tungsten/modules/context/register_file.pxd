cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport lanes, native


@cython.final
cdef class RegisterFile:
    cdef readonly object plan
    cdef list owned
    cdef uint32_t* words
    cdef uint64_t* masks
    cdef uint32_t* program
    cdef readonly list starts
    cdef int64_t stop
