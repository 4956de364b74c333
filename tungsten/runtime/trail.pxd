cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native

cdef int64_t START, STEP_SHIFT, PAST_SHIFT, SAMPLE_BITS, STEP_BITS
cdef int64_t* SAMPLED

@cython.locals(sample=int64_t)
cdef int64_t* _sampled_cycles() except NULL
cpdef inline int64_t next_sample(int64_t trail) noexcept


cdef class Paths


cdef class Step:
    cdef readonly str owner, kind
    cdef readonly object name
    cdef Paths paths
    cdef int64_t mark, entered_from, entered

    @cython.final
    cdef inline int64_t through(self, int64_t trail, int64_t now) except -1
    @cython.final
    @cython.locals(sample=int64_t)
    cdef int64_t grown(self, int64_t trail, int64_t now) except -1


@cython.final
cdef class Paths:
    cdef readonly int64_t count
    cdef int64_t room
    cdef int64_t* pasts
    cdef list owned
    cdef object steps

    cdef inline int64_t keep(self, int64_t trail) except -1
    @cython.locals(position=int64_t)
    cdef int widen(self) except -1
