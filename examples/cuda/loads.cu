// Three kernels that each keep one part of the GPU busy: see their power with --json.
#include <cstdio>

template <typename T> __global__ void multiply_add(T *out, T factor)
{
    T x = threadIdx.x;
#pragma unroll
    for (int i = 0; i < 256; i++)
        x = x * factor + factor;
    if (x < 0)
        *out = x;
}

__global__ void stream(float *out, const float4 *in)
{
    float4 v = in[blockIdx.x * blockDim.x + threadIdx.x];
    if (v.x + v.y + v.z + v.w < 0)
        *out = v.x;
}

int main()
{
    const int threads = 256, vectors = 1 << 22;
    int sms = 0;
    void *out = nullptr, *in = nullptr;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    cudaMalloc(&out, sizeof(double));
    cudaMalloc(&in, vectors * sizeof(float4));
    multiply_add<<<16 * sms, threads>>>((double *)out, 0.5);
    multiply_add<<<16 * sms, threads>>>((float *)out, 0.5F);
    stream<<<vectors / threads, threads>>>((float *)out, (const float4 *)in);
    cudaError_t status = cudaDeviceSynchronize();
    std::puts(cudaGetErrorString(status));
    return status != cudaSuccess;
}
