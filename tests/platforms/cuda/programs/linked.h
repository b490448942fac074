// What services.cu uses of linked.cu, which is compiled apart from it.
#pragma once

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape()
    {
    }
};

__device__ Shape *new_square(int side);
__device__ int sum_of_board();
__global__ void add_offset(int *value);

extern __device__ int (*doubler)(int);
extern __device__ int counter;
extern __constant__ int offsets[2];
extern __shared__ int board[32];

// Each file has a weak copy, and the two must become one.
template <class T> __device__ __noinline__ T next_ticket()
{
    static T tickets = 40;
    return ++tickets;
}
__device__ int ticket_from_there();
