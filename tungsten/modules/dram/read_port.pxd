cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.dram.burst cimport Burst, Snoop
from tungsten.modules.dram.memory_port cimport MemoryPort


cdef class ReadPort(MemoryPort):
    cdef readonly Snoop snoop
    cdef Burst latest
    cdef void** table
    cdef uint32_t* table_blocks
    cdef int64_t sign, table_wrap
    cdef uint32_t* spans

    @cython.locals(burst=Burst)
    cdef Burst burst_for(self, int64_t block, int64_t now)
    cdef int transfer(self, Burst burst, int64_t offset, int64_t lane, int64_t count, int64_t now) except -1
    @cython.locals(burst=Burst, piece=int64_t, lane=int64_t, span=int64_t)
    cdef uint64_t compose(self, int64_t slot) except? 0
