"""A radix-2 FFT by decimation in frequency: MachSuite's `fft_strided`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.func
def on_chip(array):
    values = pir.sram(pir.f32, len(array))
    values[:] = array[:]
    return values


@pir.kernel
def fft(re, im, twiddle_re, twiddle_im, *, ip):
    """Transforms `re + j * im` in place, leaving the bins in bit-reversed order."""
    n = len(re)
    vr, vi, wr, wi = on_chip(re), on_chip(im), on_chip(twiddle_re), on_chip(twiddle_im)
    for stage in range(n.bit_length() - 1):
        half = n >> (stage + 1)
        # Each lane makes one output, into a second array, so that no lane depends on another.
        next_r = pir.sram(pir.f32, n)
        next_i = pir.sram(pir.f32, n)
        for p in pir.range(n, par=ip):
            ar, ai = vr[p & ~half], vi[p & ~half]
            br, bi = vr[p | half], vi[p | half]
            if p & half:
                k = (p & (half - 1)) << stage
                cos, sin = wr[k], wi[k]
                real = (ar - br) * cos - (ai - bi) * sin
                imag = (ar - br) * sin + (ai - bi) * cos
            else:
                real, imag = ar + br, ai + bi
            next_r[p], next_i[p] = real, imag
        vr[:] = next_r[:]
        vi[:] = next_i[:]
    re[:] = vr[:]
    im[:] = vi[:]


@pir.app(dict(N=1024, ip=16))
def FFT(N, ip, data=None):
    if data:
        signal, twiddles = (np.float32, 1024), (np.float32, 512)
        args = read_inputs(data, signal, signal, twiddles, twiddles)
        re, im = read_answers(data, signal, signal)
    else:
        if N < 2 or N & (N - 1):
            raise pir.ConfigError(f"N must be a power of two from 2 up, not {N}")
        signal = np.random.default_rng(0).random((2, N), dtype=np.float32)
        twiddles = np.exp(-2j * np.pi * np.arange(N // 2) / N)
        args = [*signal, twiddles.real.astype(np.float32), twiddles.imag.astype(np.float32)]
        bins = np.fft.fft(signal[0].astype(complex) + 1j * signal[1])
        # Reversing the axes of a 2 x 2 x ... array reverses the bits of each position.
        bins = bins.reshape([2] * (N.bit_length() - 1)).T.ravel()
        re, im = bins.real, bins.imag
    # Rounding errors grow with the largest bin, which is about N / 2.
    tolerance = 2e-4 * max(1, len(re) / 1024)
    return pir.Case(
        fft, args=args, params=dict(ip=ip), expect={"re": re, "im": im}, rtol=0, atol=tolerance
    )
