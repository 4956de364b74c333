cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native

cdef int64_t CLOSED, FAW_COUNT


@cython.final
cdef class Group:
    cdef readonly int64_t rank, activate_at, read_at, write_at
    cdef public Group next

    @cython.locals(distance=int64_t)
    cdef inline void hold_columns(self, Group issuer, int64_t clock, int64_t* reads, int64_t* writes) noexcept


@cython.final
cdef class Bank:
    cdef readonly Group group
    cdef readonly int64_t row, accesses, activate_at, column_at, precharge_at


@cython.final
cdef class Banks:
    cdef readonly list groups, banks, owned
    cdef int64_t ranks, trcd, trp, tras, trrd_s, trrd_l, tfaw, trtp, trfc, trefi
    cdef int64_t read_clocks, write_clocks, write_to_precharge
    cdef Group first_group
    cdef int64_t* read_to_read
    cdef int64_t* read_to_write
    cdef int64_t* write_to_read
    cdef int64_t* write_to_write
    cdef int64_t* windows
    cdef int64_t* activations
    cdef readonly int64_t refreshes, refresh_at

    cdef int64_t* gaps(self, int64_t in_group, int64_t in_rank, int64_t between_ranks) except NULL
    @cython.locals(group=Group)
    cdef int activate(self, Bank bank, int64_t row, int64_t clock) except -1
    cdef void precharge(self, Bank bank, int64_t clock) noexcept
    cdef int64_t read(self, Bank bank, int64_t clock) except -1
    cdef int64_t write(self, Bank bank, int64_t clock) except -1
    cdef int catch_up(self, int64_t clock) except -1
    @cython.locals(bank=Bank, start=int64_t)
    cdef int refresh(self, int64_t rank, int64_t due) except -1
