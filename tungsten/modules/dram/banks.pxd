cimport cython
from libc.stdint cimport int64_t

from tungsten.runtime cimport native

cdef int64_t CLOSED, WINDOW


@cython.final
cdef class Group:
    cdef readonly int64_t rank, activate_at, read_at, write_at


@cython.final
cdef class Bank:
    cdef readonly Group group
    cdef readonly int64_t row, accesses, activate_at, column_at, precharge_at


@cython.final
cdef class Banks:
    cdef readonly list groups, banks, owned
    cdef int64_t ranks, trcd, trp, tras, trrd_s, trrd_l, tfaw, trtp, trfc, trefi
    cdef int64_t read_clocks, write_clocks, write_to_precharge, column_gap_s, column_gap_l
    cdef int64_t read_to_write, write_to_read_s, write_to_read_l
    cdef int64_t rank_read_to_read, rank_write_to_write, rank_write_to_read
    cdef int64_t* windows
    cdef int64_t* activations
    cdef readonly int64_t refreshes, refresh_at

    @cython.locals(group=Group)
    cdef int activate(self, Bank bank, int64_t row, int64_t clock) except -1
    cdef void precharge(self, Bank bank, int64_t clock) noexcept
    @cython.locals(group=Group, gap=int64_t)
    cdef int64_t read(self, Bank bank, int64_t clock) except -1
    @cython.locals(group=Group, gap=int64_t, turn=int64_t)
    cdef int64_t write(self, Bank bank, int64_t clock) except -1
    cdef int catch_up(self, int64_t clock) except -1
    @cython.locals(bank=Bank, start=int64_t)
    cdef int refresh(self, int64_t rank, int64_t due) except -1
