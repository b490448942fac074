/* Fills, boxes, arrays, pointers and virtual memory. */
#include "tests/platforms/cuda/driver/rig.h"

static void fills_write_whole_elements(void **state)
{
    (void)state;
    CUdeviceptr words = allocate(8 * sizeof(int));
    OK(cuMemsetD32(words, 0x01020304, 2));
    OK(cuMemsetD16Async(words + 4, 0x0a0b, 1, NULL));
    OK(cuMemsetD2D32(words + 12, 8, 9, 1, 2));
    OK(cuStreamWriteValue64(NULL, words + 24, UINT64_C(0x600000005), 0));
    int got[8];
    OK(cuMemcpyDtoH(got, words, sizeof got));
    assert_memory_equal(got, ((int[]){0x01020304, 0x01020a0b, 0, 9, 0, 9, 5, 6}), sizeof got);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(words + 2, 0, 1));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(words, 0, 9));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&words, 0));
}

enum { SIDE = 6 };

/* Sends a random box of a cube into an array or pitched memory, and fetches it back. */
static void move_a_box(CUDA_MEMCPY3D middle, uint64_t *seed)
{
    short cube[SIDE][SIDE][SIDE], got[SIDE][SIDE][SIDE] = {0}, wanted[SIDE][SIDE][SIDE] = {0};
    size_t size[3], from[3], via[3];
    for (int i = 0; i < 3; i++) {
        size[i] = random_between(seed, 1, SIDE);
        from[i] = random_between(seed, 0, SIDE - size[i]);
        via[i] = random_between(seed, 0, SIDE - size[i]);
    }
    for (size_t i = 0; i < sizeof cube / sizeof(short); i++) {
        size_t x = i % SIDE, y = i / SIDE % SIDE, z = i / SIDE / SIDE;
        cube[z][y][x] = (short)random_next(seed);
        if (x - from[0] < size[0] && y - from[1] < size[1] && z - from[2] < size[2])
            wanted[z - from[2]][y - from[1]][x - from[0]] = cube[z][y][x];
    }
    CUDA_MEMCPY3D in = middle, out = middle;
    in.srcMemoryType = out.dstMemoryType = CU_MEMORYTYPE_HOST;
    in.srcHost = cube, out.dstHost = got;
    in.srcPitch = out.dstPitch = sizeof cube[0][0];
    in.srcXInBytes = from[0] * sizeof(short), in.srcY = from[1], in.srcZ = from[2];
    in.dstXInBytes = out.srcXInBytes = via[0] * sizeof(short);
    in.dstY = out.srcY = via[1];
    in.dstZ = out.srcZ = via[2];
    in.WidthInBytes = out.WidthInBytes = size[0] * sizeof(short);
    in.Height = out.Height = size[1];
    in.Depth = out.Depth = size[2];
    OK(cuMemcpy3DAsync(&in, NULL));
    OK(cuMemcpy3D(&out));
    assert_memory_equal(got, wanted, sizeof got);
}

static void boxes_go_through_arrays_and_pitched_memory(void **state)
{
    (void)state;
    CUDA_MEMCPY3D middle = {.srcHeight = SIDE, .dstHeight = SIDE};
    OK(cuArray3DCreate(&middle.srcArray, &(CUDA_ARRAY3D_DESCRIPTOR){
                                             SIDE, SIDE, SIDE, CU_AD_FORMAT_SIGNED_INT8, 2, 0}));
    OK(cuMemAllocPitch(&middle.srcDevice, &middle.srcPitch, SIDE * sizeof(short),
                       (size_t)SIDE * SIDE, 4));
    middle.dstArray = middle.srcArray;
    middle.dstDevice = middle.srcDevice;
    middle.dstPitch = middle.srcPitch;
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        middle.srcMemoryType = round % 2 ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
        middle.dstMemoryType = middle.srcMemoryType;
        move_a_box(middle, &seed);
    }
}

static void rows_of_arrays_are_counted_in_bytes(void **state)
{
    (void)state;
    CUarray first, second;
    const CUDA_ARRAY_DESCRIPTOR row = {8, 0, CU_AD_FORMAT_SIGNED_INT32, 1};
    CUdeviceptr words = allocate(2 * sizeof(int));
    OK(cuArrayCreate(&first, &row));
    OK(cuArrayCreate(&second, &row));
    OK(cuMemcpyHtoA(first, 4, (int[]){7, 8, 9}, 12));
    OK(cuMemcpyAtoA(second, 20, first, 8, 8));
    OK(cuMemcpyAtoD(words, second, 20, 8));
    assert_true(word_at(words, 0) == 8 && word_at(words, 1) == 9);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyAtoD(words, second, 2, 4));
}

static void a_texture_makes_floats_of_narrow_integers(void **state)
{
    (void)state;
    const unsigned char texels[2][4] = {{0}, {0, 0, 51, 0}};
    CUDA_RESOURCE_DESC source = {.resType = CU_RESOURCE_TYPE_ARRAY}, told;
    CUDA_ARRAY_DESCRIPTOR shape = {4, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1}, its_shape;
    OK(cuArrayCreate(&source.res.array.hArray, &shape));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                   .srcHost = texels,
                                   .srcPitch = 4,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = source.res.array.hArray,
                                   .WidthInBytes = 4,
                                   .Height = 2}));
    CUtexObject texture;
    OK(cuTexObjectCreate(&texture, &source, &(CUDA_TEXTURE_DESC){0}, NULL));
    CUdeviceptr result = allocate(sizeof(float));
    OK(cuLaunchKernel(load_kernel("sample"), 1, 1, 1, 1, 1, 1, 0, NULL,
                      (void *[]){&texture, &result}, NULL));
    float value;
    OK(cuMemcpyDtoH(&value, result, sizeof value));
    assert_float_equal(value, 0.2F, 1e-6F);

    OK(cuTexObjectGetResourceDesc(&told, texture));
    OK(cuArrayGetDescriptor(&its_shape, told.res.array.hArray));
    assert_memory_equal(&its_shape, &shape, sizeof shape);
    OK(cuTexObjectDestroy(texture));
    OK(cuArrayDestroy(source.res.array.hArray));
}

static void pointers_tell_their_kind_and_range(void **state)
{
    (void)state;
    CUdeviceptr on_device = allocate(1000), start;
    size_t size;
    unsigned type, managed;
    OK(cuMemGetAddressRange(&start, &size, on_device + 999));
    assert_true(start == on_device && size == 1000);

    void *pinned;
    OK(cuMemAllocHost(&pinned, 64));
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)pinned));
    assert_int_equal(type, CU_MEMORYTYPE_HOST);
    OK(cuMemFreeHost(pinned));

    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    OK(cuPointerGetAttributes(2, asked, (void *[]){&type, &managed}, on_device));
    assert_true(type == CU_MEMORYTYPE_DEVICE && !managed);
    OK(cuPointerGetAttributes(2, asked, (void *[]){&type, &managed}, (uintptr_t)&size));
    assert_int_equal(type, 0);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, asked[0], (uintptr_t)&size));
}

static void managed_and_pooled_memory_are_the_runtimes(void **state)
{
    (void)state;
    CUdeviceptr managed, pooled, start;
    unsigned is_managed;
    size_t size;
    OK(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
    OK(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, managed + 8));
    OK(cuMemGetAddressRange(&start, &size, managed + 8));
    assert_true(is_managed && start == managed && size == 64);
    int *words = as_pointer(managed);
    words[0] = 77;

    CUresult (*prefetch)(CUdeviceptr, size_t, CUdevice, CUstream);
    int last;
    OK(cuGetProcAddress("cuMemPrefetchAsync", (void **)&prefetch, 12000, 0, NULL));
    OK(prefetch(managed, 64, CU_DEVICE_CPU, NULL));
    OK(cuMemRangeGetAttribute(&last, sizeof last, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION,
                              managed, 64));
    assert_int_equal(last, CU_DEVICE_CPU);

    CUmemoryPool pool;
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemAllocFromPoolAsync(&pooled, sizeof(int), pool, NULL));
    OK(cuMemcpyAsync(pooled, managed, sizeof(int), NULL));
    OK(cuMemcpyAsync(managed + sizeof(int), pooled, sizeof(int), NULL));
    OK(cuMemFreeAsync(pooled, NULL));
    OK(cuCtxSynchronize());
    assert_int_equal(words[1], 77);
    OK(cuMemFree(managed));
}

static void mapped_memory_takes_its_contents_to_another_address(void **state)
{
    (void)state;
    const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    const CUmemAccessDesc writable = {on_device.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t page;
    CUdeviceptr start;
    CUmemGenericAllocationHandle handle;
    OK(cuMemGetAllocationGranularity(&page, &on_device, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    OK(cuMemAddressReserve(&start, 2 * page, 0, 0, 0));
    assert_int_equal(start % page, 0);
    OK(cuMemCreate(&handle, page, &on_device, 0));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemMap(start + 2 * page, page, 0, handle, 0));
    OK(cuMemMap(start, page, 0, handle, 0));
    GIVES(CUDA_ERROR_NOT_SUPPORTED, cuMemMap(start + page, page, 0, handle, 0));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemSetAccess(start, 2 * page, &writable, 1));
    OK(cuMemSetAccess(start, page, &writable, 1));
    OK(cuMemsetD8(start + 8, 1, sizeof(int)));
    OK(cuMemUnmap(start, page));

    OK(cuMemMap(start + page, page, 0, handle, 0));
    OK(cuMemRelease(handle));
    OK(cuMemSetAccess(start + page, page, &writable, 1));
    assert_int_equal(word_at(start + page, 2), 0x01010101);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemAddressFree(start, 2 * page));
    OK(cuMemUnmap(start + page, page));
    OK(cuMemAddressFree(start, 2 * page));
}

int test_memory(void)
{
    const struct CMUnitTest tests[] = {
        CASE(fills_write_whole_elements),
        CASE(boxes_go_through_arrays_and_pitched_memory),
        CASE(rows_of_arrays_are_counted_in_bytes),
        CASE(a_texture_makes_floats_of_narrow_integers),
        CASE(pointers_tell_their_kind_and_range),
        CASE(managed_and_pooled_memory_are_the_runtimes),
        CASE(mapped_memory_takes_its_contents_to_another_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
