/* Launches, streams, events and graphs. */
#include "tests/platforms/cuda/driver/rig.h"

static void arguments_may_come_in_one_buffer(void **state)
{
    (void)state;
    CUfunction scale = load_kernel("scale");
    struct {
        char factor;
        CUdeviceptr values;
    } buffer = {5, allocate(4 * sizeof(int))};
    size_t size = sizeof buffer;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    const CUlaunchConfig config = {2, 1, 1, 2, 1, 1, 0, NULL, NULL, 0};
    OK(cuLaunchKernelEx(&config, scale, NULL, extra));
    assert_int_equal(word_at(buffer.values, 3), 5 * 3 + 100);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernelEx(&config, scale, extra, extra));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(scale, 1, 1, 1, 1025, 1, 1, 0, 0, NULL, extra));
    size--;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernelEx(&config, scale, NULL, extra));
}

static size_t shared_for(int threads)
{
    return (size_t)threads * 96;
}

/* A V100's SM holds 2,048 threads and 96 KiB, of which a block may have 48 unless it asks. */
static void occupancy_follows_threads_and_shared_memory(void **state)
{
    (void)state;
    CUfunction scale = load_kernel("scale");
    int grid, block, bytes;
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, NULL, 0, 300));
    assert_true(block == 256 && grid == 80 * 8);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, shared_for, 0, 0));
    assert_true(block == 512 && grid == 80 * 2);
    OK(cuFuncSetAttribute(scale, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 96 << 10));
    OK(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, scale));
    assert_int_equal(bytes, 96 << 10);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, shared_for, 0, 0));
    assert_true(block == 1024 && grid == 80);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void streams_and_events_are_the_runtimes(void **state)
{
    (void)state;
    CUstream stream;
    CUevent start, end;
    int calls = 0;
    float milliseconds;
    OK(cudaStreamCreate(&stream));
    OK(cuEventCreate(&start, CU_EVENT_DEFAULT));
    OK(cuEventCreate(&end, CU_EVENT_DEFAULT));
    CUdeviceptr memory = allocate(1 << 16);
    OK(cuEventRecord(start, stream));
    OK(cuMemcpyDtoDAsync(memory, memory + (1 << 15), 1 << 15, stream));
    OK(cuLaunchHostFunc(stream, count_call, &calls));
    OK(cudaEventRecord(end, stream));
    GIVES(CUDA_ERROR_NOT_READY, cuEventElapsedTime(&milliseconds, start, end));
    OK(cuStreamSynchronize(stream));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    assert_true(calls == 1 && milliseconds > 0);
    OK(cuStreamDestroy(stream));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuStreamQuery(stream));
}

static void a_per_thread_variant_takes_stream_0_for_the_threads_own(void **state)
{
    (void)state;
    CUresult (*id_of)(CUstream, unsigned long long *);
    unsigned long long legacy, own, through_variant;
    OK(cuGetProcAddress("cuStreamGetId", (void **)&id_of, 12000,
                        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
    OK(id_of(NULL, &through_variant));
    OK(cuStreamGetId(NULL, &legacy));
    OK(cuStreamGetId(CU_STREAM_PER_THREAD, &own));
    assert_true(through_variant == own && own != legacy);
}

/* Each block reads its neighbour's word between two barriers, as Numba's code would. */
static const char neighbours[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 a);\n"
    ".extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 a, .param .b32 b);\n"
    ".entry rotate(.param .u64 words) {\n"
    "  .reg .b32 %i, %w, %unused; .reg .b64 %p, %grid;\n"
    "  ld.param.u64 %p, [words]; mov.u32 %i, %ctaid.x; mad.wide.u32 %p, %i, 4, %p;\n"
    "  mul.lo.u32 %w, %i, 2000; nanosleep.u32 %w; st.u32 [%p], %i;\n"
    "  call (%grid), cudaCGGetIntrinsicHandle, (1);\n"
    "  call (%unused), cudaCGSynchronize, (%grid, 0);\n"
    "  ld.u32 %w, [%p + 4];\n"
    "  call (%unused), cudaCGSynchronize, (%grid, 0);\n"
    "  st.u32 [%p], %w;\n"
    "}";

static void a_cooperative_grid_meets_at_the_device_librarys_barrier(void **state)
{
    (void)state;
    CUmodule module;
    CUfunction rotate;
    int got[4];
    CUdeviceptr words = allocate(sizeof got + sizeof(int));
    OK(cuModuleLoadData(&module, neighbours));
    OK(cuModuleGetFunction(&rotate, module, "rotate"));
    OK(cuLaunchCooperativeKernel(rotate, 4, 1, 1, 64, 1, 1, 0, NULL, (void *[]){&words}));
    OK(cuMemcpyDtoH(got, words, sizeof got));
    assert_memory_equal(got, ((int[]){1, 2, 3, 0}), sizeof got);
}

static void a_graph_is_built_changed_and_captured(void **state)
{
    (void)state;
    char factor = 2;
    int got = 0;
    CUdeviceptr values = allocate(8 * sizeof(int));
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = load_kernel("scale"),
                                      1,
                                      1,
                                      1,
                                      8,
                                      1,
                                      1,
                                      .kernelParams = (void *[]){&factor, &values}};
    CUDA_MEMCPY3D told, copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = values,
                                .srcXInBytes = 7 * sizeof(int),
                                .dstMemoryType = CU_MEMORYTYPE_HOST,
                                .dstHost = &got,
                                .WidthInBytes = sizeof got,
                                .Height = 1,
                                .Depth = 1};
    CUgraph graph;
    CUgraphExec instance;
    CUgraphNode first, second;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&first, graph, NULL, 0, &kernel));
    OK(cuGraphAddMemcpyNode(&second, graph, &first, 1, &copy, NULL));
    OK(cuGraphMemcpyNodeGetParams(second, &told));
    assert_true(told.srcDevice + told.srcXInBytes == values + 28 && told.WidthInBytes == 4);
    OK(cuGraphInstantiate(&instance, graph, 0));
    for (; factor <= 3; factor++) {
        OK(cuGraphExecKernelNodeSetParams(instance, first, &kernel));
        OK(cuGraphLaunch(instance, NULL));
        OK(cuCtxSynchronize());
        assert_int_equal(got, factor * 7 + 100);
    }

    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemsetD32Async(values, 1234, 8, stream));
    OK(cuStreamEndCapture(stream, &graph));
    assert_int_equal(word_at(values, 0), 100);
    OK(cuGraphInstantiate(&instance, graph, 0));
    OK(cudaGraphLaunch(instance, NULL));
    assert_int_equal(word_at(values, 0), 1234);
}

static void a_conditional_node_gives_its_body_and_follows_its_default(void **state)
{
    (void)state;
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    for (unsigned condition = 0; condition < 2; condition++) {
        CUdeviceptr value = allocate(sizeof(int));
        OK(cuMemsetD32(value, 0, 1));
        CUgraph graph;
        CUgraphNode node;
        CUgraphExec instance;
        CUgraphNodeParams choice = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                    .conditional = {.size = 1, .ctx = context}};
        OK(cuGraphCreate(&graph, 0));
        OK(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, condition,
                                          CU_GRAPH_COND_ASSIGN_DEFAULT));
        OK(cuGraphAddNode_v2(&node, graph, NULL, NULL, 0, &choice));
        const CUDA_MEMSET_NODE_PARAMS fill = {
            .dst = value, .value = 7, .elementSize = 4, .width = 1, .height = 1};
        OK(cuGraphAddMemsetNode(&node, choice.conditional.phGraph_out[0], NULL, 0, &fill, context));
        OK(cuGraphInstantiate(&instance, graph, 0));
        OK(cuGraphLaunch(instance, NULL));
        assert_int_equal(word_at(value, 0), 7 * condition);
    }
}

int test_work(void)
{
    const struct CMUnitTest tests[] = {
        CASE(arguments_may_come_in_one_buffer),
        CASE(occupancy_follows_threads_and_shared_memory),
        CASE(streams_and_events_are_the_runtimes),
        CASE(a_per_thread_variant_takes_stream_0_for_the_threads_own),
        CASE(a_cooperative_grid_meets_at_the_device_librarys_barrier),
        CASE(a_graph_is_built_changed_and_captured),
        CASE(a_conditional_node_gives_its_body_and_follows_its_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
