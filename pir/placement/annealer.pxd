cimport cython
from libc.stdint cimport int64_t as word


@cython.final
cdef class Annealer:
    cdef word width, height, relief, state, reach
    cdef bint crowded
    cdef long long[::1] nearest, quantiles, hops, holder, load
    cdef long long[::1] x, y, kind, pull, pressure, movable, first_tie, tied, weight

    @cython.locals(accepted=word, movable=word, _=word, unit=word, target=word, other=word,
                   allowed=word)
    cpdef word sweep(self, word moves, word temperature, word radius)

    cdef word _draw(self, word bound) noexcept

    @cython.locals(anchor=word, ties=word, choice=word, x=word, y=word)
    cdef word _propose(self, word unit, word radius) noexcept

    @cython.locals(x=word, y=word, to_x=word, to_y=word, source=word, change=word, pressure=word)
    cdef word _try_swap(self, word unit, word other, word target, word allowed) noexcept

    @cython.locals(change=word, x=word, y=word, tie=word, other=word, other_x=word, other_y=word,
                   after=word, before=word)
    cdef word _tie_change(self, word unit, word partner, word to_x, word to_y) noexcept

    @cython.locals(change=word, corner=word, switch=word, before=word, after=word)
    cdef word _press(self, word cell, word pressure) noexcept
