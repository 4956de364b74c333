cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten.runtime cimport lanes, native
from tungsten.modules.context.access cimport Access
from tungsten.modules.context.level cimport Level
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.context.taps cimport Tap
from tungsten.modules.worker cimport Cause, Worker


cdef class Context(Worker):
    cdef readonly Level level
    cdef uint32_t* registers
    cdef uint64_t* masks
    cdef uint32_t* program
    cdef int32_t delay, stop, lanes_on, stale
    cdef readonly int32_t interval
    cdef public int32_t port_mask
    cdef bint descended
    cdef readonly bint runs_ops
    cdef public Tap checks
    cdef public Access access
    cdef public Cause queue_cause
    cdef Cause bank_cause, carry_cause
    cdef readonly RegisterFile values
    cdef readonly list levels
    cdef readonly object spec

    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef int64_t advance(self, int64_t now) except -1
    @cython.final
    cdef inline int compute(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t commit(self, int64_t now) except -1
    @cython.final
    cdef int64_t complete(self, int64_t now) except -1
    @cython.final
    @cython.locals(lost=int64_t)
    cdef inline int64_t conclude(self, int64_t now) except -1
