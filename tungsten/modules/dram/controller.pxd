cimport cython
from libc.stdint cimport int64_t

from tungsten cimport native
from tungsten.modules.dram cimport banks
from tungsten.modules.dram.banks cimport Bank, Banks
from tungsten.modules.dram.burst cimport Burst, BurstQueue

cdef int64_t TABLE_SIZE


@cython.final
cdef class BankQueue:
    cdef Bank bank
    cdef BurstQueue bursts
    cdef int64_t number, position
    cdef Burst read_hit, write_hit
    cdef bint may_close

    @cython.locals(burst=Burst, hits=bint)
    cdef void survey(self, int64_t row_hit_cap) noexcept
    cdef inline int64_t read_at(self) noexcept
    cdef inline int64_t write_at(self) noexcept
    cdef inline int64_t ready_at(self) noexcept
    cdef Burst hit(self, int64_t clock)


@cython.final
cdef class Controller:
    cdef readonly Banks banks
    cdef bint dual_command, oldest_first, blocked
    cdef int64_t read_queue, write_queue, bank_queue, row_hit_cap, idle_writes, write_timeout
    cdef readonly BurstQueue reads, writes
    cdef list pending, queues
    cdef readonly list busy
    cdef BankQueue planned
    cdef readonly int64_t batch, owed, turn, planned_at, due, data_end, row_hits

    cpdef bint has_room(self, bint write) noexcept
    cdef inline int64_t slot(self, Burst burst) noexcept
    @cython.locals(leader=Burst)
    cpdef int submit(self, Burst burst, int64_t clock) except -1
    @cython.locals(queue=BankQueue, served=Burst, second=Burst)
    cpdef Burst tick(self)
    @cython.locals(queue=BankQueue)
    cdef int plan(self, int64_t earliest) except -1
    cdef inline void consider(self, BankQueue queue, int64_t earliest) noexcept
    @cython.locals(turns=int64_t)
    cdef inline int64_t wait_of(self, BankQueue queue) noexcept
    cdef int issue(self, Burst burst, int64_t clock) except -1
    @cython.locals(last=BankQueue)
    cdef int retire(self, BankQueue queue, Burst burst) except -1
    cdef int64_t move(self, int64_t clock) except -1
    @cython.locals(idle=bint)
    cdef int64_t batch_at(self) noexcept
    @cython.locals(queue=BankQueue, burst=Burst)
    cdef bint move_from(self, BurstQueue waiting, int64_t length, int64_t clock) except -1
    cdef int enter(self, BankQueue queue, Burst burst, int64_t clock) except -1
