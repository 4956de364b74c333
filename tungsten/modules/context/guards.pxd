cimport cython
from libc.stdint cimport int64_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.context.access cimport Access
from tungsten.modules.context.level cimport Level
from tungsten.modules.context.shadow cimport Shadow


cdef class Guard(Access):
    cdef Access inner
    cdef object listener
    cdef Shadow shadow
    cdef Level level
    cdef int64_t site, generation, page_number
    cdef dict pages
    cdef list page

    cdef void next_buffer(self) noexcept
    @cython.locals(lost=int64_t)
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    @cython.locals(lane=int64_t, address=int64_t)
    cdef int inspect(self, int64_t now, uint64_t lanes) except -1
    cdef int touch(self, int64_t now, int64_t lane, int64_t address) except -1
    @cython.final
    cdef inline int64_t find(self, int64_t mark) except -1


cdef class OrderGuard(Guard):
    cdef bint defines
    cdef list loops, parts
    cdef tuple stamp, earlier

    @cython.locals(loop=Level, position=int64_t)
    cdef int inspect(self, int64_t now, uint64_t lanes) except -1
    cdef int touch(self, int64_t now, int64_t lane, int64_t address) except -1
    @cython.final
    cdef inline bint comes_earlier(self, tuple mark) except -1


cdef class SumGuard(OrderGuard):
    cdef bint is_total
    cdef object meeting
    cdef dict found

    cdef int inspect(self, int64_t now, uint64_t lanes) except -1
    cdef int touch(self, int64_t now, int64_t lane, int64_t address) except -1


cdef class RaceGuard(Guard):
    cdef int64_t party
    cdef bint writes

    @cython.locals(first=RaceGuard, second=RaceGuard)
    cdef int touch(self, int64_t now, int64_t lane, int64_t address) except -1
    cdef int race(self, int64_t now, int64_t lane, int64_t address, RaceGuard rival) except -1
