cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.module cimport Clock, Component, Module

cdef int64_t MASK_BITS


@cython.final
cdef class BankPorts:
    cdef list owned
    cdef int64_t count, none_free, all_free, lone_cycle
    cdef uint64_t every_bank, lone_banks
    cdef int64_t* free
    cdef uint32_t* ramp

    cdef inline bint is_clear(self, int64_t now, int64_t lanes) noexcept
    @cython.locals(banks=uint64_t)
    cdef inline int64_t claim_dense(self, int64_t now, int64_t first, uint64_t mask) noexcept
    @cython.locals(banks=uint64_t)
    cdef int64_t claim(self, int64_t now, uint32_t* addresses, int64_t offset, uint64_t mask) noexcept
    cdef inline int64_t claim_alone(self, int64_t now, uint64_t banks) noexcept
    cdef int64_t claim_in_turn(self, int64_t now, uint32_t* addresses, int64_t offset, uint64_t mask) noexcept
    cdef inline bint repeats(self, uint32_t* addresses, int64_t lane, uint64_t mask) noexcept


cdef class QueueEnd(Clock):
    cdef readonly list members
    cdef Module agent

    @cython.locals(member=Module)
    cdef int enter(self, Module module, int64_t cycle) except -1


cdef class Queue(Component):
    cdef int64_t base, depth, peak
    cdef readonly bint packed
    cdef readonly Link link
    cdef Sink sink
    cdef readonly QueueEnd putters, getters

    cdef int64_t address(self, int64_t number) except -1


cdef class Scratchpad:
    cdef list owned
    cdef uint32_t* words
    cdef BankPorts read_ports, write_ports
    cdef readonly list queues
