cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native
from tungsten.link cimport Link
from tungsten.module cimport Component
from tungsten.modules.dram.channel cimport Channel

cdef int64_t AHEAD, LINK_BYTES


@cython.final
cdef class Sampler:
    cdef readonly int64_t due, size
    cdef int64_t width, most, count
    cdef int64_t* samples
    cdef readonly list workers
    cdef list channels, links, owned

    @cython.locals(size=int64_t, kept=int64_t, position=int64_t)
    cpdef int take(self) except -1
    @cython.locals(at=int64_t, bursts=int64_t, number=int64_t, channel=Channel, link=Link)
    cdef int write(self, int64_t cycle) except -1
    @cython.locals(position=int64_t)
    cpdef list until(self, int64_t cycle)
