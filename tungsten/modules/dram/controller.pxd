cimport cython
from libc.stdint cimport int64_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.dram.backlog cimport Backlog
from tungsten.modules.dram.banks cimport Bank, Banks, Group
from tungsten.modules.dram.burst cimport Burst, BurstQueue
from tungsten.modules.dram.image cimport Image

cdef int64_t TABLE_SIZE


@cython.final
cdef class BankQueue:
    cdef Bank bank
    cdef Group group
    cdef Burst read_hit, write_hit
    cdef int64_t since
    cdef bint may_close
    cdef BurstQueue bursts
    cdef int64_t number, row_hit_cap

    cdef int survey(self) except -1
    cdef inline Burst next_hit(self, Burst burst, bint write)
    cdef inline void add(self, Burst burst) noexcept
    cdef inline int remove_hit(self, Burst burst) except -1
    @cython.locals(hits=bint, is_spent=bint)
    cdef inline void judge_row(self) noexcept
    cdef inline int64_t read_at(self) noexcept
    cdef inline int64_t write_at(self) noexcept
    cdef inline int64_t ready_at(self) noexcept
    cdef inline Burst hit(self, int64_t clock)


@cython.final
cdef class Controller:
    cdef readonly Banks banks
    cdef bint dual_command, oldest_first, blocked
    cdef int64_t bank_count, bank_queue, writes_since, idle_writes, write_timeout
    cdef readonly Backlog reads, writes
    cdef list queues, owned
    cdef void** pending
    cdef Image image
    cdef int64_t* pending_blocks
    cdef uint64_t* busy
    cdef uint64_t* with_room
    cdef int64_t planned, planned_wait
    cdef readonly int64_t batch, owed, busy_count, turn, planned_at, due, data_end, row_hits

    cpdef bint has_room(self, bint write) noexcept
    cdef inline int64_t slot(self, Burst burst) noexcept
    @cython.locals(leader=Burst)
    cpdef int submit(self, Burst burst, int64_t clock) except -1
    @cython.locals(queue=BankQueue, served=Burst, second=Burst)
    cpdef Burst tick(self)
    cdef inline BankQueue planned_queue(self)
    @cython.locals(word=int64_t, banks=uint64_t)
    cdef void plan(self, int64_t earliest) noexcept
    @cython.locals(wait=int64_t)
    cdef inline void consider(self, int64_t bank, int64_t earliest) noexcept
    cdef int issue(self, Burst burst, int64_t clock) except -1
    cdef inline int retire(self, BankQueue queue, Burst burst) except -1
    cdef inline int64_t move(self, int64_t clock) except -1
    @cython.locals(idle=bint)
    cdef inline int64_t batch_at(self) noexcept
    cdef inline bint move_from(self, Backlog waiting, int64_t clock) except -1
    cdef inline int enter(self, BankQueue queue, Burst burst, int64_t clock) except -1
