cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.link cimport Sink
from tungsten.modules.dram.burst cimport Burst, BurstQueue
from tungsten.modules.dram.memory_port cimport MemoryPort
from tungsten.modules.worker cimport Cause

cdef int64_t LINGER


cdef class WritePort(MemoryPort):
    cdef readonly Sink data
    cdef Cause data_cause
    cdef uint32_t* values
    cdef uint64_t full
    cdef BurstQueue forming

    cdef int64_t inputs_at(self) noexcept
    cdef Cause input_cause(self)
    cdef int begin(self, int64_t now) except -1
    @cython.locals(burst=Burst)
    cdef Burst burst_for(self, int64_t block, int64_t now)
    cdef int transfer(self, Burst burst, int64_t offset, int64_t lane, int64_t count, int64_t now) except -1
    cdef int finish(self, int64_t now) except -1
    cdef int close(self, int64_t now) except -1
    cdef int send_all_but(self, int64_t keep, int64_t now) except -1
    cdef uint64_t compose(self, int64_t slot) except? 0
