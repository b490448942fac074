// A shared library that carries the runtime inside it, as `nvcc -shared` makes them.
__global__ void add(int *to, int amount)
{
    *to += amount;
}

extern "C" void add_on_device(int *to, int amount)
{
    add<<<1, 1>>>(to, amount);
}

extern "C" int sum_on_device(int first, int second)
{
    int *sum;
    cudaMalloc(&sum, sizeof *sum);
    cudaMemcpy(sum, &first, sizeof first, cudaMemcpyHostToDevice);
    add_on_device(sum, second);
    cudaMemcpy(&first, sum, sizeof first, cudaMemcpyDeviceToHost);
    return first;
}
