cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.modules.context.register_file cimport RegisterFile


@cython.final
cdef class Tap:
    cdef RegisterFile file
    cdef uint32_t* registers
    cdef object listener
    cdef list values
    cdef bint records, asserts, dense, vector_value, vector_enable, per_lane
    cdef int64_t limit, value, enable, seen
    cdef public Tap next

    cdef int fire_all(self, int64_t now, uint64_t on) except -1
    cdef inline uint64_t lanes_to_report(self, uint64_t on) noexcept
    cdef int report(self, int64_t now, int64_t lane) except -1
