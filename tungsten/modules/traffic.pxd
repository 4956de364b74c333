cimport cython
from libc.stdint cimport int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.module cimport Module


cdef class TrafficNode(Module):
    cdef int64_t threshold, warm_up, turn, made
    cdef readonly int64_t received, total_latency
    cdef uint32_t noise
    cdef uint32_t* packet
    cdef list destinations, outputs, inputs

    cdef int64_t random(self) noexcept
    cdef int draw_packet(self) except -1
    @cython.locals(sink=Sink, again=int64_t)
    cpdef int64_t step(self, int64_t now) except? -1
    @cython.locals(link=Link, first_credit=int64_t, credit=int64_t)
    cdef int64_t inject(self, int64_t now) except -1
