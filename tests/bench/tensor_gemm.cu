// C = A * B on tensor cores: f16 factors and f32 sums, in tiles that cp.async fetches a step ahead.
#include "../workloads/check.h"

#include <cuda_pipeline.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

// A block of four warps computes a tile, each warp a quarter of it as 2 x 2 fragments.
constexpr int TILE = 64, DEPTH = 32, SIDE = 16, THREADS = 128;
constexpr int PIECE = 8, PITCH = DEPTH + PIECE; // the padding spreads rows over the banks
using Stage = half[TILE][PITCH];

__device__ void fetch(Stage to, const half *from, int k)
{
    for (int piece = threadIdx.x; piece < TILE * DEPTH / PIECE; piece += THREADS) {
        int row = piece / (DEPTH / PIECE), column = piece % (DEPTH / PIECE) * PIECE;
        __pipeline_memcpy_async(&to[row][column], from + row * k + column, PIECE * sizeof(half));
    }
}

// A is m x k by rows, and B is k x n by columns.
__global__ void gemm(int n, int k, const half *a, const half *b, float *c)
{
    __shared__ __align__(32) Stage tile_a[2], tile_b[2];
    const int row = threadIdx.x / 64 * 2 * SIDE, column = threadIdx.x / 32 % 2 * 2 * SIDE;
    a += blockIdx.y * TILE * k;
    b += blockIdx.x * TILE * k;
    wmma::fragment<wmma::accumulator, SIDE, SIDE, SIDE, float> sums[4];
    for (auto &sum : sums)
        wmma::fill_fragment(sum, 0.0f);

    for (int step = 0; step <= k / DEPTH; step++) {
        if (step < k / DEPTH) {
            fetch(tile_a[step % 2], a + step * DEPTH, k);
            fetch(tile_b[step % 2], b + step * DEPTH, k);
        }
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int at = 0; step && at < DEPTH; at += SIDE) {
            wmma::fragment<wmma::matrix_a, SIDE, SIDE, SIDE, half, wmma::row_major> left[2];
            wmma::fragment<wmma::matrix_b, SIDE, SIDE, SIDE, half, wmma::col_major> right[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(left[i], &tile_a[1 - step % 2][row + i * SIDE][at], PITCH);
                wmma::load_matrix_sync(right[i], &tile_b[1 - step % 2][column + i * SIDE][at],
                                       PITCH);
            }
            for (int i = 0; i < 4; i++)
                wmma::mma_sync(sums[i], left[i / 2], right[i % 2], sums[i]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
    for (int i = 0; i < 4; i++)
        wmma::store_matrix_sync(c + i / 2 * SIDE * n + i % 2 * SIDE, sums[i], n,
                                wmma::mem_row_major);
}

int main(int argc, char **argv)
{
    const int m = 1024 * start("tensor_gemm", argc, argv), n = 640, k = 256;

    // Small whole numbers keep every sum exact in any order.
    Rng rng(13);
    std::vector<int> a(m * k), b(n * k);
    for (auto *matrix : {&a, &b})
        for (int &value : *matrix)
            value = rng.between(-8, 8);
    half *d_a = to_device(std::vector<half>(a.begin(), a.end()));
    half *d_b = to_device(std::vector<half>(b.begin(), b.end()));
    float *d_c = device_alloc<float>(m * n);
    gemm<<<dim3(n / TILE, m / TILE), THREADS>>>(n, k, d_a, d_b, d_c);
    CHECK(cudaGetLastError());
    const std::vector<float> c = to_host(d_c, m * n);

    // C x = A (B x) for a random x, which takes the host next to no time.
    std::vector<double> x(n), bx(k);
    for (int column = 0; column < n; column++) {
        x[column] = rng.between(1, 1 << 20);
        for (int i = 0; i < k; i++)
            bx[i] += b[column * k + i] * x[column];
    }
    for (int row = 0; row < m; row++) {
        double got = 0, want = 0;
        for (int column = 0; column < n; column++)
            got += c[row * n + column] * x[column];
        for (int i = 0; i < k; i++)
            want += a[row * k + i] * bx[i];
        if (got != want)
            fail("row %d has the weighted sum %.0f, expected %.0f", row, got, want);
    }
    return pass();
}
