from libc.stdint cimport int64_t, uint32_t, uint64_t

cdef extern from "tungsten/runtime/lanes.h":
    int64_t encode "tg_encode"(const char* opcode, int64_t lanes) except -1
    void execute "tg_execute"(uint32_t* program, int64_t start, int64_t stop, uint32_t* registers, uint64_t on)
