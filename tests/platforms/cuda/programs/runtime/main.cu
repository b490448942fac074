// One source file, since nvcc takes longer over its headers than over these.
#include "conditionals.h"
#include "devices.h"
#include "graphs.h"
#include "shared_memory.h"

int main(int argc, char **argv)
{
    return run_case(argc, argv);
}
