from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "tungsten/runtime/native.h":
    const int64_t NEVER "TG_NEVER"
    const int64_t VECTOR "TG_VECTOR"
    const int64_t WINDOW "TG_WINDOW"

    ctypedef struct Column "tg_column":
        uint32_t* words
        uint32_t stride, wrap

    Column column "tg_new_column"(uint32_t* words, int64_t start, int64_t stride, int64_t rows)
    uint32_t* row "tg_row"(Column of, int64_t firing)

    Column* new_columns "tg_new_columns"(list owner, int64_t count) except NULL
    uint32_t* new_words "tg_new_words"(list owner, int64_t count) except NULL
    int64_t* new_ints "tg_new_ints"(list owner, int64_t count) except NULL
    uint64_t* new_masks "tg_new_masks"(list owner, int64_t count) except NULL
    uint8_t* bytes_of "tg_bytes_of"(list owner, object array) except? NULL

    void copy "tg_copy"(uint32_t* target, int64_t to, uint32_t* source, int64_t start, int64_t count)
    void fill "tg_fill"(uint32_t* target, int64_t to, uint32_t word, int64_t count)
    void ramp "tg_ramp"(uint32_t* target, int64_t to, int64_t first, int64_t step, int64_t count)
    void ramp_rows "tg_ramp_rows"(uint32_t* target, int64_t first, int64_t step, int64_t count)
    void unpack "tg_unpack"(uint32_t* target, int64_t to, uint8_t* source, int64_t start, int64_t count, int64_t itemsize)
    void pack "tg_pack"(uint8_t* target, int64_t to, uint32_t* source, int64_t start, int64_t count, int64_t itemsize)
    void gather "tg_gather"(uint32_t* target, uint32_t* source, int64_t offset, uint32_t* addresses, uint64_t on)
    uint64_t residues "tg_residues"(uint32_t* source, int64_t start, int64_t offset, int64_t wrap, uint64_t on)
    uint64_t true_lanes "tg_true_lanes"(uint32_t* source, int64_t start)
    uint64_t lanes_below "tg_lanes_below"(uint32_t* source, int64_t start, int64_t limit)
    uint64_t ramp_below "tg_ramp_below"(int64_t first, int64_t limit)

    void* item "PyList_GET_ITEM"(list objects, int64_t position)
    void** new_table "tg_new_table"(list owner, int64_t count) except NULL
    void store "tg_store"(void** table, int64_t position, object value)
    void* load "tg_load"(void** table, int64_t position)
    bint holds "tg_holds"(void** table, int64_t position, object value)
    void* address "tg_address"(object item)
    void prefetch "tg_prefetch"(void* place, int64_t start, int64_t bytes)

    uint32_t wrap "tg_wrap"(int64_t value)
    int64_t signed_word "tg_signed"(uint32_t word)
    uint64_t bit "tg_bit"(int64_t position)
    uint64_t low_bits "tg_low_bits"(int64_t count)
    void set_bits "tg_set_bits"(uint64_t* masks, int64_t first, int64_t last)
    int64_t lowest_bit "tg_lowest_bit"(uint64_t mask)
    int64_t run_length "tg_run_length"(uint64_t mask, int64_t position)
    int64_t count_bits "tg_count_bits"(uint64_t mask)
    uint32_t next_random "tg_next_random"(uint32_t state)
