cimport cython
from libc.stdint cimport int64_t

from tungsten.link cimport Link, Sink
from tungsten.module cimport Module
from tungsten.trail cimport Trail


@cython.final
cdef class Cause:
    cdef readonly str kind
    cdef readonly object name
    cdef readonly int64_t cycles
    cdef readonly object step
    cdef public Sink sink
    cdef public Link link

    @cython.locals(marked=Trail)
    cpdef Trail followed(self, Trail trail, int64_t now)
    cdef void mark(self, Trail trail) noexcept


cdef class Worker(Module):
    cdef readonly list causes
    cdef object firing
    cdef public Cause blocker
    cdef readonly int64_t idle_from, first_firing
    cdef readonly Trail trail
    cdef int64_t sample_at
    cdef public bint finished

    @cython.final
    cdef inline void follow(self, Trail trail) noexcept
    @cython.locals(trail=Trail)
    cpdef int resume(self, int64_t now) except -1
    cdef int lose(self, Cause cause, int64_t cycles) except -1
    @cython.final
    cdef inline int charge(self, Cause cause, int64_t cycles) except -1
    cpdef int fire(self, int64_t now) except -1
    cdef int tell_waited(self, Cause cause, int64_t cycles) except -1
    cdef int tell_fired(self, int64_t now) except -1
