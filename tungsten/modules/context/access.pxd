from libc.stdint cimport int64_t, uint32_t, uint64_t
cimport cython

from tungsten.runtime cimport native
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.scratchpad cimport BankPorts, Queue, Scratchpad


cdef class Access:
    cdef native.Column address_column, data_column, enable_column, on_column
    cdef uint32_t* address
    cdef uint32_t* data
    cdef uint32_t* enable
    cdef int64_t lost, accessed, lanes, offset, size, base, end
    cdef uint64_t every_lane
    cdef bint vector_enable, dense
    cdef RegisterFile file

    @cython.final
    cdef inline void turn_to(self, int64_t firing) noexcept
    @cython.final
    cdef inline uint64_t enabled(self, uint64_t on) noexcept
    @cython.final
    cdef inline int64_t first_address(self) noexcept
    @cython.final
    cdef inline uint64_t taking_part(self, uint64_t on) noexcept
    cdef void next_buffer(self) noexcept
    cdef int64_t ready(self, int64_t now, uint64_t on, int64_t trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    cdef int64_t perform_batch(self, int64_t now, int64_t firing, int64_t count, int64_t trail) except -1


cdef class Request(Access):
    cdef native.Column mask_column
    cdef int64_t width

    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    @cython.locals(number=int64_t)
    cdef int64_t perform_batch(self, int64_t now, int64_t firing, int64_t count, int64_t trail) except -1
    @cython.final
    cdef inline uint64_t compose(self, uint64_t on) noexcept


cdef class BankAccess(Access):
    cdef BankPorts ports
    cdef bint writes
    cdef Scratchpad memory


cdef class Transfer(BankAccess):
    cdef uint32_t* words
    cdef int64_t last_whole

    @cython.locals(done=int64_t, lost=int64_t)
    cdef int64_t perform_batch(self, int64_t now, int64_t firing, int64_t count, int64_t trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    @cython.locals(first=int64_t, mask=uint64_t)
    @cython.final
    cdef inline int64_t transfer(self, int64_t now, uint64_t on) noexcept
    @cython.final
    @cython.locals(number=int64_t, first=int64_t, mask=uint64_t)
    cdef inline int64_t move_rows(self, int64_t firing, int64_t count) noexcept
    @cython.final
    @cython.locals(done=int64_t, first=int64_t)
    cdef inline int64_t move_vectors(self, int64_t firing, int64_t count) noexcept
    @cython.final
    cdef inline bint is_whole(self, int64_t first, uint64_t mask) noexcept
    @cython.final
    @cython.locals(off=uint64_t)
    cdef inline void move_whole(self, uint32_t* data, int64_t first, uint64_t mask) noexcept
    @cython.final
    cdef int64_t transfer_by_lane(self, int64_t now, uint64_t mask) noexcept


cdef class Push(BankAccess):
    cdef Queue queue

    cdef int64_t ready(self, int64_t now, uint64_t on, int64_t trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1


cdef class Pop(BankAccess):
    cdef Queue queue
    cdef bint removes

    cdef int64_t ready(self, int64_t now, uint64_t on, int64_t trail) except -1
    @cython.locals(lost=int64_t)
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
