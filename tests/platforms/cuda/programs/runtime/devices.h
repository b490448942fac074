// Cases that need host.devices=3.
#pragma once

#include "common.h"

static int *zeroed_on(int device, size_t count = 1)
{
    OK(cudaSetDevice(device));
    return zeroed(count);
}

__device__ int own = 3;

CASE(devices_have_their_own_memory_variables_and_streams)
{
    int count, *first = zeroed_on(0), *variable[2];
    OK(cudaGetDeviceCount(&count));
    EXPECT(count == 3);
    GIVES(cudaErrorInvalidDevice, cudaSetDevice(3));
    cudaStream_t stream = new_stream();
    for (int device : {0, 1}) {
        OK(cudaSetDevice(device));
        OK(cudaGetSymbolAddress((void **)&variable[device], own));
        append<<<1, 1>>>(variable[device], device);
    }
    EXPECT(fetch(variable[0]) == 30 && fetch(variable[1]) == 31);
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, first));
    EXPECT(attributes.device == 0);
    append<<<1, 1, 0, stream>>>(first, 1);
    GIVES(cudaErrorInvalidResourceHandle, cudaGetLastError());
    GIVES(cudaErrorInvalidResourceHandle, cudaEventRecord(new_event(), stream));
    char bus[16];
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 2));
    OK(cudaDeviceGetByPCIBusId(&count, bus));
    EXPECT(count == 2);
    OK(cudaDeviceReset());
    OK(cudaStreamSynchronize(stream));
    EXPECT(fetch(variable[0]) == 30);
}

CASE(devices_pass_a_value_round_by_events_and_peer_copies)
{
    int *values[3];
    cudaStream_t streams[3];
    cudaEvent_t done[3];
    for (int device = 0; device < 3; device++) {
        values[device] = zeroed_on(device);
        streams[device] = new_stream(cudaStreamNonBlocking);
        done[device] = new_event();
    }
    for (int step = 1; step <= 8; step++) {
        int from = (step - 1) % 3, to = step % 3;
        int copier = (to + step / 3) % 3; // the destination, a third device, and the source
        OK(cudaStreamWaitEvent(streams[copier], done[from]));
        OK(cudaMemcpyPeerAsync(values[to], to, values[from], from, sizeof(int), streams[copier]));
        OK(cudaEventRecord(done[copier], streams[copier]));
        OK(cudaSetDevice(to));
        OK(cudaStreamWaitEvent(streams[to], done[copier]));
        append<<<1, 1, 0, streams[to]>>>(values[to], step);
        OK(cudaEventRecord(done[to], streams[to]));
    }
    OK(cudaEventSynchronize(done[2]));
    EXPECT(fetch(values[2]) == 12345678);
}

CASE(devices_with_peer_access_run_side_by_side)
{
    int *result = zeroed_on(1);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    GIVES(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(0, 0));
    GIVES(cudaErrorPeerAccessNotEnabled, cudaDeviceDisablePeerAccess(2));
    int *flag = zeroed_on(0), *shared = managed();
    OK(cudaSetDevice(1));
    append<<<1, 1>>>(shared, 1);
    wait_for<<<1, 1>>>(flag, result);
    for (int i = 0; i < 30; i++)
        GIVES(cudaErrorNotReady, cudaStreamQuery(0));
    OK(cudaSetDevice(0));
    append<<<1, 1>>>(shared, 2);
    add<<<1, 1>>>(flag, shared, 1);
    OK(cudaSetDevice(1));
    EXPECT(fetch(result) == 12);
}

// Its test expects the run to fail.
CASE(devices_fault_without_peer_access)
{
    int *value = zeroed_on(0);
    OK(cudaSetDevice(1));
    OK(cudaDeviceEnablePeerAccess(0, 0));
    OK(cudaDeviceDisablePeerAccess(0));
    append<<<1, 1>>>(value, 1);
    cudaEvent_t done = new_event();
    OK(cudaEventRecord(done));
    OK(cudaSetDevice(0));
    OK(cudaStreamWaitEvent(0, done));
    GIVES(cudaErrorIllegalAddress, cudaDeviceSynchronize());
}
