from libc.stdint cimport int64_t

from tungsten.modules.worker cimport Worker


cdef class Host(Worker):
    cdef list unsent, awaited
    cdef readonly list results

    cpdef int64_t step(self, int64_t now) except? -1
