cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.context.access cimport BankAccess
from tungsten.modules.scratchpad cimport Queue


cdef class PackedAccess(BankAccess):
    cdef Queue queue
    cdef list owned
    cdef uint32_t* addresses
    cdef uint64_t moved
    cdef int64_t free_from

    @cython.locals(count=int64_t, wanted=int64_t)
    cdef int64_t ready(self, int64_t now, uint64_t on, int64_t trail) except -1
    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    @cython.locals(ahead=int64_t)
    cdef int64_t move(self, int64_t now, uint64_t left, int64_t count, int64_t trail) except -1
    cdef int64_t next_element(self) except -1
    cdef int64_t turn(self, int64_t ahead) except -1
    cdef int64_t wait(self) except -1
    cdef int move_lane(self, int64_t now, int64_t lane, int64_t lost, int64_t trail) except -1


cdef class PackedPush(PackedAccess):
    cdef int64_t next_element(self) except -1
    @cython.locals(previous=int64_t)
    cdef int64_t turn(self, int64_t ahead) except -1
    cdef int64_t wait(self) except -1
    cdef int move_lane(self, int64_t now, int64_t lane, int64_t lost, int64_t trail) except -1


cdef class PackedPop(PackedAccess):
    cdef bint removes

    cdef int64_t perform(self, int64_t now, uint64_t on, int64_t trail) except -1
    cdef int64_t next_element(self) except -1
    @cython.locals(number=int64_t)
    cdef int64_t turn(self, int64_t ahead) except -1
    cdef int64_t wait(self) except -1
    cdef int move_lane(self, int64_t now, int64_t lane, int64_t lost, int64_t trail) except -1
