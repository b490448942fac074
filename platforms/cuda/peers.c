/* Peer access. Every device can reach every other. */
#include "platforms/cuda/memory.h"

static bool has_granted_pool(const hd_cuda *device, const hd_cuda *owner)
{
    HD_TABLE_EACH(hd_cuda_pool, pool, &owner->process->pools)
        if (pool->device == owner && pool->access[device->ordinal])
            return true;
    return false;
}

/* Hardware would grant each pool on its own; here a grant opens all of the owner's memory. */
cudaError_t hd_cuda_update_reach(hd_cuda *device, hd_cuda *owner)
{
    bool reaches = device->settings.peers[owner->ordinal] || has_granted_pool(device, owner);
    owner->reached_by[device->ordinal] = reaches;
    hd_error error;
    return hd_memory_reach_peer(device->gpu, owner->gpu, reaches, &error)
               ? cudaSuccess
               : hd_cuda_failed(device, &error);
}

static cudaError_t set_access(hd_cuda *cuda, hd_cuda *peer, bool enabled)
{
    cuda->settings.peers[peer->ordinal] = enabled;
    return hd_cuda_update_reach(cuda, peer);
}

void hd_cuda_reset_peers(hd_cuda *cuda)
{
    HD_CUDA_EACH_DEVICE(other, cuda) {
        if (other != cuda) {
            set_access(cuda, other, false);
            set_access(other, cuda, false);
        }
    }
}

static cudaError_t change_access(int ordinal, bool enabled, cudaError_t if_unchanged)
{
    HD_CUDA_ENTER(cuda);
    hd_cuda *peer;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, ordinal, &peer));
    HD_CUDA_REQUIRE(peer != cuda, cudaErrorInvalidDevice);
    HD_CUDA_REQUIRE(cuda->settings.peers[ordinal] != enabled, if_unchanged);
    if (!enabled)
        HD_CUDA_TRY(hd_cuda_wait_for_device(cuda)); /* its kernels may count on the access */
    return set_access(cuda, peer, enabled);
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    HD_CUDA_REQUIRE(flags == 0, cudaErrorInvalidValue);
    return change_access(peerDevice, true, cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice)
{
    return change_access(peerDevice, false, cudaErrorPeerAccessNotEnabled);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    HD_CUDA_ENTER_QUERY(cuda);
    HD_CUDA_REQUIRE(canAccessPeer, cudaErrorInvalidValue);
    hd_cuda *one, *other;
    HD_CUDA_TRY(hd_cuda_find_device(cuda, device, &one));
    HD_CUDA_TRY(hd_cuda_find_device(cuda, peerDevice, &other));
    *canAccessPeer = one != other;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr, int srcDevice,
                                      int dstDevice)
{
    enum { LAST_ATTRIBUTE = 5 }; /* of CUDA 13.0 */
    int are_peers;
    HD_CUDA_TRY(cudaDeviceCanAccessPeer(&are_peers, srcDevice, dstDevice));
    HD_CUDA_REQUIRE(are_peers, cudaErrorInvalidDevice);
    HD_CUDA_REQUIRE(value && attr && (unsigned)attr <= LAST_ATTRIBUTE, cudaErrorInvalidValue);
    *value = attr == cudaDevP2PAttrAccessSupported || attr == cudaDevP2PAttrNativeAtomicSupported;
    return cudaSuccess;
}
