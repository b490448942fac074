// What coalescing is worth: the same number of loads, spread ever further apart. CUDA events
// report simulated time.
//
//     heddle run examples/cuda/strides.cu
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int count = 1 << 16, block = 256, widest = 16;

__global__ void gather(float *out, const float *in, int stride)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i * stride];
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
    std::vector<float> source(count * widest), result(count);
    for (size_t i = 0; i < source.size(); i++)
        source[i] = float(i);

    float *in, *out;
    cudaEvent_t start, end;
    check(cudaMalloc(&in, source.size() * sizeof(float)));
    check(cudaMalloc(&out, result.size() * sizeof(float)));
    check(cudaMemcpy(in, source.data(), source.size() * sizeof(float), cudaMemcpyHostToDevice));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));

    for (int stride = 1; stride <= widest; stride *= 4) {
        check(cudaEventRecord(start));
        gather<<<count / block, block>>>(out, in, stride);
        check(cudaEventRecord(end));
        check(cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost));
        for (int i = 0; i < count; i++) {
            if (result[i] != source[i * stride]) {
                printf("FAIL: element %d at stride %d\n", i, stride);
                return EXIT_FAILURE;
            }
        }
        float milliseconds;
        check(cudaEventElapsedTime(&milliseconds, start, end));
        printf("stride %2d: %.2f us\n", stride, milliseconds * 1000);
    }
    puts("PASS");
}
