cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.module cimport Module

cdef int64_t HOT_BYTES


@cython.final
cdef class Burst:
    cdef readonly Burst next
    cdef void* next_address
    cdef readonly int64_t submitted, number
    cdef readonly int32_t row, bank
    cdef readonly bint write
    cdef bint awaited
    cdef int32_t users, itemsize
    cdef public int64_t block, done
    cdef readonly Burst follower, last_follower
    cdef uint32_t* words
    cdef readonly int32_t source, channel
    cdef readonly int64_t arrives
    cdef int64_t touched_by
    cdef uint64_t mask
    cdef Module port

    cdef inline bint comes_after(self, Burst other) noexcept


@cython.final
cdef class BurstQueue:
    cdef readonly Burst head, tail
    cdef readonly int64_t size

    cdef inline void append(self, Burst burst) noexcept
    cdef inline void insert(self, Burst burst, Burst after) noexcept
    @cython.locals(burst=Burst)
    cdef inline Burst pop(self)
    @cython.locals(before=Burst)
    cdef inline void remove(self, Burst burst) noexcept


@cython.final
cdef class Snoop:
    cdef Burst burst
    cdef int64_t stale_from

    cdef inline void see_write(self, int64_t block, int64_t now) noexcept
