from libc.stdint cimport int64_t, uint32_t, uint64_t
cimport cython

from tungsten.runtime cimport native
from tungsten.runtime.trail cimport Trail
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.scratchpad cimport BankPorts, Queue, Scratchpad


cdef class Access:
    cdef RegisterFile file
    cdef uint32_t* registers
    cdef int64_t address, data, enable, lanes, size, base, end, offset
    cdef uint64_t every_lane
    cdef bint vector_enable, dense

    @cython.final
    cdef inline uint64_t enabled(self, uint64_t on) noexcept
    @cython.final
    cdef inline int64_t first_address(self) noexcept
    @cython.final
    cdef inline uint64_t taking_part(self, uint64_t on) noexcept
    cdef void next_buffer(self) noexcept
    cdef int64_t ready(self, int64_t now, uint64_t on, Trail trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, Trail trail) except -1


cdef class Request(Access):
    cdef int64_t mask_position

    cdef int64_t perform(self, int64_t now, uint64_t on, Trail trail) except -1


cdef class Transfer(Access):
    cdef Scratchpad memory
    cdef BankPorts ports
    cdef uint32_t* words
    cdef int64_t last_whole
    cdef bint writes

    @cython.final
    cdef inline void move_all(self, int64_t first) noexcept
    @cython.final
    cdef int64_t perform_by_lane(self, int64_t now, uint64_t mask) except -1
    @cython.locals(is_whole=bint, first=int64_t, mask=uint64_t, off=uint64_t)
    cdef int64_t perform(self, int64_t now, uint64_t on, Trail trail) except -1


cdef class Push(Transfer):
    cdef Queue queue

    cdef int64_t ready(self, int64_t now, uint64_t on, Trail trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, Trail trail) except -1


cdef class Pop(Transfer):
    cdef Queue queue
    cdef bint removes

    cdef int64_t ready(self, int64_t now, uint64_t on, Trail trail) except -1
    @cython.locals(lost=int64_t)
    cdef int64_t perform(self, int64_t now, uint64_t on, Trail trail) except -1
