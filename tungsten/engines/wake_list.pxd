cimport cython
from libc.stdint cimport int64_t, uint64_t

from tungsten.runtime cimport native
from tungsten.engines.sampler cimport Sampler
from tungsten.module cimport Clock, Module

cdef int64_t BEAT


cdef class WakeList(Clock):
    cdef Sampler sampler
    cdef list modules, owned, distant
    cdef int64_t spokes, row, first_distant
    cdef uint64_t* wheel
    cdef int64_t* counts

    cdef int enter(self, Module module, int64_t cycle) except -1
    @cython.final
    cdef inline int64_t hastened(self, Module module, int64_t cycle) noexcept
    @cython.final
    cdef inline int move(self, Module module, int64_t cycle) except -1
    cdef int enter_distant(self, Module module, int64_t cycle) except -1
    @cython.final
    cdef inline void flip(self, int64_t rank, int64_t cycle, int64_t change) noexcept
    @cython.locals(cycle=int64_t)
    cpdef int64_t next_cycle(self) noexcept
    @cython.locals(module=Module)
    cdef int admit_distant(self) except -1
    @cython.final
    @cython.locals(module=Module, due=uint64_t)
    cdef int run_group(self, int64_t now, int64_t group) except -1
    @cython.locals(module=Module)
    cdef int catch_up(self) except -1
    @cython.locals(group=int64_t)
    cpdef int advance(self, int64_t until, int64_t steps) except -1
