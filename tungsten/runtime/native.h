/* What native.py means in compiled modules. */
#ifndef TUNGSTEN_NATIVE_H
#define TUNGSTEN_NATIVE_H

#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TG_NEVER ((int64_t)1 << 62)
#define TG_CACHE_LINE 64
#define TG_VECTOR 16
#define TG_WINDOW 256
#define TG_INLINE static inline __attribute__((always_inline))

static inline void tg_release(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, NULL)); }

/* calloc, so that the untouched part of a scratchpad costs no memory. One line more than
 * alignment needs, so that the last word may be read as the start of a vector. */
static inline void *tg_allocate(PyObject *owner, size_t count, size_t size) {
    char *block = calloc(count * size + 2 * TG_CACHE_LINE, 1);
    if (!block) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(block, NULL, tg_release);
    if (!capsule) {
        free(block);
        return NULL;
    }
    int failed = PyList_Append(owner, capsule);
    Py_DECREF(capsule);
    return failed ? NULL : block + (-(uintptr_t)block & (TG_CACHE_LINE - 1));
}

typedef struct {
    uint32_t *words, stride, wrap;
} tg_column;

#define tg_new_column(words, start, stride, rows) \
    ((tg_column){(words) + (start), (stride), (stride) * (rows) - 1})

TG_INLINE uint32_t *tg_row(tg_column of, uint32_t firing) {
    return of.words + (firing * of.stride & of.wrap);
}

#define tg_new_columns(owner, count) ((tg_column *)tg_allocate(owner, count, sizeof(tg_column)))
#define tg_new_words(owner, count) ((uint32_t *)tg_allocate(owner, count, 4))
#define tg_new_ints(owner, count) ((int64_t *)tg_allocate(owner, count, 8))
#define tg_new_masks(owner, count) ((uint64_t *)tg_allocate(owner, count, 8))

static inline uint8_t *tg_bytes_of(PyObject *owner, PyObject *array) {
    Py_buffer view;
    if (PyList_Append(owner, array) || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)) return NULL;
    uint8_t *bytes = view.buf;
    PyBuffer_Release(&view);
    return bytes;
}

/* As a vector, since memcpy may become a string instruction, or pieces that stall a lane op. */
typedef uint32_t tg_half __attribute__((vector_size(2 * TG_VECTOR), aligned(4), may_alias));

TG_INLINE void tg_copy_vector(uint32_t *target, int64_t to, const uint32_t *source, int64_t start) {
    const tg_half *from = (const tg_half *)(source + start), low = from[0], high = from[1];
    ((tg_half *)(target + to))[0] = low;
    ((tg_half *)(target + to))[1] = high;
}

static inline void tg_copy(uint32_t *target, int64_t to, const uint32_t *source, int64_t start,
                           int64_t count) {
    if (count == TG_VECTOR) tg_copy_vector(target, to, source, start);
    else if (count == 1) target[to] = source[start];
    else memcpy(target + to, source + start, 4 * count);
}

static inline void tg_ramp(uint32_t *target, int64_t to, uint32_t first, uint32_t step,
                           int64_t count) {
    target += to;
    if (count == 1)
        *target = first;
    else if (count == TG_VECTOR)
        for (int lane = 0; lane < TG_VECTOR; lane++, first += step) target[lane] = first;
    else
        for (int lane = 0; lane < count; lane++, first += step) target[lane] = first;
}

TG_INLINE void tg_ramp_rows(uint32_t *target, uint32_t first, uint32_t step, int64_t count) {
    if (count == 1) {
        *target = first;
        return;
    }
    tg_half words = first + step * (tg_half){0, 1, 2, 3, 4, 5, 6, 7};
    for (int64_t row = 0; row < count; row += 8, words += 8 * step) *(tg_half *)(target + row) = words;
}

static const uint32_t tg_lane_bits[TG_VECTOR] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

static inline uint64_t tg_lanes_below(const uint32_t *source, int64_t start, uint32_t limit) {
    uint32_t mask = 0;
    source += start;
    for (int lane = 0; lane < TG_VECTOR; lane++) mask |= tg_lane_bits[lane] & -(source[lane] < limit);
    return mask;
}

#define TG_IF_ON(lane, on, word) (-(uint32_t)((on & tg_lane_bits[lane]) != 0) & (word))

static inline void tg_gather(uint32_t *target, const uint32_t *source, int64_t offset,
                             const uint32_t *addresses, uint32_t on) {
    if (on == 0xFFFF) {
        _Pragma("GCC unroll 16")
        for (int lane = 0; lane < TG_VECTOR; lane++) target[lane] = source[offset + addresses[lane]];
        return;
    }
    int32_t at[TG_VECTOR];
    uint32_t words[TG_VECTOR];
    for (int lane = 0; lane < TG_VECTOR; lane++)
        at[lane] = TG_IF_ON(lane, on, addresses[lane]);
    for (int lane = 0; lane < TG_VECTOR; lane++)
        words[lane] = TG_IF_ON(lane, on, source[offset + at[lane]]);
    tg_copy_vector(target, 0, words, 0);
}

static inline uint64_t tg_residues(const uint32_t *source, int64_t start, uint32_t offset,
                                   uint32_t wrap, uint32_t on) {
    uint32_t bits = 0;
    source += start;
    for (int lane = 0; lane < TG_VECTOR; lane++)
        bits |= TG_IF_ON(lane, on, 1u << ((source[lane] + offset) & wrap & 31));
    return bits;
}

static inline void tg_unpack(uint32_t *target, int64_t to, const uint8_t *source, int64_t start,
                             int64_t count, int64_t itemsize) {
    target += to;
    source += start;
    if (itemsize == 4) tg_copy(target, 0, (const uint32_t *)source, 0, count);
    else if (itemsize == 1) for (int n = 0; n < count; n++) target[n] = source[n];
    else
        for (int n = 0; n < count; n++) {
            uint16_t half;
            memcpy(&half, source + 2 * n, 2);
            target[n] = half;
        }
}

static inline void tg_pack(uint8_t *target, int64_t to, const uint32_t *source, int64_t start,
                           int64_t count, int64_t itemsize) {
    target += to;
    source += start;
    if (itemsize == 4) memcpy(target, source, 4 * count);
    else if (itemsize == 1) for (int n = 0; n < count; n++) target[n] = source[n];
    else
        for (int n = 0; n < count; n++) {
            uint16_t half = source[n];
            memcpy(target + 2 * n, &half, 2);
        }
}

static inline int64_t tg_run_length(uint64_t mask, int64_t position) {
    uint64_t gaps = ~(mask >> position);
    return gaps ? __builtin_ctzll(gaps) : 64;
}

static inline uint64_t tg_low_bits(int64_t count) {
    return count >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

static inline uint64_t tg_first_lanes(int64_t count) {
    return tg_low_bits(count < 0 ? 0 : count > TG_VECTOR ? TG_VECTOR : count);
}

static inline uint64_t tg_ramp_below(int64_t first, int64_t limit) {
    return tg_first_lanes(limit - first) & ~tg_first_lanes(-first);
}

#define tg_new_table(owner, count) ((void **)tg_allocate(owner, count, sizeof(void *)))
#define tg_store(table, position, value) ((void)((table)[position] = (value)))
#define tg_load(table, position) ((table)[position])
#define tg_holds(table, position, value) ((table)[position] == (void *)(value))
#define tg_address(item) ((void *)(item))

TG_INLINE void tg_prefetch(const void *place, int64_t start, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += TG_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)place + start + at));
}

static inline void tg_set_bits(uint64_t *masks, int64_t first, int64_t last) {
    uint64_t span = ~(uint64_t)0 << (first & 63);
    for (int64_t word = first >> 6; word < last >> 6; word++, span = ~(uint64_t)0) masks[word] |= span;
    masks[last >> 6] |= span & ~(uint64_t)0 >> (63 - (last & 63));
}

#define tg_true_lanes(source, start) (tg_lanes_below(source, start, 1) ^ tg_low_bits(TG_VECTOR))
#define tg_fill(target, to, word, count) tg_ramp(target, to, word, 0, count)
#define tg_wrap(value) ((uint32_t)(value))
#define tg_signed(word) ((int64_t)(int32_t)(word))
#define tg_bit(position) ((uint64_t)1 << (position))
#define tg_lowest_bit(mask) ((int64_t)__builtin_ctzll(mask))
#define tg_count_bits(mask) ((int64_t)__builtin_popcountll(mask))
#define tg_next_random(state) ((uint32_t)(state) * 1664525u + 1013904223u)

#endif
