cimport cython
from libc.stdint cimport int32_t, int64_t

from tungsten.runtime cimport native
from tungsten.link cimport Sink
from tungsten.modules.context.context cimport Context
from tungsten.modules.context.register_file cimport RegisterFile
from tungsten.modules.worker cimport Cause


@cython.final
cdef class Inlet:
    cdef readonly Sink sink
    cdef public Inlet next
    cdef readonly Cause cause
    cdef public int32_t enable
    cdef readonly char copies_words, copies_mask
    cdef native.Column value, mask

    cpdef connect(self, RegisterFile file, int64_t slot, int64_t mask)
    cdef inline bint read(self, Context context) noexcept
    cdef inline int take(self, Context context, int64_t now, int64_t trail) except -1
    cdef inline bint arrives(self, Context context) noexcept
    cdef inline void copy(self, int64_t firing, int64_t number) noexcept
    cdef inline int64_t await_next(self, Context context, int64_t most) noexcept
    cdef inline int64_t run_from(self, int64_t now, int64_t most) noexcept
    @cython.locals(number=int64_t)
    cdef inline void load(self, int64_t firing, int64_t count) noexcept
    cdef inline int take_run(self, int64_t now, int64_t count, int64_t trail) except -1
