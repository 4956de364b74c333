from libc.stdint cimport int64_t

cdef extern from "tungsten/runtime/rings.h":
    void** new_ring "tg_new_ring"(list owner, int64_t count) except NULL
    int adopt "tg_adopt"(object value) except -1
    void store "tg_ring_store"(void** ring, int64_t position, object value)
    void* load "tg_ring_load"(void** ring, int64_t position)
    bint holds "tg_ring_holds"(void** ring, int64_t position, object value)
    void** new_table "tg_new_table"(list owner, int64_t count) except NULL
