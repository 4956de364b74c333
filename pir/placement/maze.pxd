cimport cython
from libc.stdint cimport int64_t as word

cdef word CELL_BITS, HOP_BITS


@cython.final
cdef class Tree:
    cdef readonly list cells, parents, channels, exits
    cdef public word cost


@cython.final
cdef class Maze:
    cdef word width, height, capacity, search, tree_number
    cdef word wire, delay, rate, west, east, north, south, found_cost
    cdef bint routers
    cdef public word penalty
    cdef long long[::1] used, history, load, steps
    cdef long long[::1] reached, cost, via, in_tree, node, depth, node_cell
    cdef list heap

    @cython.locals(tree=Tree)
    cpdef Tree grow(self, tuple source, list goals, word wire, word delay, word rate)

    @cython.locals(channel=word)
    cpdef void occupy(self, Tree tree, tuple source, list goals, word rate, word count)

    @cython.locals(c=word)
    cpdef list overused(self, Tree tree)

    @cython.locals(excess=word)
    cpdef word remember(self, word channel, word cost)

    @cython.locals(corner=word)
    cdef word _port(self, word cell, word west, word north, word way) noexcept

    cdef word _sharing(self, word place) noexcept

    @cython.locals(x=word, y=word)
    cdef word _hops_left(self, word cell) noexcept

    @cython.locals(hops=word, estimate=word)
    cdef void _reach(self, word cell, word cost, word channel)

    @cython.locals(closest=word, node=word)
    cdef void _start_from_tree(self, word nodes)

    @cython.locals(west=word, east=word, north=word, south=word, x=word, y=word, cell=word)
    cdef void _start_from_tile(self, tuple source)

    @cython.locals(best=word, best_cost=word, entry=word, cell=word, estimate=word, hops=word,
                   cost=word, x=word, y=word)
    cdef word _find(self)

    @cython.locals(other=word, channel=word, cost=word)
    cdef void _cross(self, word cell, word direction)

    @cython.locals(path=list, cell=word, parent=word, node=word)
    cdef void _graft(self, Tree tree, word end)
