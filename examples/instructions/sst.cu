// sst, the sparse store, from CUDA. ptxas does not know the instruction, so it is hidden in a
// comment that only the simulator opens; on a real GPU this program fails.
//
//     heddle run examples/instructions/sst.cu
//
// If you compile it yourself, add -lineinfo, or nvcc drops the comment.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int rows = 4, columns = 100;

// Each block packs a row into 2 * columns floats: the values that are not zero, then their columns.
__global__ void compress(const float *dense, float *packed, int *counts)
{
    float value = dense[blockIdx.x * columns + threadIdx.x];
    int last;
    asm volatile("/*\n"
                 "CPTX_BEGIN\n"
                 ".sstarr .align 4 .b8 slots[%4];\n"
                 "sst.sstarr.f32 %0, [%1], %2, %3;\n"
                 "CPTX_END\n"
                 "*/"
                 : "=r"(last)
                 : "l"(packed + blockIdx.x * 2 * columns), "r"(threadIdx.x), "f"(value),
                   "n"(columns * sizeof(float))
                 : "memory");
    if (threadIdx.x == 0)
        counts[blockIdx.x] = last + 1;
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

int main()
{
    // Row r has a value in every (r + 2)th column.
    std::vector<float> dense(rows * columns), packed(2 * dense.size());
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column += row + 2)
            dense[row * columns + column] = column + 0.5f;

    float *in, *out;
    int *device_counts, counts[rows];
    check(cudaMalloc(&in, dense.size() * sizeof(float)));
    check(cudaMalloc(&out, packed.size() * sizeof(float)));
    check(cudaMalloc(&device_counts, sizeof counts));
    check(cudaMemcpy(in, dense.data(), dense.size() * sizeof(float), cudaMemcpyHostToDevice));
    compress<<<rows, columns>>>(in, out, device_counts);
    check(cudaMemcpy(packed.data(), out, packed.size() * sizeof(float), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(counts, device_counts, sizeof counts, cudaMemcpyDeviceToHost));

    bool right = true;
    for (int row = 0; row < rows; row++) {
        const float *values = &packed[row * 2 * columns], *places = values + columns;
        const int stride = row + 2, count = (columns + stride - 1) / stride;
        printf("row %d: %d values\n", row, counts[row]);
        right &= counts[row] == count;
        for (int i = 0; i < columns; i++)
            right &= i < count ? values[i] == i * stride + 0.5f && places[i] == i * stride
                               : values[i] == 0;
    }
    puts(right ? "PASS" : "FAIL");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
