cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.modules.dram.address_map cimport AddressMap
from tungsten.modules.dram.burst cimport Burst, BurstQueue
from tungsten.modules.dram.channel cimport Channel
from tungsten.modules.worker cimport Cause, Worker


cdef class MemoryPort(Worker):
    cdef readonly Sink requests
    cdef readonly Link replies
    cdef list channels
    cdef void** piece_bursts
    cdef BurstQueue spare
    cdef Cause request_cause, reply_cause, dram_cause
    cdef int64_t* trails
    cdef int64_t accept_trail, reply_trail
    cdef AddressMap address_map
    cdef readonly bint writes
    cdef bint dense
    cdef int64_t source, lanes, itemsize, elements, block_shift
    cdef int64_t capacity, accepted, replied, request_wrap, pieces, first_piece, piece_wrap
    cdef int64_t checked, ready, bursts_held, bursts_limit, free_at, last_sent, close_at
    cdef int64_t bursts, useful, dram_wait, total_latency, last_reply
    cdef uint32_t* addresses
    cdef uint32_t* reply_words
    cdef uint64_t* masks
    cdef int64_t* accepted_at
    cdef int64_t* formed_at
    cdef int64_t* piece_ends

    cpdef int64_t step(self, int64_t now) except? -1
    cpdef Cause waits_for(self, int64_t cycle)
    @cython.final
    cdef inline int64_t accept_at(self) noexcept
    @cython.locals(mask=uint64_t)
    @cython.final
    cdef inline int accept(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t follow_request(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t follow_reply(self, int64_t now, int64_t served) except -1
    @cython.locals(address=int64_t, block=int64_t, offset=int64_t, count=int64_t, wanted=uint64_t)
    @cython.final
    cdef inline int64_t add_run(self, int64_t lane, int64_t most, int64_t now) except -1
    @cython.locals(burst=Burst)
    @cython.final
    cdef inline Burst new_burst(self, int64_t block)
    @cython.final
    cdef inline int send(self, Burst burst, int64_t now) except -1
    @cython.final
    cdef inline int release(self, Burst burst) except -1
    @cython.final
    cdef inline Burst piece(self, int64_t number)
    @cython.locals(burst=Burst)
    @cython.final
    cdef inline int64_t served_at(self) except -1
    @cython.final
    cdef inline int64_t reply_at(self) except -1
    @cython.locals(served=int64_t)
    @cython.final
    cdef inline int reply(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t waiting_since(self) noexcept

    cdef int64_t inputs_at(self) noexcept
    cdef Cause input_cause(self)
    cdef int begin(self, int64_t now) except -1
    cdef Burst burst_for(self, int64_t block, int64_t now)
    cdef int transfer(self, Burst burst, int64_t offset, int64_t lane, int64_t count, int64_t now) except -1
    cdef int finish(self, int64_t now) except -1
    cdef int close(self, int64_t now) except -1
    cdef uint64_t compose(self, int64_t slot) except? 0
