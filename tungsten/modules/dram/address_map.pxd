cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native
from tungsten.modules.dram.burst cimport Burst


cdef inline int64_t scramble(int64_t value) noexcept


@cython.final
cdef class AddressMap:
    cdef int64_t channels, channel_shift, group_shift, bank_shift, rank_shift, row_shift
    cdef int64_t group_bits, bank_bits, rank_bits
    cdef bint hashed

    @cython.locals(channel=int64_t, above=int64_t, local=int64_t, rank=int64_t)
    cpdef int locate(self, Burst burst) except -1
    @cython.locals(field=int64_t)
    cdef inline int64_t spread(self, int64_t local, int64_t shift, int64_t bits) noexcept
