// The kernels of the driver API's tests.

__device__ int offset = 100;
__managed__ int visits[2] = {4, 5};

extern "C" __device__ __noinline__ int shifted(int x)
{
    return x + offset;
}

extern "C" __global__ void scale(char factor, int *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = shifted(factor * i);
}

extern "C" __global__ void sample(cudaTextureObject_t texture, float *value)
{
    *value = tex2D<float>(texture, 2.5F, 1.5F);
}

extern "C" __global__ void visit()
{
    visits[1] += visits[0];
}
