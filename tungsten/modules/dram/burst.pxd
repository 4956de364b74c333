cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.module cimport Module


cdef class BurstQueue


@cython.final
cdef class Burst:
    cdef public int64_t block, done
    cdef readonly int64_t source, itemsize, arrives, channel, bank, row, submitted
    cdef readonly bint write
    cdef bint awaited
    cdef int64_t users, touched_by
    cdef uint64_t mask
    cdef uint32_t* words
    cdef Module port
    cdef readonly Burst previous, next, follower, last_follower
    cdef BurstQueue goal

    cdef Burst first_with_room(self, int64_t most, int64_t full)


@cython.final
cdef class BurstQueue:
    cdef readonly Burst head, tail
    cdef readonly int64_t size

    cdef void insert(self, Burst burst, Burst after) noexcept
    cdef void append(self, Burst burst) noexcept
    cdef void remove(self, Burst burst) noexcept


@cython.final
cdef class Snoop:
    cdef Burst burst
    cdef int64_t stale_from

    cdef void see_write(self, int64_t block, int64_t now) noexcept
