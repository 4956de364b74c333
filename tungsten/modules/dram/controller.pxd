cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native
from tungsten.modules.dram cimport banks
from tungsten.modules.dram.banks cimport Bank, Banks
from tungsten.modules.dram.burst cimport Burst, BurstQueue

cdef int64_t TABLE_SIZE


@cython.final
cdef class BankQueue:
    cdef Bank bank
    cdef BurstQueue bursts
    cdef int64_t number, position, row_hit_cap
    cdef Burst read_hit, write_hit
    cdef bint may_close

    cdef int survey(self) except -1
    cdef inline Burst next_hit(self, Burst burst, bint write)
    cdef inline void add(self, Burst burst) noexcept
    cdef inline int remove_hit(self, Burst burst) except -1
    @cython.locals(hits=bint)
    cdef inline void judge_row(self) noexcept
    cdef inline int64_t read_at(self) noexcept
    cdef inline int64_t write_at(self) noexcept
    cdef inline int64_t ready_at(self) noexcept
    cdef Burst hit(self, int64_t clock)


@cython.final
cdef class Controller:
    cdef readonly Banks banks
    cdef bint dual_command, oldest_first, blocked
    cdef int64_t read_queue, write_queue, bank_queue, idle_writes, write_timeout
    cdef readonly BurstQueue reads, writes
    cdef list pending, queues, busy
    cdef BankQueue planned
    cdef readonly int64_t batch, owed, busy_count, turn, planned_at, due, data_end, row_hits

    cpdef bint has_room(self, bint write) noexcept
    cdef inline int64_t slot(self, Burst burst) noexcept
    @cython.locals(leader=Burst, queue=BankQueue)
    cpdef int submit(self, Burst burst, int64_t clock) except -1
    @cython.locals(queue=BankQueue, served=Burst, second=Burst)
    cpdef Burst tick(self)
    @cython.locals(queue=BankQueue, position=int64_t)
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
