from libc.stdint cimport int64_t

from tungsten.runtime.native cimport Column

cdef extern from "tungsten/runtime/lanes.h":
    ctypedef struct Instruction "tg_instruction":
        pass

    Instruction* new_program "tg_new_program"(list owner, int64_t count) except NULL
    int assemble "tg_assemble"(Instruction* program, int64_t position, const char* opcode, int64_t lanes, Column result, Column a, Column b, Column c) except -1
    void execute "tg_execute"(Instruction* program, int64_t start, int64_t stop, int64_t firing, int64_t count)
