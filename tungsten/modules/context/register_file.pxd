cimport cython
from libc.stdint cimport int64_t, uint32_t

from tungsten.runtime cimport lanes, native
from tungsten.link cimport Link


@cython.final
cdef class Workspace:
    cdef list owned
    cdef int64_t pitch
    cdef uint32_t* words


@cython.final
cdef class RegisterFile:
    cdef uint32_t* words
    cdef readonly object plan
    cdef readonly dict moved
    cdef list owned
    cdef Workspace workspace
    cdef int64_t borrowed
    cdef native.Column* columns
    cdef lanes.Instruction* program

    cpdef put_in_ring(self, int64_t slot, Link link)
    cpdef put_carry(self, int64_t slot, int64_t following)
    cdef native.Column fixed(self, int64_t slot) noexcept
    cdef native.Column column(self, int64_t slot) except *
