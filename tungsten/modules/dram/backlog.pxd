cimport cython
from libc.stdint cimport int64_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.dram.burst cimport Burst, BurstQueue


@cython.final
cdef class Backlog:
    cdef readonly int64_t size, length
    cdef int64_t words, count
    cdef uint64_t* occupied
    cdef int64_t* firsts
    cdef BurstQueue beyond
    cdef list by_bank, owned

    cdef inline void append(self, Burst burst) noexcept
    @cython.locals(queue=BurstQueue)
    cdef inline void admit(self, Burst burst) noexcept
    @cython.locals(oldest=int64_t, number=int64_t, word=int64_t, bank=int64_t, banks=uint64_t)
    cdef inline int64_t oldest_bank(self, uint64_t* among) noexcept
    @cython.locals(head=Burst)
    cdef int64_t waiting_since(self) noexcept
    @cython.locals(queue=BurstQueue)
    cdef inline Burst pop(self, int64_t bank)
