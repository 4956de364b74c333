/* What lanes.py means in compiled modules: the same arithmetic, in vectorised C. */
#ifndef TUNGSTEN_LANES_H
#define TUNGSTEN_LANES_H

#include <math.h>

#include "tungsten/runtime/native.h"

#define TG_INSTRUCTION 6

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

#define TG_EACH(count) for (int lane = 0; lane < (count); lane++)
/* A result never overlaps an operand, which the compiler cannot know. */
#define TG_EACH_AT_ONCE _Pragma("GCC ivdep") TG_EACH(TG_VECTOR)

#define TG_OPERANDS \
    uint32_t *result = registers + at[2]; \
    const uint32_t *a = registers + at[3], *b = registers + at[4], *c = registers + at[5]; \
    (void)b, (void)c;

#define TG_RUN(code, statement) \
    case code: { \
        TG_OPERANDS \
        statement; \
        break; \
    }

#define TG_RUN_WIDE(name, ...) \
    TG_RUN(TG_SCALAR_##name, *result = tg_op_##name(*a, *b, *c)) \
    TG_RUN(TG_VECTOR_##name, TG_EACH_AT_ONCE result[lane] = tg_op_##name(a[lane], b[lane], c[lane]))

#define TG_RUN_NARROW(name, ...) \
    TG_RUN(TG_OP_##name, TG_EACH((int)at[1]) result[lane] = tg_op_##name(a[lane], b[lane], c[lane]))

#define TG_RUN_REDUCE(name, expression, identity) \
    case TG_REDUCE_##name: { \
        TG_OPERANDS \
        const int skips_nan = TG_REDUCE_##name == TG_REDUCE_fmin || TG_REDUCE_##name == TG_REDUCE_fmax; \
        uint32_t all[16], half[8], quarter[4]; \
        TG_EACH(16) { \
            uint32_t word = a[lane]; \
            int counts = (on & tg_lane_bits[lane]) && !(skips_nan && tg_op_fne(word, word, 0)); \
            all[lane] = counts ? word : identity; \
        } \
        TG_EACH(8) half[lane] = tg_op_##name(all[2 * lane], all[2 * lane + 1], 0); \
        TG_EACH(4) quarter[lane] = tg_op_##name(half[2 * lane], half[2 * lane + 1], 0); \
        *result = tg_op_##name(tg_op_##name(quarter[0], quarter[1], 0), \
                               tg_op_##name(quarter[2], quarter[3], 0), 0); \
        break; \
    }

#define TG_RUN_SPLAT \
    case TG_SPLAT: { \
        uint32_t word = registers[at[3]], *result = registers + at[2]; \
        TG_EACH(TG_VECTOR) result[lane] = word; \
        break; \
    }

/* Any register may be read as a whole vector: the file is padded to allow it. */
__attribute__((noinline))
static void tg_run_any(const uint32_t *at, const uint32_t *end, uint32_t *registers, uint32_t on) {
    do {
        switch (at[0]) {
            TG_WIDE(TG_RUN_WIDE)
            TG_NARROW(TG_RUN_NARROW)
            TG_COMBINING(TG_RUN_REDUCE)
            TG_RUN_SPLAT
        case TG_REDUCE_last: {
            TG_OPERANDS
            *result = 0;
            TG_EACH((int)at[1]) if (on >> lane & 1 && b[lane]) *result = a[lane];
            break;
        }
        default:
            __builtin_unreachable();
        }
    } while ((at += TG_INSTRUCTION) < end);
}

/* The same for as long as the ops are wide. They need no call, which costs as much. */
TG_INLINE void tg_run_wide(const uint32_t *at, const uint32_t *end, uint32_t *registers,
                           uint32_t on) {
    do {
        switch (at[0]) {
            TG_WIDE(TG_RUN_WIDE)
            TG_RUN_SPLAT
        default:
            return tg_run_any(at, end, registers, on);
        }
    } while ((at += TG_INSTRUCTION) < end);
}

static inline void tg_execute(const uint32_t *program, int64_t start, int64_t stop,
                              uint32_t *registers, uint32_t on) {
    if (start < stop) tg_run_wide(program + start, program + stop, registers, on);
}

#endif
