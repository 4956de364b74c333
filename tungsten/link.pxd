cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.module cimport Component, Module

cdef int64_t MARGIN

# Here and in the other hot classes, the fields that every firing uses come first and are small.


cdef class Link


@cython.final
cdef class Sink:
    cdef readonly int64_t head, position
    cdef int64_t next_seen
    cdef readonly Link link
    cdef public Link whole
    cdef readonly int32_t latency, credit_latency, capacity
    cdef readonly int32_t rank
    cdef uint32_t noise
    cdef bint waiting
    cdef Sink next
    cdef public Module consumer
    cdef public int64_t level
    cdef readonly int64_t initial, last_arrival

    cpdef inline int64_t arrival(self) noexcept
    cdef inline int64_t arrival_of(self, int64_t number) noexcept
    @cython.locals(count=int64_t, last=int64_t)
    cdef inline int64_t run_from(self, int64_t now, int64_t most) noexcept
    cdef inline int64_t foreseeable(self) noexcept
    cdef inline uint32_t word(self, int64_t lane) noexcept
    cpdef inline uint64_t mask(self) noexcept
    cdef inline uint64_t load(self, uint32_t* target, int64_t to) noexcept
    cdef inline int64_t trail(self) noexcept
    cdef inline int drop(self, int64_t now, int64_t trail) except -1
    cdef inline int drop_run(self, int64_t now, int64_t count, int64_t trail) except -1
    cdef inline void find_head(self) noexcept
    cdef int feed(self) except -1
    cdef inline int64_t limit(self) noexcept
    cdef int64_t random_delay(self, int64_t event) noexcept


@cython.final
cdef class Link(Component):
    cdef readonly int64_t room, sent
    cdef int64_t run_start, run_offset, awaited, valid, valid_until, limit, stall, lag
    cdef char is_multicast, has_empty_sink, limit_has_moved, waiting
    cdef public char keeps_every_trail
    cdef Sink first, only_end
    cdef public Module producer
    cdef uint64_t valid_bits[4]
    cdef readonly int64_t wrap, lanes
    cdef int64_t* stamps
    cdef int64_t* frees
    cdef int64_t* trails
    cdef int64_t* slot_trails
    cdef uint32_t* words
    cdef int64_t last_leaves, promised, alarm
    cdef public int64_t level
    cdef uint32_t* masks
    cdef uint32_t* staged
    cdef readonly list sinks, ends

    cpdef inline int64_t vacancy(self) noexcept
    cpdef inline int64_t vacancy_after(self, int64_t promised) noexcept
    cdef bint wake_after_slots(self, int64_t most) noexcept
    cdef bint wake_after_elements(self, int64_t most) noexcept
    cdef inline void start_run(self, int64_t first, int64_t leaves, int64_t trail) noexcept
    @cython.locals(number=int64_t, wrap=int64_t, offset=int64_t)
    cdef void stamp_run(self, int64_t end) noexcept
    cdef int ring(self) except -1
    cdef inline int64_t room_for(self, int64_t number) noexcept
    cdef inline int64_t true_limit(self) noexcept
    cdef inline int64_t room_trail(self, int64_t promised) noexcept
    @cython.locals(count=int64_t)
    cdef inline int64_t run_from(self, int64_t now, int64_t most) noexcept
    cdef inline void stamp_slot(self, int64_t slot, int64_t stamp, int64_t trail) noexcept
    cdef int offer_room(self, int64_t seen) except -1
    cdef inline int put(self, int64_t now, int64_t delay, uint32_t* source, int64_t start, uint64_t mask, int64_t trail) except -1
    cdef inline uint64_t mask_of(self, int64_t number) noexcept
    @cython.locals(number=int64_t, first=int64_t, last=int64_t)
    cdef inline int send_run(self, int64_t now, int64_t count, int64_t delay, int64_t lost, int64_t trail) except -1
    cdef inline int64_t place(self, int64_t number) noexcept
    cdef int tell_sent(self, int64_t now) except -1
    cdef int tell_taken(self, int64_t now) except -1
    cdef list element(self, int64_t number)
    @cython.locals(first=int64_t)
    cdef inline void count_take(self, int64_t now, int64_t arrived) noexcept
    @cython.locals(word=int64_t)
    cdef void open_window(self, int64_t start) noexcept
    @cython.locals(sink=Sink, first=int64_t, valid=int64_t, word=int64_t)
    cdef inline int64_t valid_before(self, int64_t cycle) noexcept
    cdef inline int64_t stall_before(self, int64_t cycle) noexcept
    @cython.locals(sink=Sink, most=int64_t)
    cpdef int64_t held(self) except -1
    @cython.locals(sink=Sink, last=int64_t)
    cpdef int64_t last_event(self) except? -1
