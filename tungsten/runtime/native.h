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
#define TG_INLINE static inline __attribute__((always_inline))

static inline void tg_release(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, NULL)); }

/* calloc, so that the untouched part of a scratchpad costs no memory. */
static inline void *tg_allocate(PyObject *owner, size_t count, size_t size) {
    char *block = calloc(count + TG_CACHE_LINE / size, size);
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

/* A lane op stalls on an operand that was stored in narrower pieces than it loads. Code that is
   built for any x86-64 keeps nothing in zmm16, so it can be borrowed where there is one. */
static inline void tg_copy_vector(uint32_t *target, const uint32_t *source) {
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__AVX512F__)
    typedef uint32_t vector[TG_VECTOR];
    if (__builtin_cpu_supports("avx512f")) {
        __asm__("vmovdqu32 %1, %%zmm16; vmovdqu32 %%zmm16, %0"
                : "=m"(*(vector *)target)
                : "m"(*(const vector *)source));
        return;
    }
#endif
    /* In one piece it may become a string instruction, which is slow to start. */
#pragma GCC unroll 4
    for (int lane = 0; lane < TG_VECTOR; lane += 4) memcpy(target + lane, source + lane, 16);
}

static inline void tg_copy(uint32_t *target, int64_t to, const uint32_t *source, int64_t start,
                           int64_t count) {
    if (count == 1) target[to] = source[start];
    else if (count == TG_VECTOR) tg_copy_vector(target + to, source + start);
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

static const uint32_t tg_lane_bits[TG_VECTOR] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

static inline uint64_t tg_lanes_below(const uint32_t *source, int64_t start, uint32_t limit) {
    uint32_t mask = 0;
    source += start;
    for (int lane = 0; lane < TG_VECTOR; lane++) mask |= tg_lane_bits[lane] & -(source[lane] < limit);
    return mask;
}

static inline void tg_unpack(uint32_t *target, int64_t to, const uint8_t *source, int64_t start,
                             int64_t count, int64_t itemsize) {
    target += to;
    source += start;
    if (itemsize == 4) memcpy(target, source, 4 * count);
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

/* Unless it is inlined at once, GCC finds that it has no effect and drops the call. */
TG_INLINE void tg_prefetch(PyObject *objects, int64_t position) {
    const char *object = (const char *)PyList_GET_ITEM(objects, position);
#pragma GCC unroll 4
    for (int line = 0; line < 4; line++) __builtin_prefetch(object + line * TG_CACHE_LINE);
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
