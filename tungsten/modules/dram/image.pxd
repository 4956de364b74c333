cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.dram.burst cimport Burst

cdef int64_t BLOCK_BYTES, PAGE_BYTES


@cython.final
cdef class Image:
    cdef uint8_t* bytes
    cdef uint32_t* is_kept
    cdef int64_t size
    cdef object array
    cdef dict kept
    cdef list owned

    cdef inline void prefetch(self, Burst burst) noexcept
    @cython.locals(start=int64_t, count=int64_t)
    cdef inline int load(self, Burst burst) except -1
    @cython.locals(start=int64_t, mask=uint64_t)
    cdef int store(self, Burst burst) except -1
    cdef int keep(self, int64_t page) except -1
