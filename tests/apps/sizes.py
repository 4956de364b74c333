"""The cases that the tests run. Tiles and parallel factors do not divide the small sizes."""

from pir.flow.harness.registry import find_app

SMALL = {
    "AES_0": {},
    "Attention_0": dict(N=7, D=5, tq=3, tk=4, op=2, ip=4),
    "BFS_0": dict(N=14, E=25),
    "BlackScholes_0": dict(N=75, ts=32, op=2),
    "Broadcast_0": {},
    "Cast_1": {},
    "ConvInt8_0": dict(H=5, W=4, inputs=5, outputs=3, size=2, shift=8),
    "DotProduct_7": dict(N=150),
    "FFT_0": dict(N=32),
    "FIR_0": dict(N=30, taps=3, depth=2),
    "FullChip_0": dict(stages=4, tiles=3, ts=20),
    "FullGEMM_1": dict(dim=12, rows=3, cols=2, parts=2),
    "GDA_4": dict(C=5, R=11, ts=4, op=2, ip=4),
    "GEMM_17": dict(dim=7, ts=4, its=5, ip=3),
    "GEMMBlocked_0": dict(N=5, block=3),
    "GEMMNCubed_0": dict(N=6, ip=4),
    "GPT2Block_0": dict(tokens=3, width=4, heads=2),
    "Heat_0": dict(rows=5, cols=21, steps=2),
    "Kmeans_7": dict(N=11, K=3, D=6, ts=4, ip=4, mp2=2),
    "LogReg_3": dict(N=11, D=18, ts=4),
    "MatMul_0": dict(M=3, K=19, N=5),
    "MDKNN_0": dict(N=12, K=5, op=2, ip=4),
    "MLP_0": dict(N=5, batch=2, dims="5:3:2", ops="2:1", mps="2:1", ips="2:4"),
    "NW_0": dict(N=9),
    "OuterProduct_7": dict(M=11, N=21, ts1=4, ts2=9),
    "PageRankCSR_4": dict(N=11, ts=4, opN=2, ip=4, ipls=16, edges=66, maxEdge=12),
    "SGD_3": dict(N=9, D=18, ts=5),
    "Softmax_0": dict(rows=3, cols=21),
    "SortMerge_0": dict(N=11),
    "SortRadix_0": dict(N=9),
    "SpMV_0": dict(N=13, nonzeros=40, op=2, ip=4),
    "Stencil2D_0": dict(rows=7, cols=21, ts=2),
    "TPCHQ6_4": dict(N=150, ts=40, op=3),
}

# The folder of each MachSuite kernel's data.
MACHSUITE = {
    "AES_0": "aes_aes",
    "BFS_0": "bfs_bulk",
    "FFT_0": "fft_strided",
    "GEMM_0": "gemm_ncubed",
    "GEMMBlocked_0": "gemm_blocked",
    "GEMMNCubed_0": "gemm_ncubed",
    "MDKNN_0": "md_knn",
    "NW_0": "nw_nw",
    "SortMerge_0": "sort_merge",
    "SortRadix_0": "sort_radix",
    "SpMV_0": "spmv_crs",
    "Stencil2D_0": "stencil_stencil2d",
}


def small_case(name, **sizes):
    return find_app(name).case(**SMALL[name] | sizes)
