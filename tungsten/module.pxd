from libc.stdint cimport int64_t

from tungsten.runtime cimport native


cdef class Component:
    cdef public str name, file
    cdef public object line
    cdef readonly list probes, owned
    cdef readonly int64_t active, last_active
    cdef readonly bint watched

    cpdef void worked(self, int64_t now) noexcept


cdef class Clock


cdef class Module(Component):
    cdef public Clock clock
    cdef public int64_t rank, due, time
    cdef public bint is_swept, is_behind

    cpdef int64_t step(self, int64_t now) except? -1
    cpdef int wake(self, int64_t cycle) except -1
    cdef int64_t acts_from(self, int64_t level, int64_t hops) noexcept


cdef class Clock:
    cdef public int64_t now, stop_at, ahead_until, horizon, pending, behind
    cdef int64_t sweeper
    cdef bint allows_delay

    cdef int enter(self, Module module, int64_t cycle) except -1
