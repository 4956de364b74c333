cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.module cimport Component, Module
from tungsten.runtime.trail cimport Marks, Trail

# Here and in the other hot classes, the fields that every firing uses come first and are small.


cdef class Link


@cython.final
cdef class Sink:
    cdef readonly int64_t head, position, last_arrival
    cdef readonly Link link
    cdef int64_t* stamps
    cdef public Module consumer
    cdef readonly int32_t latency, credit_latency, wrap
    cdef bint waiting
    cdef Sink next
    cdef public Link whole
    cdef uint32_t noise
    cdef readonly int32_t capacity
    cdef Trail marked
    cdef int64_t marked_from
    cdef Marks marks
    cdef readonly int64_t initial

    cpdef inline int64_t arrival(self) noexcept
    cdef uint32_t word(self, int64_t lane) noexcept
    cpdef inline uint64_t mask(self) noexcept
    cdef inline uint64_t load(self, uint32_t* target, int64_t to) noexcept
    cdef inline void copy_words(self, uint32_t* target, int64_t to) noexcept
    cdef Trail trail(self)
    cdef inline bint has_latest_trail(self, int64_t now) noexcept
    cdef inline bint has_ample_room(self) noexcept
    cdef void mark(self, Trail trail) noexcept
    cdef int drop(self, int64_t now) except -1
    cdef inline int drop_with_ample_room(self, int64_t now) except -1
    cdef inline void free_slot(self, int64_t seen) noexcept
    cdef inline int deliver(self, int64_t number, int64_t leaves, int64_t mask) except -1
    cdef inline int stamp(self, int64_t number, int64_t arrives, int64_t mask) except -1
    cdef inline int64_t slot_seen(self, int64_t number) noexcept
    cdef inline int64_t oldest(self) noexcept
    cdef inline int64_t room_seen(self, int64_t number) noexcept
    cdef Trail freed_trail(self, int64_t number, int64_t seen)
    cdef int64_t random_delay(self, int64_t event) noexcept


@cython.final
cdef class Link(Component):
    cdef readonly int64_t room, sent
    cdef int64_t valid, valid_until
    cdef uint32_t* words
    cdef Sink first
    cdef Trail marked
    cdef readonly int32_t lanes, used_wrap, ample, direct
    cdef int64_t marked_from
    cdef char waiting, multicast
    cdef int64_t stall
    cdef readonly int32_t wrap
    cdef public Module producer
    cdef Marks marks
    cdef uint32_t* staged
    cdef readonly list sinks, ends

    cpdef int64_t vacancy(self) noexcept
    cpdef int64_t vacancy_after(self, int64_t promised) noexcept
    cdef Trail room_trail(self, int64_t promised)
    cdef inline void mark(self, Trail trail) noexcept
    cdef inline void end_mark(self) noexcept
    cdef inline int put(self, int64_t now, int64_t delay, uint32_t* source, int64_t start, uint64_t mask) except -1
    cdef int put_with_care(self, int64_t now, int64_t delay, uint32_t* source, int64_t start, uint64_t mask) except -1
    cdef inline void store(self, int64_t now, uint32_t* source, int64_t start) noexcept
    cdef inline int64_t place(self, int64_t number) noexcept
    cdef void update_direct(self) noexcept
    cdef int widen(self) except -1
    cdef int tell_sent(self, int64_t now, uint64_t mask) except -1
    cdef int tell_taken(self, int64_t now) except -1
    cdef list element(self, int64_t number)
    cdef int slot_freed(self, int64_t seen) except -1
    cdef inline int count_take(self, int64_t now, int64_t arrived) except -1
    @cython.locals(sink=Sink, first=int64_t)
    cdef int64_t first_arrival(self) except -1
    @cython.locals(sink=Sink, most=int64_t)
    cpdef int64_t held(self) except -1
