cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native
from tungsten.module cimport Component, Module
from tungsten.modules.dram.burst cimport Burst, BurstQueue, Snoop
from tungsten.modules.dram.controller cimport Controller
from tungsten.modules.dram.image cimport Image


cdef class Channel(Module):
    cdef Image image
    cdef int64_t latency, cycles, clocks, burst_clocks
    cdef readonly int64_t reads, writes
    cdef list snoops
    cdef BurstQueue inbox
    cdef Controller controller

    @cython.locals(after=Burst, following=Burst)
    @cython.final
    cdef int post(self, Burst burst, int64_t arrives) except -1
    @cython.locals(due=int64_t, burst=Burst, served=Burst)
    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef inline int64_t clock_from(self, int64_t cycle) except -1
    @cython.final
    cdef inline int64_t cycle_from(self, int64_t clock) except -1
    @cython.locals(snoop=Snoop, burst=Burst)
    @cython.final
    cdef int serve(self, Burst leader, int64_t now, int64_t done) except -1
