#include "linked.h"

__device__ int counter = 3;
__constant__ int offsets[2] = {10, 20};
__shared__ int board[32];

static __device__ __noinline__ int scale(int value)
{
    return 2 * value;
}
__device__ int (*doubler)(int) = scale;

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side)
    {
    }
    __device__ int area() const override
    {
        return side * side;
    }
};

__device__ Shape *new_square(int side)
{
    return new Square(side);
}

__device__ int sum_of_board()
{
    int sum = 0;
    for (int cell : board)
        sum += cell;
    return sum;
}

__device__ int ticket_from_there()
{
    return next_ticket<int>();
}

__global__ void add_offset(int *value)
{
    *value += offsets[1];
}
