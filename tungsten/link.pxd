cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten cimport native
from tungsten.module cimport Component, Module
from tungsten.trail cimport Trail


cdef class Link


@cython.final
cdef class Sink:
    cdef readonly Link link
    cdef public Link whole
    cdef public Module consumer
    cdef readonly int64_t head, position, latency, credit_latency, capacity, initial, last_arrival
    cdef int64_t* arrivals
    cdef int64_t* vacancies
    cdef list trails
    cdef bint waiting
    cdef public uint32_t noise

    cpdef int64_t arrival(self) noexcept
    cdef uint32_t word(self, int64_t lane) noexcept
    cpdef uint64_t mask(self) noexcept
    cdef uint64_t load(self, uint32_t* target, int64_t to) noexcept
    cdef Trail trail(self)
    cdef void mark(self, Trail trail) noexcept
    cdef int drop(self, int64_t now) except -1
    cdef inline int deliver(self, int64_t leaves) except -1
    cdef int64_t random_delay(self, int64_t event) noexcept


@cython.final
cdef class Link(Component):
    cdef readonly int64_t room, sent, lanes, wrap
    cdef uint32_t* words
    cdef uint64_t* masks
    cdef uint32_t* staged
    cdef list trails
    cdef readonly int64_t trail_wrap
    cdef readonly list sinks, ends
    cdef public Module producer
    cdef bint waiting
    cdef int64_t valid, valid_until, stall

    cpdef int64_t vacancy(self) noexcept
    cpdef int64_t vacancy_after(self, int64_t promised) except -1
    @cython.locals(sink=Sink, last=Sink)
    cdef Trail room_trail(self, int64_t promised)
    cdef void mark(self, Trail trail) noexcept
    @cython.locals(sink=Sink)
    cdef int put(self, int64_t now, int64_t delay, uint32_t* source, int64_t start, uint64_t mask) except -1
    cdef list element(self, int64_t number)
    @cython.locals(sink=Sink, room=int64_t)
    cdef inline int64_t slot_seen(self, int64_t number) except -1
    cdef inline int count_take(self, int64_t now, int64_t arrived) except -1
    @cython.locals(sink=Sink, first=int64_t)
    cdef int64_t first_arrival(self) except -1
    @cython.locals(sink=Sink, most=int64_t)
    cpdef int64_t held(self) except -1
