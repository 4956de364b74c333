cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.module cimport Module
from tungsten.runtime.trail cimport Step


cdef class Worker


@cython.final
cdef class Cause(Step):
    cdef readonly int64_t cycles
    cdef public Sink sink
    cdef public Link link

    @cython.locals(marked=int64_t)
    cdef inline int64_t followed(self, int64_t trail, int64_t now) except -1
    cdef inline int end_wait(self, Worker worker, int64_t now) except -1
    cdef inline int64_t due(self) noexcept
    cdef inline bint put_off(self, int64_t most) noexcept
    cdef inline void take_up(self) noexcept
    @cython.locals(full=Sink)
    cdef int64_t ends_from(self, int64_t hops) noexcept


cdef class Worker(Module):
    cdef readonly list causes
    cdef readonly Step firing
    cdef readonly int64_t first_firing
    cdef public bint finished
    cdef public Cause blocker
    cdef readonly int64_t idle_from
    cdef readonly int64_t trail
    cdef int64_t sample_at

    @cython.final
    cdef inline void follow(self, int64_t trail) noexcept
    @cython.final
    cdef inline int resume(self, int64_t now) except -1
    @cython.final
    cdef int lose(self, Cause cause, int64_t cycles) except -1
    @cython.final
    cdef inline int charge(self, Cause cause, int64_t cycles) except -1
    @cython.final
    cdef inline int fire(self, int64_t now) except -1
    @cython.final
    cdef inline int count_firings(self, int64_t start, int64_t count) except -1
    @cython.final
    cdef inline int pass_firing(self, int64_t now) except -1
    cpdef Cause waits_for(self, int64_t cycle)
    cdef int tell_waited(self, Cause cause, int64_t cycles) except -1
    cdef int tell_fired(self, int64_t now) except -1
