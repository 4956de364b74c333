"""AES-256 encryption of one block (FIPS 197): MachSuite's `aes_aes`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs

ROUNDS = 14


def substitution_box():
    """Each byte's inverse in GF(256), through the standard's affine map."""
    powers = [1]  # of 3, which generates the field
    for _ in range(254):
        x = powers[-1]
        powers.append(x ^ (x << 1) ^ (0x11B if x & 0x80 else 0))
    inverse = np.zeros(256, int)
    inverse[powers] = [powers[-k] for k in range(255)]
    spread = np.bitwise_xor.reduce([inverse << k for k in range(5)])
    return (spread ^ (spread >> 8) ^ 0x63).astype(np.uint8)


SBOX = substitution_box()


@pir.func
def expand_key(key, sbox):
    words = pir.sram(pir.u8, 4 * (ROUNDS + 1), 4)
    for n in pir.range(32, par=16):
        words[n // 4, n % 4] = key[n]
    for w in range(8, len(words)):
        rotate = w % 8 == 0
        for b in pir.range(4, par=4):
            byte = words[w - 1, (b + rotate) % 4]
            if w % 4 == 0:
                byte = sbox[byte]
            if rotate and b == 0:
                byte ^= 1 << (w // 8 - 1)
            words[w, b] = words[w - 8, b] ^ byte
    return words


@pir.kernel
def aes256(key, plain, cipher):
    """Byte n is row n % 4 and column n // 4 of the state, and has a lane to itself."""
    sbox = pir.lut(SBOX)
    words = expand_key(key, sbox)
    state = pir.sram(pir.u8, 16)
    for n in pir.range(16, par=16):
        state[n] = plain[n] ^ words[n // 4, n % 4]
    for step in range(1, ROUNDS + 1):
        shifted = pir.sram(pir.u8, 4, 4)
        for n in pir.range(16, par=16):
            shifted[n // 4, n % 4] = sbox[state[(n + 4 * (n % 4)) % 16]]
        for n in pir.range(16, par=16):
            col, row = n // 4, n % 4
            a, b = shifted[col, row], shifted[col, (row + 1) % 4]
            c, d = shifted[col, (row + 2) % 4], shifted[col, (row + 3) % 4]
            doubled = ((a ^ b) << 1) ^ (0x11B if (a ^ b) & 0x80 else 0)
            mixed = a if step == ROUNDS else doubled ^ b ^ c ^ d
            state[n] = mixed ^ words[4 * step + col, row]
    cipher[:] = state[:]


def encrypt(key, plain):
    words = list(key.reshape(8, 4))
    for w in range(8, 4 * (ROUNDS + 1)):
        word = words[-1]
        if w % 8 == 0:
            word = SBOX[np.roll(word, -1)] ^ [2 ** (w // 8 - 1), 0, 0, 0]
        elif w % 4 == 0:
            word = SBOX[word]
        words.append(words[-8] ^ word)
    keys = np.reshape(words, (-1, 4, 4)).transpose(0, 2, 1)
    state = plain.reshape(4, 4).T ^ keys[0]
    for step in range(1, ROUNDS + 1):
        state = np.array([np.roll(row, -r) for r, row in enumerate(SBOX[state])], int)
        if step < ROUNDS:
            twice = 2 * state ^ 0x11B * (state >> 7)
            terms = twice, twice ^ state, state, state
            state = np.bitwise_xor.reduce([np.roll(term, -k, 0) for k, term in enumerate(terms)])
        state = state ^ keys[step]
    return state.T.ravel()


@pir.app(dict())
def AES(data=None):
    if data:
        key, plain = read_inputs(data, (np.uint8, 32), (np.uint8, 16))
        (cipher,) = read_answers(data, (np.uint8, 16))
    else:
        key, plain = np.split(np.random.default_rng(0).integers(0, 256, 48, np.uint8), [32])
        cipher = encrypt(key, plain)
    return pir.Case(aes256, args=(key, plain, np.zeros_like(plain)), expect={"cipher": cipher})
