cimport cython
from libc.stdint cimport int64_t, uint32_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.modules.worker cimport Cause, Worker


@cython.final
cdef class Client:
    cdef Sink request, data
    cdef readonly Link reply
    cdef Cause request_cause, data_cause, reply_cause
    cdef int64_t owed


cdef class Merge(Worker):
    cdef list clients
    cdef Link request, data
    cdef Sink reply
    cdef int64_t passed
    cdef Cause request_cause, data_cause, reply_cause
    cdef uint32_t* element
    cdef int64_t* askers
    cdef int64_t delay, count, turn, length, oldest, newest, retry

    cpdef int64_t step(self, int64_t now) except? -1
    @cython.final
    cdef inline Client client(self, int64_t number)
    @cython.final
    @cython.locals(client=Client)
    cdef inline bint pass_reply(self, int64_t now) except -1
    @cython.final
    @cython.locals(client=Client, number=int64_t)
    cdef inline bint pass_request(self, int64_t now) except -1
    @cython.final
    cdef inline int64_t ready(self, int64_t now, Client client) except -1
    @cython.final
    cdef inline int64_t request_trail(self, int64_t now, Client client) except -1
    @cython.final
    @cython.locals(word=uint32_t)
    cdef int forward(self, int64_t now, Sink sink, Link link, int64_t trail) except -1
