cimport cython
from libc.stdint cimport int64_t

from tungsten.module cimport Module


@cython.final
cdef class Cause:
    cdef readonly str kind
    cdef readonly object name
    cdef readonly int64_t cycles


cdef class Worker(Module):
    cdef readonly list causes
    cdef public Cause blocker
    cdef readonly int64_t idle_from, first_firing
    cdef public bint finished

    cpdef int resume(self, int64_t now) except -1
    cpdef int lose(self, Cause cause, int64_t cycles) except -1
    cpdef int fire(self, int64_t now) except -1
