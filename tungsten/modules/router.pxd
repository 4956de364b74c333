cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from tungsten.runtime cimport native
from tungsten.link cimport Link, Sink
from tungsten.module cimport Module


cdef class Arbiter:
    cdef readonly int64_t number
    cdef int64_t turn, cycle, best

    @cython.final
    cdef inline int64_t rank(self, int64_t number) noexcept
    @cython.final
    cdef inline bint leads(self, int64_t now, int64_t rank) noexcept


cdef class InputChannel
cdef class OutputPort


@cython.final
cdef class InputPort(Arbiter):
    cdef OutputPort accepted
    cdef int64_t last


@cython.final
cdef class OutputPort(Arbiter):
    cdef readonly list channels
    cdef InputChannel bidder
    cdef readonly int64_t branch, flits


@cython.final
cdef class OutputChannel(Arbiter):
    cdef readonly OutputPort port
    cdef Link link
    cdef bint held
    cdef InputChannel bidder


@cython.final
cdef class InputChannel(Arbiter):
    cdef InputPort port
    cdef Sink sink
    cdef bint shared
    cdef list targets
    cdef uint64_t pending
    cdef int64_t ready, served
    cdef int64_t trail
    cdef OutputChannel accepted

    cdef inline int64_t precedence(self, int64_t now) noexcept


cdef class Router(Module):
    cdef int64_t front, again
    cdef dict input_ports, output_ports
    cdef list inputs, outputs, ports, table
    cdef uint32_t* flit
    cdef bint any_shared

    @cython.locals(channel=InputChannel, bids=int64_t)
    cpdef int64_t step(self, int64_t now) except? -1
    @cython.locals(channel=InputChannel, routed=int64_t, wanted=bint)
    cdef int allocate_channels(self, int64_t now) except -1
    @cython.locals(output=OutputChannel, bidder=InputChannel)
    cdef int grant_channels(self, int64_t now) except -1
    @cython.locals(port=OutputPort, output=OutputChannel, destination=int64_t)
    cdef int bid_for_channels(self, int64_t now, InputChannel channel) except -1
    @cython.locals(target=OutputChannel, port=OutputPort, ready=int64_t, bids=int64_t,
                   branch=int64_t, credit=int64_t)
    cdef int64_t bid_for_switch(self, int64_t now, InputChannel channel) except -1
    @cython.locals(port=OutputPort, accepted=OutputPort, channel=InputChannel, sent=int64_t)
    cdef int64_t allocate_switch(self, int64_t now) except -1
    @cython.locals(target=OutputChannel)
    cdef int forward(self, int64_t now, InputChannel channel, int64_t branch) except -1
    @cython.locals(target=OutputChannel)
    cdef int release(self, int64_t now, InputChannel channel) except -1
