/* What lanes.py means in compiled modules: the same arithmetic, in vectorised C. */
#ifndef TUNGSTEN_LANES_H
#define TUNGSTEN_LANES_H

#include <math.h>

#include "tungsten/runtime/native.h"

typedef struct {
    int32_t code, lanes;
    tg_column result, a, b, c;
} tg_instruction;

#define tg_new_program(owner, count) \
    ((tg_instruction *)tg_allocate(owner, count, sizeof(tg_instruction)))

TG_INLINE float tg_float(uint32_t word) {
    float value;
    memcpy(&value, &word, 4);
    return value;
}

TG_INLINE uint32_t tg_word(float value) {
    uint32_t word;
    memcpy(&word, &value, 4);
    return value == value ? word : 0x7FC00000u;
}

TG_INLINE int64_t tg_floor_mod(int64_t a, int64_t b) {
    int64_t rest = a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline uint32_t tg_power(uint32_t base, uint32_t exponent) {
    uint32_t product = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) product *= base;
    return product;
}

static inline double tg_remainder(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (b < 0) != (rest < 0) ? rest + b : rest;
}

static inline double tg_floor_divide(double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b), quotient = (a - rest) / b;
    if (rest != 0 && (b < 0) != (rest < 0)) quotient -= 1;
    if (quotient == 0) return copysign(0, a / b);
    double whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1 : whole;
}

/* Each op is an expression in the words a, b and c, read as Signed or Float where it says so. */
#define S(word) ((int32_t)(word))
#define F(word) tg_float(word)

/* These also make reductions, whose lanes that are off hold the last argument. */
#define TG_COMBINING(X) \
    X(iadd, a + b, 0) \
    X(imul, a * b, 1) \
    X(and, a & b, 0xFFFFFFFFu) \
    X(or, a | b, 0) \
    X(xor, a ^ b, 0) \
    X(imin, S(b) < S(a) ? b : a, 0x7FFFFFFFu) \
    X(imax, S(b) > S(a) ? b : a, 0x80000000u) \
    X(umin, b < a ? b : a, 0xFFFFFFFFu) \
    X(umax, b > a ? b : a, 0) \
    X(fadd, tg_word(F(a) + F(b)), 0x80000000u) \
    X(fmul, tg_word(F(a) * F(b)), 0x3F800000u) \
    X(fmin, F(b) < F(a) ? b : a, 0x7F800000u) \
    X(fmax, F(b) > F(a) ? b : a, 0xFF800000u) \
    X(fminimum, tg_word(F(b) < F(a) || F(b) != F(b) ? F(b) : F(a)), 0x7F800000u) \
    X(fmaximum, tg_word(F(b) > F(a) || F(b) != F(b) ? F(b) : F(a)), 0xFF800000u)

/* These are cheapest on a whole vector at once. */
#define TG_WIDE(X) \
    TG_COMBINING(X) \
    X(mov, a, ) \
    X(iabs, S(a) < 0 ? -a : a, ) \
    X(sext8, S(a << 24) >> 24, ) \
    X(sext16, S(a << 16) >> 16, ) \
    X(isub, a - b, ) \
    X(ieq, a == b, ) \
    X(ine, a != b, ) \
    X(ilt, S(a) < S(b), ) \
    X(ile, S(a) <= S(b), ) \
    X(ult, a < b, ) \
    X(ule, a <= b, ) \
    X(shl, b < 32 ? a << (b & 31) : 0, ) \
    X(sshr, S(a) >> (b < 31 ? b : 31), ) \
    X(ushr, b < 32 ? a >> (b & 31) : 0, ) \
    X(imad, a * b + c, ) \
    X(select, a ? b : c, ) \
    X(fsub, tg_word(F(a) - F(b)), ) \
    X(fdiv, tg_word(F(a) / F(b)), ) \
    X(feq, F(a) == F(b), ) \
    X(fne, F(a) != F(b), ) \
    X(flt, F(a) < F(b), ) \
    X(fle, F(a) <= F(b), ) \
    X(fabs, a & 0x7FFFFFFFu, ) \
    X(fneg, a ^ 0x80000000u, ) \
    X(i2f, tg_word((float)S(a)), ) \
    X(u2f, tg_word((float)a), ) \
    X(sqrt, tg_word(sqrtf(F(a))), )

#define TG_UNARY(X, name) X(name, tg_word(name(F(a))), )
#define TG_BINARY(X, name) X(name, tg_word(name(F(a), F(b))), )

/* These go lane by lane, so they skip the lanes that the context does not have. */
#define TG_NARROW(X) \
    X(idiv, b ? (S(a) - tg_floor_mod(S(a), S(b))) / S(b) : 0, ) \
    X(imod, b ? tg_floor_mod(S(a), S(b)) : 0, ) \
    X(udiv, b ? a / b : 0, ) \
    X(umod, b ? a % b : 0, ) \
    X(ipow, S(b) >= 0 || a == 1 || S(a) == -1 ? tg_power(a, b) : 0, ) \
    X(upow, tg_power(a, b), ) \
    X(ffloordiv, tg_word(tg_floor_divide(F(a), F(b))), ) \
    X(fmod, tg_word(tg_remainder(F(a), F(b))), ) \
    X(fpow, tg_word(pow(F(a), F(b))), ) \
    X(f2i, F(a) != F(a) ? 0 : F(a) >= 0x1p31f ? INT32_MAX : F(a) <= -0x1p31f ? INT32_MIN : S(F(a)), ) \
    X(f2u, F(a) >= 0x1p32f ? UINT32_MAX : F(a) > 0 ? (uint32_t)F(a) : 0, ) \
    X(ftruncmod, tg_word(fmod(F(a), F(b))), ) \
    X(fnearmod, tg_word(remainder(F(a), F(b))), ) \
    X(sigmoid, tg_word(1 / (1 + exp(-(double)F(a)))), ) \
    X(gamma, tg_word(tgamma(F(a))), ) \
    X(nextafter, tg_word(nextafterf(F(a), F(b))), ) \
    X(ldexp, tg_word(ldexp(F(a), F(b) >= -4096 ? (int)fminf(F(b), 4096) : -4096)), ) \
    TG_UNARY(X, floor) TG_UNARY(X, ceil) TG_UNARY(X, trunc) TG_UNARY(X, rint) \
    TG_UNARY(X, logb) TG_UNARY(X, cbrt) TG_UNARY(X, exp) TG_UNARY(X, exp2) \
    TG_UNARY(X, expm1) TG_UNARY(X, log) TG_UNARY(X, log2) TG_UNARY(X, log10) \
    TG_UNARY(X, log1p) TG_UNARY(X, sin) TG_UNARY(X, cos) TG_UNARY(X, tan) \
    TG_UNARY(X, asin) TG_UNARY(X, acos) TG_UNARY(X, atan) TG_UNARY(X, sinh) \
    TG_UNARY(X, cosh) TG_UNARY(X, tanh) TG_UNARY(X, asinh) TG_UNARY(X, acosh) \
    TG_UNARY(X, atanh) TG_UNARY(X, erf) TG_UNARY(X, erfc) TG_UNARY(X, lgamma) \
    TG_BINARY(X, copysign) TG_BINARY(X, atan2) TG_BINARY(X, hypot)

#define TG_DEFINE(name, expression, identity) \
    TG_INLINE uint32_t tg_op_##name(uint32_t a, uint32_t b, uint32_t c) { return expression; }
TG_WIDE(TG_DEFINE)
TG_NARROW(TG_DEFINE)
#undef S
#undef F

#define TG_CODE(name, ...) TG_OP_##name,
#define TG_TWO_CODES(name, ...) TG_SCALAR_##name, TG_VECTOR_##name,
#define TG_REDUCE_CODE(name, ...) TG_REDUCE_##name,
enum {
    TG_WIDE(TG_TWO_CODES) TG_NARROW(TG_CODE) TG_COMBINING(TG_REDUCE_CODE) TG_REDUCE_last, TG_SPLAT
};

static inline int64_t tg_encode(const char *opcode, int64_t lanes) {
#define TG_MATCH(text, code) if (!strcmp(opcode, text)) return code;
#define TG_MATCH_WIDE(name, ...) TG_MATCH(#name, lanes > 1 ? TG_VECTOR_##name : TG_SCALAR_##name)
#define TG_MATCH_NARROW(name, ...) TG_MATCH(#name, TG_OP_##name)
#define TG_MATCH_REDUCE(name, ...) TG_MATCH("reduce_" #name, TG_REDUCE_##name)
    TG_WIDE(TG_MATCH_WIDE)
    TG_NARROW(TG_MATCH_NARROW)
    TG_COMBINING(TG_MATCH_REDUCE)
    TG_MATCH_REDUCE(last, )
    TG_MATCH("splat", TG_SPLAT)
    PyErr_Format(PyExc_ValueError, "%s is no operation", opcode);
    return -1;
}

static inline int tg_assemble(tg_instruction *program, int64_t position, const char *opcode,
                              int64_t lanes, tg_column result, tg_column a, tg_column b,
                              tg_column c) {
    program[position] = (tg_instruction){tg_encode(opcode, lanes), lanes, result, a, b, c};
    return program[position].code < 0 ? -1 : 0;
}

#define TG_EACH(count) for (int lane = 0; lane < (count); lane++)
/* A vector never overlaps an operand, which the compiler cannot know. */
#define TG_EACH_AT_ONCE _Pragma("GCC ivdep") TG_EACH(TG_VECTOR)

/* Rows go in order, since a carry's row is the result of the row before. */
#define TG_RUN(code, ...) \
    case code: { \
        const tg_instruction op = *at; \
        uint32_t *result = tg_row(op.result, firing); \
        const uint32_t *const end = result + count * op.result.stride, *a = tg_row(op.a, firing), \
                       *b = tg_row(op.b, firing), *c = tg_row(op.c, firing); \
        do { \
            __VA_ARGS__; \
            a += op.a.stride, b += op.b.stride, c += op.c.stride; \
        } while ((result += op.result.stride) != end); \
        break; \
    }

#define TG_RUN_WIDE(name, ...) \
    TG_RUN(TG_SCALAR_##name, *result = tg_op_##name(*a, *b, *c)) \
    TG_RUN(TG_VECTOR_##name, TG_EACH_AT_ONCE result[lane] = tg_op_##name(a[lane], b[lane], c[lane]))

#define TG_RUN_NARROW(name, ...) \
    TG_RUN(TG_OP_##name, TG_EACH(op.lanes) result[lane] = tg_op_##name(a[lane], b[lane], c[lane]))

#define TG_PICK(v, w, s, t, u, x) {v[s], v[t], w[s], w[t], v[u], v[x], w[u], w[x]}

/* The tree joins neighbours, then neighbouring pairs, and so on, each level in one vector. */
#define TG_DEFINE_REDUCE(name, expression, identity) \
    TG_INLINE tg_half tg_join_##name(tg_half left, tg_half right) { \
        tg_half joined; \
        _Pragma("GCC unroll 1") TG_EACH(8) joined[lane] = tg_op_##name(left[lane], right[lane], 0); \
        return joined; \
    } \
    TG_INLINE uint32_t tg_reduce_##name(const uint32_t *words, uint32_t on) { \
        const int skips_nan = TG_REDUCE_##name == TG_REDUCE_fmin || TG_REDUCE_##name == TG_REDUCE_fmax; \
        uint32_t all[TG_VECTOR]; \
        if (skips_nan || on != 0xFFFF) { \
            TG_EACH(TG_VECTOR) { \
                uint32_t word = words[lane]; \
                int counts = (on & tg_lane_bits[lane]) && !(skips_nan && tg_op_fne(word, word, 0)); \
                all[lane] = counts ? word : identity; \
            } \
            words = all; \
        } \
        const tg_half low = ((const tg_half *)words)[0], high = ((const tg_half *)words)[1]; \
        tg_half v = tg_join_##name((tg_half)TG_PICK(low, high, 0, 2, 4, 6), \
                                   (tg_half)TG_PICK(low, high, 1, 3, 5, 7)); \
        v = tg_join_##name(v, (tg_half){v[1], v[0], v[3], v[2], v[5], v[4], v[7], v[6]}); \
        v = tg_join_##name(v, (tg_half){v[4], v[5], v[6], v[7], v[0], v[1], v[2], v[3]}); \
        return tg_op_##name(v[0], v[2], 0); \
    }
TG_COMBINING(TG_DEFINE_REDUCE)

#define TG_RUN_REDUCE(name, ...) TG_RUN(TG_REDUCE_##name, *result = tg_reduce_##name(a, *c))

/* Any register may be read as a whole vector: buffers are padded to allow it. */
__attribute__((noinline))
static void tg_run_narrow(const tg_instruction *at, uint32_t firing, int64_t count) {
    switch (at->code) {
        TG_NARROW(TG_RUN_NARROW)
        TG_RUN(TG_REDUCE_last, *result = 0;
               TG_EACH(op.lanes) if (*c >> lane & 1 && b[lane]) *result = a[lane])
    }
}

/* The wide ops need no call, and so no registers saved around one. */
__attribute__((noinline))
static void tg_run(const tg_instruction *at, const tg_instruction *stop, uint32_t firing,
                   int64_t count) {
    do {
        switch (at->code) {
            TG_WIDE(TG_RUN_WIDE)
            TG_COMBINING(TG_RUN_REDUCE)
            TG_RUN(TG_SPLAT, const uint32_t word = *a; TG_EACH(TG_VECTOR) result[lane] = word)
        default:
            tg_run_narrow(at, firing, count);
        }
    } while (++at < stop);
}

static inline void tg_execute(const tg_instruction *program, int64_t start, int64_t stop,
                              int64_t firing, int64_t count) {
    if (start < stop) tg_run(program + start, program + stop, firing, count);
}

#endif
